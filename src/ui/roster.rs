//! The list of harnesses, kept current by events, and requests that nobody waits for.

use serde_json::Value;

use super::Setting;
use crate::client::{self, Client, Wants};
use crate::error::Result;
use crate::json::object;
use crate::protocol::Info;
use crate::protocol::frame;
use crate::protocol::frame::Kind;

/// The least time between two lists, however many events there are.
const PAUSE_MS: u64 = 100;
/// No event tells of a new server, or of ages, which are in seconds for their first minute.
const SECOND_MS: u64 = 1000;
const SLOW_TICK_MS: u64 = 15_000;
/// Keys get their turn between this many frames.
const FRAMES_PER_TURN: usize = 256;

#[derive(Default)]
pub struct Roster {
    pub infos: Vec<Info>,
    /// `None` until there is a server.
    pub client: Option<Client>,
    /// Why the server refused a request.
    pub refusal: Option<String>,
    /// When to ask for the list again.
    due: u64,
    asked_at: u64,
    /// The id of the request for a list that has not come yet.
    awaited: Option<u64>,
    has_backlog: bool,
}

impl Roster {
    /// When `advance` has something to do even if nothing arrives.
    pub fn deadline(&self) -> Option<u64> {
        if self.has_backlog { Some(0) } else { self.awaited.is_none().then_some(self.due) }
    }

    pub fn advance(&mut self, setting: &Setting, now: u64) -> Result<()> {
        // The server drops a subscriber that falls far behind, so only a new try tells if it is gone.
        let was_cut = self.exchange(now).is_err();
        if was_cut || self.client.is_none() && now >= self.due {
            self.client = (setting.connect)(Wants::Events)?;
            (self.awaited, self.asked_at, self.due) = (None, now, now + SECOND_MS);
            match &mut self.client {
                Some(client) => self.infos = client.list()?,
                None if was_cut => return Err(client::server_lost()),
                None => {}
            }
            // The list may have had events behind it.
            self.has_backlog = self.client.is_some();
        }
        Ok(())
    }

    fn exchange(&mut self, now: u64) -> Result<()> {
        let Some(client) = &mut self.client else { return Ok(()) };
        for _ in 0..FRAMES_PER_TURN {
            let frame = client.try_receive()?;
            self.has_backlog = frame.is_some();
            let Some(frame) = frame else { break };
            let message: Value = frame.json()?;
            let is_list = self.awaited.take_if(|id| message["id"] == *id).is_some();
            match frame.kind {
                Kind::Error => self.refusal = message["message"].as_str().map(String::from),
                Kind::Response if is_list => {
                    let infos = message["data"].as_array().into_iter().flatten();
                    self.infos = infos.filter_map(|info| frame::read(info).ok()).collect();
                }
                _ => self.due = self.due.min(self.asked_at + PAUSE_MS),
            }
        }
        if self.awaited.is_none() && now >= self.due {
            let is_young = |info: &Info| info.age_s.is_some_and(|age| age < 60);
            let tick = if self.infos.iter().any(is_young) { SECOND_MS } else { SLOW_TICK_MS };
            // A harness that an event has just told of may be young too.
            let tick = if now < self.asked_at + SECOND_MS { SECOND_MS } else { tick };
            self.awaited = Some(client.request("list", object! {})?);
            (self.asked_at, self.due) = (now, now + tick);
        }
        Ok(())
    }

    /// The outcome shows in the list, or as a refusal.
    pub fn request(&mut self, op: &str, name: &str) -> Result<()> {
        let client = self.client.as_mut().ok_or_else(client::server_lost)?;
        client.request(op, object! { "name": name }).map(drop)
    }
}

//! The list of harnesses, kept current by events, and requests that nobody waits for.

use super::captions::Captions;
use super::viewer::Viewer;
use crate::client::{self, Action, Client, Response, Wants};
use crate::error::Result;
use crate::protocol::Info;
use crate::protocol::request::{List, Remove, Rename, Restart, Start, Stop};

/// The least time between two lists, however many events there are.
const PAUSE_MS: u64 = 100;
/// No event tells of a new server, or of ages, which are in seconds for their first minute.
const SECOND_MS: u64 = 1000;
/// Nor of a new foreground command or folder. A long list is too dear to ask for that often.
const TICK_MS: u64 = 2000;
const LONG_LIST: usize = 200;
const SLOW_TICK_MS: u64 = 15_000;
/// Keys get their turn between this many frames.
const FRAMES_PER_TURN: usize = 256;

#[derive(Default)]
pub struct Roster {
    /// By session, and then the rows of other hosts.
    pub infos: Vec<Info>,
    pub captions: Captions,
    /// `None` while there is no server, and nothing is stored.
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

    pub fn advance(&mut self, viewer: &Viewer, now: u64) -> Result<()> {
        // The server drops a subscriber that falls far behind, so only a new try tells if it is gone.
        let was_cut = self.exchange(now).is_err();
        if was_cut || !self.has_server() && now >= self.due {
            let client = match (was_cut, &self.client) {
                (false, None) => viewer.try_to_look(Wants::Events)?,
                _ => viewer.try_connect(Wants::Events)?,
            };
            self.asked_at = now;
            self.due = now + SECOND_MS;
            match client {
                Some(client) => self.take_client(client)?,
                None if was_cut => return Err(client::server_lost()),
                None => {}
            }
        }
        Ok(())
    }

    pub fn has_server(&self) -> bool {
        self.client.as_ref().is_some_and(|client| !client.is_stored)
    }

    fn take_client(&mut self, mut client: Client) -> Result<()> {
        self.awaited = None;
        self.take(client.list()?);
        // Events may have been read along with the list, and no descriptor tells of those.
        self.has_backlog = true;
        self.client = Some(client);
        Ok(())
    }

    fn take(&mut self, infos: Vec<Info>) {
        self.infos.splice(..self.own_count(), client::in_session_order(infos));
        self.captions = Captions::new(&self.infos);
    }

    pub fn take_others(&mut self, rows: Vec<Info>) {
        self.infos.splice(self.own_count().., rows);
        self.captions = Captions::new(&self.infos);
    }

    fn own_count(&self) -> usize {
        self.infos.partition_point(|info| info.host.is_none())
    }

    fn exchange(&mut self, now: u64) -> Result<()> {
        for _ in 0..FRAMES_PER_TURN {
            let Some(client) = &mut self.client else { return Ok(()) };
            let frame = client.try_receive()?;
            self.has_backlog = frame.is_some();
            let Some(frame) = frame else { break };
            let response = Response::of(&frame)?;
            let id = response.as_ref().and_then(|response| response.id);
            let is_list = self.awaited.take_if(|awaited| id == Some(*awaited)).is_some();
            match response {
                Some(Response { outcome: Err(error), .. }) => {
                    self.refusal = Some(error.to_string())
                }
                Some(response) if is_list => self.take(response.answer::<List>()?.reply),
                // An event, or the answer to an action: either way the list has changed.
                _ => self.due = self.due.min(self.asked_at + PAUSE_MS),
            }
        }
        if let Some(client) = self.client.as_mut().filter(|client| !client.is_stored)
            && self.awaited.is_none()
            && now >= self.due
        {
            let is_young = |info: &Info| info.age_s.is_some_and(|age| age < 60);
            let tick = if self.infos.len() < LONG_LIST { TICK_MS } else { SLOW_TICK_MS };
            let tick = if self.infos.iter().any(is_young) { SECOND_MS } else { tick };
            // A harness that an event has just told of may be young too.
            let tick = if now < self.asked_at + SECOND_MS { SECOND_MS } else { tick };
            self.awaited = Some(client.request(&List::default())?);
            self.asked_at = now;
            self.due = now + tick;
        }
        Ok(())
    }

    /// One is started for a change to what is stored. If that fails, `refusal` says why.
    fn server(&mut self, viewer: &Viewer) -> Result<Option<&mut Client>> {
        if !self.has_server() {
            match viewer.start_server() {
                Ok(client) => self.take_client(client)?,
                Err(error) => self.refusal = Some(error.to_string()),
            }
        }
        Ok(self.client.as_mut().filter(|client| !client.is_stored))
    }

    pub fn rename(&mut self, viewer: &Viewer, request: &Rename) -> Result<()> {
        self.server(viewer)?.map_or(Ok(()), |client| client.request(request).map(drop))
    }

    /// The outcome shows in the list, or as a refusal.
    pub fn request(&mut self, viewer: &Viewer, action: Action, name: &str) -> Result<()> {
        let Some(client) = self.server(viewer)? else { return Ok(()) };
        let name = name.to_owned();
        match action {
            Action::Start => {
                client.request(&Start { name, from: client::surroundings(), ..Start::default() })
            }
            Action::Stop => client.request(&Stop { name, ..Stop::default() }),
            Action::Restart => client.request(&Restart {
                name,
                from: client::surroundings(),
                ..Restart::default()
            }),
            Action::Remove => client.request(&Remove { name, ..Remove::default() }),
        }?;
        Ok(())
    }
}

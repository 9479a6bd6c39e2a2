//! Following several logs, each on a connection of its own, until all their programs have ended.

use std::os::fd::AsFd;

use super::printer::{Printer, missed_words};
use super::stream::{Entry, Stream};
use crate::client::{Client, Wants};
use crate::cmdline::{Context, output};
use crate::error::{Code, Result};
use crate::protocol::frame::Kind;
use crate::protocol::request::Logs;
use crate::protocol::{Close, RunState};
use crate::sys::{clock, fd, process};

/// The earlier lines are held until all have come, so that they can be sorted. A flood never ends.
const CATCHING_UP_MS: u64 = 1000;
/// So that a flood does not hold up the others.
const FRAMES_A_TURN: usize = 16;

struct Followed {
    stream: Stream,
    /// `None` once its program has ended.
    client: Option<Client>,
    /// It has been started since its stream was opened.
    is_back: bool,
}

pub struct Follower<'a> {
    context: &'a Context,
    request: Logs,
    printer: Printer,
    /// In the order of the printer's names.
    followed: Vec<Followed>,
    entries: Vec<Entry>,
    /// Until then, or until all have caught up, nothing is printed.
    held_until: Option<u64>,
}

impl<'a> Follower<'a> {
    pub fn new(context: &'a Context, request: Logs, printer: Printer) -> Self {
        let held_until = Some(clock::monotonic_ms() + CATCHING_UP_MS);
        Self { context, request, printer, followed: Vec::new(), entries: Vec::new(), held_until }
    }

    /// Harnesses that are added to the `projects` meanwhile are followed too.
    pub fn run(mut self, projects: &[String]) -> Result<()> {
        // If this is refused, the usual limit still serves all but the largest projects.
        process::set_open_files(process::open_files().1);
        let mut events = self.context.try_connect(Wants::Events)?;
        loop {
            let mut has_more = false;
            // If the server has gone, the streams say so, unless they have all ended by then.
            events.take_if(|events| self.take_events(events, projects).is_err());
            for at in 0..self.printer.names.len() {
                self.open_if_due(at)?;
                has_more |= self.read(at)?;
            }
            let now = clock::monotonic_ms();
            let have_caught_up = self.followed.iter().all(|it| it.stream.has_caught_up);
            self.held_until.take_if(|until| have_caught_up || now >= *until);
            if self.held_until.is_none() {
                self.printer.print(std::mem::take(&mut self.entries), false)?;
            }
            if has_more {
                continue;
            }
            let mut open: Vec<_> =
                self.followed.iter().flat_map(|it| &it.client).map(AsFd::as_fd).collect();
            if open.is_empty() {
                return Ok(());
            }
            open.extend(events.as_ref().map(AsFd::as_fd));
            fd::wait_readable(&open, self.held_until.map(|until| (until - now) as u32));
        }
    }

    fn take_events(&mut self, events: &mut Client, projects: &[String]) -> Result<()> {
        while let Some(frame) = events.try_receive()? {
            let event = frame.value()?;
            let Some(name) = event["name"].as_str().filter(|_| frame.kind == Kind::Event) else {
                continue;
            };
            let known = self.printer.names.iter().position(|other| other == name);
            let is_added = event["kind"] == "harness_added";
            let was_at_rest =
                crate::json::read(&event["from"]).is_ok_and(|it: RunState| it.is_at_rest());
            let is_in_project = name
                .split_once('/')
                .is_some_and(|(it, _)| projects.iter().any(|other| other == it));
            match known.and_then(|at| self.followed.get_mut(at)) {
                Some(followed) if is_added => followed.stream.ended_at = None,
                Some(followed) if was_at_rest => followed.is_back = true,
                None if known.is_none() && is_added && is_in_project => {
                    self.printer.names.push(name.into())
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn open_if_due(&mut self, at: usize) -> Result<()> {
        if at == self.followed.len() {
            self.followed.push(Followed { stream: Stream::new(at), client: None, is_back: true });
        }
        let followed = &mut self.followed[at];
        if followed.client.is_some() || !std::mem::take(&mut followed.is_back) {
            return Ok(());
        }
        let name = self.printer.names[at].clone();
        let mut client = self.context.connect_for(&name)?;
        match client.call(&Logs { name, from_line: followed.stream.ended_at, ..self.request }) {
            Ok(_) => followed.client = Some(client),
            // It has been removed meanwhile.
            Err(error) if error.code == Code::UnknownHarness => {
                followed.stream.has_caught_up = true
            }
            Err(error) => return Err(error),
        }
        Ok(())
    }

    /// Returns whether there may be more to do at once.
    fn read(&mut self, at: usize) -> Result<bool> {
        let Followed { stream, client: slot, .. } = &mut self.followed[at];
        for _ in 0..FRAMES_A_TURN {
            let Some(client) = slot else { return Ok(false) };
            let Some(frame) = client.try_receive()? else { return Ok(false) };
            match frame.kind {
                Kind::Output => stream.take(&frame.payload, &mut self.entries),
                Kind::Error => return Err(frame.json()?),
                Kind::Close => {
                    let close: Close = frame.json()?;
                    stream.close(&close, self.held_until.is_none(), &mut self.entries);
                    if close.line > 0 {
                        output::note(&format!("{}: {}", close.name, missed_words(close.line)));
                    }
                    *slot = None;
                    break;
                }
                _ => {}
            }
        }
        Ok(true)
    }
}

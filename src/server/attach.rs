//! Taking a client's tty as a viewer, unless its output would come back to itself.

use std::io::IsTerminal;
use std::os::fd::AsFd;

use super::Server;
use super::channel::{Channel, Slot, token};
use super::hub::Asker;
use super::table::Id;
use crate::error::{Code, Context, Error, Result};
use crate::json::object;
use crate::protocol::Attach;
use crate::supervisor::names::Reading;
use crate::sys::{fd, process, tty};

fn bad(message: &str, next: &str) -> Error {
    Error::new(Code::BadRequest, message).next(next)
}

impl Server {
    pub(super) fn attach(&mut self, asker: &Asker, mut options: Attach) -> Result<()> {
        let connection = asker.connection;
        let passed = self
            .hub
            .connections
            .get_mut(connection)
            .and_then(|connection| connection.passed.take());
        let tty = passed.filter(|fd| fd.as_fd().is_terminal()).ok_or_else(|| {
            bad(
                "no terminal came with the attach",
                "send a tty with it; if you did, the server is out of file descriptors",
            )
        })?;
        if self.core.harnesses.iter().any(|harness| harness.console.place_of(connection).is_some())
        {
            return Err(bad("this connection is attached already", "send a close frame first"));
        }
        let id = match self.take_token(&options).filter(|_| options.resume) {
            Some((id, line)) => {
                options.from_line = options.from_line.or(line);
                id
            }
            None => self.resolve(Some(&options.name), Reading::Loose)?,
        };
        self.refuse_loop(id, self.host_of(connection, tty::device(&tty), &options))?;

        let mut tty = Channel::new(tty, token(id, Slot::Viewers));
        let prepared =
            fd::set_nonblocking(&tty.fd, true).and_then(|_| tty.register(self.hub.registry()));
        prepared.or_next(
            Code::Internal,
            || "cannot use that terminal".into(),
            "try from another",
        )?;
        self.ask_harness(id, |harness, hub| {
            hub.link(connection, id);
            hub.answer(asker, Ok(object! { "name": harness.name() }));
            harness.console.attach(connection, options, tty, hub);
            harness.release_if_at_rest(hub.now);
            Ok(())
        })
    }

    /// The harness that the last viewer with this token was on, and the row that it had reached.
    fn take_token(&mut self, options: &Attach) -> Option<(Id, Option<u64>)> {
        let token = options.token.as_deref()?;
        let ids = self.ids(|_| true);
        ids.into_iter().find_map(|id| {
            Some((
                id,
                self.with_harness(id, |harness, hub| harness.console.take_token(token, hub))??,
            ))
        })
    }

    /// The harness that a viewer is inside: the one whose PTY it is, or, with another PTY between
    /// them, the one that its client names and descends from.
    fn host_of(&self, connection: Id, device: u64, options: &Attach) -> Option<Id> {
        let owner = self
            .registered()
            .find(|harness| harness.console.pty.is_some() && harness.console.device == device);
        let ancestor = || {
            let (named, client) =
                (self.named(options.inside.as_ref()?)?, self.hub.connections.get(connection)?);
            process::descends_from(client.pid, named.pid?).then_some(named)
        };
        owner.or_else(ancestor).map(|harness| harness.console.id)
    }

    fn refuse_loop(&self, target: Id, host: Option<Id>) -> Result<()> {
        // All the harnesses that would show what the viewer is sent.
        let mut reached: Vec<Id> = host.into_iter().collect();
        let mut at = 0;
        while let Some(harness) = reached.get(at).and_then(|&id| self.core.harnesses.get(id)) {
            if harness.console.id == target {
                let name = harness.name();
                let message = match at {
                    0 => format!(
                        "this terminal is inside {name}, which cannot be attached inside itself"
                    ),
                    _ => format!(
                        "this terminal is shown inside {name}, so attaching it would make a loop"
                    ),
                };
                return Err(bad(&message, "detach first, or attach from another terminal"));
            }
            for viewer in &harness.console.viewers {
                let outer =
                    self.host_of(viewer.connection, tty::device(&viewer.tty.fd), &viewer.options);
                reached.extend(outer.filter(|outer| !reached.contains(outer)));
            }
            at += 1;
        }
        Ok(())
    }
}

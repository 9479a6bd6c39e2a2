//! Sending a break, which takes a thread a quarter of a second. Input waits meanwhile.

use std::io;
use std::os::fd::AsFd;

use crate::error::{Code, Context, Error, Result};
use crate::limits::{REQUEST_PATIENCE_MS, WAITING_REQUESTS};
use crate::protocol::Reply;
use crate::protocol::reply::Sent;
use crate::server::clients::{Caller, Clients};
use crate::server::reactor::{Channel, Pending, Reactor, Task};
use crate::server::services::Services;
use crate::server::snapshot;
use crate::sys::serial;

/// Those that are asked for while one is under way are the same one.
#[derive(Default)]
pub struct Breaks {
    work: Option<Pending<io::Result<()>>>,
    callers: Vec<Caller>,
    /// For the callers. Flow control can hold a break for ever.
    deadline: u64,
}

impl Breaks {
    pub fn ask(
        &mut self,
        caller: Option<&Caller>,
        channel: &mut Channel,
        task: Task,
        reactor: &Reactor,
    ) -> Result<()> {
        if self.callers.len() >= WAITING_REQUESTS {
            return Err(stuck());
        }
        if self.work.is_none() {
            let port = failed(channel.as_fd().try_clone_to_owned())?;
            self.work = Some(reactor.workers().run(task, move || serial::send_break(port)));
            channel.is_paused = true;
        }
        if self.callers.is_empty() {
            self.deadline = reactor.now() + REQUEST_PATIENCE_MS;
        }
        self.callers.extend(caller.cloned());
        Ok(())
    }

    /// Returns why a break has failed, if no caller is there to hear it.
    pub fn advance(
        &mut self,
        name: &str,
        channel: &mut Channel,
        services: &mut Services,
    ) -> Option<Error> {
        let outcome = match Pending::take(&mut self.work) {
            Some(outcome) => failed(outcome),
            None if self.due().is_none_or(|due| services.now() < due) => return None,
            None if self.work.is_some() => Err(stuck()),
            None => Err(Error::new(Code::Internal, "an upgrade of the server cut the break short")
                .next("send it again")),
        };
        channel.is_paused = self.work.is_some();
        let unheard = outcome.clone().err().filter(|_| self.callers.is_empty());
        for caller in self.callers.drain(..) {
            let sent = |()| Reply::Sent(Sent { name: name.into(), ..Sent::default() });
            services.clients.answer(&caller, outcome.clone().map(sent));
        }
        unheard
    }

    pub fn due(&self) -> Option<u64> {
        (!self.callers.is_empty()).then_some(self.deadline)
    }

    /// The line has gone.
    pub fn abandon(&mut self, error: &Error, clients: &mut Clients) {
        for caller in std::mem::take(self).callers {
            clients.answer(&caller, Err(error.clone()));
        }
    }

    pub fn save(&self) -> Vec<snapshot::Caller> {
        self.callers.iter().map(Caller::save).collect()
    }

    pub fn restore(callers: Vec<snapshot::Caller>) -> Self {
        Self { callers: callers.into_iter().map(Caller::restore).collect(), ..Self::default() }
    }
}

fn failed<T>(outcome: io::Result<T>) -> Result<T> {
    outcome.or_next(Code::Internal, || "cannot send a break".into(), "not every adapter can")
}

fn stuck() -> Error {
    Error::new(Code::Timeout, "the break waits behind output that the line does not take")
        .next("check its flow control, or restart it")
}

//! The requests that a console serves over time: taking each in, and letting it go.

use super::Console;
use crate::error::{Code, Error, Result};
use crate::protocol::activity::State;
use crate::protocol::send::Typing;
use crate::server::clients::Caller;
use crate::server::harness::source::Source;
use crate::server::harness::texts::Wanted;
use crate::server::harness::timeline::Told;
use crate::server::harness::waiters::Until;
use crate::server::reactor::ConnectionId;
use crate::server::services::Services;
use crate::terminal::Transcript;
use crate::text;

impl Console {
    /// The refusal of a request that needs a source.
    pub fn not_running(&self) -> Error {
        Error::new(Code::NotRunning, format!("{} is not running", self.name))
            .next(format!("start it with `harness start {}`", text::shell_quote(&self.name)))
    }

    /// Whether a request is still being answered from it.
    pub fn is_in_use(&self) -> bool {
        !(self.readers.is_empty()
            && self.waiters.is_empty()
            && self.texts.is_empty()
            && self.postponed.is_empty())
            || self.logs.is_in_use()
    }

    /// Gives the connection a turn when the replay is over.
    pub fn postpone(&mut self, connection: ConnectionId) {
        if !self.postponed.contains(&connection) {
            self.postponed.push(connection);
        }
    }

    /// Answers with the screen or the last lines, once they have been written out.
    pub fn ask_for_text(&mut self, caller: &Caller, wanted: Wanted, services: &mut Services) {
        self.texts.ask(caller, wanted, &mut services.clients);
        services.clients.link(caller.connection, self.id);
    }

    pub fn stream(
        &mut self,
        connection: ConnectionId,
        transcript: Transcript,
        follows: bool,
        has_notes: bool,
        services: &mut Services,
    ) {
        let told = has_notes.then(|| Told::new(&self.timeline, transcript.line()));
        self.readers.add(connection, transcript, follows, told);
        services.clients.link(connection, self.id);
    }

    pub fn wait(
        &mut self,
        caller: &Caller,
        until: Until,
        timeout_ms: Option<u64>,
        services: &mut Services,
    ) -> Result<()> {
        self.waiters.add(&self.name, caller, until, timeout_ms, services.now())?;
        services.clients.link(caller.connection, self.id);
        Ok(())
    }

    pub fn send(
        &mut self,
        caller: &Caller,
        request: Typing,
        services: &mut Services,
    ) -> Result<()> {
        // Only Enter or another key answers what the program has asked, and so clears attention.
        let answers =
            request.lines.last.is_some() || request.keys.as_ref().is_ok_and(|it| !it.is_empty());
        if let Some(turn) = request.turn.filter(|_| self.source.is_some()) {
            self.claim_turn(turn, services)?;
        }
        let name = &self.name;
        let source = self.source.as_ref().ok_or_else(|| self.not_running())?;
        let blocked =
            self.observer.tracker.state() == Some(State::Blocked) && !request.text.is_empty();
        let taken = self.input.send(name, source, &mut self.terminal, caller, request);
        taken.inspect_err(|_| self.input.forget(caller.connection))?;
        if answers {
            self.set_attention(false, services);
        }
        if blocked {
            self.input.warned.push(caller.connection);
        }
        self.is_typed_in = self.exec_by != Some(caller.connection);
        if !self.is_typed_in {
            self.observer.begin_exec();
        }
        self.input.last_send = services.now();
        services.clients.link(caller.connection, self.id);
        Ok(())
    }

    /// A caller is answered when the break is over. As after a `send`, what follows is new to `wait`.
    pub fn send_break(&mut self, caller: Option<&Caller>, services: &mut Services) -> Result<()> {
        let name = &self.name;
        let Some(source) = &mut self.source else { return Err(self.not_running()) };
        let Source::Serial(serial) = source else {
            return Err(Error::new(Code::BadRequest, format!("{name} is not a serial line"))
                .next("to interrupt a program, send it the key C-c"));
        };
        serial.send_break(name, caller, &services.reactor)?;
        if caller.is_some() {
            self.terminal.mark();
            self.input.last_send = services.now();
        }
        Ok(())
    }

    /// A connection has closed.
    pub fn forget(&mut self, connection: ConnectionId, now: u64) {
        self.input.forget(connection);
        self.texts.forget(connection);
        self.readers.forget(connection);
        self.waiters.forget(connection);
        self.held_for.take_if(|held| *held == connection);
        self.piped_to.take_if(|piped| *piped == connection);
        if self.exec_by.take_if(|holder| *holder == connection).is_some() {
            self.observer.end_exec(now);
        }
    }

    /// No run is to come, so waiters and readers are let go once they have seen the last of it.
    pub fn end_requests(&mut self, code: Option<i32>) {
        self.waiters.end(code);
        self.readers.end(&self.terminal, code);
        self.logs.rest();
    }
}

//! `hold_shell`: the server's part of `exec`, whose client does the rest.

use crate::error::{Code, Error, Result};
use crate::protocol::reply::Shell;
use crate::protocol::request::HoldShell;
use crate::server::clients::Caller;
use crate::server::parts::Server;
use crate::supervisor::names::Reading;
use crate::sys::foreground::Foreground;

pub fn hold(server: &mut Server, caller: &Caller, request: &HoldShell) -> Result<Shell> {
    let id = server.harnesses.resolve(&request.name, Reading::Usual)?;
    server.harnesses.ask(id, &mut server.services, |harness, services| {
        let name = harness.name().to_owned();
        let (foreground, program) = (harness.foreground(), harness.pid());
        let console = &mut harness.console;
        let Some(source) = &console.source else { return Err(console.not_running()) };
        let Some(process) = source.process() else {
            return Err(Error::new(Code::BadRequest, format!("{name} is a serial line"))
                .next("use `harness send` and `harness wait`"));
        };
        let holder = *console.exec_by.get_or_insert(caller.connection);
        services.clients.link(caller.connection, id);
        let is_shell = |pid| Foreground::of_program(pid).is_interactive_shell();
        Ok(Shell {
            name,
            held_by: (holder != caller.connection).then_some(holder.0),
            pid: foreground.map(Foreground::pid),
            command: foreground.and_then(Foreground::name),
            is_interactive: foreground.is_some_and(Foreground::is_interactive_shell),
            is_asleep: foreground.is_some_and(Foreground::is_asleep),
            is_cooked: source.is_cooked(),
            is_typed_in: console.is_typed_in,
            is_starting: process.pty.written() == 0 && program.is_none_or(is_shell),
            col: console.terminal.cursor().1,
            cols: console.terminal.size().0,
        })
    })
}

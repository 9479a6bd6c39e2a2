//! `capture`, `send`, `break`, `wait` and `copy`.

use crate::error::Result;
use crate::protocol::activity::WaitActivity;
use crate::protocol::reply::Copied;
use crate::protocol::request::{Capture, CopyText, SendBreak, Wait};
use crate::protocol::send::Typing;
use crate::server::clients::Caller;
use crate::server::harness::{Until, Wanted};
use crate::server::parts::Server;
use crate::server::reactor::HarnessId;
use crate::supervisor::names::Reading;

pub fn capture(server: &mut Server, caller: &Caller, request: &Capture) -> Result<()> {
    let Capture { ref name, ansi, after, timeout_ms } = *request;
    let id = server.harnesses.resolve(name, Reading::Loose)?;
    if let Some(after) = after {
        return add_waiter(server, caller, id, Until::Change { after, ansi }, timeout_ms);
    }
    server.harnesses.ask(id, &mut server.services, |harness, services| {
        harness.console.ask_for_text(caller, Wanted::Screen { ansi }, services);
        Ok(())
    })
}

pub fn send(server: &mut Server, caller: &Caller, request: Typing) -> Result<()> {
    let id = server.harnesses.resolve(&request.name, Reading::Usual)?;
    server.harnesses.ask(id, &mut server.services, |harness, services| {
        harness.console.send(caller, request, services)
    })
}

pub fn send_break(server: &mut Server, caller: &Caller, request: &SendBreak) -> Result<()> {
    let id = server.harnesses.resolve(&request.name, Reading::Usual)?;
    server.harnesses.ask(id, &mut server.services, |harness, services| {
        harness.console.send_break(Some(caller), services)
    })
}

pub fn wait(server: &mut Server, caller: &Caller, request: &Wait) -> Result<()> {
    let until = match (&request.pattern, request.idle_ms) {
        (Some(pattern), _) => Until::text(pattern)?,
        (None, Some(ms)) => Until::Idle { ms },
        (None, None) => Until::Exit,
    };
    let id = server.harnesses.resolve(&request.name, Reading::Usual)?;
    add_waiter(server, caller, id, until, request.timeout_ms)
}

pub fn wait_for_activity(
    server: &mut Server,
    caller: &Caller,
    request: WaitActivity,
) -> Result<()> {
    let WaitActivity { name, states, from_turn, timeout_ms } = request;
    let id = server.harnesses.resolve(&name, Reading::Usual)?;
    add_waiter(server, caller, id, Until::activity(&states, from_turn)?, timeout_ms)
}

fn add_waiter(
    server: &mut Server,
    caller: &Caller,
    id: HarnessId,
    until: Until,
    timeout_ms: Option<u64>,
) -> Result<()> {
    server.harnesses.ask(id, &mut server.services, |harness, services| {
        harness.console.wait(caller, until, timeout_ms, services)?;
        harness.release_if_at_rest(services);
        Ok(())
    })
}

pub fn copy(server: &mut Server, request: CopyText) -> Copied {
    server.copy(request.text.0);
    Copied { bytes: server.copied.len() }
}

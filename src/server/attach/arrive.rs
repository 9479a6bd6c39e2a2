//! Taking a client's tty as a viewer.

use std::io::IsTerminal;

use super::{depart, lead, nesting, travel};
use crate::error::{Code, Context, Error, Result};
use crate::protocol::reply::Attached;
use crate::protocol::{Attach, Close, Reason, Reply};
use crate::server::clients::Caller;
use crate::server::parts::Server;
use crate::server::reactor::{ConnectionId, HarnessId, Port, Task};
use crate::server::viewer::{Tty, Viewer};
use crate::supervisor::names::Reading;
use crate::sys::fd;

fn bad(message: &str, next: &str) -> Error {
    Error::new(Code::BadRequest, message).next(next)
}

pub fn attach(server: &mut Server, caller: &Caller, mut options: Attach) -> Result<()> {
    let connection = caller.connection;
    let tty = take_tty(server, connection, options.shared)?;
    let resumed = options.token.as_deref().and_then(|token| take_token(server, token));
    let id = match resumed.filter(|_| options.resume) {
        Some((id, line)) => {
            options.from_line = options.from_line.or(line);
            id
        }
        None => server.harnesses.resolve(&options.name, Reading::Loose)?,
    };
    nesting::check(server, id, nesting::host_of(server, connection, &tty, &options))?;
    if options.detach_others {
        depart::detach_all(server, id);
    }
    server.harnesses.ask(id, &mut server.services, |harness, services| {
        let name = harness.name().into();
        services.clients.answer(caller, Ok(Reply::Attached(Attached { name })));
        let size = tty.measure(harness.console.terminal.size());
        lead::make_way(harness, size, options.read_only, services);
        let shown = harness.console.shown(&services.viewers);
        let viewer = Viewer::new(connection, options, tty, size, &shown, services.now());
        services.viewers.add(viewer);
        travel::welcome(harness, connection, services);
        Ok(())
    })
}

/// Takes up a viewer of a loop that has died. Its terminal has the history, and may be in any state.
pub fn resume(server: &mut Server, mut viewer: Viewer) {
    server.harnesses.work_on(viewer.shows, &mut server.services, |harness, services| {
        let connection = viewer.connection;
        let size = viewer.tty.measure(harness.console.terminal.size());
        lead::make_way(harness, size, viewer.options.read_only, services);
        viewer.start_over(size, &harness.console.terminal, services.now());
        services.viewers.add(viewer);
        lead::follow(harness, services);
        harness.release_if_at_rest(services);
        services.reactor.wake(Task::Viewer(connection));
    });
}

fn take_tty(server: &mut Server, connection: ConnectionId, shared: bool) -> Result<Tty> {
    let services = &mut server.services;
    let passed = services.clients.get_mut(connection).and_then(|it| it.passed.take());
    let tty = passed.filter(IsTerminal::is_terminal).ok_or_else(|| {
        bad(
            "no terminal came with the attach",
            "send a tty with it; if you did, the server is out of file descriptors",
        )
    })?;
    if services.viewers.get(connection).is_some() {
        return Err(bad("this connection is attached already", "send a close frame first"));
    }
    let watched = fd::set_nonblocking(&tty, true)
        .and_then(|_| services.reactor.watch(tty, Port::Tty(connection)));
    let failed = || "cannot use that terminal".into();
    Ok(Tty::new(watched.or_next(Code::Internal, failed, "try from another")?, shared))
}

/// Ends the viewer that has a token, and forgets the token. Returns the harness that it was last
/// on, and the row that it had reached.
fn take_token(server: &mut Server, token: &str) -> Option<(HarnessId, Option<u64>)> {
    let has_it = |viewer: &&Viewer| viewer.options.token.as_deref() == Some(token);
    let holder = server.services.viewers.all().find(has_it).map(|viewer| viewer.connection);
    if let Some(connection) = holder {
        depart::detach(server, connection, Close::because(Reason::Displaced));
    }
    let id = server.harnesses.registered().find(|harness| harness.console.has_token(token))?.id();
    Some((id, server.harnesses.get_mut(id)?.console.take_token(token)))
}

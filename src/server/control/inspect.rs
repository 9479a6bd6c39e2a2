//! `list`, `describe` and `logs`.

use crate::config::bytes::Bytes;
use crate::error::Result;
use crate::limits::FRAME_BYTES;
use crate::protocol::frame::Kind;
use crate::protocol::reply::{self, Described, Listed, Logged};
use crate::protocol::request::{Describe, Lines, List, Logs};
use crate::protocol::{Info, Reply, payload};
use crate::server::clients::Caller;
use crate::server::parts::Server;
use crate::server::viewer::Viewer;
use crate::supervisor::names::Reading;
use crate::sys::tty;
use crate::terminal::Transcript;
use crate::text;

const DEFAULT_LOG_LINES: usize = 200;

pub fn list(server: &mut Server, caller: &Caller, request: &List) -> Result<()> {
    let encode = |adjust: fn(Info) -> Info| {
        let infos = server.harnesses.registered().map(|it| adjust(it.info(&server.services)));
        let listed = Listed { infos: infos.collect(), brief: request.brief };
        payload::response(&caller.id, &caller.op, &Reply::Listed(listed))
    };
    let whole = encode(|info| info);
    let payload = if whole.len() < FRAME_BYTES { whole } else { encode(abridge) };
    server.services.clients.send(caller.connection, Kind::Response, &payload);
    Ok(())
}

/// Huge commands must not hide every harness. `describe` still has them whole.
fn abridge(mut info: Info) -> Info {
    info.command.truncate(8);
    for word in &mut info.command {
        word.0.truncate(40);
    }
    Info { description: None, title: None, ..info }
}

pub fn describe(server: &Server, request: &Describe) -> Result<Described> {
    let services = &server.services;
    let harness = server.harnesses.find(&request.name, Reading::Loose)?;
    let describe = |viewer: &Viewer| reply::Viewer {
        tty: tty::name(&viewer.tty.channel).map(Bytes::of),
        pid: services.clients.get(viewer.connection).map(|connection| connection.pid),
        cols: viewer.view.size[0],
        rows: viewer.view.size[1],
        read_only: viewer.options.read_only,
        live: viewer.view.is_live(),
        attached_at: text::timestamp(viewer.attached_at),
    };
    let attached = services.viewers.of(harness.id()).map(describe).collect();
    Ok(Described { info: harness.info(services), attached })
}

pub fn logs(server: &mut Server, caller: &Caller, request: &Logs) -> Result<Logged> {
    let lines = match request.lines {
        None => DEFAULT_LOG_LINES,
        Some(Lines::All) => usize::MAX,
        Some(Lines::Last(lines)) => lines,
    };
    let id = server.harnesses.resolve(&request.name, Reading::Loose)?;
    server.harnesses.ask(id, &mut server.services, |harness, services| {
        let name = harness.name().into();
        if !request.stream && !request.follow {
            return Ok(Logged {
                name,
                text: Some(harness.console.last_lines(lines, request.ansi)),
            });
        }
        let transcript = Transcript::new(&harness.console.terminal, lines, request.ansi);
        harness.console.stream(caller.connection, transcript, request.follow, services);
        harness.release_if_at_rest(services);
        Ok(Logged { name, text: None })
    })
}

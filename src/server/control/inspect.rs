//! `describe` and `logs`.

use crate::config::bytes::Bytes;
use crate::error::Result;
use crate::protocol::frame::{self, Kind};
use crate::protocol::reply::{self, Described, Logged};
use crate::protocol::request::{Describe, Logs};
use crate::protocol::{Reply, payload};
use crate::server::clients::Caller;
use crate::server::harness::Wanted;
use crate::server::parts::Server;
use crate::server::viewer::Viewer;
use crate::supervisor::names::Reading;
use crate::sys::tty;
use crate::terminal::Transcript;
use crate::text;

pub fn describe(server: &mut Server, caller: &Caller, request: &Describe) -> Result<()> {
    let services = &server.services;
    let harness = server.harnesses.find(&request.name, Reading::Loose)?;
    let describe = |viewer: &Viewer| reply::Viewer {
        tty: tty::name(&viewer.tty.channel).map(Bytes::of),
        pid: services.clients.get(viewer.connection).map(|connection| connection.pid),
        cols: viewer.shape.size[0],
        rows: viewer.shape.size[1],
        read_only: viewer.options.read_only,
        live: viewer.view.is_live(),
        attached_at: text::timestamp(viewer.attached_at),
    };
    let attached = services.viewers.of(harness.id()).map(describe).collect();
    let mut info = harness.info(services);
    // It may have 100,000 words, which are written out directly.
    let mut words = frame::to_json(&std::mem::take(&mut info.command));
    words.pop();
    words.remove(0);
    let activity_reason = harness.console.activity_reason().map(String::from);
    let reply = Reply::Described(Described { info, attached, activity_reason });
    let [before, after] = payload::response_around(&caller.id, &caller.op, &reply, "command");
    let pieces = vec![before.into(), words.into(), after.into()];
    let services = &mut server.services;
    services.clients.send_pieces(caller.connection, Kind::Response, pieces, &mut services.reactor);
    Ok(())
}

pub fn logs(server: &mut Server, caller: &Caller, request: &Logs) -> Result<()> {
    let lines = request.line_count();
    let id = server.harnesses.resolve(&request.name, Reading::Loose)?;
    server.harnesses.ask(id, &mut server.services, |harness, services| {
        if !request.stream && !request.follow {
            let wanted = Wanted::LastLines { lines, ansi: request.ansi };
            harness.console.ask_for_text(caller, wanted, services);
            return Ok(());
        }
        let console = &mut harness.console;
        let transcript = match request.from_line {
            Some(line) => Transcript::from_line(&console.terminal, line, request.ansi),
            None => Transcript::new(&console.terminal, lines, request.ansi),
        };
        console.stream(caller.connection, transcript, request.follow, request.notes, services);
        harness.release_if_at_rest(services);
        let logged = Logged { name: harness.name().into(), text: None };
        services.clients.answer(caller, Ok(Reply::Logged(logged)));
        Ok(())
    })
}

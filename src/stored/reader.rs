//! Answers the requests that only look, from what is stored. It runs on a thread of the client's, so
//! that `list`, `logs` and the picker need no second way to work when there is no server.

use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;

use super::capture::capture_without_text;
use super::catalog::Catalog;
use crate::error::{Code, Error, Result};
use crate::protocol::frame::{self, Decoder, Frame, Kind};
use crate::protocol::reply::{Captured, Described, Logged, Session};
use crate::protocol::request::{Capture, Heading, Logs};
use crate::protocol::{Close, Reason, Reply, Request, ServerHello, payload};
use crate::terminal::{Terminal, Transcript};

const PIECE_BYTES: usize = 64 * 1024;
/// Nothing that is stored changes while it is being read.
const REVISION: u64 = 1;

/// Serves one connection until it closes.
pub fn serve(catalog: &Catalog, mut stream: &UnixStream) -> io::Result<()> {
    let (mut decoder, mut buffer) = (Decoder::default(), [0; 4096]);
    while let count @ 1.. = stream.read(&mut buffer)? {
        decoder.push(&buffer[..count]);
        while let Ok(Some(frame)) = decoder.pop() {
            take(catalog, &frame, stream)?;
        }
    }
    Ok(())
}

fn send(mut stream: &UnixStream, kind: Kind, payload: &[u8]) -> io::Result<()> {
    stream.write_all(&frame::encode(kind, payload))
}

fn take(catalog: &Catalog, frame: &Frame, stream: &UnixStream) -> io::Result<()> {
    if frame.kind == Kind::Hello {
        let hello = ServerHello { pid: None, ..ServerHello::new(catalog.notices.clone(), 0) };
        return send(stream, Kind::Hello, &frame::to_json(&hello));
    }
    let message = frame.value().unwrap_or_default();
    let (id, op) = (Heading::id_in(&message), message["op"].as_str().unwrap_or_default());
    let respond = |outcome: Result<Reply>| {
        let (kind, payload) = payload::answer(&id, op, outcome);
        send(stream, kind, &payload)
    };
    match Request::read(op, &message) {
        // It waits for a change that never comes, so it gets no answer.
        Ok(Request::Capture(Capture { after: Some(REVISION), .. })) => Ok(()),
        Ok(Request::Logs(logs)) if logs.stream || logs.follow => match catalog.find(&logs.name) {
            Ok(info) => {
                respond(Ok(Reply::Logged(Logged { name: info.name.clone(), text: None })))?;
                let terminal = catalog.terminal(&info.name);
                read_lines(&terminal, &logs, |piece| send(stream, Kind::Output, piece))?;
                let close = Close { name: info.name.clone(), ..Close::because(Reason::Stopped) };
                send(stream, Kind::Close, &frame::to_json(&close))
            }
            Err(error) => respond(Err(error)),
        },
        request => respond(request.and_then(|request| answer(catalog, request))),
    }
}

fn answer(catalog: &Catalog, request: Request) -> Result<Reply> {
    Ok(match request {
        Request::List(_) => Reply::Listed(catalog.infos().cloned().collect()),
        Request::Describe(it) => {
            let info = catalog.find(&it.name)?.clone();
            Reply::Described(Described { info, attached: Vec::new(), activity_reason: None })
        }
        Request::FindSession(it) => {
            let found = catalog.find_session(&it.name)?;
            let windows = catalog.infos().filter(|info| info.session == found.session);
            Reply::Session(Session {
                name: found.session.clone(),
                label: found.session_label.clone(),
                windows: windows.map(|info| info.name.clone()).collect(),
            })
        }
        Request::Capture(it) => {
            let name = &catalog.find(&it.name)?.name;
            let terminal = catalog.terminal(name);
            let text = terminal.capture(it.ansi);
            Reply::Captured(Captured { text, ..capture_without_text(name, &terminal, REVISION) })
        }
        _ => {
            return Err(Error::new(Code::NotRunning, "no server is running")
                .next("`harness attach`, `start` or `up` starts one"));
        }
    })
}

fn read_lines(
    terminal: &Terminal,
    request: &Logs,
    mut take: impl FnMut(&[u8]) -> io::Result<()>,
) -> io::Result<()> {
    let mut transcript = Transcript::new(terminal, request.line_count(), request.ansi);
    loop {
        let mut piece = Vec::new();
        let is_done = transcript.read(terminal, PIECE_BYTES, &mut piece);
        take(&piece)?;
        if is_done {
            return Ok(());
        }
    }
}

//! `logs`: history and screen as text, whole or as a stream that goes at its reader's pace.

use serde::{Deserialize, Serialize};

use super::Console;
use crate::limits::FRAME_BYTES;
use crate::protocol::frame::{self, Kind};
use crate::protocol::{Close, Reason};
use crate::server::hub::Hub;
use crate::server::table::Id;
use crate::terminal::Transcript;

const PIECE_BYTES: usize = 64 * 1024;

#[derive(Serialize, Deserialize)]
pub struct Reader {
    pub connection: Id,
    transcript: Transcript,
    follows: bool,
    /// The status of the program that it followed to its end.
    code: Option<i32>,
}

/// Keeps the newest lines that are sure to fit in a frame once they are JSON.
pub fn fit_in_frame(text: &mut String) {
    let mut room = FRAME_BYTES - 64 * 1024;
    let fits = |line: &&str| {
        let escapes: usize =
            line.bytes().map(|byte| usize::from(matches!(byte, ..0x20 | b'"' | b'\\'))).sum();
        room.checked_sub(line.len() + 5 * escapes).inspect(|&left| room = left).is_some()
    };
    let kept: usize = text.split_inclusive('\n').rev().take_while(fits).map(str::len).sum();
    text.drain(..text.len() - kept);
}

impl Console {
    pub fn logs(&self, lines: usize, ansi: bool) -> String {
        let mut bytes = Vec::new();
        Transcript::new(&self.terminal, lines, ansi).read(
            &self.terminal,
            usize::MAX / 2,
            &mut bytes,
        );
        let mut text = String::from_utf8(bytes).unwrap_or_default();
        fit_in_frame(&mut text);
        text
    }

    /// A connection has one stream from a harness at a time.
    pub fn stream_logs(
        &mut self,
        connection: Id,
        lines: usize,
        ansi: bool,
        follows: bool,
        hub: &mut Hub,
    ) {
        let transcript = Transcript::new(&self.terminal, lines, ansi);
        self.readers.retain(|reader| reader.connection != connection);
        self.readers.push(Reader { connection, transcript, follows, code: None });
        hub.link(connection, self.id);
    }

    pub fn end_follows(&mut self, code: Option<i32>) {
        for reader in self.readers.iter_mut().filter(|reader| reader.follows) {
            (reader.follows, reader.code) = (false, code);
            reader.transcript.extend(&self.terminal);
        }
    }

    /// Returns whether there is more to send at once.
    pub(super) fn advance_readers(&mut self, hub: &mut Hub) -> bool {
        let mut more = false;
        self.readers.retain_mut(|reader| {
            if hub.backlog(reader.connection) > 0 {
                return true;
            }
            let mut piece = Vec::new();
            let done = match reader.follows {
                true => reader.transcript.follow(&self.terminal, PIECE_BYTES, &mut piece),
                false => reader.transcript.read(&self.terminal, PIECE_BYTES, &mut piece),
            };
            piece
                .chunks(FRAME_BYTES - 1)
                .for_each(|part| hub.send(reader.connection, Kind::Output, part));
            more |= !done;
            if !done || reader.follows {
                return true;
            }
            let (name, line) = (self.name.clone(), reader.transcript.missed);
            let close =
                Close { reason: Reason::Exited, name, line, code: reader.code, ..Close::default() };
            hub.send(reader.connection, Kind::Close, &frame::to_json(&close));
            hub.changed.push(self.id);
            false
        });
        more
    }
}

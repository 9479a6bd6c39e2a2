//! `logs` as a stream, which goes at its reader's pace.

use std::collections::VecDeque;

use super::timeline::{Timeline, Told};
use crate::limits::FRAME_BYTES;
use crate::protocol::frame::Kind;
use crate::protocol::{Close, LogNote, Reason};
use crate::server::clients::Clients;
use crate::server::reactor::ConnectionId;
use crate::server::snapshot;
use crate::terminal::{Budget, Terminal, Transcript};

const PIECE_BYTES: usize = 64 * 1024;
const BYTE_WORK: usize = 8;
/// Finding a reader's place, and writing to its connection.
const READER_WORK: usize = 20_000;

#[derive(Default)]
pub struct Readers(VecDeque<Reader>);

struct Reader {
    connection: ConnectionId,
    transcript: Transcript,
    follows: bool,
    /// The status of the program that it followed to its end.
    code: Option<i32>,
    /// The revision that it has followed to the end of.
    seen: Option<u64>,
    /// If it has asked for notes.
    told: Option<Told>,
}

impl Reader {
    /// Returns whether its stream is over.
    fn send_piece(
        &mut self,
        (terminal, timeline): (&Terminal, &Timeline),
        revision: u64,
        budget: &mut Budget,
        clients: &mut Clients,
    ) -> bool {
        let mut piece = Vec::new();
        self.transcript.starts = self.told.map(|_| Vec::new());
        let is_done = if self.follows {
            self.transcript.follow(terminal, PIECE_BYTES, &mut piece)
        } else {
            // It looks for the last row that is not blank.
            budget.spend(terminal.size().0 * terminal.size().1 / 4);
            self.transcript.read(terminal, PIECE_BYTES, &mut piece)
        };
        if let Some((told, starts)) = self.told.as_mut().zip(self.transcript.starts.take()) {
            piece = told.annotate(timeline, &piece, &starts);
            if is_done {
                told.catch_up(timeline, &mut piece);
            }
            if is_done && !self.follows {
                LogNote::End { line: self.transcript.line() }.write(&mut piece);
            }
        }
        for part in piece.chunks(FRAME_BYTES - 1) {
            clients.send(self.connection, Kind::Output, part);
        }
        let bytes = if is_done { piece.len() } else { piece.len().max(PIECE_BYTES) };
        budget.spend(READER_WORK + bytes * BYTE_WORK);
        self.seen = is_done.then_some(revision);
        is_done && !self.follows
    }
}

impl Readers {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// A connection has one stream from a harness at a time.
    pub fn add(
        &mut self,
        connection: ConnectionId,
        transcript: Transcript,
        follows: bool,
        told: Option<Told>,
    ) {
        self.forget(connection);
        self.0.push_back(Reader { connection, transcript, follows, code: None, seen: None, told });
    }

    pub fn forget(&mut self, connection: ConnectionId) {
        self.0.retain(|reader| reader.connection != connection);
    }

    /// Nothing more will come, so those that follow read to the end of what there is.
    pub fn end(&mut self, terminal: &Terminal, code: Option<i32>) {
        for reader in self.0.iter_mut().filter(|reader| reader.follows) {
            reader.follows = false;
            reader.code = code;
            reader.transcript.extend(terminal);
        }
    }

    /// Serves them in rotation, while the budget lasts. Returns whether there is more to send at once.
    pub fn advance(
        &mut self,
        name: &str,
        (terminal, timeline): (&Terminal, &Timeline),
        revision: u64,
        budget: &mut Budget,
        clients: &mut Clients,
    ) -> bool {
        let is_due = |reader: &Reader, clients: &Clients| {
            !(reader.follows && reader.seen == Some(revision))
                && clients.backlog(reader.connection) == 0
        };
        for _ in 0..self.0.len() {
            if budget.is_spent() {
                break;
            }
            let Some(mut reader) = self.0.pop_front() else { break };
            let is_over = is_due(&reader, clients)
                && reader.send_piece((terminal, timeline), revision, budget, clients);
            if is_over {
                let Reader { connection, transcript, code, .. } = reader;
                let (name, line) = (name.into(), transcript.missed);
                let close = Close { reason: Reason::Exited, name, line, code, ..Close::default() };
                clients.send_close(connection, &close);
            } else {
                self.0.push_back(reader);
            }
        }
        self.0.iter().any(|reader| is_due(reader, clients))
    }

    pub fn save(&self) -> Vec<snapshot::Reader> {
        let save = |reader: &Reader| snapshot::Reader {
            connection: reader.connection.0,
            transcript: reader.transcript.clone().into(),
            follows: reader.follows,
            code: reader.code,
            told: reader.told.map(Told::save),
        };
        self.0.iter().map(save).collect()
    }

    pub fn restore(saved: Vec<snapshot::Reader>) -> Self {
        let restore = |reader: snapshot::Reader| Reader {
            connection: ConnectionId(reader.connection),
            transcript: reader.transcript.into(),
            follows: reader.follows,
            code: reader.code,
            seen: None,
            told: reader.told.map(Told::restore),
        };
        Self(saved.into_iter().map(restore).collect())
    }
}

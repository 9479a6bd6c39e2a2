//! `logs` as a stream, which goes at its reader's pace.

use crate::limits::FRAME_BYTES;
use crate::protocol::frame::Kind;
use crate::protocol::{Close, Reason};
use crate::server::clients::Clients;
use crate::server::reactor::ConnectionId;
use crate::server::snapshot;
use crate::terminal::{Terminal, Transcript};

const PIECE_BYTES: usize = 64 * 1024;

#[derive(Default)]
pub struct Readers(Vec<Reader>);

struct Reader {
    connection: ConnectionId,
    transcript: Transcript,
    follows: bool,
    /// The status of the program that it followed to its end.
    code: Option<i32>,
}

impl Readers {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// A connection has one stream from a harness at a time.
    pub fn add(&mut self, connection: ConnectionId, transcript: Transcript, follows: bool) {
        self.forget(connection);
        self.0.push(Reader { connection, transcript, follows, code: None });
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

    /// Returns whether there is more to send at once.
    pub fn advance(&mut self, name: &str, terminal: &Terminal, clients: &mut Clients) -> bool {
        let mut more = false;
        self.0.retain_mut(|Reader { connection, transcript, follows, code }| {
            if clients.backlog(*connection) > 0 {
                return true;
            }
            let mut piece = Vec::new();
            let done = if *follows {
                transcript.follow(terminal, PIECE_BYTES, &mut piece)
            } else {
                transcript.read(terminal, PIECE_BYTES, &mut piece)
            };
            for part in piece.chunks(FRAME_BYTES - 1) {
                clients.send(*connection, Kind::Output, part);
            }
            more |= !done;
            if !done || *follows {
                return true;
            }
            let close = Close {
                reason: Reason::Exited,
                name: name.into(),
                line: transcript.missed,
                code: *code,
                ..Close::default()
            };
            clients.send_close(*connection, &close);
            false
        });
        more
    }

    pub fn save(&self) -> Vec<snapshot::Reader> {
        let save = |reader: &Reader| snapshot::Reader {
            connection: reader.connection.0,
            transcript: reader.transcript.clone().into(),
            follows: reader.follows,
            code: reader.code,
        };
        self.0.iter().map(save).collect()
    }

    pub fn restore(saved: Vec<snapshot::Reader>) -> Self {
        let restore = |reader: snapshot::Reader| Reader {
            connection: ConnectionId(reader.connection),
            transcript: reader.transcript.into(),
            follows: reader.follows,
            code: reader.code,
        };
        Self(saved.into_iter().map(restore).collect())
    }
}

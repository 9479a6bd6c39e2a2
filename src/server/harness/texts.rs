//! A harness's screen or history as the text of one reply.
//!
//! A text is written over as many turns as it takes, and the program waits meanwhile, so that it is
//! of one moment. All who want the same text share one copy of it.

use std::collections::VecDeque;
use std::rc::Rc;

use crate::limits::FRAME_BYTES;
use crate::protocol::frame::{self, Kind};
use crate::protocol::reply::Logged;
use crate::protocol::{Reply, payload};
use crate::server::clients::{Caller, Clients, Piece};
use crate::server::reactor::ConnectionId;
use crate::server::services::Services;
use crate::server::snapshot;
use crate::stored::capture_without_text;
use crate::terminal::{Budget, Terminal, Transcript};

/// What a frame holds beside the rest of the reply. The newest lines that fit are kept.
const TEXT_BYTES: usize = FRAME_BYTES - 64 * 1024;
const PIECE_BYTES: usize = 32 * 1024;
/// Writing a byte of text, and making it JSON.
const BYTE_WORK: usize = 12;
const ANSWER_WORK: usize = 20_000;
const SHARED_PIECE_WORK: usize = 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Wanted {
    Screen { ansi: bool },
    LastLines { lines: usize, ansi: bool },
}

#[derive(Default)]
pub struct Texts {
    asked: VecDeque<(Caller, Wanted)>,
    draft: Option<Draft>,
}

struct Draft {
    wanted: Wanted,
    revision: u64,
    /// `None` once it is whole.
    place: Option<Place>,
    /// The inside of a JSON string. Each piece has whether it ends a line.
    pieces: VecDeque<(Piece, bool)>,
    bytes: usize,
    /// The start of the line that is being written has been dropped.
    is_cut: bool,
}

enum Place {
    /// The screen is written from the bottom, so that rows that would not fit cost nothing.
    Above {
        row: usize,
        ansi: bool,
    },
    Lines(Transcript),
}

fn escaped(text: &[u8]) -> Piece {
    let mut json = frame::to_json(&String::from_utf8_lossy(text));
    json.pop();
    json.remove(0);
    Rc::new(json)
}

impl Draft {
    fn new(wanted: Wanted, terminal: &Terminal, revision: u64) -> Self {
        let place = Some(match wanted {
            Wanted::Screen { ansi } => Place::Above { row: terminal.used_rows(), ansi },
            Wanted::LastLines { lines, ansi } => {
                Place::Lines(Transcript::new(terminal, lines, ansi))
            }
        });
        Self { wanted, revision, place, pieces: VecDeque::new(), bytes: 0, is_cut: false }
    }

    fn write(&mut self, terminal: &Terminal, budget: &mut Budget) {
        let mut text = Vec::new();
        while !budget.is_spent() {
            text.clear();
            let goes_on = match &mut self.place {
                None => return,
                Some(Place::Above { row: 0, .. }) => false,
                Some(Place::Above { row, ansi }) => {
                    *row -= 1;
                    terminal.capture_row(*row, *ansi, &mut text);
                    budget.spend(terminal.size().0 + text.len() * BYTE_WORK);
                    self.prepend(&text)
                }
                Some(Place::Lines(transcript)) => {
                    let is_done = transcript.read(terminal, PIECE_BYTES, &mut text);
                    budget.spend(text.len().max(PIECE_BYTES) * BYTE_WORK);
                    let whole_lines = memchr::memrchr(b'\n', &text).map_or(0, |at| at + 1);
                    self.append(&text[..whole_lines]);
                    self.append(&text[whole_lines..]);
                    !is_done
                }
            };
            if !goes_on {
                self.place = None;
            }
        }
    }

    /// Returns whether there was room for the row. Blank ones at the end are left out.
    fn prepend(&mut self, row: &[u8]) -> bool {
        if self.pieces.is_empty() && row == b"\n" {
            return true;
        }
        let piece = escaped(row);
        self.bytes += piece.len();
        if self.bytes <= TEXT_BYTES {
            self.pieces.push_front((piece, true));
        }
        self.bytes <= TEXT_BYTES
    }

    /// Drops whole lines from the start to make room.
    fn append(&mut self, text: &[u8]) {
        let Some(&last) = text.last() else { return };
        let piece = escaped(text);
        self.bytes += piece.len();
        self.pieces.push_back((piece, last == b'\n'));
        while (self.bytes > TEXT_BYTES || self.is_cut)
            && let Some((oldest, ends_line)) = self.pieces.pop_front()
        {
            self.bytes -= oldest.len();
            self.is_cut = !ends_line;
        }
    }

    fn answer(&self, caller: &Caller, name: &str, terminal: &Terminal, services: &mut Services) {
        let reply = match self.wanted {
            Wanted::Screen { .. } => {
                Reply::Captured(capture_without_text(name, terminal, self.revision))
            }
            Wanted::LastLines { .. } => {
                Reply::Logged(Logged { name: name.into(), text: Some(String::new()) })
            }
        };
        let [before, after] = payload::response_around(&caller.id, &caller.op, &reply, "text");
        let text = self.pieces.iter().map(|(piece, _)| piece.clone());
        let pieces = [before.into()].into_iter().chain(text).chain([after.into()]).collect();
        let Services { clients, reactor, .. } = services;
        clients.send_pieces(caller.connection, Kind::Response, pieces, reactor);
        clients.resume(caller.connection, reactor);
    }
}

impl Texts {
    pub fn is_empty(&self) -> bool {
        self.asked.is_empty()
    }

    /// The caller is not heard until it has its answer, which bounds what it can ask for.
    pub fn ask(&mut self, caller: &Caller, wanted: Wanted, clients: &mut Clients) {
        self.asked.push_back((caller.clone(), wanted));
        clients.pause(caller.connection);
    }

    pub fn forget(&mut self, connection: ConnectionId) {
        self.asked.retain(|(caller, _)| caller.connection != connection);
    }

    pub fn holds_program(&self) -> bool {
        self.draft.is_some()
    }

    /// Works on one text. The next is begun in a later turn, so that the program gets one between.
    pub fn advance(
        &mut self,
        name: &str,
        terminal: &Terminal,
        revision: u64,
        budget: &mut Budget,
        services: &mut Services,
    ) {
        // Output waits for a draft, but a resize does not, and then the draft is begun again.
        let draft = self.draft.take().filter(|draft| draft.revision == revision);
        let Some(&(_, wanted)) = self.asked.front() else { return };
        let draft = draft.filter(|draft| draft.wanted == wanted);
        let mut draft = draft.unwrap_or_else(|| Draft::new(wanted, terminal, revision));
        draft.write(terminal, budget);
        self.asked.retain(|(caller, other)| {
            let is_served = *other == wanted && !budget.is_spent();
            if is_served {
                draft.answer(caller, name, terminal, services);
                budget.spend(ANSWER_WORK + draft.pieces.len() * SHARED_PIECE_WORK);
            }
            !is_served
        });
        // Those who are still owed it go first, so that it is not written twice.
        if let Some(at) = self.asked.iter().position(|(_, other)| *other == wanted) {
            self.asked.swap(0, at);
            self.draft = Some(draft);
        }
    }

    pub fn save(&self) -> Vec<snapshot::Text> {
        let save = |(caller, wanted): &(Caller, Wanted)| {
            let (lines, ansi) = match *wanted {
                Wanted::Screen { ansi } => (None, ansi),
                Wanted::LastLines { lines, ansi } => (Some(lines), ansi),
            };
            snapshot::Text { caller: caller.save(), lines, ansi }
        };
        self.asked.iter().map(save).collect()
    }

    pub fn restore(saved: Vec<snapshot::Text>) -> Self {
        let restore = |snapshot::Text { caller, lines, ansi }| {
            let last_lines = lines.map(|lines| Wanted::LastLines { lines, ansi });
            (Caller::restore(caller), last_lines.unwrap_or(Wanted::Screen { ansi }))
        };
        Self { asked: saved.into_iter().map(restore).collect(), draft: None }
    }
}

//! Large frames, which go to a connection's channel a little at a time and are never copied whole.

use std::collections::VecDeque;
use std::rc::Rc;

/// A part of a frame, which the frames of many connections may share.
pub type Piece = Rc<Vec<u8>>;

#[derive(Default)]
pub struct Outbox {
    pieces: VecDeque<Piece>,
    /// How much of the first has gone.
    taken: usize,
    bytes: usize,
}

impl Outbox {
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn push(&mut self, piece: Piece) {
        self.bytes += piece.len();
        self.pieces.push_back(piece);
    }

    pub fn take(&mut self, mut most: usize, out: &mut Vec<u8>) {
        while let Some(piece) = self.pieces.front().filter(|_| most > 0) {
            let count = most.min(piece.len() - self.taken);
            out.extend_from_slice(&piece[self.taken..][..count]);
            most -= count;
            self.bytes -= count;
            self.taken += count;
            if self.taken == piece.len() {
                self.pieces.pop_front();
                self.taken = 0;
            }
        }
    }

    /// All that is left, for a snapshot.
    pub fn unsent(&self) -> impl Iterator<Item = &[u8]> {
        let pieces = self.pieces.iter().enumerate();
        pieces.map(|(index, piece)| &piece[if index == 0 { self.taken } else { 0 }..])
    }
}

//! What a terminal showed, as blocks of rows (`block.rs`), for one that is to outlive its program.
//!
//! Only text and its styles are kept. Modes would be of no use, since the next program sets its own.

use std::cell::RefCell;
use std::io::{self, ErrorKind};
use std::rc::Rc;

use super::block::{Block, Extent, SavedHistory, Stash};
use super::budget::Budget;
use super::chunk::{Chunk, new_id};
use super::emulator::Terminal;
use super::history::History;
use super::record::pack;
use crate::limits::HISTORY_LINES;

/// The work of copying a byte into fresh memory.
const COPIED_BYTE: usize = 2;
/// A chunk has fewer rows than these bits can count.
const ROW_BITS: u32 = 16;

/// A block, by a key that no other contents have in this process.
#[derive(Clone, Copy)]
pub struct Piece {
    pub key: u64,
    pub rows: usize,
    pub line_ends: usize,
}

/// Rows that have been read back, the oldest first.
pub struct Rows {
    /// The first block may have rows before this, which are no longer shown.
    pub first_line: u64,
    /// The number of the row after the last.
    pub end: u64,
    pub blocks: Vec<(Piece, Vec<u8>)>,
}

/// Holds blocks until they are first read, so that a long history costs no time at the start.
struct Unread(RefCell<Vec<Option<Vec<u8>>>>);

impl Stash for Unread {
    fn put(&self, _: &[u8]) -> io::Result<Extent> {
        Err(ErrorKind::Unsupported.into())
    }

    fn take(&self, extent: Extent) -> io::Result<Vec<u8>> {
        let bytes = self.0.borrow_mut().get_mut(extent.at as usize).and_then(Option::take);
        bytes.ok_or(ErrorKind::NotFound.into())
    }
}

fn block_at(at: usize, piece: Piece, bytes: &[u8]) -> Block {
    let bytes = Extent { at: at as u64, length: bytes.len() };
    Block { bytes, rows: piece.rows, line_ends: piece.line_ends }
}

impl Terminal {
    /// Hands over the bytes of each piece of history that is `wanted`. Returns all the pieces, or
    /// `None` if the budget was spent first.
    pub fn copy_history(
        &self,
        budget: &mut Budget,
        mut wanted: impl FnMut(u64) -> bool,
        copies: &mut Vec<(u64, Vec<u8>)>,
    ) -> Option<Vec<Piece>> {
        let copy = |(chunk, rows): (&Chunk, usize)| {
            // Rows are only added to a chunk, or else it gets another id.
            let key = chunk.id << ROW_BITS | rows as u64;
            if wanted(key) {
                if budget.is_spent() {
                    return None;
                }
                budget.spend(chunk.work_to_read() + chunk.bytes().len() * COPIED_BYTE);
                copies.push((key, chunk.bytes().into()));
            }
            Some(Piece { key, rows, line_ends: chunk.line_ends })
        };
        self.state.history.chunks().map(copy).collect()
    }

    /// The rows that `logs` shows after history.
    pub fn copy_screen(&self, budget: &mut Budget) -> (Piece, Vec<u8>) {
        let (mut piece, mut bytes) =
            (Piece { key: new_id() << ROW_BITS, rows: 0, line_ends: 0 }, Vec::new());
        for row in self.state.shown_rows() {
            budget.spend(pack(row, &mut bytes) * COPIED_BYTE);
            piece.rows += 1;
            piece.line_ends += usize::from(!row.wrapped);
        }
        (piece, bytes)
    }

    /// A terminal that shows what one of this size did. The cursor is in the last row with text.
    pub fn of_picture(
        (cols, rows): (usize, usize),
        scrollback: usize,
        history: Rows,
        (piece, bytes): (Piece, Vec<u8>),
    ) -> Self {
        let empty = History::new(scrollback.min(HISTORY_LINES), history.end);
        let mut terminal = Self::with_history(cols, rows, empty);
        let (cols, rows) = terminal.size();
        terminal.replace_history(history);
        let mut shown = Vec::new();
        // The rows before a damaged one are still worth showing.
        _ = block_at(0, piece, &bytes).read(&bytes, |row| shown.push(row.clone()));
        // Another version of Unicode may have made a row wider.
        let too_wide = shown.iter().rposition(|row| row.cols > cols).map_or(0, |at| at + 1);
        let state = &mut terminal.state;
        for row in shown.drain(..shown.len().saturating_sub(rows).max(too_wide)) {
            state.history.push(&row);
        }
        state.cursor.row = shown.len().saturating_sub(1);
        for (place, row) in state.screen.rows.iter_mut().zip(shown) {
            *place = row;
        }
        terminal
    }

    /// Makes these the rows above the screen. If their numbers cannot be right, nothing changes.
    pub fn replace_history(&mut self, Rows { first_line, end, blocks }: Rows) {
        let top = self.top_line().max(end);
        let numbered = blocks.iter().enumerate();
        let saved = SavedHistory {
            first_line: first_line.saturating_add(top - end),
            blocks: numbered.map(|(at, (piece, bytes))| block_at(at, *piece, bytes)).collect(),
        };
        let unread = blocks.into_iter().map(|(_, bytes)| Some(bytes)).collect();
        let stash: Rc<dyn Stash> = Rc::new(Unread(RefCell::new(unread)));
        if let Some(history) = History::new(self.scrollback(), top).restore(&saved, &stash) {
            self.state.history = history;
        }
    }
}

//! Some rows of history, packed together.
//!
//! Around an upgrade a chunk waits in a stash instead of in memory, so that histories can leave the
//! old process and enter the new one in turns. Whoever needs it sooner fetches it on the spot.

use std::cell::OnceCell;
use std::io;
use std::rc::Rc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::block::{Block, Stash};
use super::record::{Records, pack};
use super::row::Row;
use super::style::Style;

const LOST: &str = "[harness: these lines were lost in an upgrade]";
/// The work of reading a byte back from a stash.
const FETCHED_BYTE: usize = 8;

/// A number that it has not returned before, and never 0.
pub fn new_id() -> u64 {
    static LAST: AtomicU64 = AtomicU64::new(0);
    LAST.fetch_add(1, Ordering::Relaxed) + 1
}

pub struct Chunk {
    /// It gets another when a row is taken from it.
    pub id: u64,
    /// The number of its first row.
    pub first: u64,
    /// How many of its rows are not wrapped.
    pub line_ends: usize,
    /// What it adds to the history's bytes. The last chunk adds nothing.
    pub counted: usize,
    bytes: OnceCell<Vec<u8>>,
    /// Where it is while `bytes` is empty.
    stashed: Option<Box<(Rc<dyn Stash>, Block)>>,
}

impl Chunk {
    pub fn new(first: u64, bytes: Vec<u8>) -> Self {
        Self { id: new_id(), first, line_ends: 0, counted: 0, bytes: bytes.into(), stashed: None }
    }

    pub fn stashed(first: u64, stash: &Rc<dyn Stash>, block: Block) -> Self {
        let stashed = Some(Box::new((stash.clone(), block)));
        let (line_ends, bytes) = (block.line_ends, OnceCell::new());
        Self { id: new_id(), first, line_ends, counted: 0, bytes, stashed }
    }

    pub fn bytes(&self) -> &[u8] {
        self.bytes.get_or_init(|| {
            self.stashed.as_deref().map_or_else(Vec::new, |(stash, block)| fetch(&**stash, block))
        })
    }

    #[inline]
    pub fn bytes_mut(&mut self) -> &mut Vec<u8> {
        if self.stashed.is_some() {
            self.unstash();
        }
        self.bytes.get_mut().expect("a chunk that is not stashed is in memory")
    }

    /// Its memory, if it has any.
    pub fn into_bytes(self) -> Option<Vec<u8>> {
        self.bytes.into_inner()
    }

    pub fn shrink(&mut self) {
        if let Some(bytes) = self.bytes.get_mut() {
            bytes.shrink_to_fit();
        }
    }

    /// What the next call of `bytes` costs.
    pub fn work_to_read(&self) -> usize {
        let stashed = self.stashed.as_deref().filter(|_| !self.is_in_memory());
        stashed.map_or(0, |(_, block)| block.bytes.length * FETCHED_BYTE)
    }

    fn is_in_memory(&self) -> bool {
        self.bytes.get().is_some()
    }

    /// Brings it into memory, and lets go of the stash.
    #[cold]
    pub fn unstash(&mut self) {
        self.bytes();
        self.stashed = None;
    }

    /// Says where it is in this stash, after putting a copy there if need be.
    pub fn save(&self, stash: &Rc<dyn Stash>) -> io::Result<Block> {
        if let Some((holder, block)) = self.stashed.as_deref()
            && Rc::ptr_eq(holder, stash)
            && !self.is_in_memory()
        {
            return Ok(*block);
        }
        let rows = Records(self.bytes()).count();
        Ok(Block { bytes: stash.put(self.bytes())?, rows, line_ends: self.line_ends })
    }

    /// Moves it out of memory, and returns its length. After a failure it is still there.
    pub fn stash(&mut self, stash: &Rc<dyn Stash>) -> io::Result<usize> {
        let block = self.save(stash)?;
        *self =
            Self { id: self.id, counted: self.counted, ..Self::stashed(self.first, stash, block) };
        Ok(block.bytes.length)
    }
}

fn fetch(stash: &dyn Stash, block: &Block) -> Vec<u8> {
    let read = |bytes: Vec<u8>| {
        let mut packed = Vec::with_capacity(bytes.len());
        block.read(&bytes, |row| _ = pack(row, &mut packed))?;
        Some(packed)
    };
    stash.take(block.bytes).ok().and_then(read).unwrap_or_else(|| stand_in(block))
}

/// As many rows and lines as a damaged block had, so that all others keep their numbers.
fn stand_in(block: &Block) -> Vec<u8> {
    let (mut row, mut packed) = (Row::default(), Vec::new());
    row.append(LOST.as_bytes(), LOST.len(), &Style::PLAIN);
    row.mark_old();
    for number in 0..block.rows {
        row.wrapped = number >= block.line_ends;
        pack(&row, &mut packed);
        row = Row::default();
    }
    packed
}

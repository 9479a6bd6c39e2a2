//! Whose turn it was when the loop died.
//!
//! The loop writes that to memory that the keeper holds too, which costs no system call.

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, RawFd};
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;

use super::reactor::HarnessId;
use crate::sys::fd;
use crate::sys::memory::SharedCells;

/// The cells hold the number of a harness, or 0 for none.
const NOW: usize = 0;
const AT_LAST_DEATH: usize = 1;

pub struct Witness {
    file: File,
    cells: SharedCells<2>,
}

impl Witness {
    pub fn new(folder: &Path) -> io::Result<Self> {
        Self::open(fd::nameless_file(folder)?)
    }

    pub fn open(file: File) -> io::Result<Self> {
        Ok(Self { cells: SharedCells::map(&file)?, file })
    }

    pub fn descriptor(&self) -> RawFd {
        self.file.as_raw_fd()
    }

    pub fn note(&self, harness: Option<HarnessId>) {
        self.cells.get()[NOW].store(harness.map_or(0, |id| id.0), Relaxed);
    }

    /// To be asked once, by a new loop: the harness in whose turn the last two loops have died.
    pub fn culprit(&self) -> Option<HarnessId> {
        let cells = self.cells.get();
        let suspect = cells[NOW].swap(0, Relaxed);
        let earlier = cells[AT_LAST_DEATH].swap(suspect, Relaxed);
        (suspect != 0 && suspect == earlier).then_some(HarnessId(suspect))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_two_deaths_in_a_row_in_one_harness_s_turn_blame_it() {
        let first = Witness::new(&std::env::temp_dir()).unwrap();
        let culprits = [1, 2, 2, 0, 0, 2].map(|id| {
            first.note((id > 0).then_some(HarnessId(id)));
            Witness::open(first.file.try_clone().unwrap()).unwrap().culprit()
        });
        assert_eq!(culprits, [None, None, Some(HarnessId(2)), None, None, None]);
    }
}

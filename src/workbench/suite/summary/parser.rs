//! Cuts output into lines, and gives each to the reader for its runner.

use super::dialect::Dialect;
use super::totals::{FailedLines, Summary};
use super::{cargo, pytest};
use crate::limits::TEST_LINE_BYTES;

pub struct Parser {
    dialect: Dialect,
    line: Vec<u8>,
    after_return: bool,
    pytest: pytest::Reader,
    cargo: cargo::Reader,
}

impl Parser {
    pub fn new(dialect: Dialect) -> Self {
        Self {
            dialect,
            line: Vec::new(),
            after_return: false,
            pytest: pytest::Reader::default(),
            cargo: cargo::Reader::default(),
        }
    }

    pub fn feed(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            match byte {
                b'\n' if self.after_return => {}
                b'\n' | b'\r' => self.end_line(),
                _ if self.line.len() < TEST_LINE_BYTES => self.line.push(byte),
                _ => {}
            }
            self.after_return = byte == b'\r';
        }
    }

    fn end_line(&mut self) {
        let line = String::from_utf8_lossy(&self.line);
        let line = line.trim_end();
        let (for_pytest, for_cargo) = match self.dialect {
            Dialect::Any => (!self.cargo.is_in_tests(), !self.pytest.is_in_tests()),
            dialect => (dialect != Dialect::Cargo, dialect == Dialect::Cargo),
        };
        if for_pytest {
            self.pytest.read(line, self.dialect);
        }
        if for_cargo {
            self.cargo.read(line, self.dialect);
        }
        self.line.clear();
    }

    /// `status` is the runner's exit status.
    pub fn finish(mut self, status: u8) -> Summary {
        self.end_line();
        let mut summary = self.pytest.finish(self.dialect, status);
        summary.add(self.cargo.finish());
        if status == 0 && summary.totals.is_none() {
            summary.failed = FailedLines::default();
        }
        summary
    }
}

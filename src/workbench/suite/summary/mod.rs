//! Reads counts and failed lines out of a test runner's output. No I/O, and bounded memory.
//!
//! Tests print too, and some print what looks like a summary. So a line counts by where it stands
//! in the runner's own layout, not by its form alone. The input has no escape sequences.

mod cargo;
mod pytest;
#[cfg(test)]
mod tests;

use crate::limits::{FAILED_LINES, TEST_LINE_BYTES};

/// Whose output it is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dialect {
    /// One run of pytest.
    Pytest,
    /// The same under `-qq`, where it prints no summary.
    SilentPytest,
    /// Any number of runs of pytest.
    Script,
    Cargo,
    /// Any number of runs of either.
    Any,
}

/// The counts' names in a report, in the order of `Totals::counts`.
pub const COUNT_NAMES: [&str; 8] =
    ["passed", "failed", "errors", "skipped", "deselected", "xfailed", "xpassed", "warnings"];
const PASSED: usize = 0;
const FAILED: usize = 1;
const ERRORS: usize = 2;
const SKIPPED: usize = 3;
const DESELECTED: usize = 4;
const XFAILED: usize = 5;
const XPASSED: usize = 6;

#[derive(Debug, Default, PartialEq)]
pub struct Totals {
    pub counts: [u64; 8],
    pub duration_ms: u64,
    /// The runner's own words, where one line of its output gave all this.
    wording: Option<String>,
}

#[derive(Debug, Default, PartialEq)]
pub struct FailedLines {
    pub lines: Vec<String>,
    pub omitted: usize,
}

#[derive(Debug, Default, PartialEq)]
pub struct Summary {
    /// `None` if the runner gave none.
    pub totals: Option<Totals>,
    pub failed: FailedLines,
    /// Test binaries that began and gave no result.
    pub unfinished: usize,
}

pub struct Parser {
    dialect: Dialect,
    line: Vec<u8>,
    after_return: bool,
    pytest: pytest::Reader,
    cargo: cargo::Reader,
}

impl Parser {
    pub fn new(dialect: Dialect) -> Self {
        let (pytest, cargo) = Default::default();
        Self { dialect, line: Vec::new(), after_return: false, pytest, cargo }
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

impl Summary {
    fn add(&mut self, other: Summary) {
        self.unfinished += other.unfinished;
        other.failed.lines.iter().for_each(|line| self.failed.push(line));
        self.failed.omitted += other.failed.omitted;
        match (&mut self.totals, other.totals) {
            (Some(totals), Some(more)) => {
                for (count, more) in totals.counts.iter_mut().zip(more.counts) {
                    *count = count.saturating_add(more);
                }
                totals.duration_ms = totals.duration_ms.saturating_add(more.duration_ms);
                totals.wording = None;
            }
            (totals @ None, more) => *totals = more,
            (Some(_), None) => {}
        }
    }

    /// One line for a person.
    pub fn sentence(&self) -> String {
        let Some(totals) = &self.totals else { return "the runner gave no summary".to_owned() };
        let words = totals.words();
        let ran = [PASSED, FAILED, ERRORS, XFAILED, XPASSED].map(|kind| totals.counts[kind]);
        match self.unfinished {
            0 if ran == [0; 5] && !words.starts_with(NONE_RAN) => format!("{NONE_RAN}: {words}"),
            0 => words,
            1 => format!("{words}; 1 test binary gave no result"),
            many => format!("{words}; {many} test binaries gave no result"),
        }
    }
}

pub const NONE_RAN: &str = "no tests ran";

impl Totals {
    fn words(&self) -> String {
        if let Some(wording) = &self.wording {
            return wording.clone();
        }
        let named = self.counts.iter().zip(COUNT_NAMES).filter(|(count, _)| **count > 0);
        let parts: Vec<String> = named.map(|(count, name)| format!("{count} {name}")).collect();
        let counts = if parts.is_empty() { NONE_RAN.to_owned() } else { parts.join(", ") };
        format!("{counts} in {}.{:02}s", self.duration_ms / 1000, self.duration_ms % 1000 / 10)
    }

    fn has_failures(&self) -> bool {
        self.counts[FAILED] > 0 || self.counts[ERRORS] > 0
    }
}

impl FailedLines {
    fn push(&mut self, line: &str) {
        match self.lines.len() < FAILED_LINES {
            true => self.lines.push(line.to_owned()),
            false => self.omitted += 1,
        }
    }
}

/// `3 passed` as its two parts.
fn counted(text: &str) -> Option<(u64, &str)> {
    let (count, what) = text.split_once(' ')?;
    Some((count.parse().ok()?, what))
}

/// `61.02s` in milliseconds.
fn milliseconds(text: &str) -> Option<u64> {
    let number = text.strip_suffix('s')?;
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let thousandths: u64 = format!("{fraction}000").get(..3)?.parse().ok()?;
    whole.parse::<u64>().ok()?.checked_mul(1000)?.checked_add(thousandths)
}

//! What a run came to: its counts and its failed lines.

use crate::limits::FAILED_LINES;

pub const NONE_RAN: &str = "no tests ran";

/// The counts' names in a report, in the order of `Totals::counts`.
pub const COUNT_NAMES: [&str; 8] =
    ["passed", "failed", "errors", "skipped", "deselected", "xfailed", "xpassed", "warnings"];
pub const PASSED: usize = 0;
pub const FAILED: usize = 1;
const ERRORS: usize = 2;
pub const SKIPPED: usize = 3;
pub const DESELECTED: usize = 4;
const XFAILED: usize = 5;
const XPASSED: usize = 6;

#[derive(Debug, Default, PartialEq)]
pub struct Totals {
    pub counts: [u64; 8],
    pub duration_ms: u64,
    /// The runner's own words, where one line of its output gave all this.
    pub wording: Option<String>,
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

impl Summary {
    pub fn add(&mut self, other: Summary) {
        self.unfinished += other.unfinished;
        for line in &other.failed.lines {
            self.failed.push(line);
        }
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

    pub fn has_failures(&self) -> bool {
        self.counts[FAILED] > 0 || self.counts[ERRORS] > 0
    }
}

impl FailedLines {
    pub fn push(&mut self, line: &str) {
        match self.lines.len() < FAILED_LINES {
            true => self.lines.push(line.to_owned()),
            false => self.omitted += 1,
        }
    }
}

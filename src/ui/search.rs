//! The pager's search: a regex that is tried on each line.

use std::ops::Range;

use super::document::Document;
use crate::error::Result;
use crate::pattern::{Pattern, Scan, Step, escape};

/// About 50 ms. Matches that a slow pattern has not found by then are not highlighted.
const HIGHLIGHT_WORK: usize = 50_000_000;
/// Highlighting starts no further than this before the screen, however long the line is.
const HIGHLIGHT_LEAD_BYTES: usize = 16 * 1024;
const LINE_WORK: usize = 50;

pub struct Search {
    regex: Pattern,
    /// The same pattern again, since the screen is drawn while a scan is paused.
    highlighter: Pattern,
    pub backward: bool,
}

/// The way to the nearest match after an offset, or before it. It goes round at the ends.
pub struct Hunt {
    pub from: usize,
    pub backward: bool,
    line: Range<usize>,
    has_left: bool,
    scan: Scan,
    nearest: Option<usize>,
}

pub enum Progress {
    /// The start of the match.
    Found(usize),
    NotFound,
    /// The work ran out first.
    Unfinished,
}

impl Hunt {
    pub fn new(document: &Document, from: usize, backward: bool) -> Self {
        let line = document.line_at(from);
        Self { from, backward, line, has_left: false, scan: Scan::default(), nearest: None }
    }
}

impl Search {
    /// Case counts only if the pattern has a capital. One that is no regex is taken as text.
    pub fn new(pattern: &str, backward: bool) -> Result<Self> {
        let flags = if pattern.chars().any(char::is_uppercase) { "" } else { "(?i)" };
        let compile = || {
            Pattern::new(&format!("{flags}{pattern}"))
                .or_else(|_| Pattern::new(&format!("{flags}{}", escape(pattern))))
        };
        Ok(Self { regex: compile()?, highlighter: compile()?, backward })
    }

    /// The matches in the lines that a range touches.
    pub fn matches(&mut self, document: &Document, range: Range<usize>) -> Vec<Range<usize>> {
        let earliest = range.start.saturating_sub(HIGHLIGHT_LEAD_BYTES);
        let mut start = document.line_at(range.start).start;
        let (mut found, mut left) = (Vec::new(), HIGHLIGHT_WORK);
        while start <= range.end {
            let line = document.line_at(start);
            let text = &document.text.as_bytes()[line.clone()];
            let mut scan = Scan::starting_at(earliest.saturating_sub(start));
            while let Step::Found(it) = self.highlighter.next_match(&mut scan, text, &mut left)
                && start + it.start <= range.end
            {
                found.push(start + it.start..start + it.end);
            }
            start = line.end + 1;
        }
        found
    }

    /// Goes on for as long as some work is `left`.
    pub fn advance(&mut self, hunt: &mut Hunt, document: &Document, left: &mut usize) -> Progress {
        let length = document.text.len();
        while *left > 0 {
            let line = hunt.line.clone();
            let text = &document.text.as_bytes()[line.clone()];
            match self.regex.next_match(&mut hunt.scan, text, left) {
                Step::Paused => {}
                Step::Found(found) => {
                    let at = line.start + found.start;
                    if !hunt.backward && (hunt.has_left || at > hunt.from) {
                        return Progress::Found(at);
                    }
                    if hunt.backward && (hunt.has_left || at < hunt.from) {
                        hunt.nearest = Some(at);
                    }
                }
                Step::Done => {
                    if let Some(at) = hunt.nearest {
                        return Progress::Found(at);
                    }
                    if hunt.has_left && (line.start..=line.end).contains(&hunt.from) {
                        return Progress::NotFound;
                    }
                    hunt.has_left = true;
                    hunt.scan = Scan::default();
                    hunt.line = document.line_at(if hunt.backward {
                        line.start.checked_sub(1).unwrap_or(length)
                    } else {
                        (line.end + 1) % (length + 1)
                    });
                    *left = left.saturating_sub(LINE_WORK);
                }
            }
        }
        Progress::Unfinished
    }
}

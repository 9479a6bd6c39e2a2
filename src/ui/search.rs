//! The pager's search: a regex that is tried on each line.

use std::ops::Range;

use super::document::Document;
use crate::error::Result;
use crate::pattern::{Pattern, escape};

pub struct Search {
    regex: Pattern,
    pub backward: bool,
}

impl Search {
    /// Case counts only if the pattern has a capital. One that is no regex is taken as text.
    pub fn new(pattern: &str, backward: bool) -> Result<Self> {
        let flags = if pattern.chars().any(char::is_uppercase) { "" } else { "(?i)" };
        let regex = Pattern::new(&format!("{flags}{pattern}"))
            .or_else(|_| Pattern::new(&format!("{flags}{}", escape(pattern))))?;
        Ok(Self { regex, backward })
    }

    /// The matches in all the lines that a range touches.
    pub fn matches(&self, document: &Document, range: Range<usize>) -> Vec<Range<usize>> {
        let mut start = document.line_at(range.start).start;
        let mut found = Vec::new();
        while start <= range.end {
            let line = document.line_at(start);
            for it in self.regex.find_iter(&document.text[line.clone()]) {
                found.push(start + it.start..start + it.end);
            }
            start = line.end + 1;
        }
        found
    }

    /// The start of the nearest match after an offset, or before it. It goes round at the ends.
    pub fn next(&self, document: &Document, from: usize, backward: bool) -> Option<usize> {
        let home = document.line_at(from);
        let length = document.text.len();
        let mut line = home.clone();
        let mut has_left = false;
        loop {
            let found = self.matches(document, line.clone());
            let mut starts = found.iter().map(|range| range.start);
            let nearest = if backward {
                starts.rfind(|&at| has_left || at < from)
            } else {
                starts.find(|&at| has_left || at > from)
            };
            if nearest.is_some() || has_left && line == home {
                return nearest;
            }
            has_left = true;
            line = document.line_at(if backward {
                line.start.checked_sub(1).unwrap_or(length)
            } else {
                (line.end + 1) % (length + 1)
            });
        }
    }
}

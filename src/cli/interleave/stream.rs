//! One harness's log, cut into lines that have their times.

use crate::protocol::{Close, LogNote, LogPart, LogSplitter};
use crate::sys::clock;

/// A line that has no end is shown in pieces of about this size.
const LINE_BYTES: usize = 64 * 1024;

pub struct Entry {
    /// The place of its harness among those that are shown.
    pub from: usize,
    pub at_us: u64,
    pub what: What,
}

pub enum What {
    Line(Vec<u8>),
    /// With the status of the run before.
    Restart(Option<i32>),
    End(i32),
}

#[derive(Default)]
pub struct Stream {
    from: usize,
    splitter: LogSplitter,
    line: Vec<u8>,
    at_us: u64,
    last_restart_us: u64,
    pub has_caught_up: bool,
    /// The row from which the next run is to be read.
    pub ended_at: Option<u64>,
}

impl Stream {
    pub fn new(from: usize) -> Self {
        Self { from, ..Self::default() }
    }

    pub fn take(&mut self, bytes: &[u8], entries: &mut Vec<Entry>) {
        for part in self.splitter.split(bytes) {
            match part {
                LogPart::Text(text) => self.take_text(text, entries),
                // A line must not overtake an earlier one, even if the clock is set back.
                LogPart::Note(LogNote::Time { at_us }) => self.at_us = self.at_us.max(at_us),
                // A run that wrote nothing begins on the row at which the last stream ended.
                LogPart::Note(LogNote::Restart { at_us, .. }) if at_us == self.last_restart_us => {}
                LogPart::Note(LogNote::Restart { at_us, code }) => {
                    self.end_line(entries);
                    self.last_restart_us = at_us;
                    self.at_us = self.at_us.max(at_us);
                    entries.push(self.entry(What::Restart(code)));
                }
                LogPart::Note(LogNote::CaughtUp) => self.has_caught_up = true,
                LogPart::Note(LogNote::End { line }) => self.ended_at = Some(line),
            }
        }
    }

    fn take_text(&mut self, text: &[u8], entries: &mut Vec<Entry>) {
        for piece in text.split_inclusive(|&byte| byte == b'\n') {
            let whole = piece.strip_suffix(b"\n");
            self.line.extend_from_slice(whole.unwrap_or(piece));
            if whole.is_some() || self.line.len() > LINE_BYTES {
                let line = std::mem::take(&mut self.line);
                entries.push(self.entry(What::Line(line)));
            }
        }
    }

    fn end_line(&mut self, entries: &mut Vec<Entry>) {
        if !self.line.is_empty() {
            self.take_text(b"\n", entries);
        }
    }

    /// `is_news` says that it has ended just now, and not before anyone looked.
    pub fn close(&mut self, close: &Close, is_news: bool, entries: &mut Vec<Entry>) {
        self.end_line(entries);
        self.has_caught_up = true;
        if is_news {
            self.at_us = self.at_us.max(clock::unix_us());
        }
        entries.extend(close.code.map(|code| self.entry(What::End(code))));
    }

    fn entry(&self, what: What) -> Entry {
        Entry { from: self.from, at_us: self.at_us, what }
    }
}

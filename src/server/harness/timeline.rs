//! When a harness's rows were written, and where its program was restarted. `logs` interleaves by
//! the one and marks the other. Neither is put on the screen, which is the program's alone.

use std::collections::VecDeque;

use crate::protocol::LogNote;
use crate::server::snapshot;
use crate::terminal::Terminal;

/// Beyond this many, the older half is thinned out, so times grow coarser with age.
const STAMPS: usize = 1024;
const RESTARTS: usize = 256;
/// A resize wraps no more rows anew than these above the cursor, unless the screen is huge.
const REWRAPPED_ROWS: u64 = 2000;
/// In a durable log, a restart is this, its time, its status and BEL. No terminal acts on it.
const LOGGED_RESTART: &[u8] = b"\x1b]7719;restart;";
const LOGGED_BYTES: usize = 64;

#[derive(Default)]
pub struct Timeline {
    /// Where the cursor got to, and when: the rows above it were complete by then.
    stamps: Vec<(u64, u64)>,
    last_output_us: u64,
    restarts: VecDeque<Restart>,
    /// How many restarts have been dropped, which is the number of the first that is left.
    dropped: u64,
    /// The status of the last run.
    pub last_exit: Option<i32>,
}

#[derive(Clone, Copy)]
struct Restart {
    line: u64,
    at_us: u64,
    code: Option<i32>,
}

impl Timeline {
    /// Output has left the cursor on this row.
    pub fn stamp(&mut self, line: u64, at_us: u64) {
        self.last_output_us = at_us;
        if self.stamps.last().is_none_or(|&(last, _)| last < line) {
            if self.stamps.len() >= STAMPS {
                self.thin_out();
            }
            return self.stamps.push((line, at_us));
        }
        // The cursor has stayed, or has gone up over rows that are to be written again.
        let reached = self.stamps.partition_point(|&(end, _)| end < line);
        self.stamps.truncate(reached + 1);
        self.stamps[reached].0 = line;
        for restart in self.restarts.iter_mut().rev().take_while(|it| it.line > line) {
            restart.line = line;
        }
    }

    fn thin_out(&mut self) {
        let mut at = 0;
        self.stamps.retain(|_| {
            at += 1;
            at > STAMPS / 2 || at % 2 == 0
        });
    }

    fn time_of(&self, line: u64) -> u64 {
        let stamp = self.stamps.get(self.stamps.partition_point(|&(end, _)| end <= line));
        stamp.map_or(self.last_output_us, |&(_, at_us)| at_us)
    }

    /// A run begins on this row. Unless it is the first, returns what a durable log should get.
    pub fn begin_run(&mut self, line: u64, at_us: u64) -> Option<Vec<u8>> {
        if line == 0 && self.last_exit.is_none() {
            return None;
        }
        self.add_restart(Restart { line, at_us, code: self.last_exit });
        let code = self.last_exit.map(|code| code.to_string()).unwrap_or_default();
        Some([LOGGED_RESTART, format!("{at_us};{code}\x07").as_bytes()].concat())
    }

    fn add_restart(&mut self, restart: Restart) {
        // A last line with no end is complete now, and is older than the restart.
        self.stamp(restart.line, self.last_output_us);
        if self.restarts.len() == RESTARTS {
            self.restarts.pop_front();
            self.dropped += 1;
        }
        self.restarts.push_back(restart);
    }

    /// For a durable log that is fed again: the bytes up to its next restart, after taking in one
    /// that they start with. A log has no other times, so its rows get that of their run's start.
    pub fn replay<'a>(&mut self, bytes: &'a [u8], line: u64) -> &'a [u8] {
        if let Some(restart) = read_restart(bytes, line) {
            self.add_restart(restart);
            self.last_output_us = restart.at_us;
        }
        let next = memchr::memmem::find(bytes.get(1..).unwrap_or_default(), LOGGED_RESTART);
        next.map_or(bytes, |at| &bytes[..=at])
    }

    pub fn stamp_replayed(&mut self, line: u64) {
        self.stamp(line, self.last_output_us);
    }

    /// Keeps each time with its line, while `resize` wraps those anew.
    pub fn follow_resize(&mut self, terminal: &mut Terminal, resize: impl FnOnce(&mut Terminal)) {
        if self.stamps.is_empty() {
            return resize(terminal);
        }
        let first = terminal.cursor_line().saturating_sub(REWRAPPED_ROWS);
        let before = terminal.line_starts(first);
        resize(terminal);
        let after = terminal.line_starts(first);
        let stamped = self.stamps.iter_mut().map(|(line, _)| line);
        for line in stamped.chain(self.restarts.iter_mut().map(|it| &mut it.line)) {
            let begun = before.partition_point(|start| start <= line);
            if let Some(place) = begun.checked_sub(1) {
                *line = after.get(place).copied().unwrap_or(terminal.cursor_line());
            }
        }
    }

    pub fn save(&self) -> snapshot::Timeline {
        snapshot::Timeline {
            stamps: self.stamps.clone(),
            last_output_us: self.last_output_us,
            restarts: self.restarts.iter().map(|it| (it.line, it.at_us, it.code)).collect(),
            dropped: self.dropped,
            last_exit: self.last_exit,
        }
    }

    pub fn restore(saved: snapshot::Timeline) -> Self {
        let snapshot::Timeline { stamps, last_output_us, restarts, dropped, last_exit } = saved;
        let restarts =
            restarts.into_iter().map(|(line, at_us, code)| Restart { line, at_us, code });
        Self { stamps, last_output_us, restarts: restarts.collect(), dropped, last_exit }
    }
}

fn read_restart(bytes: &[u8], line: u64) -> Option<Restart> {
    let rest = bytes.strip_prefix(LOGGED_RESTART)?;
    let end = rest.iter().take(LOGGED_BYTES).position(|&byte| byte == 0x07)?;
    let (at_us, code) = str::from_utf8(&rest[..end]).ok()?.split_once(';')?;
    Some(Restart { line, at_us: at_us.parse().ok()?, code: code.parse().ok() })
}

/// What one reader has been told.
#[derive(Clone, Copy)]
pub struct Told {
    at_us: u64,
    next_restart: u64,
    has_caught_up: bool,
}

impl Told {
    /// For a reader that starts at this row.
    pub fn new(timeline: &Timeline, line: u64) -> Self {
        let passed = timeline.restarts.partition_point(|it| it.line < line) as u64;
        Self { at_us: 0, next_restart: timeline.dropped + passed, has_caught_up: false }
    }

    /// The text with its notes. `starts` has each row's number and its place in the text.
    pub fn annotate(
        &mut self,
        timeline: &Timeline,
        text: &[u8],
        starts: &[(u64, usize)],
    ) -> Vec<u8> {
        let mut out = Vec::with_capacity(text.len());
        let mut copied = 0;
        for &(line, start) in starts {
            out.extend_from_slice(&text[copied..start]);
            copied = start;
            self.tell_restarts(timeline, line, &mut out);
            let at_us = timeline.time_of(line);
            if std::mem::replace(&mut self.at_us, at_us) != at_us {
                LogNote::Time { at_us }.write(&mut out);
            }
        }
        out.extend_from_slice(&text[copied..]);
        out
    }

    /// The reader has all the text that there is.
    pub fn catch_up(&mut self, timeline: &Timeline, out: &mut Vec<u8>) {
        self.tell_restarts(timeline, u64::MAX, out);
        if !std::mem::replace(&mut self.has_caught_up, true) {
            LogNote::CaughtUp.write(out);
        }
    }

    fn tell_restarts(&mut self, timeline: &Timeline, line: u64, out: &mut Vec<u8>) {
        self.next_restart = self.next_restart.max(timeline.dropped);
        let untold = timeline.restarts.iter().skip((self.next_restart - timeline.dropped) as usize);
        for &Restart { at_us, code, .. } in untold.take_while(|it| it.line <= line) {
            LogNote::Restart { at_us, code }.write(out);
            self.next_restart += 1;
        }
    }

    pub fn save(self) -> snapshot::Told {
        let Self { at_us, next_restart, has_caught_up } = self;
        snapshot::Told { at_us, next_restart, has_caught_up }
    }

    pub fn restore(snapshot::Told { at_us, next_restart, has_caught_up }: snapshot::Told) -> Self {
        Self { at_us, next_restart, has_caught_up }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_has_the_time_at_which_it_was_last_finished() {
        let mut timeline = Timeline::default();
        for (line, at_us) in [(2, 10), (2, 15), (5, 20), (4, 25), (6, 30), (6, 35)] {
            timeline.stamp(line, at_us);
        }
        let times: Vec<u64> = (0..7).map(|line| timeline.time_of(line)).collect();
        assert_eq!(times, [10, 10, 20, 20, 30, 30, 35]);
    }

    #[test]
    fn it_stays_small_and_the_latest_times_stay_exact() {
        let mut timeline = Timeline::default();
        for line in 1..100_000 {
            timeline.stamp(line, line);
            timeline.begin_run(line, line);
        }
        assert!(timeline.stamps.len() <= STAMPS && timeline.restarts.len() <= RESTARTS);
        assert!((99_500..99_999).all(|line| timeline.time_of(line) == line + 1));
    }

    #[test]
    fn a_restart_stays_before_its_line_through_a_resize() {
        let (mut terminal, mut timeline) = (Terminal::new(10, 5, 100), Timeline::default());
        terminal.feed(format!("{}\r\n", "x".repeat(25)).repeat(3).as_bytes());
        timeline.begin_run(terminal.cursor_line(), 1);
        terminal.feed(b"after\r\n");
        for (cols, line) in [(40, 3), (13, 6), (10, 9)] {
            timeline.follow_resize(&mut terminal, |it| it.resize_from(cols, 20, 0));
            assert_eq!(timeline.restarts[0].line, line);
        }
    }
}

//! The search of one `wait --for`, which keeps its place from turn to turn, even inside a line.

use std::ops::Range;

use crate::error::Result;
use crate::pattern::{self, Pattern, Scan, Step};
use crate::server::reactor::{Pending, Task, Workers};
use crate::server::snapshot;
use crate::terminal::{Budget, Search, Terminal};

pub struct Matching {
    pub source: String,
    /// Compiled in a turn of the harness, since that too is work.
    pattern: Option<Box<Pattern>>,
    /// It would take too long for that, and has yet to be compiled on a thread.
    is_large: bool,
    compiling: Option<Pending<Result<Pattern>>>,
    search: Search,
    paused: Option<Box<Paused>>,
    /// The line that matched, or why the pattern is refused.
    pub outcome: Option<Result<String>>,
}

/// A line in which the budget ran out.
struct Paused {
    line: Vec<u8>,
    fresh: Range<usize>,
    trial: Trial,
    /// From before this line. A scan cannot be saved, so a successor starts again here.
    search: Search,
}

/// A match counts if it takes in new text. `^` also fits where the new text starts, and `$` before
/// blanks that end the line. That makes up to four forms of a line to try.
#[derive(Default)]
struct Trial {
    is_trimmed: bool,
    is_new_text_alone: bool,
    scan: Scan,
}

fn trimmed(line: &[u8]) -> &str {
    str::from_utf8(line).unwrap_or_default().trim_end()
}

impl Trial {
    /// Whether the line matches; `None` if the budget ran out first.
    fn run(
        &mut self,
        pattern: &mut Pattern,
        line: &[u8],
        fresh: &Range<usize>,
        budget: &mut Budget,
    ) -> Option<bool> {
        let mut text = if self.is_trimmed { trimmed(line).as_bytes() } else { line };
        loop {
            let alone = text.get(fresh.start..fresh.end.min(text.len()));
            let alone = alone.filter(|_| fresh.start > 0);
            let form = alone.filter(|_| self.is_new_text_alone).unwrap_or(text);
            let mut left = budget.left();
            let step = pattern.next_match(&mut self.scan, form, &mut left);
            budget.spend(budget.left() - left);
            match step {
                Step::Paused => return None,
                Step::Found(found) => {
                    let is_new = found.end > fresh.start && found.start < fresh.end;
                    if is_new || found.is_empty() || self.is_new_text_alone {
                        return Some(true);
                    }
                }
                Step::Done if alone.is_some() && !self.is_new_text_alone => {
                    self.is_new_text_alone = true;
                    self.scan = Scan::default();
                }
                Step::Done if !self.is_trimmed && line.ends_with(b" ") => {
                    *self = Self { is_trimmed: true, ..Self::default() };
                    text = trimmed(line).as_bytes();
                }
                Step::Done => return Some(false),
            }
        }
    }
}

impl Matching {
    pub fn new(source: &str) -> Result<Self> {
        pattern::check(source)?;
        Ok(Self::resume(source.into(), Search::default(), None))
    }

    pub fn resume(source: String, search: Search, found: Option<String>) -> Self {
        Self {
            source,
            pattern: None,
            is_large: false,
            compiling: None,
            search,
            paused: None,
            outcome: found.map(Ok),
        }
    }

    /// Whether there is text that it has yet to see.
    pub fn is_behind(&self, revision: u64) -> bool {
        self.outcome.is_none() && self.search.searched != Some(revision)
    }

    /// Whether it is past all that was there when the wait began.
    pub fn has_caught_up(&self) -> bool {
        self.search.searched.is_some()
    }

    pub fn awaits_thread(&self) -> bool {
        self.is_large
    }

    /// For one that `awaits_thread`. The task gets a turn when the thread is done.
    pub fn compile(&mut self, task: Task, workers: &Workers) {
        if self.compiling.is_none() {
            let source = self.source.clone();
            self.compiling = Some(workers.run(task, move || Pattern::new(&source)));
        }
        let Some(compiled) = Pending::take(&mut self.compiling) else { return };
        self.is_large = false;
        match compiled {
            Ok(pattern) => self.pattern = Some(Box::new(pattern)),
            Err(error) => self.outcome = Some(Err(error)),
        }
    }

    pub fn advance(&mut self, terminal: &Terminal, revision: u64, budget: &mut Budget) {
        let pattern = match &mut self.pattern {
            Some(pattern) => pattern,
            None if self.is_large => return,
            None => match Pattern::if_small(&self.source) {
                Some(pattern) => {
                    budget.spend(pattern.compile_work());
                    self.pattern.insert(Box::new(pattern))
                }
                None => {
                    budget.spend(usize::MAX);
                    self.is_large = true;
                    return;
                }
            },
        };
        if let Some(Paused { line, fresh, trial, .. }) = self.paused.as_deref_mut() {
            let Some(matches) = trial.run(pattern, line, fresh, budget) else { return };
            self.outcome = matches.then(|| Ok(trimmed(line).into()));
            self.paused = None;
        }
        if self.outcome.is_some() || budget.is_spent() {
            return;
        }
        let search = self.search;
        let mut look = |line: &[u8], fresh: Range<usize>, budget: &mut Budget| {
            let mut trial = Trial::default();
            match trial.run(pattern, line, &fresh, budget) {
                Some(false) => return true,
                Some(true) => self.outcome = Some(Ok(trimmed(line).into())),
                None => {
                    self.paused = Some(Box::new(Paused { line: line.into(), fresh, trial, search }))
                }
            }
            false
        };
        terminal.search(&mut self.search, revision, budget, &mut look);
    }

    pub fn save(&self) -> snapshot::Until {
        let Search { next_line, searched, .. } =
            self.paused.as_ref().map_or(self.search, |paused| paused.search);
        let found = self.outcome.clone().and_then(Result::ok);
        snapshot::Until::Text { pattern: self.source.clone(), next_line, searched, found }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::server::reactor::Reactor;

    /// Searches to the end. Returns the turns and the work that it took.
    fn finish(matching: &mut Matching, terminal: &Terminal, revision: u64) -> (usize, usize) {
        let (mut turns, mut work) = (0, 0);
        while matching.is_behind(revision) {
            let mut budget = Budget::of_turn();
            matching.advance(terminal, revision, &mut budget);
            turns += 1;
            work += Budget::of_turn().left() - budget.left();
        }
        (turns, work)
    }

    #[test]
    fn a_slow_pattern_yields_inside_one_line_and_still_finds_it() {
        let noise: String =
            (0..3000_u32).map(|n| ["a", "b"][n.count_ones() as usize % 2]).collect();
        let line = format!("{noise}a{}c", &noise[..300]);
        let mut terminal = Terminal::new(80, 24, 1000);
        terminal.feed(line.as_bytes());
        let mut matching = Matching::new("a[ab]{300}c").unwrap();
        assert!(finish(&mut matching, &terminal, 1).0 > 3);
        assert_eq!(matching.outcome.unwrap().unwrap(), line);
    }

    #[test]
    fn only_a_large_pattern_is_compiled_on_a_thread() {
        let reactor = Reactor::new().unwrap();
        let mut terminal = Terminal::new(80, 24, 0);
        terminal.feed("error".repeat(300).as_bytes());
        for (source, is_large) in [("(?i)error|fail", false), (".{1500}", true)] {
            let mut matching = Matching::new(source).unwrap();
            matching.advance(&terminal, 1, &mut Budget::of_turn());
            assert_eq!(matching.awaits_thread(), is_large);
            while matching.awaits_thread() {
                matching.compile(Task::Server, reactor.workers());
                assert!(reactor.workers().finish(60_000));
            }
            finish(&mut matching, &terminal, 1);
            assert!(matching.outcome.unwrap().is_ok());
        }
    }

    #[test]
    fn only_the_rows_that_have_changed_are_searched_again() {
        let mut terminal = Terminal::new(1000, 500, 0);
        terminal.feed(format!("{}\r\n", "x".repeat(900)).repeat(499).as_bytes());
        let mut matching = Matching::new(r"\d+%").unwrap();
        let whole = finish(&mut matching, &terminal, 1).1;
        terminal.feed(b"working");
        assert!(finish(&mut matching, &terminal, 2).1 < whole / 100);
        terminal.feed(b"\x1b[7;3H50%");
        finish(&mut matching, &terminal, 3);
        assert!(matching.outcome.unwrap().unwrap().starts_with("xx50%x"));
    }
}

//! pytest's output. Its summary is the last thing that it prints, so one that is followed by more
//! of its layout was printed by a test.

use std::mem::take;

use super::dialect::Dialect;
use super::totals::{COUNT_NAMES, FailedLines, NONE_RAN, PASSED, Summary, Totals};
use super::words::{counted, milliseconds};

/// pytest's own exit codes end here.
const LAST_EXIT_CODE: u8 = 6;

#[derive(Default)]
pub struct Reader {
    /// Earlier runs by the same script.
    earlier: Summary,
    run: Summary,
    /// Between a run's banner and its summary.
    in_run: bool,
    /// In a section that replays what a test printed.
    in_captured: bool,
    /// In a run of pytest that a test made.
    in_inner_run: bool,
    /// `run.totals` stood where pytest's own summary does.
    well_placed: bool,
    just_summarised: bool,
    all_tests_ran: bool,
    /// `FAILED` or `ERROR`, in the section that has those.
    section: Option<&'static str>,
    /// The failures by their headings, for when `-r` keeps them out of the short summary.
    headed: FailedLines,
}

impl Reader {
    pub fn is_in_tests(&self) -> bool {
        self.in_run || self.in_captured
    }

    pub fn read(&mut self, line: &str, dialect: Dialect) {
        let just_summarised = take(&mut self.just_summarised);
        let heading = title(line, '=');
        if let Some(totals) = totals(heading.unwrap_or(line)) {
            // Straight after the real one comes only what exit handlers print.
            self.just_summarised = just_summarised;
            if !just_summarised {
                self.summarise(totals);
            }
        } else if heading == Some("test session starts") {
            self.in_inner_run = self.is_in_tests();
            self.go_on(dialect);
            self.in_run |= !self.in_inner_run;
        } else if let Some(heading) = heading.filter(|heading| is_section(heading)) {
            self.withdraw();
            self.in_captured &= self.in_inner_run;
            self.section = match heading {
                _ if self.in_inner_run => self.section,
                "FAILURES" => Some("FAILED"),
                "ERRORS" => Some("ERROR"),
                _ => None,
            };
            if heading == "short test summary info" {
                self.run.failed = FailedLines::default();
            }
        } else if title(line, '-').is_some_and(|title| title.starts_with("Captured ")) {
            self.withdraw();
            self.in_captured = true;
        } else if let Some((outcome, test)) = self.section.zip(test_heading(line)) {
            if !self.in_inner_run {
                self.headed.push(&format!("{outcome} {}", test.trim_start_matches("ERROR ")));
            }
        } else if shows_percentage(line) {
            self.all_tests_ran = line.ends_with("[100%]");
            self.go_on(dialect);
        } else if is_progress(line) {
            self.withdraw();
        } else if names_a_failure(line) && (!self.in_captured || self.in_inner_run) {
            self.run.failed.push(line);
        } else if !self.is_in_tests() && self.run.totals.is_none() {
            self.read_before_run(line);
        }
    }

    /// A `conftest.py` that cannot be imported ends pytest before its banner.
    fn read_before_run(&mut self, line: &str) {
        const REFUSAL: &str = "ImportError while loading conftest";
        if line.starts_with(REFUSAL) {
            self.run.failed.push(line);
        } else if let Some(last) = self.run.failed.lines.last_mut()
            && let Some(cause) = line.strip_prefix("E   ").filter(|it| !it.starts_with(' '))
            && last.starts_with(REFUSAL)
            && last.ends_with("'.")
        {
            *last = format!("{} - {cause}", last.trim_end_matches('.'));
        }
    }

    fn summarise(&mut self, totals: Totals) {
        // Even an inner run's summary is kept for now: its banner may have been a test's print.
        self.well_placed = !take(&mut self.in_inner_run) && !self.in_captured;
        self.just_summarised = self.well_placed;
        self.in_run &= !self.well_placed;
        self.run.totals = Some(totals);
    }

    /// Tests are running: in a script's next run, or else still in this one.
    fn go_on(&mut self, dialect: Dialect) {
        if self.well_placed && matches!(dialect, Dialect::Script | Dialect::Any) {
            self.end_run();
        }
        self.withdraw();
    }

    /// Forgets the last summary, which turns out to have been printed by a test.
    fn withdraw(&mut self) {
        self.run.totals = None;
        self.well_placed = false;
    }

    fn end_run(&mut self) {
        self.section = None;
        let headed = take(&mut self.headed);
        let failed = &mut self.run.failed;
        let is_missing = |outcome: &&str| !failed.lines.iter().any(|it| it.starts_with(outcome));
        let missing: Vec<&str> = ["FAILED ", "ERROR "].into_iter().filter(is_missing).collect();
        failed.omitted += if failed.lines.is_empty() { headed.omitted } else { 0 };
        for line in headed.lines.iter().filter(|line| missing.iter().any(|it| line.starts_with(it)))
        {
            failed.push(line);
        }
        if let Some(totals) = self.run.totals.as_ref().filter(|totals| !totals.has_failures()) {
            // Tests printed these, unless pytest refused its command line.
            let none_passed = totals.counts[PASSED] == 0;
            self.run.failed.lines.retain(|line| none_passed && line.starts_with("ERROR: "));
            self.run.failed.omitted = 0;
        }
        self.earlier.add(take(&mut self.run));
    }

    pub fn finish(mut self, dialect: Dialect, status: u8) -> Summary {
        let died_in_a_test = status > LAST_EXIT_CODE && !self.all_tests_ran;
        // With no summary of pytest's own, a failed test's replayed output can come last.
        if !self.well_placed && status != 0 {
            self.run.totals.take_if(|totals| !totals.has_failures());
        }
        if dialect == Dialect::SilentPytest || dialect == Dialect::Pytest && died_in_a_test {
            self.withdraw();
        }
        self.end_run();
        self.earlier
    }
}

/// The words in a rule such as `=== words ===`.
fn title(line: &str, rule: char) -> Option<&str> {
    let inside = line.strip_prefix(rule)?.strip_suffix(rule)?;
    inside.trim_matches(rule).strip_prefix(' ')?.strip_suffix(' ')
}

/// The test in `___ test_name ___`. A line of `_ _ _` parts the frames of a traceback.
fn test_heading(line: &str) -> Option<&str> {
    title(line, '_').filter(|test| test.contains(|c| c != '_' && c != ' '))
}

/// As in `[ 40%]`. A test's id or its message may end so too, in the short summary.
fn shows_percentage(line: &str) -> bool {
    let before = line.rsplit_once('[').map_or("", |(before, _)| before.trim_end());
    line.ends_with("%]") && (!names_a_failure(line) || is_progress(before))
}

fn is_section(heading: &str) -> bool {
    let sections = ["FAILURES", "ERRORS", "PASSES", "XFAILURES", "XPASSES", "warnings summary"];
    sections.contains(&heading) || heading == "short test summary info"
}

/// What follows a test's own output under `-s`.
fn is_progress(line: &str) -> bool {
    let marks = !line.is_empty() && line.bytes().all(|mark| b".FEsxX".contains(&mark));
    marks || ["PASSED", "FAILED", "ERROR"].contains(&line)
}

fn names_a_failure(line: &str) -> bool {
    let starts = ["FAILED ", "ERROR ", "ERROR: ", "SUBFAILED"];
    let rest = starts.iter().find_map(|start| line.strip_prefix(start));
    // A log record has its level padded with spaces.
    rest.is_some_and(|rest| !rest.starts_with(' '))
}

/// Reads `2 failed, 1 passed in 61.02s (0:01:01)`.
fn totals(line: &str) -> Option<Totals> {
    if !line.starts_with(|c: char| c.is_ascii_digit()) && !line.starts_with(NONE_RAN) {
        return None;
    }
    let (outcomes, time) = line.rsplit_once(" in ")?;
    let (seconds, clock) = time.split_once(" (").unwrap_or((time, ")"));
    let duration_ms = milliseconds(seconds).filter(|_| clock.ends_with(')'))?;
    let mut counts = [0; 8];
    let mut recognised = outcomes == NONE_RAN;
    for outcome in outcomes.split(", ").filter(|_| outcomes != NONE_RAN) {
        let (count, what) = counted(outcome)?;
        let is_named = |name: &&str| *name == what || name.strip_suffix('s') == Some(what);
        // Subtests and plugins add outcomes of their own.
        if let Some(kind) = COUNT_NAMES.iter().position(is_named) {
            counts[kind] = count;
            recognised = true;
        }
    }
    recognised.then(|| Totals { counts, duration_ms, wording: Some(line.to_owned()) })
}

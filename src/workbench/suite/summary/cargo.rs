//! The output of `cargo test`. Each binary says how many tests it will run, and its result is the
//! last one that accounts for exactly that many.

use std::mem::take;

use super::dialect::Dialect;
use super::totals::{DESELECTED, FAILED, FailedLines, PASSED, SKIPPED, Summary, Totals};
use super::words::{counted, milliseconds};

#[derive(Default)]
pub struct Reader {
    done: Summary,
    binary: Option<Binary>,
}

#[derive(Default)]
struct Binary {
    announced: u64,
    totals: Option<Totals>,
    /// The lines that said `FAILED` as the tests ran.
    seen: FailedLines,
    /// The names in the closing list of failures.
    listed: FailedLines,
    place: Place,
    /// From the first replay of a test's output to the result.
    in_captured: bool,
}

#[derive(Default, PartialEq)]
enum Place {
    #[default]
    Elsewhere,
    InFailures,
    InSuccesses,
    AfterList,
}

impl Reader {
    pub fn is_in_tests(&self) -> bool {
        self.binary.as_ref().is_some_and(|binary| binary.totals.is_none())
    }

    pub fn read(&mut self, line: &str, dialect: Dialect) {
        let words = line.trim_start();
        if let Some(binary) = self.binary.as_mut().filter(|binary| binary.in_captured) {
            binary.read(line);
        } else if let Some(announced) = announcement(line).filter(|_| !self.is_in_tests()) {
            self.end_binary();
            self.binary = Some(Binary { announced, ..Binary::default() });
        } else if line.starts_with("     Running ") || line.starts_with("   Doc-tests ") {
            self.end_binary();
        } else if line.starts_with("error: test failed")
            || line.starts_with("error: doctest failed")
        {
            // A binary that failed did not report success: one of its tests printed that.
            if let Some(binary) = &mut self.binary {
                binary.totals.take_if(|totals| !totals.has_failures());
            }
            self.end_binary();
        } else if let Some(binary) = &mut self.binary {
            binary.read(line);
        } else if let Some((totals, _)) = result(line) {
            // The output was filtered, or the binary has a harness of its own.
            self.done.add(Summary { totals: Some(totals), ..Summary::default() });
        } else if says_failed(line) || is_error(words, dialect) {
            self.done.failed.push(words);
        }
    }

    fn end_binary(&mut self) {
        let Some(Binary { totals, seen, listed, .. }) = self.binary.take() else { return };
        let failed = match &totals {
            Some(totals) if !totals.has_failures() => FailedLines::default(),
            Some(_) if !listed.lines.is_empty() => {
                let lines = listed.lines.iter().map(|name| line_for(name, &seen)).collect();
                FailedLines { lines, omitted: listed.omitted }
            }
            _ => seen,
        };
        self.done.add(Summary { unfinished: usize::from(totals.is_none()), totals, failed });
    }

    pub fn finish(mut self) -> Summary {
        self.end_binary();
        self.done
    }
}

impl Binary {
    fn read(&mut self, line: &str) {
        let place = take(&mut self.place);
        let in_list = matches!(place, Place::InFailures | Place::InSuccesses);
        if let Some((totals, accounted)) = result(line) {
            if accounted == self.announced && (!self.in_captured || place == Place::AfterList) {
                self.totals = Some(totals);
                self.in_captured = false;
            }
        } else if line == "failures:" {
            self.place = Place::InFailures;
            self.listed = FailedLines::default();
        } else if line == "successes:" {
            self.place = Place::InSuccesses;
        } else if let Some(name) = line.strip_prefix("    ").filter(|_| in_list) {
            if place == Place::InFailures {
                self.listed.push(name);
            }
            self.place = place;
        } else if line.is_empty() && in_list {
            self.place = Place::AfterList;
        } else if line.starts_with("---- ") && line.ends_with(" stdout ----") {
            self.in_captured = true;
        } else if says_failed(line) && !self.in_captured {
            self.seen.push(line);
        }
    }
}

/// Under `--nocapture` a test's output can break up its line, which is then made anew.
fn line_for(name: &str, seen: &FailedLines) -> String {
    let is_about = |line: &&String| {
        let rest = line.strip_prefix("test ").unwrap_or(line).strip_prefix(name);
        rest.is_some_and(|rest| rest.starts_with(' '))
    };
    seen.lines.iter().find(is_about).cloned().unwrap_or_else(|| format!("test {name} ... FAILED"))
}

fn says_failed(line: &str) -> bool {
    line.starts_with("test ") && line.ends_with(" ... FAILED") || line.ends_with(" --- FAILED")
}

/// Why a build failed or a binary died.
fn is_error(line: &str, dialect: Dialect) -> bool {
    let starts = ["error[E", "error: could not compile", "process didn't exit successfully"];
    starts.iter().any(|start| line.starts_with(start))
        || dialect == Dialect::Cargo && line.starts_with("error: ") && !line.ends_with(" failed:")
}

/// Reads `running 3 tests`.
fn announcement(line: &str) -> Option<u64> {
    let (count, what) = counted(line.strip_prefix("running ")?)?;
    matches!(what, "test" | "tests").then_some(count)
}

/// Reads a `test result:` line; also returns how many tests it accounts for.
fn result(line: &str) -> Option<(Totals, u64)> {
    let (_verdict, parts) = line.strip_prefix("test result: ")?.split_once(". ")?;
    let mut totals = Totals::default();
    let mut accounted = 0_u64;
    for part in parts.split("; ") {
        if let Some(time) = part.strip_prefix("finished in ") {
            totals.duration_ms = milliseconds(time)?;
            continue;
        }
        let (count, what) = counted(part)?;
        let kind = match what {
            "passed" | "measured" => PASSED,
            "failed" => FAILED,
            "ignored" => SKIPPED,
            "filtered out" => DESELECTED,
            _ => return None,
        };
        totals.counts[kind] = totals.counts[kind].saturating_add(count);
        accounted = accounted.saturating_add(if kind == DESELECTED { 0 } else { count });
    }
    Some((totals, accounted))
}

//! `harness test`: run a project's suite, keep its output, and report.

mod archive;
mod plan;
mod programs;
mod pytest;
mod record;
mod request;
mod summary;

use std::process::Command;

pub use archive::last_report;
pub use record::Report;
pub use request::Request;
pub use summary::NONE_RAN;

use super::child::{self, Streams};
use super::escapes::Stripper;
use super::root::Root;
use crate::error::{Error, Result};
use crate::sys::{account, clock};
use crate::text;
use archive::Archive;
use record::{Counts, VERSION};
use summary::{Dialect, Parser, Summary};

const PYTEST_FOUND_NO_TESTS: u8 = 5;

/// Runs the suite and passes its output to `show`. Returns the report, and what could not be saved:
/// a full disk must not hide the verdict.
pub fn run(
    root: &Root,
    request: &Request,
    mut show: impl FnMut(&[u8]),
) -> Result<(Report, Option<Error>)> {
    let plan = plan::plan(root, request)?;
    let started_at = clock::unix_s();
    let began_ms = clock::monotonic_ms();
    let mut archive = Archive::begin(root, started_at)?;
    let mut command = Command::new(&plan.argv[0]);
    // Into a pipe, Python would hold its output back, and lose it in a crash.
    command.args(&plan.argv[1..]).current_dir(&plan.folder).env("PYTHONUNBUFFERED", "1");
    if let Some(rustdoc) = &plan.rustdoc {
        // In a run within a run, the user's own is there already.
        let is_nested = account::variable("HARNESS_RUSTDOC").is_some();
        let own = account::variable("RUSTDOC").unwrap_or("rustdoc".into());
        command.env("RUSTDOC", rustdoc).envs((!is_nested).then_some(("HARNESS_RUSTDOC", own)));
    }
    let running = match child::start(command, Streams::StdoutAndStderr) {
        Ok(running) => running,
        Err(error) => {
            archive.discard();
            return Err(error);
        }
    };

    let mut stripper = Stripper::default();
    let mut parser = Parser::new(plan.dialect);
    let finished = running.follow(|bytes| {
        let plain = stripper.strip(bytes);
        archive.append(&plain);
        parser.feed(&plain);
        show(bytes);
    });
    let elapsed_ms = clock::monotonic_ms() - began_ms;
    let summary = parser.finish(finished.status);

    let totals = summary.totals.as_ref();
    let report = Report {
        version: VERSION,
        runner: plan.runner.to_owned(),
        command: plan.argv.iter().map(|word| word.display().to_string()).collect(),
        workdir: plan.folder.display().to_string(),
        fast: !request.full,
        returncode: finished.status,
        interrupted: finished.interrupted.map(str::to_owned),
        summary: sentence(&summary, plan.dialect, finished.status),
        counts: totals.map(|totals| Counts::of(totals.counts)).unwrap_or_default(),
        failed_lines: summary.failed.lines,
        failed_lines_omitted: summary.failed.omitted as u64,
        duration_s: totals.map_or(elapsed_ms, |totals| totals.duration_ms) as f64 / 1000.0,
        elapsed_s: elapsed_ms as f64 / 1000.0,
        started_at: text::timestamp(started_at),
        output_path: archive.path().display().to_string(),
        unknown: Default::default(),
    };
    let unsaved = archive.finish(&report).err();
    Ok((report, unsaved))
}

fn sentence(summary: &Summary, dialect: Dialect, status: u8) -> String {
    match dialect == Dialect::SilentPytest && status == PYTEST_FOUND_NO_TESTS {
        true => NONE_RAN.to_owned(),
        false => summary.sentence(),
    }
}

//! `harness test`: run a project's suite, keep its output, and report.

mod archive;
mod plan;
mod programs;
mod pytest;
mod request;
mod summary;

use std::process::Command;

use serde_json::Value;

pub use archive::last_report;
pub use request::Request;
pub use summary::NONE_RAN;

use super::child::{self, Streams};
use super::escapes::Stripper;
use super::root::Root;
use crate::error::{Error, Result};
use crate::json::object;
use crate::sys::clock;
use crate::text;
use archive::Archive;
use summary::{COUNT_NAMES, Dialect, Parser, Summary};

const PYTEST_FOUND_NO_TESTS: u8 = 5;

/// Runs the suite and passes its output to `show`. Returns the report, and what could not be saved:
/// a full disk must not hide the verdict.
pub fn run(
    root: &Root,
    request: &Request,
    show: &mut dyn FnMut(&[u8]),
) -> Result<(Value, Option<Error>)> {
    let plan = plan::plan(root, request)?;
    let (started_at, began_ms) = (clock::unix_s(), clock::monotonic_ms());
    let mut archive = Archive::begin(root, started_at)?;
    let mut command = Command::new(&plan.argv[0]);
    // Into a pipe, Python would hold its output back, and lose it in a crash.
    command.args(&plan.argv[1..]).current_dir(&plan.folder).env("PYTHONUNBUFFERED", "1");
    let running = child::start(command, Streams::StdoutAndStderr);
    let running = running.inspect_err(|_| archive.discard())?;

    let (mut stripper, mut parser) = (Stripper::default(), Parser::new(plan.dialect));
    let ending = running.follow(&mut |bytes| {
        let plain = stripper.strip(bytes);
        archive.append(&plain);
        parser.feed(&plain);
        show(bytes);
    });
    let elapsed_ms = clock::monotonic_ms() - began_ms;
    let summary = parser.finish(ending.status);

    let totals = summary.totals.as_ref();
    let words: Vec<String> = plan.argv.iter().map(|word| word.display().to_string()).collect();
    let mut report = object! {
        "runner": plan.runner,
        "command": words,
        "workdir": plan.folder.to_string_lossy(),
        "fast": !request.full,
        "returncode": ending.status,
        "interrupted": ending.interrupted,
        "summary": sentence(&summary, plan.dialect, ending.status),
        "failed_lines": summary.failed.lines,
        "failed_lines_omitted": summary.failed.omitted,
        "duration_s": totals.map_or(elapsed_ms, |totals| totals.duration_ms) as f64 / 1000.0,
        "elapsed_s": elapsed_ms as f64 / 1000.0,
        "started_at": text::timestamp(started_at),
    };
    for (kind, name) in COUNT_NAMES.into_iter().enumerate() {
        report[name] = totals.map(|totals| totals.counts[kind]).into();
    }
    let unsaved = archive.finish(&mut report).err();
    Ok((report, unsaved))
}

fn sentence(summary: &Summary, dialect: Dialect, status: u8) -> String {
    match dialect == Dialect::SilentPytest && status == PYTEST_FOUND_NO_TESTS {
        true => NONE_RAN.to_owned(),
        false => summary.sentence(),
    }
}

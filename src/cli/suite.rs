//! `test`.

use crate::cmdline::{Args, Flag, Takes, Verb, output};
use crate::error::Result;
use crate::text;
use crate::workbench::root::Root;
use crate::workbench::runner::Runner;
use crate::workbench::suite::{self, NONE_RAN, Report, Request};

pub const TEST: Verb = Verb::new("test", "Run the test suite, save its output and report", test)
    .operands("[ARG...]", Takes::Anything)
    .flags(&[
        Flag::switch("fast", "Leave slow tests out (the default)"),
        Flag::switch("full", "Run slow and ignored tests too"),
        Flag::valued("runner", "NAME", "Use this runner: script, pytest or cargo"),
        Flag::valued("command", "CMD", "Run this shell command instead"),
        Flag::switch("last", "Report the last run again, without running"),
    ])
    .details(
        "Finds run_tests.py, pytest or cargo by the project's files, and returns its status.\n\
         Other arguments, and all after `--`, go to the runner; `-k WORD` selects tests by name.\n\
         The output is kept in .harness/test-results/latest.txt. See `man harness-workbench`.",
    );

/// More would push the verdict's context off the screen; the JSON report has the rest.
const FAILED_LINES_SHOWN: usize = 20;

fn test(args: &Args) -> Result<u8> {
    let request = request(args)?;
    let root = Root::find()?;
    let mut page = String::new();
    let report = if args.has("last") {
        suite::last_report(&root)?
    } else {
        let mut ended_line = true;
        // The run goes on if nobody reads: its output is wanted in the file.
        let (report, unsaved) = suite::run(&root, &request, |bytes| {
            ended_line = bytes.ends_with(b"\n");
            match args.json() {
                true => output::print_error(bytes),
                false => _ = output::print(bytes),
            }
        })?;
        if let Some(error) = unsaved {
            output::report(&error, false);
        }
        page += if ended_line { "\n" } else { "\n\n" };
        report
    };
    let printed = match args.json() {
        true => output::json(&report.to_json()),
        false => output::print(page + &describe(&report)),
    };
    // A closed pipe must not turn a failed suite into a success.
    match report.returncode {
        0 => printed.map(|()| 0),
        status => Ok(status),
    }
}

fn request(args: &Args) -> Result<Request<'_>> {
    let exclusive = [("full", "fast"), ("runner", "command")];
    let against_last = ["full", "fast", "runner", "command"].map(|flag| ("last", flag));
    for (one, other) in exclusive.into_iter().chain(against_last) {
        if args.has(one) && args.has(other) {
            return Err(args.misuse(format!("--{one} cannot go with --{other}")));
        }
    }
    if args.has("last") && !args.operands.is_empty() {
        return Err(args.misuse("--last runs nothing, so it takes no arguments"));
    }
    if args.text("command").is_some_and(|command| command.trim().is_empty()) {
        return Err(args.misuse("--command is empty"));
    }
    Ok(Request {
        runner: args.parsed("runner", "script, pytest or cargo", Runner::named)?,
        command: args.value("command"),
        full: args.has("full"),
        arguments: &args.operands,
    })
}

fn describe(report: &Report) -> String {
    let status = report.returncode;
    let summary = text::inert(&report.summary);
    let none_ran = summary.starts_with(NONE_RAN);
    let verdict = match &report.interrupted {
        Some(signal) => format!("INTERRUPTED by {}", text::inert(signal)),
        None if none_ran => "NOTHING TESTED".to_owned(),
        None if status == 0 => "PASSED".to_owned(),
        None => "FAILED".to_owned(),
    };
    let runner = text::inert(&report.runner);
    let has_scope = runner != "command";
    let scope = match (has_scope, report.fast) {
        (false, _) => "",
        (true, true) => ", fast",
        (true, false) => ", full",
    };
    let mut page = format!("{verdict} ({runner}{scope}, exit {status}): {summary}\n");
    let lines = &report.failed_lines;
    for line in lines.iter().take(FAILED_LINES_SHOWN) {
        page += &format!("  {}\n", text::cut(&text::inert(line), 200));
    }
    let unshown = lines.len().saturating_sub(FAILED_LINES_SHOWN) as u64;
    let more = report.failed_lines_omitted.saturating_add(unshown);
    if more > 0 {
        page += &format!("  and {more} more\n");
    }
    let left_out = report.counts.deselected > Some(0) || report.counts.skipped > Some(0);
    if none_ran && has_scope && report.fast && left_out && lines.is_empty() {
        page += "Slow and ignored tests run only with --full.\n";
    }
    format!("{page}Output: {}\n", text::inert(&report.output_path))
}

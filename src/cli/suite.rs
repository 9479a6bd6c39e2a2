//! `test`.

use std::fmt::Write as _;
use std::io::{self, Write};

use serde_json::Value;

use crate::cmdline::{Args, Flag, Takes, Verb, output};
use crate::error::Result;
use crate::text;
use crate::workbench::root::Root;
use crate::workbench::runner::Runner;
use crate::workbench::suite::{self, NONE_RAN, Request};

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
        let (report, unsaved) = suite::run(&root, &request, &mut |bytes| {
            ended_line = bytes.ends_with(b"\n");
            match args.json() {
                true => _ = io::stderr().write_all(bytes),
                false => _ = output::print(bytes),
            }
        })?;
        unsaved.inspect(|error| output::report(error, false));
        page += if ended_line { "\n" } else { "\n\n" };
        report
    };
    let printed = match args.json() {
        true => output::json(&report),
        false => output::print(page + &describe(&report)),
    };
    // A closed pipe must not turn a failed suite into a success.
    match report["returncode"].as_u64().unwrap_or(1) as u8 {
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

fn describe(report: &Value) -> String {
    let shown = |value: &Value| text::inert(value.as_str().unwrap_or_default());
    let (summary, status) = (shown(&report["summary"]), &report["returncode"]);
    let verdict = match shown(&report["interrupted"]) {
        signal if !signal.is_empty() => format!("INTERRUPTED by {signal}"),
        _ if summary.starts_with(NONE_RAN) => "NOTHING TESTED".to_owned(),
        _ if status == 0 => "PASSED".to_owned(),
        _ => "FAILED".to_owned(),
    };
    let runner = shown(&report["runner"]);
    let scope = match report["fast"] == true {
        _ if runner == "command" => "",
        true => ", fast",
        false => ", full",
    };
    let mut page = format!("{verdict} ({runner}{scope}, exit {status}): {summary}\n");
    let lines = report["failed_lines"].as_array().map_or(&[][..], Vec::as_slice);
    for line in lines.iter().take(FAILED_LINES_SHOWN) {
        _ = writeln!(page, "  {}", text::cut(&shown(line), 200));
    }
    let omitted = report["failed_lines_omitted"].as_u64().unwrap_or(0);
    let more = omitted.saturating_add(lines.len().saturating_sub(FAILED_LINES_SHOWN) as u64);
    if more > 0 {
        _ = writeln!(page, "  and {more} more");
    }
    let left_out = ["deselected", "skipped"].iter().any(|name| report[name].as_u64() > Some(0));
    if summary.starts_with(NONE_RAN) && scope == ", fast" && left_out && lines.is_empty() {
        page += "Slow and ignored tests run only with --full.\n";
    }
    format!("{page}Output: {}\n", shown(&report["output_path"]))
}

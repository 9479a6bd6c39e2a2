//! The command line: one table of verbs, and one file for each family of them.

mod agent;
mod all_hosts;
mod attach;
mod completions;
mod control;
mod daemon;
mod doctor;
mod elsewhere;
mod exec;
mod help;
mod inspect;
mod install;
mod interleave;
mod keep;
mod logs;
mod progress;
mod project;
mod rename;
mod result;
mod run;
mod script;
mod skills;
mod suggestions;
mod suite;
mod table;

use std::ffi::OsString;

use crate::cmdline::{self, Args, Verb, Verbs, is_interactive, output};
use crate::error::Result;
use crate::{remote, screen};

/// The table of verbs, under the headings that help shows. `--help` has room to explain only the
/// first section.
const SECTIONS: &[(&str, &[Verb])] = &[
    (
        "Everyday",
        &[
            run::RUN,
            attach::ATTACH,
            attach::DETACH,
            rename::RENAME,
            keep::KEEP,
            inspect::LIST,
            inspect::DESCRIBE,
            logs::LOGS,
        ],
    ),
    ("Control", &[control::START, control::STOP, control::RESTART, control::RM]),
    (
        "Scripts",
        &[script::SEND, script::CAPTURE, script::WAIT, exec::EXEC, agent::ASK, script::EVENTS],
    ),
    ("Projects", &[project::UP, project::DOWN, project::PS, project::RELOAD]),
    (
        "Workbench",
        &[
            suite::TEST,
            result::RUN,
            result::SAVE,
            result::RECENT,
            result::PROMPT,
            result::CHECK,
            result::LIST,
            result::RM,
            skills::INSTALL,
        ],
    ),
    (
        "Server",
        &[
            daemon::RUN,
            daemon::STATUS,
            daemon::STOP,
            daemon::UPGRADE,
            daemon::STDIO,
            install::INSTALL,
            install::UNINSTALL,
            remote::INSTALL,
        ],
    ),
    ("Help", &[help::HELP, doctor::DOCTOR, completions::COMPLETIONS, screen::SCREEN]),
];

const VERBS: Verbs = Verbs { sections: SECTIONS };

/// Runs a command line. Returns its exit code, and whether an error is wanted as JSON.
pub fn run(words: Vec<OsString>) -> (Result<u8>, bool) {
    if let Some(outcome) = remote::serve(words.get(1..).unwrap_or_default(), VERBS, dispatch) {
        return (outcome, false);
    }
    let words = screen::rewrite(words);
    let mut args = Args::new(VERBS);
    match cmdline::parse(&mut args, words.clone()) {
        Ok(()) if args.has("host") && !args.has("help") => (remote::run(&args, words), args.json()),
        Ok(()) => {
            let elsewhere = elsewhere::run(&args).transpose();
            (elsewhere.unwrap_or_else(|| dispatch(&args)), args.json())
        }
        Err(error) => (Err(error), words.iter().any(|word| word == "--json")),
    }
}

fn dispatch(args: &Args) -> Result<u8> {
    match args.verb {
        _ if args.has("version") => output::version(args.json()).map(|()| 0),
        Some(verb) if !args.has("help") => (verb.run)(args),
        None if !args.has("help") && !args.json() && is_interactive() => attach::pick(args),
        verb => help::show(args, verb.as_slice()),
    }
}

//! Which runner a project has, and the command line that it gets.

use std::ffi::{OsStr, OsString};
use std::fs::{self, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use super::programs::{is_on_path, not_installed};
use super::pytest;
use super::request::Request;
use super::summary::Dialect;
use crate::error::{Code, Error, Result};
use crate::workbench::files;
use crate::workbench::root::Root;
use crate::workbench::runner::{Runner, SCRIPT};

pub struct Plan {
    pub runner: &'static str,
    pub argv: Vec<OsString>,
    pub folder: PathBuf,
    pub dialect: Dialect,
    /// What cargo is to run in the place of rustdoc.
    pub rustdoc: Option<PathBuf>,
}

pub fn plan(root: &Root, request: &Request) -> Result<Plan> {
    if let Some(command) = request.command {
        let argv = shell(command, request.arguments);
        let folder = root.current.clone();
        return Ok(Plan { runner: "command", argv, folder, dialect: Dialect::Any, rustdoc: None });
    }
    let runner = request.runner.or_else(|| Runner::marked_in(&root.path));
    let runner = runner.ok_or_else(|| not_found(root, &Runner::ALL))?;
    let (argv, folder, dialect) = match runner {
        Runner::Script => (script(root, request)?, &root.path, Dialect::Script),
        Runner::Pytest => {
            let (argv, dialect) = pytest::command(root, request)?;
            (argv, &root.path, dialect)
        }
        // Cargo finds the root by itself.
        Runner::Cargo => (cargo(request)?, &root.current, Dialect::Cargo),
    };
    let includes_ignored = |words: &[OsString]| words.iter().any(|it| it == "--include-ignored");
    let is_ours = includes_ignored(&argv) && !includes_ignored(request.arguments);
    let rustdoc = is_ours.then(|| write_rustdoc(root)).transpose()?;
    Ok(Plan { runner: runner.name(), argv, folder: folder.clone(), dialect, rustdoc })
}

/// An `ignore` doctest is not slow: it is not meant to compile. Cargo gives rustdoc the flags of the
/// test binaries, and has no way to keep one back.
const RUSTDOC: &str = r#"#!/bin/sh
# `harness test --full` runs ignored tests, but no ignored doctests.
for word do
    shift
    case $word in
    --include-ignored) set -- "$@" '' ;;
    --test-args=--include-ignored) ;;
    *) set -- "$@" "$word" ;;
    esac
done
exec "${HARNESS_RUSTDOC:-rustdoc}" "$@"
"#;

fn write_rustdoc(root: &Root) -> Result<PathBuf> {
    let path = root.make_folder("bin")?.join("rustdoc");
    files::replace_with(&path, |draft| {
        fs::write(draft, RUSTDOC)?;
        fs::set_permissions(draft, Permissions::from_mode(0o755))
    })?;
    Ok(path)
}

fn not_found(root: &Root, runners: &[Runner]) -> Error {
    let markers: Vec<String> = runners.iter().map(|runner| runner.markers().join(", ")).collect();
    let markers = markers.join(", ");
    let root = root.path.display();
    Error::new(Code::BadRequest, format!("no test runner found in {root}: looked for {markers}"))
        .next("go to the project's folder, or give `--runner pytest` or `--command 'make test'`")
}

/// The arguments reach the command as `"$@"`, so the shell never reads them as code.
fn shell(command: &OsStr, arguments: &[OsString]) -> Vec<OsString> {
    let mut argv = vec!["sh".into(), "-c".into(), command.to_owned()];
    if !arguments.is_empty() {
        argv[2] = OsStr::from_bytes(command.as_bytes().trim_ascii_end()).to_owned();
        argv[2].push(" \"$@\"");
        argv.push("sh".into());
        argv.extend_from_slice(arguments);
    }
    argv
}

fn script(root: &Root, request: &Request) -> Result<Vec<OsString>> {
    if !root.path.join(SCRIPT).is_file() {
        return Err(not_found(root, &[Runner::Script]));
    }
    let mut argv = vec![pytest::python(root)?, SCRIPT.into()];
    if !request.full {
        argv.push("--fast".into());
    }
    argv.extend(pytest::seen_from_root(root, request.arguments));
    Ok(argv)
}

/// Sorts the arguments into cargo's own and the test binaries', which go after `--`.
fn cargo(request: &Request) -> Result<Vec<OsString>> {
    const SWITCHES: [&str; 7] = [
        "--nocapture",
        "--no-capture",
        "--show-output",
        "--exact",
        "--ignored",
        "--include-ignored",
        "--list",
    ];
    const VALUED: [&str; 3] = ["--skip", "--test-threads", "--format"];
    if !is_on_path("cargo") {
        return Err(not_installed("cargo", "cargo on PATH", "install Rust"));
    }
    let mut argv = vec!["cargo".into(), "test".into()];
    let mut for_binaries = Vec::new();
    let mut words = request.arguments.iter().cloned();
    let mut past_dashes = false;
    while let Some(word) = words.next() {
        let typed = word.to_str().unwrap_or_default();
        let flag = typed.split('=').next().unwrap_or_default();
        if typed == "--" {
            past_dashes = true;
        } else if typed == "-k" {
            let missing = || Error::usage("-k needs a word").next("give part of a test's name");
            for_binaries.push(words.next().ok_or_else(missing)?);
        } else if let Some(filter) = typed.strip_prefix("-k") {
            for_binaries.push(filter.trim_start_matches('=').into());
        } else if VALUED.contains(&typed) {
            for_binaries.push(word);
            for_binaries.extend(words.next());
        } else if past_dashes || SWITCHES.contains(&flag) || VALUED.contains(&flag) {
            for_binaries.push(word);
        } else {
            argv.push(word);
        }
    }
    let chooses_ignored = |word: &OsString| word == "--ignored" || word == "--include-ignored";
    if request.full && !for_binaries.iter().any(chooses_ignored) {
        for_binaries.push("--include-ignored".into());
    }
    if !for_binaries.is_empty() {
        argv.push("--".into());
        argv.extend(for_binaries);
    }
    Ok(argv)
}

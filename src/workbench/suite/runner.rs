//! Which runner a project has, and the command line that it gets.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use nix::unistd::{AccessFlags, access};

use super::pytest;
use super::summary::Dialect;
use crate::error::{Code, Error, Result};
use crate::sys::account;
use crate::workbench::root::Root;

#[derive(Clone, Copy)]
pub enum Runner {
    Script,
    Pytest,
    Cargo,
}

pub struct Request<'a> {
    /// `None` leaves it to the markers.
    pub runner: Option<Runner>,
    /// A shell command to run instead of a runner.
    pub command: Option<&'a OsStr>,
    pub full: bool,
    pub arguments: &'a [OsString],
}

pub struct Plan {
    pub runner: &'static str,
    pub argv: Vec<OsString>,
    pub folder: PathBuf,
    pub dialect: Dialect,
}

const SCRIPT: &str = "run_tests.py";

impl Runner {
    /// The first that has a marker wins.
    const ALL: [Self; 3] = [Self::Script, Self::Pytest, Self::Cargo];

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|runner| runner.name() == name)
    }

    pub fn marked_in(folder: &Path) -> Option<Self> {
        let exists = |marker: &&str| folder.join(marker).is_file();
        Self::ALL.into_iter().find(|runner| runner.markers().iter().any(exists))
    }

    fn name(self) -> &'static str {
        match self {
            Self::Script => "script",
            Self::Pytest => "pytest",
            Self::Cargo => "cargo",
        }
    }

    fn markers(self) -> &'static [&'static str] {
        match self {
            Self::Script => &[SCRIPT],
            Self::Pytest => &[
                "pytest.ini",
                "pytest.toml",
                "conftest.py",
                "pyproject.toml",
                "setup.cfg",
                "tox.ini",
            ],
            Self::Cargo => &["Cargo.toml"],
        }
    }
}

pub fn plan(root: &Root, request: &Request) -> Result<Plan> {
    if let Some(command) = request.command {
        let (argv, folder) = (shell(command, request.arguments), root.current.clone());
        return Ok(Plan { runner: "command", argv, folder, dialect: Dialect::Any });
    }
    let runner = request.runner.or_else(|| Runner::marked_in(&root.path));
    let runner = runner.ok_or_else(|| not_found(root, &Runner::ALL))?;
    let (argv, folder, dialect) = match runner {
        Runner::Script => (script(root, request)?, &root.path, Dialect::Script),
        Runner::Pytest => {
            let (arguments, dialect) = pytest::arguments(root, request);
            ([pytest::program(root)?, arguments].concat(), &root.path, dialect)
        }
        // Cargo finds the root by itself.
        Runner::Cargo => (cargo(request)?, &root.current, Dialect::Cargo),
    };
    Ok(Plan { runner: runner.name(), argv, folder: folder.clone(), dialect })
}

fn not_found(root: &Root, runners: &[Runner]) -> Error {
    let markers: Vec<String> = runners.iter().map(|runner| runner.markers().join(", ")).collect();
    let (root, markers) = (root.path.display(), markers.join(", "));
    Error::new(Code::BadRequest, format!("no test runner found in {root}: looked for {markers}"))
        .next("go to the project's folder, or give `--runner pytest` or `--command 'make test'`")
}

pub fn not_installed(what: &str, looked_for: &str, remedy: &str) -> Error {
    Error::new(Code::SpawnFailed, format!("{what} is not installed: looked for {looked_for}"))
        .next(format!("{remedy}, or give your own command with `--command`"))
        .exit(127)
}

pub fn is_program(path: &Path) -> bool {
    path.is_file() && access(path, AccessFlags::X_OK).is_ok()
}

pub fn is_on_path(name: &str) -> bool {
    let path = account::variable("PATH").unwrap_or_default();
    std::env::split_paths(&path).any(|folder| is_program(&folder.join(name)))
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
    argv.extend((!request.full).then(|| "--fast".into()));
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
    let (mut argv, mut for_binaries) = (vec!["cargo".into(), "test".into()], Vec::new());
    let (mut words, mut past_dashes) = (request.arguments.iter().cloned(), false);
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
    argv.extend((!for_binaries.is_empty()).then(|| "--".into()));
    argv.extend(for_binaries);
    Ok(argv)
}

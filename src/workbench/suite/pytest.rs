//! Finding Python and pytest, and leaving slow tests out without undoing the user's own choice.

use std::ffi::{OsStr, OsString};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use toml::de::DeTable;

use super::programs::{is_on_path, is_program, not_installed};
use super::request::Request;
use super::summary::Dialect;
use crate::error::Result;
use crate::sys::account;
use crate::workbench::files;
use crate::workbench::root::Root;

const PYTHONS: [&str; 2] = ["python3", "python"];

/// The root and the folders above it, to the top of the repository: a `tests` folder that has a
/// `conftest.py` is a root, and the project's environment and settings are further up.
fn project_folders(root: &Root) -> Vec<&Path> {
    let mut folders = Vec::new();
    for folder in root.path.ancestors() {
        folders.push(folder);
        if folder.join(".git").exists() {
            break;
        }
    }
    folders
}

/// The `bin` folders of the active virtual environment and of the project's.
fn environments(root: &Root) -> Vec<PathBuf> {
    let mut found = Vec::from_iter(account::variable("VIRTUAL_ENV").map(PathBuf::from));
    for folder in project_folders(root) {
        // Anyone can make a `/tmp/.venv`.
        let is_trusted = |path: &PathBuf| {
            path.metadata().is_ok_and(|found| folder == root.path || found.uid() == account::uid())
        };
        found.extend([folder.join(".venv"), folder.join("venv")].into_iter().filter(is_trusted));
    }
    found.iter().map(|environment| environment.join("bin")).collect()
}

pub fn python(root: &Root) -> Result<OsString> {
    let own = environments(root).iter().map(|bin| bin.join("python")).find(|path| is_program(path));
    let shared = || PYTHONS.into_iter().find(|name| is_on_path(name)).map(OsString::from);
    let looked_for = "a virtual environment, and python3 and python on PATH";
    let python = own.map(OsString::from).or_else(shared);
    python.ok_or_else(|| not_installed("Python", looked_for, "install Python 3"))
}

/// The words that start pytest.
fn program(root: &Root) -> Result<Vec<OsString>> {
    let as_module = |python: &OsStr| {
        let mut probe = Command::new(python);
        probe.args(["-c", "import pytest"]).current_dir(&root.path);
        probe.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        let works = probe.status().is_ok_and(|status| status.success());
        works.then(|| vec![python.to_owned(), "-m".into(), "pytest".into()])
    };
    let in_environment = |bin: &PathBuf| match bin.join("pytest") {
        pytest if is_program(&pytest) => Some(vec![pytest.into()]),
        _ => as_module(bin.join("python").as_os_str()),
    };
    let found = environments(root).iter().find_map(in_environment);
    let found = found.or_else(|| is_on_path("pytest").then(|| vec!["pytest".into()]));
    found.or_else(|| PYTHONS.iter().find_map(|name| as_module(name.as_ref()))).ok_or_else(|| {
        let looked_for = "it in $VIRTUAL_ENV, .venv and venv, on PATH, and as `python3 -m pytest`";
        not_installed("pytest", looked_for, "run `python3 -m pip install pytest`")
    })
}

/// pytest obeys only the last `-m`, so ours must include the one that it would have obeyed.
pub fn command(root: &Root, request: &Request) -> Result<(Vec<OsString>, Dialect)> {
    let mut words = program(root)?;
    let (mut configured, is_set_strict) = configured_options(root);
    let from_variable = account::variable("PYTEST_ADDOPTS").unwrap_or_default();
    configured.extend(shell_words(&from_variable.to_string_lossy()));
    let configured = Options::read(configured);
    let typed = Options::read(seen_from_root(root, request.arguments));
    let mut options = configured.others.iter().chain(&typed.others);
    let may_be_strict = is_set_strict || options.any(|it| it.to_string_lossy().contains("strict"));
    let marks = match (request.full, typed.marks, configured.marks) {
        (true, Some(marks), _) => Some(marks),
        (true, None, marks) => marks.as_deref().and_then(admit_slow),
        // A strict pytest refuses a marker that is not declared, so no test has it either.
        (false, marks, _) if may_be_strict && refuses_slow(root, &words, &typed.others) => marks,
        (false, typed, configured) => Some(match typed.or(configured) {
            Some(marks) if !marks.trim().is_empty() => format!("({marks}) and not slow"),
            _ => "not slow".to_owned(),
        }),
    };
    words.extend(marks.into_iter().flat_map(|marks| ["-m".into(), marks.into()]));
    // The last `-r` is obeyed too, and the report takes the failures from what it selects.
    let wider = typed.reported.or(configured.reported).filter(|it| !names_failures(it));
    let end = typed.others.iter().position(|word| word == "--").unwrap_or(typed.others.len());
    words.extend_from_slice(&typed.others[..end]);
    words.extend(wider.map(|letters| format!("-r{letters}fE").into()));
    words.extend_from_slice(&typed.others[end..]);
    let silent = configured.verbosity + typed.verbosity <= -2;
    Ok((words, if silent { Dialect::SilentPytest } else { Dialect::Pytest }))
}

fn names_failures(letters: &str) -> bool {
    let letters = letters.rsplit('N').next().unwrap_or_default();
    letters.contains(['a', 'A']) || letters.contains(['f', 'F']) && letters.contains('E')
}

/// A plugin or a `conftest.py` may declare it, so only pytest can tell. The quick question
/// comes first; the second is for settings that are strict about something else.
fn refuses_slow(root: &Root, program: &[OsString], arguments: &[OsString]) -> bool {
    let ask = |question: &[&str]| {
        let mut probe = Command::new(&program[0]);
        probe.args(&program[1..]).args(question).args(arguments).current_dir(&root.path);
        let output = probe.stdin(Stdio::null()).output();
        let bytes = output.map(|it| [it.stdout, it.stderr].concat()).unwrap_or_default();
        String::from_utf8_lossy(&bytes).into_owned()
    };
    let declared = ask(&["--markers", "--color=no"]);
    if ["@pytest.mark.slow:", "@pytest.mark.slow("].iter().any(|it| declared.contains(it)) {
        return false;
    }
    let answer = ask(&["--collect-only", "-q", "-m", "slow"]);
    answer.lines().any(|line| line.contains("ERROR: Unknown marker") && line.contains("slow"))
}

/// Cancels a `not slow` in the project's own settings, and keeps whatever else they exclude.
fn admit_slow(marks: &str) -> Option<String> {
    let (before, after) = marks.split_once("not slow")?;
    let is_whole_word = !after.starts_with(|c: char| c.is_alphanumeric() || c == '_');
    is_whole_word.then(|| format!("{before}(slow or not slow){after}"))
}

/// The suite runs at the root, so a path typed in a folder below it is made absolute.
pub fn seen_from_root(root: &Root, words: &[OsString]) -> Vec<OsString> {
    let mut moved = Vec::new();
    let mut is_expression = false;
    for word in words {
        let typed = word.to_str().unwrap_or_default();
        let file = typed.split("::").next().unwrap_or_default();
        let is_path = !is_expression && !file.is_empty() && root.current.join(file).exists();
        let moves = is_path && root.current != root.path;
        moved.push(if moves { root.current.join(word).into() } else { word.clone() });
        is_expression = matches!(short_flags(typed), Some((_, "k" | "m" | "p" | "n")));
    }
    moved
}

#[derive(Default)]
struct Options {
    /// The last `-m`.
    marks: Option<String>,
    /// The letters of the last `-r`.
    reported: Option<String>,
    verbosity: i32,
    others: Vec<OsString>,
}

impl Options {
    fn read(words: Vec<OsString>) -> Self {
        let mut options = Self::default();
        let mut words = words.into_iter().peekable();
        while let Some(word) = words.next() {
            let typed = word.to_str().unwrap_or_default();
            let (switches, rest) = short_flags(typed).unwrap_or_default();
            options.verbosity += i32::from(typed == "--verbose") - i32::from(typed == "--quiet");
            for switch in switches.chars() {
                options.verbosity += i32::from(switch == 'v') - i32::from(switch == 'q');
            }
            match rest.strip_prefix('r').or(typed.strip_prefix("--report-chars")) {
                Some("") => options.reported = words.peek().map(|it| it.display().to_string()),
                Some(letters) => options.reported = Some(letters.trim_start_matches('=').into()),
                None => {}
            }
            let marks = match rest.strip_prefix('m') {
                Some("") => words.next().map(|marks| marks.display().to_string()),
                attached => attached.map(|marks| marks.trim_start_matches('=').to_owned()),
            };
            if marks.is_none() {
                options.others.push(word);
                continue;
            }
            options.marks = marks;
            if !switches.is_empty() {
                options.others.push(format!("-{switches}").into());
            }
        }
        options
    }
}

/// Parts `-xqm` into the switches `xq` and the rest.
fn short_flags(word: &str) -> Option<(&str, &str)> {
    let letters = word.strip_prefix('-')?;
    let rest = letters.trim_start_matches(['q', 'v', 'x', 's', 'l']);
    Some((&letters[..letters.len() - rest.len()], rest))
}

/// `addopts` in the settings file that pytest will read, and whether that may be strict about
/// markers in another way.
fn configured_options(root: &Root) -> (Vec<OsString>, bool) {
    const SECTIONS: [(&str, &str); 8] = [
        ("pytest.toml", "pytest"),
        (".pytest.toml", "pytest"),
        ("pytest.ini", "[pytest]"),
        (".pytest.ini", "[pytest]"),
        ("pyproject.toml", "tool.pytest.ini_options"),
        ("pyproject.toml", "tool.pytest"),
        ("tox.ini", "[pytest]"),
        ("setup.cfg", "[tool:pytest]"),
    ];
    for folder in project_folders(root) {
        for (name, section) in SECTIONS {
            let Ok(Some(bytes)) = files::read(&folder.join(name)) else { continue };
            let read = if name.ends_with(".toml") { toml_options } else { ini_options };
            let contents = String::from_utf8_lossy(&bytes);
            match read(&contents, section) {
                Some(options) => return (options, contents.lines().any(is_strict_setting)),
                // pytest's own files win even when they are empty.
                None if name.contains("pytest") => return (Vec::new(), false),
                None => {}
            }
        }
    }
    (Vec::new(), false)
}

fn is_strict_setting(line: &str) -> bool {
    matches!(line.split(['=', ':']).next().map(str::trim), Some("strict" | "strict_markers"))
}

/// `None` if the file has no such section.
fn toml_options(contents: &str, section: &str) -> Option<Vec<OsString>> {
    let document = DeTable::parse(contents).ok()?;
    let mut table = document.get_ref();
    for name in section.split('.') {
        table = table.get(name)?.get_ref().as_table()?;
    }
    let Some(options) = table.get("addopts") else { return Some(Vec::new()) };
    Some(match options.get_ref().as_array() {
        Some(words) => words.iter().filter_map(|w| Some(w.get_ref().as_str()?.into())).collect(),
        None => shell_words(options.get_ref().as_str()?),
    })
}

fn ini_options(contents: &str, section: &str) -> Option<Vec<OsString>> {
    let mut lines = contents.lines().filter(|line| !line.trim_start().starts_with(['#', ';']));
    lines.find(|line| line.starts_with(section))?;
    let mut value = String::new();
    let mut in_value = false;
    for mut line in lines.take_while(|line| !line.starts_with('[')) {
        if line.starts_with(|c: char| !c.is_whitespace()) {
            let (name, rest) = line.split_once(['=', ':']).unwrap_or_default();
            line = rest;
            in_value = name.trim() == "addopts";
        }
        if in_value {
            value.extend([line, " "]);
        }
    }
    Some(shell_words(&value))
}

/// Splits as pytest does. It refuses an unclosed quote itself, so that is not reported here.
fn shell_words(line: &str) -> Vec<OsString> {
    shlex::Shlex::new(line).map(OsString::from).collect()
}

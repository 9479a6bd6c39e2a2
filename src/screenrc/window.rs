//! What a profile makes of a window: its program and its files.

use std::path::{Path, PathBuf};

use super::facts::{Facts, Listed};
use super::format::plain;
use super::order::NewWindow;
use super::profile::variable;
use crate::config::bytes::Bytes;
use crate::config::screen_files::BufferFile;
use crate::protocol::Profile;
use crate::protocol::request::ScratchRun;

/// These three give paths from the session's folder.
pub fn buffer_file(profile: &Profile, folder: &Path, given: Option<Bytes>) -> BufferFile {
    BufferFile(given.or(profile.buffer_file.clone()).map(|file| folder.join(file.path())))
}

pub fn hardcopy_file(
    profile: &Profile,
    folder: &Path,
    given: Option<Bytes>,
    number: u32,
) -> PathBuf {
    let within = profile.hardcopy_folder.clone().unwrap_or_default();
    folder
        .join(given.map_or(within.path().join(format!("hardcopy.{number}")), |it| it.path().into()))
}

pub fn log_file(profile: &Profile, folder: &Path, facts: &Facts) -> PathBuf {
    // A program can set its title, and must not choose the folder by that.
    let harmless = |it: &Listed| Listed { title: it.title.replace('/', "_"), ..it.clone() };
    let windows: Vec<Listed> = facts.windows.iter().map(harmless).collect();
    let facts = Facts { windows: &windows, status: "", ..facts.clone() };
    folder.join(plain(profile.log_file.as_deref().unwrap_or("screenlog.%n"), &facts))
}

/// Gives a request the window's program, title and number, and the session's settings.
pub fn prepare(request: &mut ScratchRun, window: &NewWindow, profile: &Profile) {
    let environment = request.env.get_or_insert_default();
    for (name, value) in &profile.variables {
        let start = [&name.0[..], b"="].concat();
        environment.retain(|it| !it.0.starts_with(&start));
        environment.extend(value.as_ref().map(|value| Bytes([&start[..], &value.0].concat())));
    }
    let mut title = window.title.clone();
    let mut argv = window.argv.clone();
    if argv.is_empty() {
        let usual = || variable(profile, environment, b"SHELL").filter(|it| !it.is_empty());
        let shell = profile.shell.clone().map(|it| it.0).or_else(usual);
        // A dash asks for a login shell.
        argv = match shell.as_deref() {
            Some([b'-', shell @ ..]) => vec![Bytes(shell.into()), Bytes::of("-l")],
            Some(shell) => vec![Bytes(shell.into())],
            None => request.definition.args.clone().unwrap_or_else(|| vec![Bytes::of("/bin/sh")]),
        };
        title = title.or(profile.shell_title.clone());
    }
    if let Some(term) = &window.term {
        title = title.or_else(|| Some(argv[0].path().file_name()?.to_string_lossy().into()));
        argv.splice(..0, [Bytes::of("env"), Bytes::of(format!("TERM={term}"))]);
    }
    // What comes before a bar is a prompt for screen to look for.
    let name = |title: String| title.split_once('|').map_or(&title[..], |it| it.1).to_owned();
    request.definition.description = title.map(name);
    request.definition.args = Some(argv);
    request.scrollback = window.scrollback.or(request.scrollback).or(profile.scrollback);
    request.number = window.number;
    request.rm = true;
    if let Some(folder) = &profile.folder {
        request.start_in(folder.path());
    }
}

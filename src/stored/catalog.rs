//! Every harness that is stored, as a client sees it when no server is running.

use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};

use super::file::Loaded;
use super::kept_folder;
use super::logs::{DURABLE_SIZE, log_path};
use super::record::{Blocks, Picture};
use super::rotating::{Place, RotatingFile};
use crate::config::bytes::Bytes;
use crate::config::definition::Definition;
use crate::config::file::Global;
use crate::config::paths::{self, Paths};
use crate::config::settings::DEFAULT_SCROLLBACK;
use crate::config::state::{self, State};
use crate::error::{Code, Result};
use crate::limits::OUTPUT_LOG_BYTES;
use crate::protocol::{Info, Provenance};
use crate::supervisor::names::{self, Candidate, Reading};
use crate::sys::{account, clock};
use crate::terminal::Terminal;
use crate::text;

#[derive(Default)]
pub struct Catalog {
    entries: Vec<(Info, Output)>,
    /// Of the files that cannot be used.
    pub notices: Vec<String>,
}

enum Output {
    Log { path: PathBuf, scrollback: usize },
    Kept(Picture, Blocks),
}

fn info_of(name: String, definition: &Definition) -> Info {
    let home = || account::home().map(Bytes::of);
    Info {
        name,
        kind: definition.kind().into(),
        command: definition.argv(),
        workdir: definition.workdir.clone().or_else(home).unwrap_or_default(),
        restart: definition.restart_name().into(),
        enabled: definition.is_enabled(),
        description: definition.description.clone(),
        cols: DURABLE_SIZE.0,
        rows: DURABLE_SIZE.1,
        ..Info::default()
    }
}

impl Catalog {
    /// It is empty if a server on another socket has the state, since that one may be running it.
    pub fn read(paths: &Paths) -> Self {
        let mut catalog = Self::default();
        let is_served = |folder: &PathBuf| {
            state::owner_in(folder).is_some_and(|socket| UnixStream::connect(socket).is_ok())
        };
        if let Some(folder) = paths::state_folder().filter(|folder| !is_served(folder)) {
            catalog.add_durable(&folder, paths);
            let found = kept_folder::read_all(&folder, false);
            catalog.notices = found.notices;
            for loaded in found.sessions {
                catalog.add_kept(loaded);
            }
        }
        catalog
    }

    fn add_durable(&mut self, folder: &Path, paths: &Paths) {
        let Ok(state) = State::read(&folder.join(state::FILE_NAME)) else { return };
        let Global { harnesses, settings, .. } = Global::read(paths);
        let global = harnesses.unwrap_or_default();
        let scrollback = settings.ok().and_then(|it| it.scrollback).unwrap_or(DEFAULT_SCROLLBACK);
        let mut previous: Option<(Option<String>, u32)> = None;
        for record in state.harnesses {
            let in_global = global.iter().find(|it| it.name.as_ref() == Some(&record.name));
            let Some(definition) = record.definition.as_ref().or(in_global) else { continue };
            let window = match &previous {
                Some((project @ Some(_), last)) if *project == record.project => last + 1,
                _ => 0,
            };
            previous = Some((record.project.clone(), window));
            let output = Output::Log { path: log_path(folder, &record.name), scrollback };
            let is_project = record.project.is_some();
            let info = Info {
                provenance: if is_project { Provenance::Project } else { Provenance::Config },
                session: record.project.clone().unwrap_or_else(|| record.name.clone()),
                project: record.project,
                window,
                scratch_dir: record.scratch_dir.unwrap_or_default(),
                ..info_of(record.name, definition)
            };
            self.entries.push((info, output));
        }
    }

    fn add_kept(&mut self, Loaded { session, mut blocks, .. }: Loaded) {
        for window in session.windows {
            let picture = window.picture;
            let own = picture.keys().filter_map(|key| blocks.remove_entry(&key)).collect();
            let info = Info {
                provenance: Provenance::Kept,
                session: session.name.clone(),
                session_label: session.label.clone(),
                window: window.number,
                label: window.label,
                cwd: window.folder,
                conversation: window.conversation,
                scratch_dir: window.scratch_dir,
                started_at: Some(text::timestamp(window.started_at)),
                age_s: Some(clock::unix_s().saturating_sub(window.started_at)),
                cols: picture.cols,
                rows: picture.rows,
                ..info_of(window.name, &window.definition)
            };
            self.entries.push((info, Output::Kept(picture, own)));
        }
    }

    pub fn infos(&self) -> impl Iterator<Item = &Info> {
        self.entries.iter().map(|(info, _)| info)
    }

    /// The harness that a user's NAME means.
    pub fn find(&self, name: &str) -> Result<&Info> {
        let candidates = self.infos().map(|info| Candidate {
            name: &info.name,
            is_minted: info.provenance == Provenance::Kept,
            label: info.label.as_deref(),
            pids: [None; 2],
            running: false,
        });
        let candidates: Vec<Candidate> = candidates.collect();
        let by_rules =
            |reading| names::resolve(name, reading, &candidates).map(|at| &self.entries[at].0);
        let by_session = || match names::split_number(name) {
            Some((session, number)) => self.windows_of(session).find(|it| it.window == number),
            None => self.windows_of(name).find(|it| it.name == it.session),
        };
        match by_rules(Reading::Usual) {
            Err(error) if error.code == Code::UnknownHarness => {
                by_session().map_or_else(|| by_rules(Reading::Loose), Ok)
            }
            found => found,
        }
    }

    /// The same, or the first window of the session that it means.
    pub fn find_session(&self, name: &str) -> Result<&Info> {
        self.windows_of(name).next().map_or_else(|| self.find(name), Ok)
    }

    fn windows_of(&self, session: &str) -> impl Iterator<Item = &Info> + use<'_> {
        let session = session.to_owned();
        self.infos().filter(move |info| {
            info.session == session
                || info.session_label.as_ref() == Some(&session)
                || info.provenance == Provenance::Kept && names::slug_in(&info.session) == session
        })
    }

    /// What the harness with this very name showed.
    pub fn terminal(&self, name: &str) -> Terminal {
        match self.entries.iter().find(|(info, _)| info.name == name).map(|(_, output)| output) {
            Some(Output::Kept(picture, blocks)) => picture.take_terminal(&mut blocks.clone()),
            Some(Output::Log { path, scrollback }) => replay(path, *scrollback),
            None => Terminal::default(),
        }
    }
}

fn replay(log: &Path, scrollback: usize) -> Terminal {
    let mut terminal = Terminal::new(DURABLE_SIZE.0, DURABLE_SIZE.1, scrollback);
    let (file, mut next) =
        (RotatingFile::new(log.into(), OUTPUT_LOG_BYTES), Some(Place::default()));
    while let Some(place) = next {
        let piece;
        (piece, next) = file.read(place);
        terminal.feed(&piece);
        terminal.take_events();
    }
    terminal
}

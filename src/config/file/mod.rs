//! `harness.toml`. Every mistake is reported with its file and line.
//!
//! Each table is deserialized by itself, so that a mistake in one leaves the others usable.

mod forms;
mod keys;
mod record;
mod rules;
mod source;

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use toml::de::DeTable;

use super::alerts::AlertSettings;
use super::bytes::Bytes;
use super::definition::{self, Definition};
use super::order::{self, Misorder};
use super::paths::{self, Paths};
use super::settings::Settings;
use crate::error::{Code, Error, Result, cause};
use record::{HarnessTable, ProjectTable, SettingsTable};
use source::{Entry, Source};

pub const FILE_NAME: &str = "harness.toml";

const GLOBAL_TABLES: &[&str] = &["harness", "settings", "keys", "activity"];
const PROJECT_TABLES: &[&str] = &["harness", "project"];

/// The global file. A mistake in a harness leaves the settings usable.
pub struct Global {
    pub settings: Result<Settings>,
    pub harnesses: Result<Vec<Definition>>,
    /// A mistake of syntax that stops no command, and may have hidden some settings.
    pub doubt: Option<Error>,
}

impl Global {
    pub fn read(paths: &Paths) -> Self {
        let empty =
            Self { settings: Ok(Settings::default()), harnesses: Ok(Vec::new()), doubt: None };
        let Some(path) = &paths.config else { return empty };
        let text = match read(path, Code::ReloadFailed) {
            Ok(text) => text,
            Err((_, error)) if paths.config_is_named => {
                return Self { settings: Err(error.clone()), harnesses: Err(error), ..empty };
            }
            Err((ErrorKind::NotFound | ErrorKind::NotADirectory, _)) => return empty,
            Err((_, error)) => return Self { harnesses: Err(error), ..empty },
        };
        let source = Source { path, text: &text, code: Code::ReloadFailed };
        let (table, syntax) = source.parse();
        let settings = settings(&source, &table);
        let Err(error) = syntax else {
            return Self {
                settings,
                harnesses: harnesses(&source, &table, GLOBAL_TABLES),
                ..empty
            };
        };
        let heading = source.heading_above_mistake();
        if heading == "keys" {
            let error = error.next(keys::SYNTAX);
            return Self { settings: Err(error.clone()), harnesses: Err(error), ..empty };
        }
        let doubt = (!heading.starts_with("harness") || settings.is_err()).then(|| error.clone());
        Self { settings: settings.or(empty.settings), harnesses: Err(error), doubt }
    }
}

pub struct Project {
    pub name: String,
    pub root: PathBuf,
    pub harnesses: Vec<Definition>,
}

impl Project {
    /// The nearest file at or above a folder, other than the global one.
    pub fn find(folder: &Path, paths: &Paths) -> Result<PathBuf> {
        let global = paths.config.as_ref().and_then(|path| path.canonicalize().ok());
        let is_project = |file: &PathBuf| file.is_file() && file.canonicalize().ok() != global;
        folder.ancestors().map(|folder| folder.join(FILE_NAME)).find(is_project).ok_or_else(|| {
            let message = format!("there is no {FILE_NAME} in {} or above it", folder.display());
            Error::new(Code::UnknownProject, message)
                .next("write one with a [harness.NAME] table; see `man harness.toml`")
        })
    }

    pub fn read(path: &Path) -> Result<Self> {
        let text = read(path, Code::InvalidProject).map_err(|(_, error)| error)?;
        let source = Source { path, text: &text, code: Code::InvalidProject };
        let (table, syntax) = source.parse();
        syntax?;
        let harnesses = harnesses(&source, &table, PROJECT_TABLES)?;
        let project: ProjectTable = source.section(&table, "project")?;
        let at = project.name.as_ref().map_or(0, |name| name.span().start);
        let name = match project.name {
            Some(name) => name.into_inner(),
            None => source.folder().file_name().unwrap_or_default().to_string_lossy().into_owned(),
        };
        definition::check_project_name(&name).map_err(|error| source.locate(at, error))?;
        Ok(Self { name, root: source.folder().into(), harnesses })
    }
}

fn read(path: &Path, code: Code) -> std::result::Result<String, (ErrorKind, Error)> {
    let bytes = super::read_text(path).map_err(|error| {
        let message = format!("cannot read {}: {}", path.display(), cause(&error));
        (error.kind(), Error::new(code, message).next("check the path and its permissions"))
    })?;
    String::from_utf8(bytes).map_err(|error| {
        let source = Source { path, text: &String::from_utf8_lossy(error.as_bytes()), code };
        let at = error.utf8_error().valid_up_to();
        (ErrorKind::InvalidData, source.mistake(at, "this is not UTF-8", "save the file as UTF-8"))
    })
}

fn settings(source: &Source, document: &DeTable) -> Result<Settings> {
    let SettingsTable { prefix, scrollback, status, alerts, notify, hosts } =
        source.section(document, "settings")?;
    let mut notify: Vec<Bytes> = notify.into_iter().map(Bytes::of).collect();
    // A bare name is looked for on the PATH.
    if let Some(program) = notify.first_mut().filter(|program| program.0.contains(&b'/')) {
        *program = Bytes::of(paths::expand(program.path(), source.folder()));
    }
    let rules = rules::read(source, document)?;
    let alerts = AlertSettings { is_silent: alerts == Some(false), notify, rules };
    Ok(Settings { prefix, scrollback, status, keys: keys::read(source, document)?, alerts, hosts })
}

/// In the order of the file. `tables` are those that this kind of file may have.
fn harnesses(source: &Source, document: &DeTable, tables: &[&str]) -> Result<Vec<Definition>> {
    let global = "the global file";
    for (name, home) in [
        ("settings", global),
        ("keys", global),
        ("activity", global),
        ("project", "a project's file"),
    ] {
        if let Some(entry) = Entry::find(document, name).filter(|_| !tables.contains(&name)) {
            let message = format!("[{name}] belongs in {home} only");
            return Err(source.mistake(entry.at, &message, "move it there, or take it out"));
        }
    }
    source.refuse_unknown(document, tables)?;
    let Some(section) = Entry::find(document, "harness") else { return Ok(Vec::new()) };
    let headings = Entry::all(source.table(section)?);
    let definitions: Vec<Definition> =
        headings.iter().map(|&heading| harness(source, heading)).collect::<Result<_>>()?;
    if let Err(Misorder { at, error }) = order::check(&definitions) {
        let entry = Entry::find(source.table(headings[at])?, "depends_on").unwrap_or(headings[at]);
        return Err(source.locate(entry.at, error));
    }
    Ok(definitions)
}

fn harness(source: &Source, heading: Entry) -> Result<Definition> {
    definition::check_name("harness", heading.key)
        .map_err(|error| source.locate(heading.at, error))?;
    let written: HarnessTable = source.deserialize(heading)?;
    let expand = |path: String| Bytes::of(paths::expand(path.as_ref(), source.folder()));
    let mut definition = Definition {
        name: Some(heading.key.into()),
        harness: written.harness,
        args: written.args.map(|args| args.into_iter().map(Bytes::of).collect()),
        workdir: Some(written.workdir.map_or_else(|| Bytes::of(source.folder()), expand)),
        env_file: written.env_file.map(expand),
        description: written.description,
        enabled: written.enabled,
        restart: written.restart,
        restart_delay: written.restart_delay,
        stop_signal: written.stop_signal,
        stop_timeout: written.stop_timeout,
        serial: written.serial.map(|it| if it.is_empty() { Bytes::default() } else { expand(it) }),
        baud: written.baud,
        stty: written.stty,
        ..Definition::default()
    };
    forms::read(source, source.table(heading)?, &mut definition)?;
    if let Err(flaw) = definition.check() {
        let entry = Entry::find(source.table(heading)?, flaw.key).unwrap_or(heading);
        return Err(source.locate(entry.at, flaw.error));
    }
    Ok(definition)
}

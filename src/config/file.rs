//! `harness.toml`. Every mistake is reported with its file and line.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::bytes::Bytes;
use super::definition::{self, Definition};
use super::paths::{self, Paths};
use super::settings::{self, PREFIX_FORMS, Prefix, Settings};
use crate::error::{Code, Error, Result, cause};
use crate::text;

pub const FILE_NAME: &str = "harness.toml";

const HARNESS_KEYS: [&str; 10] = [
    "harness",
    "args",
    "workdir",
    "env_file",
    "description",
    "enabled",
    "restart",
    "restart_delay",
    "stop_signal",
    "stop_timeout",
];

/// The global file. A mistake in a harness leaves the settings usable.
pub struct Global {
    pub settings: Result<Settings>,
    pub harnesses: Result<Vec<Definition>>,
}

impl Global {
    pub fn read(paths: &Paths) -> Self {
        let empty = Self { settings: Ok(Settings::default()), harnesses: Ok(Vec::new()) };
        let Some(path) = &paths.config else { return empty };
        let text = match read(path, Code::ReloadFailed) {
            Ok(text) => text,
            Err((_, error)) if paths.config_is_named => {
                return Self { settings: Err(error.clone()), harnesses: Err(error) };
            }
            Err((ErrorKind::NotFound | ErrorKind::NotADirectory, _)) => return empty,
            Err((_, error)) => return Self { harnesses: Err(error), ..empty },
        };
        let source = Source { path, text: &text, code: Code::ReloadFailed };
        let (table, syntax) = source.parse();
        let settings = source.settings(&table);
        match syntax {
            Ok(()) => Self { settings, harnesses: source.harnesses(&table, "settings") },
            Err(error) => Self { settings: settings.or(empty.settings), harnesses: Err(error) },
        }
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
        let harnesses = source.harnesses(&table, "project")?;
        let mut name =
            source.folder().file_name().unwrap_or_default().to_string_lossy().into_owned();
        let mut at = 0;
        for entry in source.section(&table, "project", &["name"])? {
            (name, at) = (source.string(&entry)?, entry.at);
        }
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

struct Source<'a> {
    path: &'a Path,
    text: &'a str,
    code: Code,
}

struct Entry<'a> {
    key: &'a str,
    /// The key's place in the text.
    at: usize,
    value: &'a DeValue<'a>,
}

impl<'a> Source<'a> {
    fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new("/"))
    }

    fn locate(&self, at: usize, error: Error) -> Error {
        let line = 1 + self.text.bytes().take(at).filter(|&byte| byte == b'\n').count();
        error.code(self.code).at(&format!("{}:{line}", self.path.display()))
    }

    fn mistake(&self, at: usize, message: &str, next: &str) -> Error {
        self.locate(at, Error::new(self.code, message).next(next))
    }

    /// As much as could be read, and the first mistake of syntax.
    fn parse(&self) -> (DeTable<'a>, Result<()>) {
        let (table, errors) = DeTable::parse_recoverable(self.text);
        let start = |error: &toml::de::Error| error.span().map_or(0, |span| span.start);
        let first = errors.iter().min_by_key(|error| start(error)).map(|error| {
            let next = "correct that line; text goes in straight quotes, as in args = [\"make\"]";
            self.mistake(start(error), error.message(), next)
        });
        (table.into_inner(), first.map_or(Ok(()), Err))
    }

    /// A table's entries in the order of the file. Unless `known` is empty, other keys are refused.
    fn entries<'t>(&self, table: &'t DeTable<'t>, known: &[&str]) -> Result<Vec<Entry<'t>>> {
        let mut entries: Vec<Entry> = Vec::new();
        for (key, value) in table {
            let entry = Entry { key: key.get_ref(), at: key.span().start, value: value.get_ref() };
            entries.insert(entries.partition_point(|earlier| earlier.at < entry.at), entry);
        }
        let unknown = entries.iter().find(|entry| !known.contains(&entry.key));
        match unknown.and_then(|entry| Some((entry, text::nearest(entry.key, known)?.0))) {
            Some((entry, nearest)) => {
                let nearest = if matches!(entry.key, "cmd" | "command") { "args" } else { nearest };
                let message = format!("unknown key '{}'; the nearest is '{nearest}'", entry.key);
                Err(self.mistake(entry.at, &message, &format!("use one of {}", known.join(", "))))
            }
            None => Ok(entries),
        }
    }

    fn wrong_type(&self, entry: &Entry, wanted: &str) -> Error {
        let message = format!("wrong type for '{}': {}", entry.key, entry.value.type_str());
        self.mistake(entry.at, &message, &format!("give {wanted}"))
    }

    fn inner<'t>(&self, entry: &Entry<'t>, known: &[&str]) -> Result<Vec<Entry<'t>>> {
        let wrong = || self.wrong_type(entry, "a table, under a heading such as [harness.web]");
        self.entries(entry.value.as_table().ok_or_else(wrong)?, known)
    }

    fn section<'t>(
        &self,
        table: &'t DeTable<'t>,
        name: &str,
        known: &[&str],
    ) -> Result<Vec<Entry<'t>>> {
        let found = self.entries(table, &[])?.into_iter().find(|entry| entry.key == name);
        found.map_or(Ok(Vec::new()), |entry| self.inner(&entry, known))
    }

    fn string(&self, entry: &Entry) -> Result<String> {
        Ok(entry.value.as_str().ok_or_else(|| self.wrong_type(entry, "text in quotes"))?.into())
    }

    fn number(&self, entry: &Entry) -> Result<f64> {
        let number = match entry.value {
            DeValue::Integer(whole) => {
                i64::from_str_radix(whole.as_str(), whole.radix()).ok().map(|n| n as f64)
            }
            DeValue::Float(float) => float.as_str().parse().ok(),
            _ => None,
        };
        number.ok_or_else(|| self.wrong_type(entry, "a number, without quotes or a unit"))
    }

    fn path(&self, entry: &Entry) -> Result<Bytes> {
        Ok(Bytes::of(paths::expand(self.string(entry)?.as_ref(), self.folder())))
    }

    fn settings(&self, table: &DeTable) -> Result<Settings> {
        let mut settings = Settings::default();
        for entry in self.section(table, "settings", &["prefix", "scrollback"])? {
            let bad = |forms: &str| {
                self.mistake(
                    entry.at,
                    &format!("bad value for '{}'", entry.key),
                    &format!("give {forms}"),
                )
            };
            if entry.key == "prefix" {
                settings.prefix =
                    Some(Prefix::parse(&self.string(&entry)?).ok_or_else(|| bad(PREFIX_FORMS))?);
            } else {
                let lines = settings::parse_scrollback(&(self.number(&entry)? as i64).to_string());
                settings.scrollback =
                    Some(lines.ok_or_else(|| bad(&settings::scrollback_forms()))?);
            }
        }
        Ok(settings)
    }

    /// `beside` is the one other section that this kind of file may have.
    fn harnesses(&self, table: &DeTable, beside: &str) -> Result<Vec<Definition>> {
        for entry in self.entries(table, &[])? {
            let home = match entry.key {
                "settings" if beside != "settings" => "the global file",
                "project" if beside != "project" => "a project's file",
                _ => continue,
            };
            let message = format!("[{}] belongs in {home} only", entry.key);
            return Err(self.mistake(entry.at, &message, "move it there, or take it out"));
        }
        self.entries(table, &["harness", beside])?;
        self.section(table, "harness", &[])?.iter().map(|entry| self.definition(entry)).collect()
    }

    fn definition(&self, heading: &Entry) -> Result<Definition> {
        definition::check_name("harness", heading.key).map_err(|e| self.locate(heading.at, e))?;
        let (name, workdir) = (Some(heading.key.into()), Some(Bytes::of(self.folder())));
        let mut found = Definition { name, workdir, ..Definition::default() };
        let entries = self.inner(heading, &HARNESS_KEYS)?;
        for entry in &entries {
            match entry.key {
                "harness" => found.harness = Some(self.string(entry)?),
                "args" => {
                    let word = |item: &Spanned<DeValue>| item.get_ref().as_str().map(Bytes::of);
                    let words =
                        entry.value.as_array().and_then(|items| items.iter().map(word).collect());
                    let wanted =
                        r#"a list of quoted words: ["npm", "start"], or ["-c", "a shell line"]"#;
                    found.args = Some(words.ok_or_else(|| self.wrong_type(entry, wanted))?);
                }
                "workdir" => found.workdir = Some(self.path(entry)?),
                "env_file" => found.env_file = Some(self.path(entry)?),
                "description" => found.description = Some(self.string(entry)?),
                "enabled" => {
                    let wrong = || self.wrong_type(entry, "true or false, without quotes");
                    found.enabled = Some(entry.value.as_bool().ok_or_else(wrong)?);
                }
                "restart" => found.restart = Some(self.string(entry)?),
                "restart_delay" => found.restart_delay = Some(self.number(entry)?),
                "stop_signal" => found.stop_signal = Some(self.string(entry)?),
                _ => found.stop_timeout = Some(self.number(entry)?),
            }
        }
        found.check().map_err(|flaw| {
            let entry = entries.iter().find(|entry| entry.key == flaw.key).unwrap_or(heading);
            self.locate(entry.at, flaw.error)
        })?;
        Ok(found)
    }
}

//! The text of one `harness.toml`: parsing it, and putting its mistakes in a user's words.

use std::path::Path;

use toml::Spanned;
use toml::de::{DeString, DeTable, DeValue, ValueDeserializer};

use super::record::{BAD_VALUE, Table};
use crate::error::{Code, Error, Result};
use crate::text;

pub struct Source<'a> {
    pub path: &'a Path,
    pub text: &'a str,
    /// The code of every mistake in this file.
    pub code: Code,
}

/// A key and its value, before either has been checked.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub key: &'a str,
    /// The key's offset in the text.
    pub at: usize,
    pub value: &'a Spanned<DeValue<'a>>,
}

impl<'a> Entry<'a> {
    fn new((key, value): (&'a Spanned<DeString<'a>>, &'a Spanned<DeValue<'a>>)) -> Self {
        Self { key: key.get_ref(), at: key.span().start, value }
    }

    pub fn find(table: &'a DeTable<'a>, key: &str) -> Option<Self> {
        table.get_key_value(key).map(Self::new)
    }

    /// In the order of the file.
    pub fn all(table: &'a DeTable<'a>) -> Vec<Self> {
        let mut entries: Vec<Self> = table.iter().map(Self::new).collect();
        entries.sort_by_key(|entry| entry.at);
        entries
    }
}

impl<'a> Source<'a> {
    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new("/"))
    }

    /// The file and the line of an offset.
    pub fn place(&self, at: usize) -> String {
        let line = 1 + self.text.bytes().take(at).filter(|&byte| byte == b'\n').count();
        format!("{}:{line}", self.path.display())
    }

    /// Puts the place of an offset in front of an error.
    pub fn locate(&self, at: usize, error: Error) -> Error {
        error.code(self.code).at(&self.place(at))
    }

    pub fn mistake(&self, at: usize, message: &str, next: &str) -> Error {
        self.locate(at, Error::new(self.code, message).next(next))
    }

    /// As much as could be read, and the first mistake of syntax.
    pub fn parse(&self) -> (DeTable<'a>, Result<()>) {
        let (table, errors) = DeTable::parse_recoverable(self.text);
        let first = errors.iter().min_by_key(|error| offset(error)).map(|error| {
            let next = "correct that line; text goes in straight quotes, as in args = [\"make\"]";
            self.mistake(offset(error), error.message(), next)
        });
        (table.into_inner(), first.map_or(Ok(()), Err))
    }

    /// The name in the last heading before the first mistake of syntax; empty if there is none.
    pub fn heading_above_mistake(&self) -> &'a str {
        let (_, errors) = DeTable::parse_recoverable(self.text);
        let at = errors.iter().map(offset).min().unwrap_or(0);
        let line_end = self.text.bytes().skip(at).position(|byte| byte == b'\n');
        let so_far = &self.text[..line_end.map_or(self.text.len(), |length| at + length)];
        let mut lines = so_far.lines().map(|line| line.split('#').next().unwrap_or(line).trim());
        let above = lines.rfind(|line| line.starts_with('[') && !line.contains('='));
        above.unwrap_or_default().trim_matches(['[', ']', ' '])
    }

    pub fn table<'t>(&self, entry: Entry<'t>) -> Result<&'t DeTable<'t>> {
        let wrong = || self.wrong_type(entry, "a table, under a heading such as [harness.web]");
        entry.value.get_ref().as_table().ok_or_else(wrong)
    }

    /// A table that the file may leave out.
    pub fn section<T: Table + Default>(&self, document: &DeTable, name: &str) -> Result<T> {
        Entry::find(document, name).map_or(Ok(T::default()), |entry| self.deserialize(entry))
    }

    pub fn deserialize<T: Table>(&self, entry: Entry) -> Result<T> {
        // Asked first, because serde would also fill a struct from an array.
        let table = self.table(entry)?;
        T::deserialize(ValueDeserializer::from(entry.value.clone()))
            .map_err(|error| self.explain(&error, table, T::KEYS))
    }

    /// serde's error names Rust's types. This finds the entry that it points at, and says what that
    /// entry should hold. An unknown key anywhere in the table comes first.
    fn explain(&self, error: &toml::de::Error, table: &DeTable, keys: &[(&str, &str)]) -> Error {
        let known: Vec<&str> = keys.iter().map(|(key, _)| *key).collect();
        if let Err(unknown) = self.refuse_unknown(table, &known) {
            return unknown;
        }
        let at = offset(error);
        let entries = keys.iter().filter_map(|(key, hint)| Some((Entry::find(table, key)?, hint)));
        // The span of a nested table can reach over other entries.
        let culprit = entries
            .filter(|(entry, _)| entry.value.span().contains(&at))
            .min_by_key(|(entry, _)| entry.value.span().len());
        match (culprit, error.message().strip_prefix(BAD_VALUE)) {
            (Some((entry, _)), Some(forms)) => self.bad_value(entry, forms),
            (Some((entry, hint)), None) => self.wrong_type(entry, hint),
            (None, _) => self.mistake(at, error.message(), "see `man harness.toml`"),
        }
    }

    pub fn refuse_unknown(&self, table: &DeTable, known: &[&str]) -> Result<()> {
        let unknown = Entry::all(table).into_iter().find(|entry| !known.contains(&entry.key));
        let Some(Entry { key, at, .. }) = unknown else { return Ok(()) };
        // What other supervisors call ours.
        let meant = match key {
            "cmd" | "run" | "exec" | "script" | "shell" | "entrypoint" | "test" => "command",
            "argv" => "args",
            "cwd" | "dir" | "directory" | "working_dir" | "working_directory" => "workdir",
            "environment" | "envs" | "variables" => "env",
            "dotenv" => "env_file",
            "depends" | "dependencies" | "deps" | "needs" | "requires" | "after" => "depends_on",
            "healthcheck" | "health_check" | "readiness" | "readiness_probe" => "ready",
            "ready_log_line" | "ready_timeout" | "wait_for" => "ready",
            "tcp" | "tcp_port" => "port",
            "regex" | "pattern" | "line" | "log_line" | "output" => "log",
            "exit_code" | "code" | "status" => "exit",
            "timeout_seconds" | "start_period" | "retries" => "timeout",
            "services" | "service" | "processes" | "procs" => "harness",
            "stop_grace_period" => "stop_timeout",
            "autorestart" | "restart_policy" => "restart",
            "autostart" => "enabled",
            "device" | "tty" => "serial",
            "speed" | "baudrate" | "baud_rate" => "baud",
            _ => "",
        };
        let nearest = known.contains(&meant).then_some(meant).or_else(|| text::likely(key, known));
        let hint = nearest.map(|it| format!("; the nearest is '{it}'")).unwrap_or_default();
        let message = format!("unknown key '{key}'{hint}");
        Err(self.mistake(at, &message, &format!("use one of {}", known.join(", "))))
    }

    pub fn bad_value(&self, entry: Entry, wanted: &str) -> Error {
        self.mistake(entry.at, &format!("bad value for '{}'", entry.key), &format!("give {wanted}"))
    }

    pub fn wrong_type(&self, entry: Entry, wanted: &str) -> Error {
        let found = entry.value.get_ref().type_str();
        let message = format!("wrong type for '{}': {found}", entry.key);
        self.mistake(entry.at, &message, &format!("give {wanted}"))
    }
}

fn offset(error: &toml::de::Error) -> usize {
    error.span().map_or(0, |span| span.start)
}

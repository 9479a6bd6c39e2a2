//! Reading screen's files. A line that cannot be followed is noted, and never stops the rest.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use crate::config::bytes::Bytes;
use crate::config::read_text;
use crate::error::{Code, Context, Error, Result};
use crate::limits::{CONFIG_BYTES, SCREEN_COMMANDS, SCREEN_NESTING};
use crate::protocol::Profile;
use crate::protocol::reply::Screened;
use crate::screenrc::words::{self, Word};
use crate::screenrc::{self, Order, Setting};
use crate::sys::account;

const SYSTEM_FILES: [&str; 2] = ["/etc/screenrc", "/usr/local/etc/screenrc"];

/// One command, as it was written and as it is meant.
pub struct Step {
    pub words: Vec<Word>,
    pub order: Order,
}

#[derive(Default)]
pub struct Script {
    pub steps: Vec<Step>,
    /// Each names its file and line. A command is among them once at most.
    pub problems: Vec<Error>,
    /// What the steps so far have set, on which later ones depend.
    profile: Profile,
    environment: Vec<Bytes>,
    named: HashSet<Word>,
    /// The files that are being read, each by `source` from the one before.
    open: Vec<PathBuf>,
    commands_read: usize,
}

/// As `read_text`, but for `-c <(...)` it waits for a pipe.
fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    if !path.metadata()?.file_type().is_fifo() {
        return read_text(path);
    }
    let mut bytes = Vec::new();
    File::open(path)?.take(CONFIG_BYTES as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}

impl Script {
    pub fn new() -> Self {
        Self {
            environment: std::env::vars_os().map(Bytes::assignment).collect(),
            ..Self::default()
        }
    }

    /// For `-X`. The session's `setenv` beats this process's environment, which beats the session's.
    pub fn within(session: &Screened) -> Self {
        let mut script = Self::new();
        script.environment.extend_from_slice(&session.env);
        script.profile.variables = session.profile.clone().unwrap_or_default().variables;
        script
    }

    /// The system's file and then the user's. Only one that was chosen with `-c` must be there.
    pub fn of_start(chosen: Option<&Path>) -> Result<Self> {
        let mut script = Self::new();
        let system = || SYSTEM_FILES.map(PathBuf::from).into_iter().find(|it| it.exists());
        let system = account::variable("SYSSCREENRC").map(PathBuf::from).or_else(system);
        let own = account::variable("SCREENRC").map(PathBuf::from);
        let own = own.or_else(|| Some(account::home()?.join(".screenrc")));
        for path in [system, own.filter(|_| chosen.is_none())].into_iter().flatten() {
            if path.exists()
                && let Err(error) = script.read(&path)
            {
                script.problems.push(error);
            }
        }
        if let Some(path) = chosen {
            script.read(path)?;
        }
        Ok(script)
    }

    fn read(&mut self, path: &Path) -> Result<()> {
        let shown = path.display();
        let real = path.canonicalize().unwrap_or_else(|_| path.into());
        if self.open.contains(&real) || self.open.len() == SCREEN_NESTING {
            let message = format!("`source` leads to {shown} again, or is nested too deeply");
            return Err(Error::new(Code::BadRequest, message).next("take that line out"));
        }
        let failed = || format!("cannot read {shown}");
        let text = read_file(path).or_next(Code::BadRequest, failed, "check its name and mode")?;
        self.open.push(real);
        for (number, line) in (1..).zip(words::lines(&text)) {
            if self.commands_read > SCREEN_COMMANDS {
                break;
            }
            let outcome = self.split(line).and_then(|words| self.take(words));
            let name = line.trim_ascii_start().split(u8::is_ascii_whitespace).next();
            if let Err(error) = outcome
                && self.named.insert(name.unwrap_or_default().into())
            {
                self.problems.push(error.at(&format!("{shown}:{number}")));
            }
        }
        self.open.pop();
        Ok(())
    }

    pub fn variable(&self, name: &[u8]) -> Option<Word> {
        screenrc::variable(&self.profile, &self.environment, name)
    }

    fn split(&self, line: &[u8]) -> Result<Vec<Word>> {
        words::split(line, &|name| self.variable(name))
    }

    /// Adds the steps of one line.
    pub fn take(&mut self, words: Vec<Word>) -> Result<()> {
        for words in words::commands(words, &|name| self.variable(name))? {
            self.commands_read += 1;
            if self.commands_read > SCREEN_COMMANDS {
                // It is told of even if this command has been named before.
                self.named.clear();
                let message = format!("only {SCREEN_COMMANDS} commands are read");
                return Err(Error::new(Code::BadRequest, message).next("shorten the file"));
            }
            match Order::parse(&words, &|name| self.variable(name))? {
                Order::Nothing => {}
                Order::Source(file) => self.source(file.path())?,
                order => {
                    if let Order::Set(setting) = &order {
                        self.set(setting)?;
                    }
                    self.steps.push(Step { words, order });
                }
            }
        }
        Ok(())
    }

    /// A file is looked for beside the one that names it, and then in the present folder.
    fn source(&mut self, file: &Path) -> Result<()> {
        let beside = self.open.last().and_then(|it| Some(it.parent()?.join(file)));
        let folder = self.profile.folder.clone().unwrap_or_default();
        self.read(&beside.filter(|it| it.exists()).unwrap_or_else(|| folder.path().join(file)))
    }

    fn set(&mut self, setting: &Setting) -> Result<()> {
        let mut profile = self.profile.clone();
        screenrc::apply(&mut profile, setting.clone());
        screenrc::check_size(&profile)?;
        // With `-X`, a relative one counts from the session's folder, which is not known here.
        if let (Setting::Folder(_), Some(folder)) = (setting, &profile.folder)
            && (folder.path().is_absolute() || !self.open.is_empty())
            && !folder.path().is_dir()
        {
            let message = format!("`chdir` finds no folder {}", folder.text());
            return Err(Error::new(Code::BadRequest, message).next("make it, or name another"));
        }
        self.profile = profile;
        Ok(())
    }
}

//! screen's commands that use a file, when no client is there to do that. A thread does, and the
//! commands that follow wait for it; see `server/chores.rs`.

use std::collections::VecDeque;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use super::runner::{HEAVY, Runner, refusal};
use crate::config::bytes::Bytes;
use crate::config::screen_files::{create_hardcopy, explain_write};
use crate::config::{log_file, read_text};
use crate::error::{Code, Context, Result};
use crate::keeper::Key;
use crate::limits::{SCREEN_CHORES, SCREEN_COMMANDS, SCREEN_NESTING};
use crate::protocol::Profile;
use crate::screenrc::{self, Order, Setting, words};
use crate::server::attach::screen_windows;
use crate::server::chores::{Chore, Step};
use crate::server::harness::registry::removed_meanwhile;
use crate::server::reactor::{HarnessId, Task};
use crate::terminal::Transcript;

const PIECE_BYTES: usize = 64 * 1024;

fn told(what: &str, path: &Path) -> Step {
    Step::Tell(format!("{what} {}", path.display()))
}

/// The orders of a file. The first line that cannot be followed is told of, and stops nothing.
fn read_orders(path: &Path, mut profile: Profile, environment: &[Bytes]) -> Result<Vec<Step>> {
    let failed = || format!("cannot read {}", path.display());
    let text = read_text(path).or_next(Code::BadRequest, failed, "check its name and mode")?;
    let (mut steps, mut problem) = (Vec::new(), None);
    for (number, line) in (1..).zip(words::lines(&text)) {
        let variables = |name: &[u8]| screenrc::variable(&profile, environment, name);
        let commands =
            words::split(line, &variables).and_then(|it| words::commands(it, &variables));
        let orders: Result<Vec<Order>> =
            commands.and_then(|all| all.iter().map(|it| Order::parse(it, &variables)).collect());
        match orders {
            Ok(orders) => {
                for order in orders {
                    if let Order::Set(setting) = &order {
                        screenrc::apply(&mut profile, setting.clone());
                    }
                    steps.push(Step::Order(order));
                }
            }
            Err(error) => _ = problem.get_or_insert(format!("line {number}: {}", error.message)),
        }
        screenrc::check_size(&profile)?;
        if steps.len() > SCREEN_COMMANDS {
            return Err(refusal(format!("{} has too many commands", path.display()), "shorten it"));
        }
    }
    steps.extend(problem.map(Step::Tell));
    Ok(steps)
}

impl Runner<'_> {
    fn folder(&self) -> Result<PathBuf> {
        let chosen = self.profile.folder.clone().unwrap_or_default();
        Ok(self.harness()?.workdir().join(chosen.path()))
    }

    fn begin(
        &mut self,
        window: HarnessId,
        rest: VecDeque<Step>,
        work: impl FnOnce() -> Result<Vec<Step>> + Send + 'static,
    ) {
        let work = Some(self.server.services.reactor.workers().run(Task::Server, work));
        let (connection, viewer, allowance) = (self.connection, self.sequel.viewer, self.allowance);
        self.server.chores.push(Chore { work, rest, window, connection, viewer, allowance });
    }

    /// The steps that are left go on when the work is done.
    fn wait_for(
        &mut self,
        work: impl FnOnce() -> Result<Vec<Step>> + Send + 'static,
    ) -> Result<()> {
        if self.server.chores.len() >= SCREEN_CHORES {
            return Err(refusal("too many commands are waiting for files", "check the mounts"));
        }
        let rest = std::mem::take(&mut self.steps);
        self.begin(self.window, rest, work);
        Ok(())
    }

    pub(super) fn source(&mut self, file: &Bytes) -> Result<()> {
        // So a file that names itself comes to an end.
        self.spend(SCREEN_COMMANDS / SCREEN_NESTING)?;
        let (path, profile) = (self.folder()?.join(file.path()), self.profile.clone());
        let environment = self.harness()?.environment.passed_on();
        self.wait_for(move || read_orders(&path, profile, &environment))
    }

    pub(super) fn read_register(&mut self, name: u8, file: Option<Bytes>) -> Result<()> {
        let file = screenrc::buffer_file(&self.profile, &self.folder()?, file);
        self.wait_for(move || {
            let setting = Setting::Register(name, Bytes(file.read()?));
            Ok(vec![Step::Order(Order::Set(setting)), told("read", file.path())])
        })
    }

    pub(super) fn write_buffer(&mut self, file: Option<Bytes>) -> Result<()> {
        self.spend(HEAVY)?;
        if self.server.copied.is_empty() {
            return Err(refusal("nothing has been copied", "`copy` does that"));
        }
        let file = screenrc::buffer_file(&self.profile, &self.folder()?, file);
        let copied = self.server.copied.clone();
        self.wait_for(move || file.write(&copied).map(|()| vec![told("written to", file.path())]))
    }

    pub(super) fn remove_buffer(&mut self) -> Result<()> {
        let file = screenrc::buffer_file(&self.profile, &self.folder()?, None);
        self.wait_for(move || file.remove().map(|()| vec![told("removed", file.path())]))
    }

    pub(super) fn hardcopy(&mut self, has_history: bool, file: Option<Bytes>) -> Result<()> {
        self.spend(HEAVY)?;
        let harness = self.harness()?;
        let path =
            screenrc::hardcopy_file(&self.profile, &self.folder()?, file, harness.place.number);
        let (terminal, appends) = (&harness.console.terminal, self.profile.appends_hardcopies);
        if has_history {
            let transcript = Transcript::new(terminal, usize::MAX, false);
            return self.wait_for(move || {
                Ok(vec![Step::CopyHistory(transcript, create_hardcopy(&path, appends)?, path)])
            });
        }
        let mut text = Vec::new();
        for row in 0..terminal.size().1 {
            terminal.capture_row(row, false, &mut text);
        }
        self.wait_for(move || {
            explain_write(create_hardcopy(&path, appends)?.write_all(&text), &path)?;
            Ok(vec![told("the screen is in", &path)])
        })
    }

    pub(super) fn copy_history(
        &mut self,
        mut place: Transcript,
        mut file: File,
        path: PathBuf,
    ) -> Result<()> {
        let mut text = Vec::new();
        let is_done = place.read(&self.harness()?.console.terminal, PIECE_BYTES, &mut text);
        self.wait_for(move || {
            explain_write(file.write_all(&text), &path)?;
            Ok(vec![match is_done {
                true => told("the history is in", &path),
                false => Step::CopyHistory(place, file, path),
            }])
        })
    }

    /// With no wish, it is turned the other way. The program waits for the file, and no command does.
    pub(super) fn turn_log(&mut self, window: HarnessId, wish: Option<bool>) -> Result<PathBuf> {
        let harness = self.server.harnesses.get(window).ok_or_else(removed_meanwhile)?;
        let (windows, folder) =
            (screen_windows::listed(self.server, None, harness), self.folder()?);
        let path = screen_windows::with_facts(self.server, harness, &windows, |facts| {
            screenrc::log_file(&self.profile, &folder, &facts)
        });
        let needs_file =
            self.server.harnesses.ask(window, &mut self.server.services, |it, _| {
                let logs = &mut it.console.logs;
                logs.is_user_off = !wish.unwrap_or(!logs.is_user_on());
                let needs_file = !(logs.is_user_off || logs.has_user() || logs.is_user_coming);
                logs.is_user_coming |= needs_file;
                Ok(needs_file)
            })?;
        if needs_file {
            let path = path.clone();
            let open = move || Ok(vec![Step::TakeLog(log_file::open_for_caller(&path))]);
            self.begin(window, VecDeque::new(), open);
        }
        Ok(path)
    }

    pub(super) fn log(&mut self, wish: Option<bool>) -> Result<()> {
        let path = self.turn_log(self.window, wish)?;
        self.sequel.notice = match self.harness()?.console.logs.is_user_off {
            true => "the log is closed".into(),
            false => format!("logging to {}", path.display()),
        };
        Ok(())
    }

    pub(super) fn take_log(&mut self, file: Result<File>) -> Result<()> {
        self.server.harnesses.ask(self.window, &mut self.server.services, |harness, services| {
            services.keeper.mark(Key::Harness(harness.id().0));
            let logs = &mut harness.console.logs;
            logs.is_user_coming = false;
            if !logs.has_user() {
                logs.take_user(file?, services.now());
            }
            Ok(())
        })
    }
}

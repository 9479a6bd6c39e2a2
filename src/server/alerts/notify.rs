//! Runs the user's `notify` command. A thread starts it, since that can hang, and the loop reaps it.

use std::collections::VecDeque;
use std::process::{Command, Stdio};

use super::alert::Alert;
use crate::config::bytes::Bytes;
use crate::config::paths::Paths;
use crate::error::cause;
use crate::limits::NOTIFY_COMMANDS;
use crate::server::reactor::{Pending, Task, Workers};
use crate::server::storage::journal;
use crate::sys::process::ROLE_VARIABLES;
use crate::sys::spawn::Apart;
use crate::text;

#[derive(Default)]
pub struct Notifier {
    starting: Vec<Option<Pending<std::io::Result<Apart>>>>,
    /// The oldest first.
    running: VecDeque<Apart>,
}

impl Notifier {
    pub fn run(&mut self, argv: &[Bytes], alert: &Alert, paths: &Paths, workers: &Workers) {
        let Some((program, arguments)) = argv.split_first() else { return };
        self.tidy();
        if self.starting.len() == NOTIFY_COMMANDS {
            return;
        }
        let mut command = Command::new(program.os());
        command.args(arguments.iter().map(Bytes::os));
        for name in ROLE_VARIABLES {
            command.env_remove(name);
        }
        command.envs(alert.variables()).env("HARNESS_SOCKET", &paths.socket);
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        let (paths, program, for_log) =
            (paths.clone(), text::inert(&program.text()), workers.clone());
        let start = move || {
            Apart::start(&mut command).inspect_err(|error| {
                let message = format!("cannot run `notify`, {program}: {}", cause(error));
                journal::write_from_loop(&paths, &message, &for_log);
            })
        };
        self.starting.push(Some(workers.run(Task::Server, start)));
    }

    /// Ends the oldest of those that hang, to make room for one more.
    fn tidy(&mut self) {
        let started = self.starting.iter_mut().filter_map(|slot| Pending::take(slot)?.ok());
        self.running.extend(started);
        self.starting.retain(Option::is_some);
        self.running.retain_mut(Apart::is_running);
        while self.running.len() >= NOTIFY_COMMANDS
            && let Some(mut oldest) = self.running.pop_front()
        {
            oldest.kill();
        }
    }
}

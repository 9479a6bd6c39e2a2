//! Replacing the server's binary while everything runs on.
//!
//! Children and descriptors survive `exec`, and the rest crosses in a file that has no name. First
//! a child runs the new binary on such a file, and only if that loads it does the server commit.
//!
//! The file is a line with the version, a line of JSON, and for each harness a line of JSON and the
//! bytes of its terminal. The JSON is the server's own structures, so any change to them is a change
//! of format: new fields need a default, and `tests/samples` keeps a file of each version loading.

use std::ffi::CString;
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};
use std::os::fd::AsRawFd;
use std::process::{Command, Stdio};

use nix::sys::signal::{SigSet, Signal};
use serde::{Deserialize, Serialize};

use super::channel::{Channel, Slot};
use super::connection::Connection;
use super::fields::Request;
use super::hub::{Asker, Hub};
use super::table::Table;
use super::{Core, Server};
use crate::config::bytes::Bytes;
use crate::config::paths::Paths;
use crate::error::{Code, Context, Error, Result};
use crate::json;
use crate::protocol::VERSION;
use crate::sys::fd::{self, Fd};
use crate::sys::{account, process};
use crate::terminal::{Saved, Terminal};

/// The number of the descriptor that holds the state, or `check` to only try the one on stdin.
pub const VARIABLE: &str = "HARNESS_HANDOVER";
const FORMAT: u32 = 1;
const HEADING: &str = "harness handover ";
const LOADED: &str = "handover loaded";
const CHECK_PATIENCE_MS: u64 = 20_000;

/// An upgrade whose check is running.
pub struct Upgrade {
    asker: Asker,
    binary: Bytes,
    checker: i32,
    /// What the checker says.
    report: File,
    pub deadline: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Handover<C, N> {
    core: C,
    connections: N,
    root: Bytes,
    socket: Bytes,
    config: Option<Bytes>,
    config_is_named: bool,
    open_files: u64,
    copied: Bytes,
    asker: Asker,
}

type Loaded = Handover<Core, Table<Connection>>;

fn failed(doing: &str) -> impl FnOnce() -> String {
    move || format!("the server goes on as it was: {doing}")
}

impl Server {
    pub(super) fn begin_upgrade(&mut self, asker: &Asker, request: &Request) -> Result<()> {
        let refuse = |message| Error::new(Code::BadRequest, message).next("try again in a moment");
        let binary = request.binary.clone().ok_or_else(|| refuse("the request names no binary"))?;
        if self.upgrade.is_some() || self.core.stopping {
            return Err(refuse("the server is being upgraded or stopped already"));
        }
        let check = || -> io::Result<Upgrade> {
            let (state, report) =
                (self.write_state(asker)?, fd::nameless_file(&self.hub.paths.root)?);
            let mut command = Command::new(binary.os());
            std::os::unix::process::CommandExt::arg0(&mut command, "harness")
                .arg("daemon")
                .env(VARIABLE, "check");
            let child = command
                .stdin(state)
                .stdout(report.try_clone()?)
                .stderr(Stdio::from(report.try_clone()?))
                .spawn()?;
            let deadline = self.hub.now + CHECK_PATIENCE_MS;
            Ok(Upgrade {
                asker: asker.clone(),
                binary: binary.clone(),
                checker: child.id() as i32,
                report,
                deadline,
            })
        };
        let doing = format!("cannot try {}", binary.text());
        self.upgrade = Some(check().or_next(
            Code::Internal,
            failed(&doing),
            "check that binary, and free memory",
        )?);
        Ok(())
    }

    pub(super) fn watch_upgrade(&mut self) {
        if let Some(upgrade) =
            self.upgrade.as_mut().filter(|upgrade| self.hub.now >= upgrade.deadline)
        {
            process::signal(upgrade.checker, Signal::SIGKILL);
            upgrade.deadline = self.hub.now + CHECK_PATIENCE_MS;
        }
    }

    /// A child has ended, which may be the checker.
    pub(super) fn upgrade_checked(&mut self, pid: i32, code: i32) {
        let Some(mut upgrade) = self.upgrade.take_if(|upgrade| upgrade.checker == pid) else {
            return;
        };
        let mut report = Vec::new();
        _ = upgrade
            .report
            .rewind()
            .and_then(|()| (&upgrade.report).take(500).read_to_end(&mut report));
        let report = String::from_utf8_lossy(&report);
        let why = if code != 0 || report.trim() != LOADED {
            let said =
                report.lines().next().unwrap_or("it said nothing").trim_start_matches("harness: ");
            format!("{} cannot take the state (status {code}): {said}", upgrade.binary.text())
        } else if self.core.stopping {
            "it is stopping".into()
        } else {
            format!(
                "cannot run {}: {}",
                upgrade.binary.text(),
                crate::error::cause(&self.become_binary(&upgrade))
            )
        };
        let error = Error::new(Code::VersionMismatch, failed(&why)());
        self.hub.journal.write(&error.message);
        self.hub.answer(
            &upgrade.asker,
            Err(error.next("upgrade with a newer harness, or stop the server and start it again")),
        );
    }

    /// Returns only on failure.
    fn become_binary(&mut self, upgrade: &Upgrade) -> io::Error {
        let state = match self.write_state(&upgrade.asker) {
            Ok(state) => Fd::from(state),
            Err(error) => return error,
        };
        let string = |bytes: &[u8]| CString::new(bytes).unwrap_or_default();
        let inherited = std::env::vars_os().filter(|(name, _)| name != VARIABLE);
        let mut variables: Vec<CString> =
            inherited.map(|variable| string(&Bytes::assignment(variable).0)).collect();
        variables.push(string(format!("{VARIABLE}={}", state.as_raw_fd()).as_bytes()));
        state.keep_across_exec(true);
        self.keep_descriptors(true);
        // Until the new handlers are in place, a signal would kill the server.
        _ = SigSet::all().thread_block();
        let Err(error) =
            nix::unistd::execve(&string(&upgrade.binary.0), &[c"harness", c"daemon"], &variables);
        _ = SigSet::all().thread_unblock();
        self.keep_descriptors(false);
        error.into()
    }

    pub(super) fn each_channel(&mut self, mut visit: impl FnMut(&mut Channel, &mio::Registry)) {
        let registry = self.hub.poll.registry();
        let connections = self.hub.connections.iter_mut().map(|connection| &mut connection.channel);
        connections
            .chain(&mut self.core.listener.sockets)
            .for_each(|channel| visit(channel, registry));
        for harness in self.core.harnesses.iter_mut() {
            for slot in [Slot::Main, Slot::Viewers, Slot::Log] {
                harness.console.channels(slot).for_each(|channel| visit(channel, registry));
            }
        }
    }

    fn keep_descriptors(&mut self, keep: bool) {
        self.each_channel(|channel, _| channel.fd.keep_across_exec(keep));
        let passed =
            self.hub.connections.iter().filter_map(|connection| connection.passed.as_ref());
        let state_lock = self.core.durable.store.owned.as_ref().map(|(_, lock)| lock);
        let locks = [Some(&self.core.listener.lock), self.core.folder_lock.as_ref(), state_lock];
        passed.chain(locks.into_iter().flatten()).for_each(|fd| fd.keep_across_exec(keep));
    }

    fn write_state(&self, asker: &Asker) -> io::Result<File> {
        let (hub, paths) = (&self.hub, &self.hub.paths);
        let handover = Handover {
            core: &self.core,
            connections: &hub.connections,
            root: Bytes::of(&paths.root),
            socket: Bytes::of(&paths.socket),
            config: paths.config.as_ref().map(Bytes::of),
            config_is_named: paths.config_is_named,
            open_files: hub.open_files,
            copied: Bytes(hub.copied.clone()),
            asker: asker.clone(),
        };
        let mut file = BufWriter::new(fd::nameless_file(&paths.root)?);
        writeln!(file, "{HEADING}{FORMAT}")?;
        file.write_all(&serde_json::to_vec(&handover)?)?;
        for harness in self.core.harnesses.iter() {
            let mut bytes = Vec::new();
            let saved = super::guard::contain(|| harness.console.terminal.save(&mut bytes))
                .unwrap_or_else(|| {
                    bytes.clear();
                    harness.console.terminal.replacement().save(&mut bytes)
                });
            file.write_all(
                &[b"\n", &serde_json::to_vec(&(saved, bytes.len()))?[..], b"\n"].concat(),
            )?;
            file.write_all(&bytes)?;
        }
        let mut file = file.into_inner()?;
        file.rewind()?;
        Ok(file)
    }

    /// Goes on from where the previous binary stopped.
    pub(super) fn take_over(state: Fd) -> Result<Self> {
        let mut loaded = load(&mut BufReader::new(state.into_file()))?;
        let (root, socket) = (loaded.root.path().into(), loaded.socket.path().into());
        let config = loaded.config.as_ref().map(|path| path.path().into());
        let paths = Paths { root, socket, config, config_is_named: loaded.config_is_named };
        let mut hub = Hub::new(super::new_poll()?, paths, loaded.open_files);
        (hub.connections, hub.copied) = (loaded.connections, std::mem::take(&mut loaded.copied.0));
        let mut server = Self::assemble(loaded.core, hub)?;
        server.keep_descriptors(false);
        let harnesses = server.core.harnesses.iter().map(|harness| harness.console.id);
        server.hub.ready = harnesses
            .chain(server.hub.connections.iter().map(|connection| connection.id))
            .collect();
        server.hub.changed.clone_from(&server.hub.ready);
        // A SIGCHLD may have been lost on the way.
        server.reap();
        server.has_garbage = true;
        server.hub.journal.write(&format!("upgraded to {VERSION}"));
        server.hub.answer(&loaded.asker, Ok(server.daemon_info()));
        Ok(server)
    }
}

pub enum Role {
    Check,
    Successor(Fd),
}

/// This process's part in a handover, if it has one.
pub fn role() -> Option<Role> {
    match account::variable(VARIABLE)?.to_str()? {
        "check" => Some(Role::Check),
        number => Fd::inherited(number.parse().ok()?).map(Role::Successor),
    }
}

/// Loads the state on stdin, and says so.
pub fn check() -> Result<()> {
    // Its descriptors are not this process's to close.
    std::mem::forget(load(&mut io::stdin().lock())?);
    writeln!(io::stdout(), "{LOADED}").context(Code::Internal, || "cannot report".into())
}

fn load(file: &mut dyn BufRead) -> Result<Loaded> {
    let line = |file: &mut dyn BufRead| {
        let mut line = Vec::new();
        file.read_until(b'\n', &mut line).map(|_| line)
    };
    let mut read = || -> io::Result<Loaded> {
        let heading = line(file)?;
        if heading.trim_ascii_end() != format!("{HEADING}{FORMAT}").as_bytes() {
            let heading = crate::text::cut(String::from_utf8_lossy(&heading).trim(), 40);
            return Err(io::Error::other(format!(
                "it is '{heading}', and harness {VERSION} reads version {FORMAT}"
            )));
        }
        let mut loaded = std::mem::ManuallyDrop::new(json::from_text::<Loaded>(&line(file)?)?);
        for harness in loaded.core.harnesses.iter_mut() {
            let (saved, length): (Saved, usize) = json::from_text(&line(file)?)?;
            let mut bytes = vec![0; length];
            file.read_exact(&mut bytes)?;
            harness.console.terminal =
                Terminal::load(&saved, &bytes).ok_or(io::ErrorKind::InvalidData)?;
            line(file)?;
        }
        Ok(std::mem::ManuallyDrop::into_inner(loaded))
    };
    read().or_next(
        Code::VersionMismatch,
        || "cannot read the handover".into(),
        "use a newer harness",
    )
}

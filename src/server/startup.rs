//! A server's first moments.

use std::os::fd::OwnedFd;

use super::alerts::Alerts;
use super::clients::{Clients, Listener};
use super::durable::Durable;
use super::fetches::Fetches;
use super::harness::Harness;
use super::harness::registry::Harnesses;
use super::jobs::Jobs;
use super::keeper_link::KeeperLink;
use super::parts::Server;
use super::reactor::{Reactor, Task};
use super::services::Services;
use super::storage::{folders, journal};
use super::viewer::table::Viewers;
use super::witness::Witness;
use crate::config::paths::Paths;
use crate::error::{Code, Context, Result};
use crate::sys::spawn::ProcessDefaults;
use crate::sys::{clock, process, tty};

/// A server that was started for a client gives up if that client never comes.
const FIRST_CLIENT_MS: u64 = 30_000;

/// How long the first client waits to hear whether the stored programs have started.
const OPENING_MS: u64 = 1000;

/// Takes the socket, and brings back what is stored.
pub fn start(
    paths: Paths,
    defaults: ProcessDefaults,
    link: OwnedFd,
    reactor: Reactor,
) -> Result<Server> {
    let inherited = Listener::inherited(&paths, &reactor).transpose()?;
    let leaves_at = inherited.is_some().then(|| reactor.now() + FIRST_CLIENT_MS);
    let listener = match inherited {
        Some(listener) => listener,
        None => {
            let listener = Listener::claim(&paths, &reactor)?;
            journal::tell(&format!("serving on {}", paths.socket.display()));
            listener
        }
    };
    let folder_lock = folders::lock(&paths);
    let failed = || "cannot start the server".to_owned();
    let next = "raise the limit on open files";
    let mut services = Services {
        keeper: KeeperLink::new(link, Vec::new(), &reactor).or_next(
            Code::DaemonUnreachable,
            failed,
            next,
        )?,
        witness: Witness::new(&paths.root).or_next(Code::DaemonUnreachable, failed, next)?,
        reactor,
        clients: Clients::default(),
        viewers: Viewers::default(),
        alerts: Alerts::default(),
        paths,
        defaults,
    };
    let mut harnesses = Harnesses::default();
    let mut durable = Durable::default();
    durable.bring_back(&mut harnesses, &mut services);
    if folder_lock.is_some() {
        durable.sweep_folders(&harnesses, &services);
    }
    Ok(Server {
        opens_at: Some(services.now() + OPENING_MS),
        deaths: Vec::new(),
        upgrading_for: None,
        has_garbage: true,
        services,
        harnesses,
        durable,
        jobs: Jobs::default(),
        fetches: Fetches::default(),
        chores: Vec::new(),
        listener,
        folder_lock,
        copied: Vec::new(),
        started_at: clock::unix_s(),
        leaves_at,
        had_client: false,
    })
}

/// Begins to serve clients if it is time, with what the first of them should hear.
pub fn open_if_due(server: &mut Server) {
    let Server { services, harnesses, durable, opens_at, .. } = server;
    let is_due = |at: &mut u64| services.now() >= *at || !harnesses.all().any(Harness::is_busy);
    if opens_at.take_if(is_due).is_some() {
        durable.note_starts(harnesses);
        for notice in &durable.notices {
            services.log(notice);
        }
        services.reactor.wake(Task::Server);
    }
}

/// Makes this process private and free of its caller, with room for many descriptors. Returns what
/// it had before.
pub fn prepare_process() -> ProcessDefaults {
    tty::leave_controlling();
    // The folder that it was started in must be free to be unmounted. Nothing else depends on it.
    _ = std::env::set_current_dir("/");
    let umask = process::current_umask();
    process::set_umask(0o077);
    let (open_files, most_files) = process::open_files();
    if !process::set_open_files(most_files.min(1 << 16).max(open_files)) {
        // macOS refuses more than this, whatever the hard limit says.
        process::set_open_files(10_240);
    }
    ProcessDefaults { umask, open_files }
}

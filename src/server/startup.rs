//! A server's first moments and its last.

use super::clients::Listener;
use super::durable::Durable;
use super::harness::registry::Harnesses;
use super::jobs::Jobs;
use super::parts::Server;
use super::reactor::Reactor;
use super::services::Services;
use super::storage::{folders, journal};
use crate::config::paths::Paths;
use crate::error::Result;
use crate::limits::EXIT_PATIENCE_MS;
use crate::sys::spawn::ProcessDefaults;
use crate::sys::{clock, process, tty};

/// A server that was started for a client gives up if that client never comes.
const FIRST_CLIENT_MS: u64 = 30_000;

/// Takes the socket, and brings back what is stored.
pub fn start(paths: Paths, reactor: Reactor) -> Result<Server> {
    let defaults = take_defaults();
    let inherited = Listener::inherited(&paths, &reactor).transpose()?;
    let leaves_at = inherited.is_some().then(|| reactor.now() + FIRST_CLIENT_MS);
    let listener = match inherited {
        Some(listener) => listener,
        None => {
            let listener = Listener::claim(&paths, &reactor)?;
            tty::leave_controlling();
            journal::tell(&format!("serving on {}", paths.socket.display()));
            listener
        }
    };
    // The folder that it was started in must be free to be unmounted. Nothing else depends on it.
    _ = std::env::set_current_dir("/");
    let folder_lock = folders::lock(&paths);
    let mut services = Services::new(reactor, paths, defaults);
    let mut harnesses = Harnesses::default();
    let mut durable = Durable::default();
    durable.bring_back(&mut harnesses, &mut services);
    if folder_lock.is_some() {
        durable.sweep_folders(&harnesses, &services);
    }
    for notice in &durable.notices {
        services.log(notice);
    }
    Ok(Server {
        services,
        harnesses,
        durable,
        jobs: Jobs::default(),
        listener,
        folder_lock,
        copied: Vec::new(),
        started_at: clock::unix_s(),
        leaves_at,
        had_client: false,
    })
}

/// Makes this process private, with room for many descriptors. Returns what it had before.
fn take_defaults() -> ProcessDefaults {
    let umask = process::current_umask();
    process::set_private_umask();
    let (open_files, most_files) = process::open_files();
    if !process::set_open_files(most_files.min(1 << 16).max(open_files)) {
        // macOS refuses more than this, whatever the hard limit says.
        process::set_open_files(10_240);
    }
    ProcessDefaults { umask, open_files }
}

/// Clients learn of the end from their connections, so those close after the locks.
pub fn finish(server: Server) {
    let Server { mut services, harnesses, mut durable, mut jobs, listener, folder_lock, .. } =
        server;
    durable.write_state(&harnesses, &services);
    services.reactor.workers().finish(EXIT_PATIENCE_MS);
    jobs.finish(&harnesses, &durable.store, &mut services);
    if folder_lock.is_some() {
        folders::tidy(&services.paths);
    }
    drop(durable);
    drop(folder_lock);
    listener.close(&services.paths);
}

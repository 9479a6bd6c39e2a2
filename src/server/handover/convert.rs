//! The whole server, to and from a snapshot.

use std::io::{self, Write};

use crate::config::bytes::Bytes;
use crate::config::paths::Paths;
use crate::server::clients::{Caller, Clients, Listener};
use crate::server::durable::Durable;
use crate::server::guard;
use crate::server::harness::registry::Harnesses;
use crate::server::jobs::Jobs;
use crate::server::parts::Server;
use crate::server::reactor::Reactor;
use crate::server::services::Services;
use crate::server::snapshot::{self, Inherited, Kept, Loaded};
use crate::server::viewer::table::Viewers;
use crate::sys::spawn::ProcessDefaults;

/// Returns the descriptors that the snapshot names. `caller` has asked for the upgrade.
pub fn write(server: &Server, caller: &Caller, file: &mut impl Write) -> io::Result<Kept> {
    let saved = save(server, caller);
    snapshot::write(file, &saved)?;
    for harness in server.harnesses.all() {
        let terminal = &harness.console.terminal;
        let mut bytes = Vec::new();
        let about = guard::contain(|| terminal.save(&mut bytes)).unwrap_or_else(|| {
            bytes.clear();
            terminal.replacement().save(&mut bytes)
        });
        snapshot::write_terminal(file, &about, &bytes)?;
    }
    Ok(saved.descriptors)
}

fn save(server: &Server, caller: &Caller) -> snapshot::Server {
    let Services { clients, viewers, paths, defaults, .. } = &server.services;
    let mut kept = Kept::default();
    snapshot::Server {
        paths: snapshot::Paths {
            root: Bytes::of(&paths.root),
            socket: Bytes::of(&paths.socket),
            config: paths.config.as_ref().map(Bytes::of),
            config_is_named: paths.config_is_named,
        },
        listener: server.listener.save(&mut kept),
        folder_lock: server.folder_lock.as_ref().map(|lock| kept.add(lock)),
        clients: clients.save(&mut kept),
        harnesses: server.harnesses.save(&mut kept),
        viewers: viewers.save(&mut kept),
        durable: server.durable.save(&mut kept),
        jobs: server.jobs.save(),
        copied: Bytes(server.copied.clone()),
        umask: defaults.umask,
        open_files: defaults.open_files,
        started_at: server.started_at,
        leaves_at: server.leaves_at,
        had_client: server.had_client,
        caller: caller.save(),
        descriptors: kept,
    }
}

/// Touches nothing but the descriptors. Returns who asked for the upgrade too.
pub fn restore(
    Loaded { server: saved, terminals }: Loaded,
    reactor: Reactor,
    mut inherited: Inherited,
) -> io::Result<(Server, Caller)> {
    let inherited = &mut inherited;
    let server = Server {
        harnesses: Harnesses::restore(saved.harnesses, terminals, &reactor, inherited)?,
        durable: Durable::restore(saved.durable, inherited)?,
        jobs: Jobs::restore(saved.jobs),
        listener: Listener::restore(saved.listener, &reactor, inherited)?,
        folder_lock: saved.folder_lock.map(|lock| inherited.take(lock)).transpose()?,
        copied: saved.copied.0,
        started_at: saved.started_at,
        leaves_at: saved.leaves_at,
        had_client: saved.had_client,
        services: Services {
            clients: Clients::restore(saved.clients, &reactor, inherited)?,
            viewers: Viewers::restore(saved.viewers, &reactor, inherited)?,
            reactor,
            paths: Paths {
                root: saved.paths.root.path().into(),
                socket: saved.paths.socket.path().into(),
                config: saved.paths.config.map(|path| path.path().into()),
                config_is_named: saved.paths.config_is_named,
            },
            defaults: ProcessDefaults { umask: saved.umask, open_files: saved.open_files },
        },
    };
    Ok((server, Caller::restore(saved.caller)))
}

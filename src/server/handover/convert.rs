//! The whole server, to and from a snapshot.

use std::io::{self, Read, Seek, Write};
use std::os::fd::OwnedFd;

use crate::config::bytes::Bytes;
use crate::config::paths::Paths;
use crate::server::clients::{Caller, Clients, Listener};
use crate::server::durable::Durable;
use crate::server::fetches::Fetches;
use crate::server::harness::registry::Harnesses;
use crate::server::jobs::Jobs;
use crate::server::keeper_link::KeeperLink;
use crate::server::parts::Server;
use crate::server::reactor::Reactor;
use crate::server::services::Services;
use crate::server::snapshot::{self, Inherited, Kept, Loaded};
use crate::server::viewer::table::Viewers;
use crate::server::witness::Witness;
use crate::sys::spawn::ProcessDefaults;
use crate::terminal::Terminal;

/// Returns the descriptors that the snapshot names. `caller` has asked for the upgrade, and `spare`
/// is room for the largest history. With none, the emulators are written empty, for a check.
pub fn write(
    server: &Server,
    caller: &Caller,
    file: &mut impl Write,
    spare: Option<impl Read + Write + Seek>,
) -> io::Result<Kept> {
    let Services { clients, viewers, keeper, .. } = &server.services;
    let mut kept = Kept::default();
    let core = save_core(server, &mut kept);
    let saved = snapshot::Server {
        clients: clients.save(&mut kept),
        harnesses: server.harnesses.save(&mut kept),
        viewers: viewers.save(&mut kept),
        jobs: server.jobs.save(),
        copied: Bytes(server.copied.clone()),
        caller: Some(caller.save()),
        keeper: Some(keeper.save(&mut kept)),
        descriptors: kept,
        ..core
    };
    snapshot::write(file, &saved)?;
    let mut terminals = server.harnesses.all().map(|harness| &harness.console.terminal);
    match spare {
        Some(mut spare) => {
            terminals.try_for_each(|it| snapshot::write_terminal(file, it, &mut spare))?
        }
        None => {
            let mut spare = io::Cursor::new(Vec::new());
            terminals.try_for_each(|_| {
                snapshot::write_terminal(file, &Terminal::new(0, 0, 0), &mut spare)
            })?;
        }
    }
    Ok(saved.descriptors)
}

/// What is left of a server without its harnesses and its clients.
pub fn save_core(server: &Server, kept: &mut Kept) -> snapshot::Server {
    let Services { paths, defaults, .. } = &server.services;
    snapshot::Server {
        paths: snapshot::Paths {
            root: Bytes::of(&paths.root),
            socket: Bytes::of(&paths.socket),
            config: paths.config.as_ref().map(Bytes::of),
            config_is_named: paths.config_is_named,
        },
        listener: server.listener.save(kept),
        folder_lock: server.folder_lock.as_ref().map(|lock| kept.add(lock)),
        clients: snapshot::Clients::default(),
        harnesses: server.harnesses.save_core(),
        viewers: Vec::new(),
        viewer_order: server.services.viewers.all().map(|it| it.connection.0).collect(),
        durable: server.durable.save(kept),
        jobs: Vec::new(),
        copied: Bytes::default(),
        umask: defaults.umask,
        open_files: defaults.open_files,
        started_at: server.started_at,
        leaves_at: server.leaves_at,
        had_client: server.had_client,
        caller: None,
        keeper: None,
        deaths: server.deaths.clone(),
        descriptors: Kept::default(),
    }
}

/// Touches nothing but the descriptors. Returns who asked for the upgrade too.
/// `link` is to the keeper, for a loop that it has just forked.
pub fn restore(
    Loaded { server: saved, terminals }: Loaded,
    reactor: Reactor,
    mut inherited: Inherited,
    link: Option<OwnedFd>,
) -> io::Result<(Server, Option<Caller>)> {
    let inherited = &mut inherited;
    let keeper = match (link, saved.keeper) {
        (Some(link), _) => KeeperLink::new(link, Vec::new(), &reactor)?,
        (None, Some(link)) => {
            KeeperLink::new(inherited.take(link.socket)?, link.partial.0, &reactor)?
        }
        (None, None) => return Err(io::Error::other("it names no keeper")),
    };
    let server = Server {
        harnesses: Harnesses::restore(saved.harnesses, terminals, &reactor, inherited)?,
        durable: Durable::restore(saved.durable, inherited)?,
        jobs: Jobs::restore(saved.jobs),
        fetches: Fetches::default(),
        listener: Listener::restore(saved.listener, &reactor, inherited)?,
        folder_lock: saved.folder_lock.map(|lock| inherited.take(lock)).transpose()?,
        copied: saved.copied.0,
        started_at: saved.started_at,
        leaves_at: saved.leaves_at,
        had_client: saved.had_client,
        opens_at: None,
        deaths: saved.deaths,
        upgrading_for: None,
        services: Services {
            clients: Clients::restore(saved.clients, &reactor, inherited)?,
            viewers: Viewers::restore(saved.viewers, &reactor, inherited)?,
            reactor,
            keeper,
            witness: Witness::new(saved.paths.root.path())?,
            paths: Paths {
                root: saved.paths.root.path().into(),
                socket: saved.paths.socket.path().into(),
                config: saved.paths.config.map(|path| path.path().into()),
                config_is_named: saved.paths.config_is_named,
            },
            defaults: ProcessDefaults { umask: saved.umask, open_files: saved.open_files },
        },
    };
    Ok((server, saved.caller.map(Caller::restore)))
}

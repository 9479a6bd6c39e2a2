//! The whole server, to and from a snapshot.

use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::path::Path;

use crate::config::bytes::Bytes;
use crate::config::paths::Paths;
use crate::keeper::check_handover_version;
use crate::server::alerts::Alerts;
use crate::server::clients::{Caller, Clients, Listener};
use crate::server::durable::Durable;
use crate::server::fetches::Fetches;
use crate::server::harness::registry::Harnesses;
use crate::server::jobs::Jobs;
use crate::server::keeper_link::KeeperLink;
use crate::server::parts::Server;
use crate::server::reactor::Reactor;
use crate::server::services::Services;
use crate::server::snapshot::{self, Bulk, BulkGoes, Draft, Inherited, Kept, Loaded};
use crate::server::viewer::Errand;
use crate::server::viewer::table::Viewers;
use crate::server::witness::Witness;
use crate::sys::spawn::ProcessDefaults;
use crate::terminal::Terminal;

#[derive(Clone, Copy)]
pub enum Contents<'a> {
    /// For the binary at this path.
    Whole(&'a Path),
    /// With empty emulators and no bulky bytes, so that it costs little.
    ForCheck,
}

/// Returns the file, and the descriptors that it names. `caller` has asked for the upgrade.
pub fn write<'a>(
    server: &Server,
    caller: &Caller,
    draft: &'a Draft,
    contents: Contents,
) -> io::Result<(&'a File, Kept)> {
    let Services { clients, viewers, keeper, .. } = &server.services;
    let (mut kept, binary, empty) = match contents {
        Contents::Whole(path) => (Kept::new(BulkGoes::To(draft.stash())), Some(path), None),
        Contents::ForCheck => (Kept::new(BulkGoes::Nowhere), None, Some(Terminal::new(0, 0, 0))),
    };
    let core = save_core(server, &mut kept);
    let mut saved = snapshot::Server {
        clients: clients.save(&mut kept),
        harnesses: server.harnesses.save(&mut kept),
        viewers: viewers.save(&mut kept),
        jobs: server.jobs.save(),
        copied: kept.bulk(&[&server.copied]),
        caller: Some(caller.save()),
        binary: binary.map(Bytes::of),
        keeper: Some(keeper.save(&mut kept)),
        descriptors: kept,
        ..core
    };
    let terminals = server.harnesses.all().map(|it| empty.as_ref().unwrap_or(&it.console.terminal));
    let file = draft.finish(&mut saved, terminals)?;
    Ok((file, saved.descriptors))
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
        errands: server.services.viewers.errands.iter().map(Errand::save).collect(),
        colours: server.services.viewers.colours.0.clone(),
        durable: server.durable.save(kept),
        alerts: server.services.alerts.settings().clone(),
        jobs: Vec::new(),
        copied: Bulk::default(),
        umask: defaults.umask,
        open_files: defaults.open_files,
        started_at: server.started_at,
        leaves_at: server.leaves_at,
        had_client: server.had_client,
        caller: None,
        binary: None,
        keeper: None,
        deaths: server.deaths.clone(),
        descriptors: Kept::default(),
    }
}

/// Touches nothing but the descriptors. Returns who asked for the upgrade too.
/// `link` is to the keeper, for a loop that it has just forked.
pub fn restore(
    Loaded { server: saved, terminals, stash }: Loaded,
    reactor: Reactor,
    mut inherited: Inherited,
    link: Option<OwnedFd>,
) -> io::Result<(Server, Option<Caller>)> {
    inherited.stash = stash;
    let inherited = &mut inherited;
    let hands_over = saved.keeper.as_ref().and_then(|link| link.hands_over).unwrap_or(1);
    check_handover_version(hands_over)?;
    let keeper = match (link, saved.keeper) {
        (Some(link), _) => KeeperLink::new(link, Vec::new(), &reactor)?,
        (None, Some(link)) => {
            let mut link = KeeperLink::new(inherited.take(link.socket)?, link.partial.0, &reactor)?;
            link.hands_over = hands_over;
            link
        }
        (None, None) => return Err(io::Error::other("it names no keeper")),
    };
    let server = Server {
        harnesses: Harnesses::restore(saved.harnesses, terminals, &reactor, inherited)?,
        durable: Durable::restore(saved.durable, inherited)?,
        jobs: Jobs::restore(saved.jobs),
        fetches: Fetches::default(),
        chores: Vec::new(),
        listener: Listener::restore(saved.listener, &reactor, inherited)?,
        folder_lock: saved.folder_lock.map(|lock| inherited.take(lock)).transpose()?,
        copied: inherited.bytes(saved.copied)?,
        started_at: saved.started_at,
        leaves_at: saved.leaves_at,
        had_client: saved.had_client,
        opens_at: None,
        deaths: saved.deaths,
        upgrading_for: None,
        has_garbage: true,
        services: Services {
            clients: Clients::restore(saved.clients, &reactor, inherited)?,
            viewers: Viewers::restore(
                saved.viewers,
                saved.errands,
                saved.colours,
                &reactor,
                inherited,
            )?,
            alerts: Alerts::new(saved.alerts),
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

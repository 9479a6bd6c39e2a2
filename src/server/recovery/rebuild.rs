//! A new loop from the records of one that has died.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::os::fd::OwnedFd;

use crate::keeper::{Key, Record, Run};
use crate::protocol::loop_died;
use crate::server::attach;
use crate::server::handover;
use crate::server::harness::Harness;
use crate::server::kept;
use crate::server::parts::Server;
use crate::server::reactor::{ConnectionId, HarnessId, Reactor};
use crate::server::snapshot::{self, Loaded, read_record};
use crate::server::storage::folders;
use crate::server::viewer::Viewer;
use crate::server::witness::Witness;

type Records = BTreeMap<Key, Record>;

pub fn rebuild(
    mut records: Records,
    runs: &[Run],
    link: OwnedFd,
    reactor: Reactor,
) -> io::Result<Server> {
    let (core, inherited): (snapshot::Server, _) =
        read_record(records.remove(&Key::Server).ok_or(ErrorKind::NotFound)?)?;
    let viewer_order = core.viewer_order.clone();
    let loaded = Loaded { server: core, terminals: Vec::new(), stash: None };
    let (mut server, _) = handover::restore(loaded, reactor, inherited, Some(link))?;
    if let Some(file) = records.remove(&Key::Witness).and_then(|mut record| record.fds.pop()) {
        server.services.witness = Witness::open(file.into())?;
    }
    let culprit = server.services.witness.culprit();
    if culprit.is_some() {
        server.services.log("the loop died twice in one harness's turn, whose screen is now empty");
    }
    let runs: BTreeMap<usize, &Run> = runs.iter().map(|run| (run.harness, run)).collect();
    // In the order of the keys: a viewer needs its harness and its connection.
    let mut keys: Vec<Key> = records.keys().copied().collect();
    keys.sort_by_cached_key(|key| {
        let Key::Viewer(id) = key else { return None };
        Some(viewer_order.iter().position(|other| other == id).unwrap_or(usize::MAX))
    });
    for key in keys {
        let Some(record) = records.remove(&key) else { continue };
        let outcome = match key {
            Key::Harness(id) => {
                let screen = records.remove(&Key::Screen(id));
                let is_culprit = culprit == Some(HarnessId(id));
                add_harness(&mut server, record, screen, is_culprit, runs.get(&id).copied())
            }
            Key::Connection(id) => {
                let is_on_errand =
                    server.services.viewers.errands.iter().any(|it| it.client.0 == id);
                let has_viewer = is_on_errand || records.contains_key(&Key::Viewer(id));
                add_connection(&mut server, ConnectionId(id), record, has_viewer)
            }
            Key::Viewer(id) => add_viewer(&mut server, ConnectionId(id), record),
            Key::Server | Key::Witness | Key::Screen(_) => Err(ErrorKind::NotFound.into()),
        };
        // One that cannot be used must not cost the others.
        if let Err(error) = outcome {
            server.services.keeper.mark_inherited(key);
            server.services.keeper.forget(key);
            if error.kind() != ErrorKind::NotFound {
                server.services.log(&format!("cannot recover {key:?}: {error}"));
            }
        }
    }
    kept::restore_histories(&server.durable.archive, &mut server.harnesses, &mut server.services);
    folders::finish_removals(&server.services.paths, server.services.reactor.workers());
    server.durable.store.touch();
    Ok(server)
}

fn add_harness(
    server: &mut Server,
    record: Record,
    screen: Option<Record>,
    is_culprit: bool,
    run: Option<&Run>,
) -> io::Result<()> {
    let (saved, mut inherited): (snapshot::Harness, _) = read_record(record)?;
    let screen = screen.and_then(|screen| read_record(screen).ok()).map(|(screen, _)| screen);
    let services = &mut server.services;
    // Loading a screen runs the emulator too.
    services.witness.note(Some(HarnessId(saved.console.id)));
    let harness = Harness::recover(saved, screen, is_culprit, &services.reactor, &mut inherited);
    services.witness.note(None);
    let id = server.harnesses.insert(harness?);
    server.harnesses.work_on(id, services, |harness, services| harness.resume(run, services));
    Ok(())
}

/// One without a viewer may have had a request in flight, which nobody remembers now.
fn add_connection(
    server: &mut Server,
    id: ConnectionId,
    record: Record,
    has_viewer: bool,
) -> io::Result<()> {
    let (saved, mut inherited): (snapshot::KeptConnection, _) = read_record(record)?;
    let services = &mut server.services;
    if saved.is_cut {
        return Err(ErrorKind::NotFound.into());
    }
    let stand_in = saved.stand_in;
    services.clients.recover(id, saved, &mut services.reactor, &mut inherited)?;
    if let Some(pid) = stand_in {
        services.clients.ping_stand_in(pid);
    } else if !has_viewer {
        services.clients.dismiss(id, &loop_died(), &mut services.reactor);
    }
    Ok(())
}

fn add_viewer(server: &mut Server, id: ConnectionId, record: Record) -> io::Result<()> {
    let services = &mut server.services;
    services.clients.get(id).ok_or(ErrorKind::NotFound)?;
    let restored = read_record(record).and_then(|(saved, mut inherited)| {
        let viewer = Viewer::restore(saved, &services.reactor, &mut inherited)?;
        server.harnesses.get(viewer.focus()).ok_or(ErrorKind::NotFound)?;
        Ok(viewer)
    });
    let viewer = restored
        .inspect_err(|_| services.clients.dismiss(id, &loop_died(), &mut services.reactor))?;
    attach::resume(server, viewer);
    Ok(())
}

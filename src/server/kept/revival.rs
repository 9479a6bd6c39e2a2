//! Bringing kept sessions back from their files. Nothing is started.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::archive::Archive;
use super::draft::{self, Look, Saved};
use crate::config::bytes::Bytes;
use crate::config::paths::Paths;
use crate::error::{Code, Error, Result};
use crate::protocol::Change;
use crate::server::harness::registry::{Harnesses, NewHarness};
use crate::server::harness::{Environment, Harness, Owner, Place};
use crate::server::reactor::Task;
use crate::server::services::Services;
use crate::server::snapshot;
use crate::server::storage::folders;
use crate::stored::file::{self, Loaded};
use crate::stored::record::{Layout, Node, Session, Window};

/// How long a loop that follows a dead one waits for the files.
const READ_PATIENCE: Duration = Duration::from_secs(5);
const LINES_LOST: &str = "[harness: the server's loop died, and some lines were lost here]";

/// Adds the windows of a session, as stopped. Its file is left alone if that cannot be done.
pub fn revive(
    Loaded { session, mut blocks, damage }: Loaded,
    archive: &mut Archive,
    harnesses: &mut Harnesses,
    services: &mut Services,
) -> Result<()> {
    check(&session, harnesses)?;
    let profile = session.profile.clone().map(Arc::new);
    for window in &session.windows {
        let scratch_dir = scratch_dir(window, harnesses, &services.paths);
        let mut definition = window.definition.clone();
        if definition.workdir.as_ref() == Some(&window.scratch_dir) {
            definition.workdir = Some(Bytes::of(&scratch_dir));
        }
        let place = Place {
            session: session.name.clone(),
            session_label: session.label.clone(),
            profile: profile.clone(),
            number: window.number,
        };
        let new = NewHarness {
            name: window.name.clone(),
            owner: Owner::Scratch,
            definition,
            environment: Environment::durable(None).with_lasting(&window.variables),
            terminal: window.picture.take_terminal(&mut blocks),
            scratch_dir,
        };
        let id = harnesses.add_at(place, new, services);
        harnesses.work_on(id, services, |harness, services| {
            harness.take_record(window);
            services.emit(harness.name(), Change::HarnessAdded);
        });
    }
    if let Some(layout) = &session.layout {
        let layout = numbered(layout, harnesses);
        harnesses.sessions.restore_layout(&session.name, layout);
    }
    let name = session.name.clone();
    match damage {
        Some(_) => archive.hurry(&name, services.now()),
        None => _ = archive.add(&name, as_saved(session, harnesses)),
    }
    Ok(())
}

fn check(session: &Session, harnesses: &Harnesses) -> Result<()> {
    harnesses.check_room(session.windows.len())?;
    let mut names = BTreeSet::new();
    for Window { name, definition, .. } in &session.windows {
        definition.check().map_err(|flaw| flaw.error)?;
        if harnesses.named(name).is_some() || !names.insert(name) {
            return Err(Error::new(Code::BadRequest, format!("another harness is named {name}"))
                .next("remove that one, and restart the server"));
        }
    }
    Ok(())
}

/// The one that it had, unless this server has its folders elsewhere.
fn scratch_dir(window: &Window, harnesses: &Harnesses, paths: &Paths) -> PathBuf {
    let is_taken = |folder: &Path| harnesses.uses_folder(folder);
    match window.scratch_dir.path() {
        old if folders::is_inside_root(paths, old) && !is_taken(old) => old.into(),
        _ => folders::derive(paths, &window.name, is_taken),
    }
}

/// A window that has gone gets a number that no harness has, so a viewer closes its region.
fn numbered(layout: &Layout, harnesses: &Harnesses) -> snapshot::Layout {
    let id = |name: &str| harnesses.named(name).map(|window| window.id().0);
    let node = |(at, (share, node)): (usize, &(usize, Node))| match *node {
        Node::Region(ref name) => {
            (*share, snapshot::Node::Region(id(name).unwrap_or(usize::MAX - at)))
        }
        Node::Split { side_by_side, parts } => {
            (*share, snapshot::Node::Split { side_by_side, parts })
        }
    };
    let nodes: Vec<_> = layout.nodes.iter().enumerate().map(node).collect();
    let first = nodes.iter().find_map(|(_, node)| match node {
        snapshot::Node::Region(id) => Some(*id),
        snapshot::Node::Split { .. } => None,
    });
    let focus = id(&layout.focus).or(first).unwrap_or_default();
    snapshot::Layout { nodes, focus, zoomed: layout.zoomed, covered: Vec::new() }
}

/// What a save would be now, so that a session which nobody touches is not written again.
fn as_saved(session: Session, harnesses: &Harnesses) -> Saved {
    let pictures = session.windows.into_iter().map(|it| (it.name, it.picture)).collect();
    let look = |it: &Harness| {
        (it.name().to_owned(), Look { revision: Some(it.console.revision), shrank_at: None })
    };
    Saved {
        looks: draft::stored(harnesses, &session.name).map(look).collect(),
        session: draft::describe(&session.name, pictures, None, harnesses),
        ..Saved::default()
    }
}

/// After a death of the loop, which takes all history with it. The next save must not lack it too.
pub fn restore_histories(archive: &Archive, harnesses: &mut Harnesses, services: &mut Services) {
    let kept = harnesses.all().filter(|it| it.is_stored());
    let sessions: BTreeSet<&str> = kept.map(|it| it.place.session.as_str()).collect();
    let paths: Vec<PathBuf> = sessions.into_iter().filter_map(|it| archive.path_of(it)).collect();
    if paths.is_empty() {
        return;
    }
    let read = move || paths.iter().filter_map(|path| file::read(path).ok()).collect::<Vec<_>>();
    let work = services.reactor.workers().run(Task::Server, read);
    for Loaded { session, mut blocks, .. } in work.take_within(READ_PATIENCE).unwrap_or_default() {
        let pictures: HashMap<_, _> =
            session.windows.iter().map(|it| (&*it.name, &it.picture)).collect();
        for id in harnesses.sessions.windows(&session.name).collect::<Vec<_>>() {
            harnesses.work_on(id, services, |window, _| {
                let Some(picture) = pictures.get(window.name()) else { return };
                let terminal = &mut window.console.terminal;
                let has_gap = terminal.first_line() > picture.top_line;
                terminal.replace_history(picture.take_history(&mut blocks));
                if has_gap {
                    terminal.add_history_note(LINES_LOST);
                }
            });
        }
    }
}

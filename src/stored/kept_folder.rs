//! The folder of kept sessions: where each one's file is, and reading them all.

use std::fs;
use std::path::{Path, PathBuf};

use super::file::{self, Loaded, VERSION};
use crate::config::paths;
use crate::config::state::Unusable;
use crate::error::cause;
use crate::supervisor::names;
use crate::sys::{clock, random};

const FOLDER: &str = "kept";
const EXTENSION: &str = "kept";

/// The sessions of a state folder, and what its user should hear of those that are not among them.
#[derive(Default)]
pub struct Found {
    pub sessions: Vec<Loaded>,
    pub notices: Vec<String>,
}

pub fn path_of(state_folder: &Path, session: &str) -> PathBuf {
    state_folder.join(FOLDER).join(names::file_name(session, EXTENSION))
}

fn files_in(state_folder: &Path, extension: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(state_folder.join(FOLDER)).into_iter().flatten().flatten();
    let mut paths: Vec<PathBuf> = entries.map(|entry| entry.path()).collect();
    paths.retain(|path| path.extension().is_some_and(|it| it == extension));
    paths.sort();
    paths
}

/// Only the owner of the state `tidies`: it sets damaged files aside.
pub fn read_all(state_folder: &Path, tidies: bool) -> Found {
    let mut found = Found::default();
    for draft in files_in(state_folder, paths::DRAFT).into_iter().filter(|_| tidies) {
        // If it stays, the next save of its session takes it away.
        _ = fs::remove_file(draft);
    }
    for path in files_in(state_folder, EXTENSION) {
        let shown = path.display();
        let aside = |is_used| if tidies { set_aside(&path, is_used) } else { String::new() };
        found.notices.extend(match file::read(&path) {
            // It could never be removed, and would come back beside the original.
            Ok(it) if path_of(state_folder, &it.session.name) != path => {
                let own = path_of(state_folder, &it.session.name);
                Some(format!("{shown} is passed over; to use it, move it to {}", own.display()))
            }
            Ok(loaded) => {
                let notice = loaded.damage.as_ref().map(|why| {
                    format!("{shown} is damaged ({why}){}; an earlier save is used", aside(true))
                });
                found.sessions.push(loaded);
                notice
            }
            Err(Unusable::Corrupt(why)) => {
                Some(format!("{shown} is damaged ({why}){}; its session is lost", aside(false)))
            }
            Err(Unusable::Newer(version)) => Some(format!(
                "{shown} is from a newer harness (version {version}; this one reads {VERSION}) and is left untouched"
            )),
            Err(Unusable::Unreadable(why)) => {
                Some(format!("cannot read {shown}: {why}; correct that, and restart the server"))
            }
        });
    }
    found.sessions.sort_by_key(|it| it.session.windows.iter().map(|it| it.started_at).min());
    found
}

/// One that `is_used` stays too, until a save takes its place. Returns the words for a notice.
fn set_aside(path: &Path, is_used: bool) -> String {
    let mark = format!("damaged-{}-{:04x}", clock::unix_s(), random::number() as u16);
    let aside = path.with_extension(mark);
    match if is_used { fs::hard_link(path, &aside) } else { fs::rename(path, &aside) } {
        Ok(()) => format!(" and is set aside as {}", aside.display()),
        Err(error) => format!(" and cannot be set aside: {}", cause(&error)),
    }
}

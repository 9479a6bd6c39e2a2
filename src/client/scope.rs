//! Starting the server where a logout does not end it.
//!
//! `systemd-run` runs `harness daemon` in a new scope, with `DETACH_VARIABLE`. That one only starts
//! the real server and exits. So the client hears of any failure while it still holds the socket.

use std::io::IsTerminal;
use std::os::fd::{AsRawFd, OwnedFd};
use std::process::Command;

use crate::config::paths;
use crate::sys::fd;
use crate::systemd::logind::{self, LINGER, Logind};
use crate::systemd::manager;

pub const DETACH_VARIABLE: &str = "HARNESS_DETACH";
/// In the state folder, once the user has been told.
const LINGER_MENTIONED: &str = "linger-mentioned";

pub enum Scoped {
    /// Elsewhere a scope would do harm: it ends at the last logout, which the session survives.
    NotNeeded,
    /// With what the user should hear.
    Started(Option<String>),
    Failed(String),
}

/// `claim` is what the server inherits.
pub fn start_if_needed(server: impl FnOnce() -> Command, claim: &[&OwnedFd]) -> Scoped {
    let Some(logind) = Logind::here().filter(|it| it.kills() && logind::is_logged_in()) else {
        return Scoped::NotNeeded;
    };
    let pass_on = |is_passed: bool| {
        for held in claim {
            fd::set_close_on_exec(held.as_raw_fd(), !is_passed);
        }
    };
    pass_on(true);
    let outcome = manager::run_in_scope(server().env(DETACH_VARIABLE, "1"));
    pass_on(false);
    match outcome {
        Ok(_) => Scoped::Started(
            (!logind.lingers() && is_first_mention())
                .then(|| format!("the server will end at your last logout; to keep it, {LINGER}")),
        ),
        Err(why) => Scoped::Failed(format!(
            "logind will end the server when you log out, since it got no scope of its own ({why}); \
             see `harness doctor`"
        )),
    }
}

/// It counts as said only on a terminal, where someone reads it.
fn is_first_mention() -> bool {
    let Some(folder) = paths::state_folder() else { return true };
    let marker = folder.join(LINGER_MENTIONED);
    let is_first = !marker.exists();
    if is_first && std::io::stderr().is_terminal() {
        // If this fails, it is said again.
        _ = paths::make_folders(&folder).and_then(|()| paths::open_private(&marker));
    }
    is_first
}

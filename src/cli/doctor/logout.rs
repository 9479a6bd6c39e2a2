//! Whether the server would outlive its user's logout.

use super::finding::{Finding, ok, warn};
use crate::systemd::logind::{Home, LINGER, Logind};
use crate::systemd::manager;

/// `server` is the pid of the one that runs.
pub fn check(server: Option<u32>) -> Finding {
    let Some(logind) = Logind::here() else {
        return ok("systemd is not running, so logind ends nothing at logout");
    };
    let (kills, home) = (logind.kills(), server.map(Home::of));
    if !kills && home != Some(Home::Manager) {
        return ok("logind leaves your processes running at logout");
    }
    if home != Some(Home::Manager)
        && let Err(why) = manager::check()
    {
        return warn(
            format!(
                "logind ends your processes at logout, and the server can get no scope ({why})"
            ),
            format!(
                "{LINGER}, install dbus-user-session if there is such a package, and log in again"
            ),
        );
    }
    if home == Some(Home::Session) {
        return warn(
            "logind ends your processes at logout, and this server is in a login session",
            "when its programs may end, run `harness daemon stop`; the next gets a scope of its own",
        );
    }
    if home == Some(Home::Elsewhere) {
        return ok("the server is in no login session, so logind leaves it running");
    }
    if !logind.lingers() {
        return warn(
            "the server runs under your user manager, which ends at your last logout",
            LINGER,
        );
    }
    ok("the server runs under your user manager, which lingers after logout")
}

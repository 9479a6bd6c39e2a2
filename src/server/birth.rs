//! What this process is: the keeper, a loop, or a check of an upgrade. And how a loop comes by its
//! server: afresh, from an upgrade, or from the records of a loop that has died.

use super::handover::{self, Role};
use super::parts::Server;
use super::reactor::{Reactor, Signals};
use super::{control, panics, recovery, startup};
use crate::config::paths::Paths;
use crate::error::{Code, Context, Result};
use crate::keeper::{self, Birth, Death, Keeper, Outcome};
use crate::limits::{HARNESSES, LOOP_DEATHS};
use crate::sys::fd;
use crate::sys::spawn::ProcessDefaults;

pub enum Born {
    /// This process has done its part, and ends with this code.
    Done(u8),
    Loop(Box<Server>, Signals),
}

/// In the keeper, this returns only when the server ends.
pub fn begin(paths: Paths) -> Result<Born> {
    let (keeper, defaults) = match (handover::role(), keeper::inherited_handover()) {
        (Some(Role::Check), _) => return handover::check().map(|()| Born::Done(0)),
        (Some(Role::Loop(snapshot)), _) => {
            return become_loop(&paths, |reactor| handover::take_over(snapshot, reactor, None));
        }
        (Some(Role::WholeServer(snapshot)), _) => (Keeper::new(Some(snapshot)), None),
        (None, Some(handover)) => (Keeper::take_over(handover), None),
        (None, None) => (Keeper::new(None), Some(startup::prepare_process())),
    };
    match cannot_start(keeper.and_then(Keeper::run))? {
        Outcome::Exit(code) => Ok(Born::Done(code)),
        Outcome::Loop(birth) => {
            become_loop(&paths, |reactor| build(birth, defaults, paths.clone(), reactor))
        }
    }
}

fn cannot_start<T>(outcome: std::io::Result<T>) -> Result<T> {
    let next = "raise the limits on open files and on processes";
    outcome.or_next(Code::DaemonUnreachable, || "cannot start the server".into(), next)
}

fn become_loop(paths: &Paths, build: impl FnOnce(Reactor) -> Result<Server>) -> Result<Born> {
    panics::log_and_exit(paths);
    fd::reserve(2 * HARNESSES as i32);
    let reactor = cannot_start(Reactor::new())?;
    let signals = cannot_start(Signals::watch(&reactor))?;
    Ok(Born::Loop(Box::new(build(reactor)?), signals))
}

/// `defaults` is for a server that starts afresh.
fn build(
    birth: Birth,
    defaults: Option<ProcessDefaults>,
    paths: Paths,
    reactor: Reactor,
) -> Result<Server> {
    let Birth { link, snapshot, records, runs, deaths, must_stop } = birth;
    let mut server = match (records, snapshot, defaults) {
        (None, Some(snapshot), _) => handover::take_over(snapshot, reactor, Some(link))?,
        (None, None, Some(defaults)) => startup::start(paths, defaults, link, reactor)?,
        (records, ..) => {
            cannot_start(recovery::rebuild(records.unwrap_or_default(), &runs, link, reactor))?
        }
    };
    for death in deaths {
        note_death(&mut server, death);
    }
    // The last loop may have died before it had recorded the stop of each harness.
    if must_stop || server.harnesses.is_stopping() {
        control::stop_everything(&mut server, false);
    }
    Ok(server)
}

fn note_death(server: &mut Server, death: Death) {
    // The keeper tells of it until some loop has become ready.
    if server.deaths.contains(&death) {
        return;
    }
    server.services.log(&format!(
        "the loop (pid {}) {}, and another has taken over",
        death.pid,
        death.cause()
    ));
    server.deaths.drain(..server.deaths.len().saturating_sub(LOOP_DEATHS - 1));
    server.deaths.push(death);
}

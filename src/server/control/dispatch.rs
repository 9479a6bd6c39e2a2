//! Which function carries out each operation.

use std::fs::File;

use super::{daemon, inspect, keep, lifecycle, list, scripts, sessions, shell, stand_ins};
use crate::error::{Code, Error, Result};
use crate::protocol::reply::{Checked, Passed};
use crate::protocol::request::{DaemonInfo, PassStdin};
use crate::protocol::{Reply, Request};
use crate::server::clients::{Caller, Listing};
use crate::server::fetches::Fetched;
use crate::server::handover::Upgrade;
use crate::server::parts::Server;
use crate::server::{attach, scratchpad};

/// An arm that returns has answered already, or has left something that will: for a `list`, that is
/// `listing`.
pub fn operate(
    server: &mut Server,
    upgrade: &mut Option<Upgrade>,
    caller: &Caller,
    request: Request,
    listing: &mut Option<Listing>,
) -> Result<()> {
    let Fetched { log, global, state } = server.fetches.take(caller.connection)?;
    let Server { durable, harnesses, services, .. } = server;
    let reply = match request {
        Request::ScratchRun(it) => {
            if it.keep {
                durable.prepare_to_keep(state, harnesses, services)?;
            }
            let log = if it.log_passed { Some(passed_log(server, caller)?) } else { log };
            return scratchpad::run_for(server, caller, &it, log);
        }
        Request::PassStdin(PassStdin {}) => {
            if let Some(connection) = services.clients.get_mut(caller.connection) {
                connection.stdin = connection.passed.take();
            }
            Reply::Passed(Passed {})
        }
        Request::Start(it) => return lifecycle::start(server, caller, &it),
        Request::Stop(it) => return lifecycle::stop(server, caller, &it),
        Request::Restart(it) => return lifecycle::restart(server, caller, &it),
        Request::Remove(it) => return lifecycle::remove(server, caller, &it),
        Request::Detach(it) => Reply::Detached(lifecycle::detach(server, &it)?),
        Request::FindSession(it) => Reply::Session(sessions::find(server, &it)?),
        Request::ScreenCommands(it) => {
            Reply::Screened(attach::run_for_client(server, caller.connection, &it)?)
        }
        Request::StandIn(it) => Reply::StoodFor(stand_ins::register(server, caller, &it)?),
        Request::SetLog(it) => {
            let file = (it.on == Some(true)).then(|| passed_log(server, caller)).transpose()?;
            Reply::Logging(sessions::set_log(server, &it, file)?)
        }
        Request::Rename(it) => Reply::Renamed(sessions::rename(server, &it)?),
        Request::Keep(it) => {
            durable.prepare_to_keep(state, harnesses, services)?;
            return keep::keep(server, caller, &it);
        }

        Request::List(it) => {
            *listing = Some(list::begin(server, caller, &it));
            return Ok(());
        }
        Request::Describe(it) => return inspect::describe(server, caller, &it),
        Request::Logs(it) => return inspect::logs(server, caller, &it),

        Request::Capture(it) => return scripts::capture(server, caller, &it),
        Request::SendInput(it) => return scripts::send(server, caller, it),
        Request::SendBreak(it) => return scripts::send_break(server, caller, &it),
        Request::Wait(it) => return scripts::wait(server, caller, &it),
        Request::WaitActivity(it) => return scripts::wait_for_activity(server, caller, it),
        Request::HoldShell(it) => Reply::Shell(shell::hold(server, caller, &it)?),
        Request::CopyText(it) => Reply::Copied(scripts::copy(server, it)),

        Request::ProjectUp(it) => {
            durable.project_up(it, state, harnesses, services)?;
            return answer_when_applied(server, caller);
        }
        Request::ProjectDown(it) => {
            durable.project_down(it, harnesses)?;
            return answer_when_applied(server, caller);
        }
        Request::Reload(it) => {
            durable.reload(it, global, state, harnesses, services)?;
            return answer_when_applied(server, caller);
        }

        Request::CheckConditions(it) => {
            Reply::Checked(Checked { warning: it.conditions.shortfall() })
        }
        Request::DaemonInfo(DaemonInfo {}) => Reply::Daemon(server.info()),
        Request::DaemonStop(it) => Reply::Daemon(daemon::stop(server, &it)?),
        Request::DaemonUpgrade(it) => return daemon::upgrade(server, upgrade, caller, it),
    };
    server.services.clients.answer(caller, Ok(reply));
    Ok(())
}

/// A file of the usual size is applied before the next request is heard.
fn answer_when_applied(server: &mut Server, caller: &Caller) -> Result<()> {
    server.jobs.await_plan(caller)?;
    server.follow_plan();
    Ok(())
}

fn passed_log(server: &mut Server, caller: &Caller) -> Result<File> {
    let connection = server.services.clients.get_mut(caller.connection);
    connection.and_then(|it| it.passed.take()).map(File::from).ok_or_else(|| {
        Error::new(Code::SpawnFailed, "no descriptor for the log came with the request")
            .next("pass one with it; if you did, the server is at its limit on open files")
    })
}

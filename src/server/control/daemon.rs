//! `daemon_stop` and `daemon_upgrade`.

use crate::error::{Code, Error, Result};
use crate::keeper::Order;
use crate::protocol::reply::Daemon;
use crate::protocol::request::{DaemonStop, DaemonUpgrade};
use crate::protocol::{Close, Reason};
use crate::server::attach;
use crate::server::clients::Caller;
use crate::server::handover::Upgrade;
use crate::server::harness::Harness;
use crate::server::parts::Server;

pub fn stop(server: &mut Server, request: &DaemonStop) -> Result<Daemon> {
    let is_at_risk = |it: &&Harness| it.is_scratch() && it.kept.is_none() && it.is_running();
    let running = server.harnesses.registered().filter(is_at_risk);
    let running: Vec<&str> = running.map(Harness::name).collect();
    if !running.is_empty() && !request.force {
        let message = format!("scratchpads are running, and would be lost: {}", running.join(", "));
        let next = "end them with `harness daemon stop --force`, or keep them with `harness daemon upgrade`";
        return Err(Error::new(Code::BadRequest, message).next(next));
    }
    begin_stopping(server);
    Ok(server.info())
}

/// The loop ends when every harness has stopped. Asked a second time, it kills them.
pub fn begin_stopping(server: &mut Server) {
    stop_everything(server, server.harnesses.is_stopping());
}

pub fn stop_everything(server: &mut Server, is_urgent: bool) {
    server.finish_plan();
    server.services.keeper.order(Order::Stopping);
    server.harnesses.stop_all(is_urgent, &mut server.services);
    let viewers: Vec<_> = server.services.viewers.all().map(|viewer| viewer.connection).collect();
    for connection in viewers {
        attach::detach(server, connection, Close::because(Reason::Shutdown));
    }
}

pub fn upgrade(
    server: &Server,
    upgrade: &mut Option<Upgrade>,
    caller: &Caller,
    request: DaemonUpgrade,
) -> Result<()> {
    let refuse = |message| Error::new(Code::BadRequest, message).next("try again in a moment");
    let binary = request.binary.ok_or_else(|| refuse("the request names no binary"))?;
    if upgrade.is_some() || server.upgrading_for.is_some() || server.harnesses.is_stopping() {
        return Err(refuse("the server is being upgraded or stopped already"));
    }
    *upgrade = Some(Upgrade::begin(server, caller, binary.path())?);
    Ok(())
}

//! The new binary's side of an upgrade.

use std::fs::File;
use std::io::{self, BufReader, Write};
use std::os::fd::OwnedFd;

use super::convert;
use crate::error::{Code, Context, Result};
use crate::protocol::{Reply, VERSION};
use crate::server::parts::Server;
use crate::server::reactor::{Reactor, Task};
use crate::server::snapshot::{self, HANDOVER_VARIABLE, Inherited};
use crate::sys::{account, fd};

/// The value of the variable that asks for a check, and what a check that passes prints.
pub const CHECK: &str = "check";
pub const LOADED: &str = "handover loaded";

pub enum Role {
    Check,
    /// With the file that holds the snapshot.
    Successor(OwnedFd),
}

/// This process's part in a handover, if it has one.
pub fn role() -> Option<Role> {
    match account::variable(HANDOVER_VARIABLE)?.to_str()? {
        CHECK => Some(Role::Check),
        number => fd::inherited(number.parse().ok()?).map(Role::Successor),
    }
}

fn explain<T>(outcome: io::Result<T>) -> Result<T> {
    outcome.or_next(
        Code::VersionMismatch,
        || "cannot read the handover".into(),
        "use a newer harness",
    )
}

/// Does all that `take_over` will with the snapshot on stdin, but on stand-ins for the descriptors.
pub fn check() -> Result<()> {
    explain(snapshot::read(&mut io::stdin().lock()).and_then(|loaded| {
        let stand_ins = Inherited::stand_ins(&loaded.server.descriptors)?;
        convert::restore(loaded, Reactor::new()?, stand_ins)
    }))?;
    writeln!(io::stdout(), "{LOADED}").context(Code::Internal, || "cannot report".into())
}

/// Goes on from where the previous binary stopped.
pub fn take_over(file: OwnedFd, reactor: Reactor) -> Result<Server> {
    let loaded = explain(snapshot::read(&mut BufReader::new(File::from(file))))?;
    let inherited = Inherited::claim(&loaded.server.descriptors);
    let (mut server, caller) = explain(convert::restore(loaded, reactor, inherited))?;
    // Timers and unfinished work are not handed over: a turn finds them again.
    let services = &mut server.services;
    let harnesses = server.harnesses.all().map(|harness| Task::Harness(harness.id()));
    for task in harnesses.chain(services.clients.ids().map(Task::Connection)) {
        services.reactor.wake(task);
    }
    services.log(&format!("upgraded to {VERSION}"));
    let info = Reply::Daemon(server.info());
    server.services.clients.answer(&caller, Ok(info));
    Ok(server)
}

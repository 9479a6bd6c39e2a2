//! The new binary's side of an upgrade.

use std::fs::File;
use std::io::{self, Seek, Write};
use std::os::fd::{AsFd, AsRawFd, OwnedFd, RawFd};
use std::os::unix::net::UnixDatagram;

use super::convert;
use crate::config::bytes::Bytes;
use crate::error::{Code, Context, Error, Result, cause};
use crate::keeper::{HANDOVER_VERSION, Order};
use crate::protocol::{Reply, VERSION};
use crate::server::harness::Harness;
use crate::server::keeper_link::KeeperLink;
use crate::server::parts::Server;
use crate::server::reactor::{Reactor, Task};
use crate::server::snapshot::{self, HANDOVER_VARIABLE, Inherited};
use crate::sys::{account, fd, inspect};

/// The value of the variable that asks for a check, and what a check that passes prints.
pub const CHECK: &str = "check";
pub const LOADED: &str = "handover loaded";

pub enum Role {
    Check,
    /// With the file that holds the snapshot. This process was the loop, and is again.
    Loop(OwnedFd),
    /// The same from a server that was one process. This one becomes its keeper.
    WholeServer(OwnedFd),
}

/// This process's part in a handover, if it has one.
pub fn role() -> Option<Role> {
    match account::variable(HANDOVER_VARIABLE)?.to_str()? {
        CHECK => Some(Role::Check),
        number => {
            let file = File::from(fd::inherited(number.parse().ok()?)?);
            let role = if snapshot::has_keeper(&file) { Role::Loop } else { Role::WholeServer };
            Some(role(file.into()))
        }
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
    let file = io::stdin().as_fd().try_clone_to_owned();
    explain(file.and_then(|file| snapshot::read(file.into())).and_then(|loaded| {
        let stand_ins = Inherited::stand_ins(&loaded.server.descriptors)?;
        convert::restore(loaded, Reactor::new()?, stand_ins, Some(UnixDatagram::unbound()?.into()))
    }))?;
    writeln!(io::stdout(), "{LOADED}").context(Code::Internal, || "cannot report".into())
}

/// Goes on from where the previous binary stopped. `link` is to a keeper that is new as well.
pub fn take_over(file: OwnedFd, reactor: Reactor, link: Option<OwnedFd>) -> Result<Server> {
    let has_new_keeper = link.is_some();
    let mut file = File::from(file);
    // If it is of version 1, an earlier loop may have read it, and died.
    let loaded = explain(file.rewind().and_then(|()| snapshot::read(file)))?;
    let binary = loaded.server.binary.clone();
    let inherited = Inherited::claim(&loaded.server.descriptors);
    let (mut server, caller) = explain(convert::restore(loaded, reactor, inherited, link))?;
    // Timers and unfinished work are not handed over: a turn finds them again.
    let services = &mut server.services;
    let harnesses = server.harnesses.all().map(|harness| Task::Harness(harness.id()));
    for task in harnesses.chain(services.clients.ids().map(Task::Connection)) {
        services.reactor.wake(task);
    }
    server.upgrading_for = caller;
    if has_new_keeper {
        for order in server.harnesses.all().filter_map(Harness::adoption) {
            services.keeper.order(order);
        }
        keeper_followed(&mut server, None);
    } else if let Err(error) = send_own_binary(binary, &mut services.keeper) {
        keeper_followed(&mut server, Some(cause(&error)));
    }
    Ok(server)
}

/// The keeper becomes the very file that this process runs, whatever path or script led to it.
/// Where the system cannot name that, as without `/proc`, it becomes the one `asked` for.
fn send_own_binary(asked: Option<Bytes>, keeper: &mut KeeperLink) -> io::Result<()> {
    let path = std::env::current_exe().map(Bytes::of).or_else(|error| asked.ok_or(error));
    let path = path.inspect_err(|_| keeper.order(Order::Upgrading(false)))?;
    let file = inspect::own_binary();
    let fds: Vec<RawFd> = file.iter().map(AsRawFd::as_raw_fd).collect();
    keeper.order_with(Order::Upgrade(path), &(), &fds);
    Ok(())
}

/// The upgrade is over. `failure` is why the keeper is still the old one, if it is.
pub fn keeper_followed(server: &mut Server, failure: Option<String>) {
    let Some(caller) = server.upgrading_for.take() else { return };
    let outcome = match failure {
        None => {
            server.services.keeper.hands_over = HANDOVER_VERSION;
            Ok(Reply::Daemon(server.info()))
        }
        Some(why) => {
            let message = format!("the loop is upgraded, but the keeper is not: {why}");
            Err(Error::new(Code::Internal, message).next("all runs on; try the upgrade again"))
        }
    };
    let done = format!("upgraded to {VERSION}");
    server.services.log(outcome.as_ref().err().map_or(&done, |error| &error.message));
    server.services.clients.answer(&caller, outcome);
}

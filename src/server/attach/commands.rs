//! The one place where a viewer's commands are run. `session/` says what they mean.

use std::path::PathBuf;

use super::{depart, lead, travel};
use crate::config::bytes::Bytes;
use crate::protocol::request::ScratchRun;
use crate::protocol::{Close, Reason};
use crate::server::harness::Registration;
use crate::server::parts::Server;
use crate::server::reactor::{ConnectionId, MOMENT, Pending, Task};
use crate::server::scratchpad;
use crate::server::viewer::{Dialog, interrupts};
use crate::session::{Command, READ_ONLY, Target};

/// What the user is told when a command cannot be carried out.
type Notice = String;

pub fn run(server: &mut Server, connection: ConnectionId, command: Command) {
    let Some(viewer) = server.services.viewers.get_mut(connection) else { return };
    if viewer.is_leaving() {
        return;
    }
    viewer.end_notice();
    let outcome = match command {
        Command::Detach => return give_back(server, connection, Reason::Detached, command),
        Command::Paste => return paste(server, connection),
        Command::Open(_) => return give_back(server, connection, Reason::Key, command),
        // Such a client runs the rest itself, as every client did at first.
        _ if viewer.options.commands.is_none() => {
            return give_back(server, connection, Reason::Key, command);
        }
        Command::Go(target) => go(server, connection, target),
        Command::NewShell | Command::Remove if viewer.options.read_only => Err(READ_ONLY.into()),
        Command::NewShell => new_shell(server, connection),
        Command::Remove => return show(server, connection, Some(Dialog::ConfirmRemoval)),
    };
    tell(server, connection, outcome);
}

/// The user has answered the question that `Command::Remove` asks.
pub fn answer(server: &mut Server, connection: ConnectionId, yes: bool) {
    show(server, connection, None);
    let outcome = remove(server, connection, yes);
    tell(server, connection, outcome);
}

/// Sends keys to the program. Whoever types leads, and has seen what asked for attention.
pub fn type_keys(server: &mut Server, connection: ConnectionId, keys: &[u8]) {
    server.work_on_shown(connection, |harness, services| {
        let now = services.now();
        let Some(viewer) = services.viewers.get_mut(connection) else { return };
        viewer.end_notice();
        if !viewer.may_type() {
            return;
        }
        viewer.view.typed(&viewer.tty, interrupts(keys), now);
        if services.viewers.make_latest(connection) {
            lead::follow(harness, services);
        }
        harness.console.write_input(keys, &mut services.reactor);
        harness.console.set_attention(false, services);
    });
}

fn show(server: &mut Server, connection: ConnectionId, dialog: Option<Dialog>) {
    if let Some(viewer) = server.services.viewers.get_mut(connection) {
        if dialog.is_some() {
            viewer.view.hurry(&viewer.tty);
        }
        viewer.dialog = dialog;
    }
}

fn tell(server: &mut Server, connection: ConnectionId, outcome: Result<(), Notice>) {
    if let Err(notice) = outcome {
        show(server, connection, Some(Dialog::notice(notice, server.services.now())));
    }
}

/// Ends the attach, and hands the command and the keys after it to the client.
fn give_back(server: &mut Server, connection: ConnectionId, reason: Reason, command: Command) {
    let Some(viewer) = server.services.viewers.get_mut(connection) else { return };
    let typed = Bytes(std::mem::take(&mut viewer.unscanned));
    depart::detach(
        server,
        connection,
        Close { key: command.key(), typed, ..Close::because(reason) },
    );
}

fn paste(server: &mut Server, connection: ConnectionId) {
    let Some((_, harness)) = server.viewer(connection) else { return };
    let keys = harness.console.encode_paste(&server.copied);
    type_keys(server, connection, &keys);
}

fn go(server: &mut Server, connection: ConnectionId, target: Target) -> Result<(), Notice> {
    let Some((viewer, harness)) = server.viewer(connection) else { return Ok(()) };
    let names =
        viewer.navigation.find(target, harness.name(), &travel::windows(server, harness))?;
    travel::go_to_first(server, connection, &names).map_err(|error| error.message)
}

fn new_shell(server: &mut Server, connection: ConnectionId) -> Result<(), Notice> {
    let Some((viewer, harness)) = server.viewer(connection) else { return Ok(()) };
    let Some(commands) = &viewer.options.commands else { return Ok(()) };
    let mut request = ScratchRun {
        cols: Some(viewer.view.size[0].into()),
        rows: Some(viewer.view.size[1].into()),
        // The viewer is there before the shell's first output is read.
        attach: false,
        ..commands.shell.clone()
    };
    let folder = harness.workdir();
    if !is_gone(server, connection, folder.clone()) {
        request.definition.workdir = Some(Bytes::of(folder));
    }
    let (id, _) =
        scratchpad::run(server, connection, &request, None).map_err(|error| error.message)?;
    let Some(name) = server.harnesses.get(id).map(|it| it.name().to_owned()) else { return Ok(()) };
    if let Some(viewer) = server.services.viewers.get_mut(connection) {
        viewer.navigation.add_shell(&name);
    }
    travel::go_to_first(server, connection, &[name]).map_err(|error| error.message)
}

/// A folder that does not answer at once counts as there, and holds only the shell that enters it.
fn is_gone(server: &Server, connection: ConnectionId, folder: PathBuf) -> bool {
    let workers = server.services.reactor.workers();
    let answer = workers.run(Task::Viewer(connection), move || !folder.is_dir());
    answer.wait(MOMENT);
    Pending::take(&mut Some(answer)) == Some(true)
}

fn remove(server: &mut Server, connection: ConnectionId, yes: bool) -> Result<(), Notice> {
    let Some((viewer, harness)) = server.viewer(connection) else { return Ok(()) };
    let onward = viewer.navigation.after_removal(harness.name(), &travel::windows(server, harness));
    // It may have gone while the question was open.
    if harness.registration != Registration::Gone {
        if !yes {
            return Ok(());
        }
        harness.check_removable().map_err(|error| error.message)?;
        server.work_on_shown(connection, |harness, services| {
            harness.remove(harness.grace_ms(), services);
        });
    }
    if travel::go_to_first(server, connection, &onward).is_err() {
        show(server, connection, Some(Dialog::removing(server.services.now())));
    }
    Ok(())
}

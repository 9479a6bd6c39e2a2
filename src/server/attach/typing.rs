//! A viewer's turn: what its terminal has sent goes to the program, or is a command.

use super::{arrange, commands, depart, output, pointer};
use crate::escape::{reply, status};
use crate::protocol::{Close, Reason};
use crate::server::harness::Harness;
use crate::server::parts::Server;
use crate::server::reactor::{ConnectionId, Read};
use crate::server::viewer::{Dialog, Input, correct_size_reply, is_key_report};

pub fn give_turn(server: &mut Server, connection: ConnectionId, buffer: &mut [u8]) {
    match read(server, connection, buffer) {
        Some(inputs) => {
            for input in inputs {
                take(server, connection, input);
            }
            if server.services.viewers.get(connection).is_some_and(|it| it.detaches_by.is_some()) {
                commands::detach(server, connection);
            }
            output::refresh(server, connection);
        }
        None => depart::detach(server, connection, Close::because(Reason::HungUp)),
    }
}

/// What has come, up to the first command. `None` if the terminal has gone.
fn read(server: &mut Server, connection: ConnectionId, buffer: &mut [u8]) -> Option<Vec<Input>> {
    let now = server.services.now();
    let viewers = &mut server.services.viewers;
    let console = &server.harnesses.get(viewers.get(connection)?.focus())?.console;
    let shown = console.shown(viewers);
    let viewer = viewers.get_mut(connection)?;
    let situation = viewer.situation(&shown, now);
    let mut inputs = Vec::new();
    if !viewer.unscanned.is_empty() {
        viewer.unscanned = viewer.keys.scan(&viewer.unscanned, situation, &mut inputs).to_vec();
        return Some(inputs);
    }
    match if console.input.is_full() { Read::Nothing } else { viewer.tty.read(buffer) } {
        Read::Bytes(count) => {
            viewer.tty.queries.heard(now);
            viewer.unscanned = viewer.keys.scan(&buffer[..count], situation, &mut inputs).to_vec();
        }
        Read::Nothing if viewer.tty.channel.failure.is_none() => {
            if viewer.keys.deadline.is_some_and(|deadline| now >= deadline) {
                viewer.keys.release(situation, &mut inputs);
            }
        }
        Read::Nothing | Read::Closed => return None,
    }
    Some(inputs)
}

fn take(server: &mut Server, connection: ConnectionId, input: Input) {
    let Some(viewer) = server.services.viewers.get_mut(connection) else { return };
    let (focus, may_type) = (viewer.focus(), viewer.may_type());
    // Over a slow link, a terminal keeps the key modes of the window before for a while.
    let wants_releases = |it: &Harness| it.console.terminal.input_modes().kitty_flags != 0;
    let is_for_another = !viewer.navigation.trail().visits.is_empty()
        && !server.harnesses.get(focus).is_some_and(wants_releases);
    let wants_focus =
        server.harnesses.get(focus).is_some_and(|it| it.console.terminal.wants_focus_reports());
    match input {
        Input::Command(command) => commands::run(server, connection, command),
        Input::Unbound(key) => commands::refuse_key(server, connection, key),
        Input::Answer(key) => commands::answer(server, connection, key),
        Input::Typed(keys) => commands::type_keys(server, connection, &keys),
        Input::Pasted(text) => {
            if let Some(Dialog::Asking(_, prompt)) = &mut viewer.dialog {
                prompt.insert(&String::from_utf8_lossy(&text));
            }
        }
        // The question may cover something that a click would set off.
        Input::Report(_) if viewer.is_asked() => {}
        Input::Report(bytes) if is_key_report(&bytes) && is_for_another => {}
        Input::Report(bytes)
            if may_type && wants_focus && matches!(&bytes[..], b"\x1b[I" | b"\x1b[O") =>
        {
            server.work_on_shown(connection, |harness, services| {
                harness.console.report_focus(bytes.ends_with(b"I"), &mut services.reactor);
            });
        }
        Input::Report(bytes) => {
            if pointer::take(server, connection, &bytes).is_none() && may_type {
                server.deliver((focus, bytes));
            }
        }
        // The server has answered that one itself.
        Input::Reply { bytes, .. } if status::is_answer(&bytes) => {}
        Input::Reply { bytes, head } => take_reply(server, connection, &head, bytes),
    }
}

fn take_reply(server: &mut Server, connection: ConnectionId, head: &[u8], mut bytes: Vec<u8>) {
    let viewers = &mut server.services.viewers;
    let Some(viewer) = viewers.get_mut(connection) else { return };
    // The server sends these itself. One whose start has reached the program must be finished.
    if reply::topic(head) == reply::SIZE_REPORT && bytes == head {
        return;
    }
    if viewer.shape.has_status() {
        bytes = correct_size_reply(bytes, &viewer.shape, viewer.focus());
    }
    let cell = viewer.tty.graphics.cell;
    viewer.tty.graphics.overhear(head);
    let has_other_cells = viewer.tty.graphics.cell != cell;
    let unasked = (viewer.may_type() && viewer.view.is_live()).then(|| viewer.focus());
    let teaches = viewer.tty.queries.replied(head, bytes, unasked);
    let ready = viewer.tty.queries.take_ready();
    if teaches {
        viewers.colours.learn(head);
    }
    if has_other_cells {
        arrange::resize(server, connection);
    }
    for delivery in ready {
        if let Some(harness) = server.harnesses.get_mut(delivery.0) {
            harness.console.terminal.overhear(&delivery.1);
        }
        server.deliver(delivery);
    }
}

//! A viewer's turn: what its terminal has sent goes to the program, or is a command.

use super::{commands, depart, output};
use crate::protocol::{Close, Reason};
use crate::server::parts::Server;
use crate::server::reactor::{ConnectionId, Read};
use crate::server::viewer::Input;

pub fn give_turn(server: &mut Server, connection: ConnectionId, buffer: &mut [u8]) {
    match read(server, connection, buffer) {
        Some(inputs) => {
            for input in inputs {
                take(server, connection, input);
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
    let console = &server.harnesses.get(viewers.get(connection)?.shows)?.console;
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
            viewer.view.queries.heard(now);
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
    let for_program = match input {
        Input::Command(command) => return commands::run(server, connection, command),
        Input::Answer(yes) => return commands::answer(server, connection, yes),
        Input::Typed(keys) => return commands::type_keys(server, connection, &keys),
        _ if !viewer.may_type() => return,
        // The question may cover something that a click would set off.
        Input::Report(_) if viewer.is_asked() => return,
        Input::Report(bytes) => bytes,
        Input::Reply { bytes, certain } => {
            let is_live = viewer.view.is_live();
            if !viewer.view.queries.replied(certain, is_live) {
                return;
            }
            bytes
        }
    };
    server.work_on_shown(connection, |harness, services| {
        harness.console.write_input(&for_program, &mut services.reactor);
    });
}

//! A viewer and its keys, to and from a snapshot.

use std::io;

use super::keys::Scanner;
use super::view::View;
use super::{Dialog, Ending, Tty, Viewer};
use crate::config::bytes::Bytes;
use crate::escape::input::Position;
use crate::protocol::Attach;
use crate::server::reactor::{ConnectionId, HarnessId, Port, Reactor};
use crate::server::snapshot::{self, Inherited, Kept, KeyPosition};
use crate::session::Navigation;

impl Viewer {
    pub(super) fn save(&self, kept: &mut Kept) -> snapshot::Viewer {
        let save_ending = |Ending { reason, code, gone, deadline }| snapshot::Ending {
            reason,
            code,
            gone,
            deadline,
        };
        snapshot::Viewer {
            connection: self.connection.0,
            shows: self.shows.0,
            options: Attach { typed: Bytes(self.unscanned.clone()), ..self.options.clone() },
            tty: self.tty.channel.save(kept),
            attached_at: self.attached_at,
            keys: save_keys(self.keys.clone()),
            view: self.view.save(),
            trail: self.navigation.trail().clone(),
            dialog: self.dialog.as_ref().map(Dialog::save),
            ending: self.ending.map(save_ending),
        }
    }

    pub fn save_for_keeper(&self, kept: &mut Kept) -> snapshot::Viewer {
        let mut saved = self.save(kept);
        saved.tty.queue = snapshot::Bulk::default();
        saved.options.typed.0.clear();
        saved
    }

    pub fn restore(
        mut saved: snapshot::Viewer,
        reactor: &Reactor,
        inherited: &mut Inherited,
    ) -> io::Result<Self> {
        let restore_ending = |snapshot::Ending { reason, code, gone, deadline }| Ending {
            reason,
            code,
            gone,
            deadline,
        };
        let connection = ConnectionId(saved.connection);
        let channel = reactor.restore(saved.tty, Port::Tty(connection), inherited)?;
        Ok(Self {
            connection,
            shows: HarnessId(saved.shows),
            tty: Tty::new(channel, saved.options.shared),
            unscanned: std::mem::take(&mut saved.options.typed.0),
            options: saved.options,
            attached_at: saved.attached_at,
            keys: restore_keys(saved.keys),
            view: View::restore(saved.view),
            navigation: Navigation::new(saved.trail),
            dialog: saved.dialog.map(Dialog::restore),
            ending: saved.ending.map(restore_ending),
            known_undo: None,
        })
    }
}

fn save_keys(keys: Scanner) -> snapshot::Keys {
    let Scanner { state, sequence, released, armed, swallowed, dropping, last_read, deadline } =
        keys;
    let state = match state {
        Position::Ground => KeyPosition::Ground,
        Position::Escape => KeyPosition::Escape,
        Position::Csi => KeyPosition::Csi,
        Position::Ss3 => KeyPosition::Ss3,
        Position::StringStart => KeyPosition::StringStart,
        Position::String => KeyPosition::String,
        Position::StringEnd => KeyPosition::StringEnd,
        Position::Mouse(left) => KeyPosition::Mouse(left),
        Position::Paste(seen) => KeyPosition::Paste(seen),
    };
    snapshot::Keys { state, sequence, released, armed, swallowed, dropping, last_read, deadline }
}

fn restore_keys(saved: snapshot::Keys) -> Scanner {
    let snapshot::Keys {
        state,
        sequence,
        released,
        armed,
        swallowed,
        dropping,
        last_read,
        deadline,
    } = saved;
    let state = match state {
        KeyPosition::Ground => Position::Ground,
        KeyPosition::Escape => Position::Escape,
        KeyPosition::Csi => Position::Csi,
        KeyPosition::Ss3 => Position::Ss3,
        KeyPosition::StringStart => Position::StringStart,
        KeyPosition::String => Position::String,
        KeyPosition::StringEnd => Position::StringEnd,
        KeyPosition::Mouse(left) => Position::Mouse(left),
        KeyPosition::Paste(seen) => Position::Paste(seen),
    };
    Scanner { state, sequence, released, armed, swallowed, dropping, last_read, deadline }
}

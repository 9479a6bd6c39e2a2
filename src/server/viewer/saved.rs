//! A viewer and its keys, to and from a snapshot.

use std::io;

use super::keys::Scanner;
use super::queries::Queries;
use super::saved_layout::{restore_layout, save_layout};
use super::view::View;
use super::{Bearings, Dialog, Ending, Shape, Split, Tty, Viewer};
use crate::config::bytes::Bytes;
use crate::escape::input::Position;
use crate::protocol::Attach;
use crate::server::reactor::{ConnectionId, HarnessId, Port, Reactor};
use crate::server::snapshot::{self, Inherited, Kept, KeyPosition};
use crate::session::{Keymap, Layout, Navigation, StatusRows};
use crate::terminal::{Formats, Graphics};

impl Viewer {
    pub(super) fn save(&self, kept: &mut Kept) -> snapshot::Viewer {
        let save_ending = |Ending { reason, code, gone, deadline }| snapshot::Ending {
            reason,
            code,
            gone,
            deadline,
        };
        let Graphics { shows, asked, cell } = self.tty.graphics;
        snapshot::Viewer {
            connection: self.connection.0,
            shows: self.focus().0,
            layout: Some(save_layout(&self.layout)),
            size: Some(self.shape.size),
            has_status: self.shape.has_status(),
            has_second_status: self.shape.status.count > 1,
            is_status_on_top: self.shape.status.is_on_top,
            relayed: Vec::new(),
            detaches_by: self.detaches_by,
            graphics: snapshot::Graphics { shows: shows.0, asked: asked.0, cell },
            options: Attach { typed: Bytes(self.unscanned.clone()), ..self.options.clone() },
            tty: self.tty.channel.save(kept),
            attached_at: self.attached_at,
            keys: save_keys(&self.keys),
            view: self.view.save(self.tty.queries.save()),
            trail: self.navigation.trail().clone(),
            dialog: self.dialog.as_ref().map(Dialog::save),
            ending: self.ending.map(save_ending),
        }
    }

    pub fn save_for_keeper(&self, kept: &mut Kept) -> snapshot::Viewer {
        let mut saved = self.save(kept);
        saved.tty.queue = snapshot::Bulk::default();
        saved.options.typed.0.clear();
        saved.view.queries.open.clear();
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
        let layout = saved.layout.and_then(restore_layout);
        let layout = layout.unwrap_or_else(|| Layout::of(HarnessId(saved.shows)));
        let count = usize::from(saved.has_status) + usize::from(saved.has_second_status);
        let status = StatusRows { count, is_on_top: saved.is_status_on_top };
        let shape = Shape::new(saved.size.unwrap_or(saved.view.size), status, &layout);
        let mut tty = Tty::new(channel, saved.options.shared);
        let ready = (layout.focus, std::mem::take(&mut saved.view.answers));
        let queries = std::mem::take(&mut saved.view.queries);
        tty.queries = Queries::restore(queries, saved.relayed, ready, reactor.now());
        let snapshot::Graphics { shows, asked, cell } = saved.graphics;
        tty.graphics = Graphics { shows: Formats(shows), asked: Formats(asked), cell };
        let split = shape.is_split().then(|| Split::new(&mut tty, shape.size[1].into(), true));
        let mut new = Self::new(connection, saved.options, tty, HarnessId(saved.shows));
        let keys = restore_keys(saved.keys, std::mem::take(&mut new.keys.keymap));
        Ok(Self {
            attached_at: saved.attached_at,
            keys,
            view: View::restore(saved.view, if shape.is_split() { 0 } else { shape.status.count }),
            split,
            detaches_by: saved.detaches_by,
            bearings: Bearings { due: Some(0), ..Bearings::default() },
            navigation: Navigation::new(saved.trail),
            dialog: saved.dialog.map(Dialog::restore),
            ending: saved.ending.map(restore_ending),
            shape,
            layout,
            ..new
        })
    }
}

fn save_keys(keys: &Scanner) -> snapshot::Keys {
    let Scanner { state, released, dropping, last_read, deadline, .. } = *keys;
    let (sequence, armed, swallowed) =
        (keys.sequence.clone(), keys.armed.clone(), keys.swallowed.clone());
    let state = match state {
        Position::Ground => KeyPosition::Ground,
        Position::Character(left) => KeyPosition::Character(left),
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

fn restore_keys(saved: snapshot::Keys, keymap: Keymap) -> Scanner {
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
        KeyPosition::Character(left) => Position::Character(left),
        KeyPosition::Escape => Position::Escape,
        KeyPosition::Csi => Position::Csi,
        KeyPosition::Ss3 => Position::Ss3,
        KeyPosition::StringStart => Position::StringStart,
        KeyPosition::String => Position::String,
        KeyPosition::StringEnd => Position::StringEnd,
        KeyPosition::Mouse(left) => Position::Mouse(left),
        KeyPosition::Paste(seen) => Position::Paste(seen),
    };
    Scanner {
        keymap,
        repeats_until: 0,
        held_key: None,
        class: None,
        state,
        sequence,
        released,
        armed,
        swallowed,
        dropping,
        last_read,
        deadline,
    }
}

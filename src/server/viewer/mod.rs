//! One attached terminal. It belongs to the server, and `shows` says which harness it is on.
//!
//! Its parts know nothing of descriptors or of harnesses: `keys` sorts what it sends, `view`
//! decides what it is sent, and `queries` sees that a program's question has one answer.

mod dialog;
mod keys;
mod link;
mod painting;
mod queries;
mod saved;
pub mod table;
mod view;

pub use dialog::Dialog;
use keys::Scanner;
pub use keys::{Input, Situation, interrupts};
pub use link::{Link, Tty};
pub use view::Parting;
use view::{Scene, View};

use super::reactor::{ConnectionId, HarnessId, earliest};
use crate::protocol::{Attach, Reason};
use crate::session::Navigation;
use crate::sys::clock;
use crate::terminal::{INTERRUPT, Terminal, Undo};

const DISCARDING: &str = "harness: the program is not reading, so further input is discarded";
/// The client pushed the user's title when it attached. This brings it back, and keeps it pushed.
const RESTORE_TITLE: &[u8] = b"\x1b[23;0t\x1b[22;0t";

pub struct Viewer {
    pub connection: ConnectionId,
    pub shows: HarnessId,
    pub options: Attach,
    pub tty: Tty,
    /// When it came to this harness, in Unix seconds.
    pub attached_at: u64,
    pub keys: Scanner,
    /// Keys that wait for its next turn, since a turn has one command at most.
    pub unscanned: Vec<u8>,
    pub view: View,
    pub navigation: Navigation,
    pub dialog: Option<Dialog>,
    /// The harness has no more to show.
    pub ending: Option<Ending>,
    /// What its client has, in case the server dies.
    pub known_undo: Option<Undo>,
}

#[derive(Clone, Copy)]
pub struct Ending {
    pub reason: Reason,
    pub code: Option<i32>,
    pub gone: bool,
    /// When the viewer is let go even if it has not seen the last output.
    pub deadline: Option<u64>,
}

/// A harness as a viewer sees it.
pub struct Shown<'a> {
    pub id: HarnessId,
    pub name: &'a str,
    pub terminal: &'a Terminal,
    pub revision: u64,
    /// The latest of its viewers that may type.
    pub writer: Option<ConnectionId>,
    /// Its program is not reading, and input is thrown away.
    pub is_discarding: bool,
}

/// What a viewer needs next.
pub enum Next {
    /// A turn at this time, if no event gives it one before.
    Turn(Option<u64>),
    /// To leave its harness.
    Leave(Ending),
}

impl Viewer {
    /// The harness has taken its size already, if it will.
    pub fn new(
        connection: ConnectionId,
        mut options: Attach,
        mut tty: Tty,
        size: [u16; 4],
        shown: &Shown,
        now: u64,
    ) -> Self {
        let trail = options.commands.as_mut().map(|commands| std::mem::take(&mut commands.trail));
        let first_line = first_line(shown.terminal, options.from_line, options.lines);
        Self {
            connection,
            shows: shown.id,
            view: View::new(&mut tty, size, first_line, options.in_place, now),
            unscanned: std::mem::take(&mut options.typed.0),
            options,
            tty,
            attached_at: clock::unix_s(),
            keys: Scanner::default(),
            navigation: Navigation::new(trail.unwrap_or_default()),
            dialog: None,
            ending: None,
            known_undo: None,
        }
    }

    /// Ends its view of the harness with this name.
    pub fn leave(&mut self, name: &str, terminal: &Terminal, now: u64) -> Parting {
        let parting = self.view.leave(&mut self.tty, terminal, now);
        self.navigation.leave(name, parting.line);
        parting
    }

    /// After `leave`, starts on another harness, over what the terminal shows.
    pub fn show(&mut self, parting: &Parting, size: [u16; 4], shown: &Shown, now: u64) {
        self.tty.queue().extend_from_slice(&[&parting.undo, RESTORE_TITLE].concat());
        let first_line =
            first_line(shown.terminal, self.navigation.line_of(shown.name), self.options.lines);
        self.view = View::new(&mut self.tty, size, first_line, true, now);
        self.shows = shown.id;
        self.attached_at = clock::unix_s();
        self.dialog = None;
        self.ending = None;
    }

    /// After a death of the loop, paints the screen over whatever the terminal shows.
    pub fn start_over(&mut self, size: [u16; 4], terminal: &Terminal, now: u64) {
        self.tty.queue().extend_from_slice(INTERRUPT);
        terminal.undo().write(self.tty.queue());
        self.view = View::new(&mut self.tty, size, terminal.top_line(), true, now);
        self.keys = Scanner::default();
        self.dialog = None;
        self.ending = None;
    }

    /// What its keys mean at this moment.
    pub fn situation(&self, shown: &Shown, now: u64) -> Situation {
        let is_joining = !self.view.is_painted()
            && shown.writer == Some(self.connection)
            && self.view.queries.late == 0;
        Situation {
            now,
            prefix: self.options.prefix,
            screen_keys: self.options.screen_keys,
            kitty: shown.terminal.input_modes().kitty_flags != 0,
            live: self.view.is_live() || is_joining,
            reply_due: self.view.queries.is_reply_due(),
            asking: self.is_asked(),
        }
    }

    /// Whether what it types goes to the program.
    pub fn may_type(&self) -> bool {
        !self.options.read_only && !self.is_leaving()
    }

    pub fn is_asked(&self) -> bool {
        self.dialog == Some(Dialog::ConfirmRemoval)
    }

    /// It has removed its harness, and has nowhere to go.
    pub fn is_leaving(&self) -> bool {
        matches!(self.dialog, Some(Dialog::Removing { .. }))
    }

    pub fn end_notice(&mut self) {
        self.dialog.take_if(|dialog| matches!(dialog, Dialog::Notice { .. }));
    }

    /// Sends what the terminal can take.
    pub fn advance(&mut self, shown: &Shown, now: u64) -> Next {
        let is_over = self.dialog.as_ref().and_then(Dialog::deadline).is_some_and(|at| now >= at);
        if is_over || self.ending.is_some() {
            if self.is_leaving() {
                let reason = Reason::Removed;
                return Next::Leave(Ending { reason, code: Some(0), gone: true, deadline: None });
            }
            self.end_notice();
        }
        let cols = self.view.size[0].into();
        let message = self.dialog.as_ref().and_then(|dialog| dialog.message(shown.name, cols));
        let scene = Scene {
            terminal: shown.terminal,
            revision: shown.revision,
            may_be_live: shown.writer == Some(self.connection),
            message: message.as_deref().or(shown.is_discarding.then_some(DISCARDING)),
        };
        let view = self.view.advance(&mut self.tty, &scene, now);
        // A question stays until it is answered, or its answer would go to something else.
        let ending = self.ending.filter(|_| self.dialog.is_none());
        let last_look = ending.and_then(|ending| ending.deadline);
        if let Some(ending) = ending
            && (self.view.is_up_to_date(&self.tty, &scene) || last_look.is_some_and(|at| now >= at))
        {
            return Next::Leave(ending);
        }
        let dialog = self.dialog.as_ref().and_then(Dialog::deadline);
        Next::Turn(earliest([view, self.keys.deadline, dialog, last_look]))
    }
}

/// Where a replay starts: after what the terminal has, and with at most `lines` of history.
fn first_line(terminal: &Terminal, from_line: Option<u64>, lines: Option<usize>) -> u64 {
    let unseen = from_line.unwrap_or(terminal.first_line());
    let wanted = lines.map_or(0, |lines| terminal.history_start(lines));
    unseen.max(wanted).min(terminal.top_line())
}

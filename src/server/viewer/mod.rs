//! One attached terminal. It belongs to the server, and its `layout` says which windows it is on.
//!
//! Its parts know nothing of descriptors or of harnesses: `keys` sorts what it sends, `view`
//! decides what it is sent of one window and `split` of several, and `queries` sees that
//! a program's question has one answer.

mod alert;
mod backticks;
mod colours;
mod dialog;
mod errand;
mod keys;
mod link;
mod painting;
mod places;
mod profile;
mod queries;
mod saved;
mod saved_layout;
mod shape;
mod showing;
mod shown;
mod split;
pub mod table;
mod view;

use std::collections::HashSet;
use std::sync::Arc;

use backticks::Ticker;
pub use dialog::{Dialog, Question};
pub use errand::Errand;
use keys::Scanner;
pub use keys::{Input, Situation, cancels, interrupts, is_key_report};
pub use link::{Link, Tty};
use places::Places;
use profile::keymap_of;
use queries::SILENCE_MS;
pub use queries::{Delivery, Query};
pub use saved_layout::{restore_layout, restore_shelf, save_layout, save_shelf};
pub use shape::{Shape, correct_size_reply, size_report};
pub use shown::Shown;
use split::Split;
pub use view::Parting;
use view::View;

use super::reactor::{ConnectionId, HarnessId};
use crate::limits::VIEWER_STRING_BYTES;
use crate::protocol::{Attach, Profile, Reason};
use crate::session::{Layout, Line, Navigation};
use crate::terminal::{Terminal, Undo};

pub struct Viewer {
    pub connection: ConnectionId,
    pub options: Attach,
    pub tty: Tty,
    /// When it came to the harness in focus, in Unix seconds.
    pub attached_at: u64,
    pub keys: Scanner,
    /// Keys that wait for its next turn, since a turn has one command at most.
    pub unscanned: Vec<u8>,
    /// Only `attach/arrange.rs` changes these two.
    pub layout: Layout<HarnessId>,
    pub shape: Shape,
    /// It is idle while there is a `split`.
    pub view: View,
    split: Option<Split>,
    /// It has been told to detach, and does so by this time; see `stays_until`.
    pub detaches_by: Option<u64>,
    pub bearings: Bearings,
    /// That of its session, as its keys and its tickers last followed it.
    profile: Option<Arc<Profile>>,
    pub tickers: Vec<Ticker>,
    /// What it has been told of hidden windows, for as long as that holds.
    pub alerts: HashSet<(HarnessId, Alert)>,
    /// A shell that only fills a region which screen would have left blank, until a key is typed.
    pub spare_shell: Option<HarnessId>,
    pub navigation: Navigation,
    pub dialog: Option<Dialog>,
    /// The harness in focus has no more to show.
    pub ending: Option<Ending>,
    /// The window in focus has had the press of a mouse button, and gets what follows from it.
    pub is_dragging: bool,
    /// Its probe has come back, so it must go.
    pub is_looped: bool,
    /// A later viewer's probe has passed through what it shows. If there is a loop, that one made it.
    is_relieved: bool,
    /// What its client has, in case the server dies.
    pub known_undo: Option<Undo>,
    /// What tidies up after earlier windows, for as long as it may not have reached the terminal.
    unsent_undo: Vec<u8>,
    /// The latest desktop notification, until its terminal can take it.
    notification: Option<String>,
}

/// What tells the user where they are. `attach/bearings.rs` keeps it up to date.
#[derive(Default)]
pub struct Bearings {
    pub session: String,
    pub status: Line,
    /// The caption of each region.
    pub names: Vec<String>,
    /// They are whole rows already, from a format string.
    pub are_names_drawn: bool,
    /// When it is to be looked over.
    pub due: Option<u64>,
    pub last_look: u64,
    /// Of any window of the session.
    pub last_output: Option<u64>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Alert {
    Activity,
    Bell,
    Silence,
}

/// Nothing tells when another command comes to the foreground, so it is looked for this long after
/// the last output, which may have been the echo of its name.
const COMMAND_START_MS: [u64; 3] = [200, 1000, 4000];

impl Bearings {
    pub fn note_look(&mut self, now: u64) {
        self.last_look = now;
        let mut looks = COMMAND_START_MS.iter().filter_map(|delay| Some(self.last_output? + delay));
        self.due = looks.find(|&at| at > now);
    }
}

#[derive(Clone, Copy)]
pub struct Ending {
    pub reason: Reason,
    pub code: Option<i32>,
    pub gone: bool,
    /// When the viewer is let go even if it has not seen the last output.
    pub deadline: Option<u64>,
}

/// What a viewer needs next.
pub enum Next {
    /// A turn at this time, if no event gives it one before.
    Turn(Option<u64>),
    /// To leave the harness in focus.
    Leave(Ending),
}

impl Viewer {
    /// It shows nothing until it has been arranged.
    pub fn new(
        connection: ConnectionId,
        mut options: Attach,
        mut tty: Tty,
        first: HarnessId,
    ) -> Self {
        tty.places = Places::of(&options);
        let trail = options.commands.as_mut().map(|commands| std::mem::take(&mut commands.trail));
        Self {
            connection,
            unscanned: std::mem::take(&mut options.typed.0),
            keys: Scanner::new(keymap_of(&options, None)),
            options,
            tty,
            attached_at: 0,
            layout: Layout::of(first),
            shape: Shape::default(),
            view: View::idle(),
            split: None,
            detaches_by: None,
            bearings: Bearings::default(),
            profile: None,
            tickers: Vec::new(),
            alerts: HashSet::new(),
            spare_shell: None,
            navigation: Navigation::new(trail.unwrap_or_default()),
            dialog: None,
            ending: None,
            is_dragging: false,
            is_looped: false,
            is_relieved: false,
            known_undo: None,
            unsent_undo: Vec::new(),
            notification: None,
        }
    }

    pub fn take_profile(&mut self, profile: Option<&Arc<Profile>>) {
        if self.profile.as_ref().map(Arc::as_ptr) != profile.map(Arc::as_ptr) {
            self.profile = profile.cloned();
            self.keys.keymap = keymap_of(&self.options, self.profile.as_deref());
            profile::follow_backticks(&mut self.tickers, self.profile.as_deref());
        }
    }

    /// The harness that its keys go to.
    pub fn focus(&self) -> HarnessId {
        self.layout.focus
    }

    pub fn shows(&self, harness: HarnessId) -> bool {
        self.shape.region(harness).is_some()
    }

    /// Whether its client leaves the commands to the server, and so knows of sessions.
    pub fn has_commands(&self) -> bool {
        self.options.commands.is_some()
    }

    /// Whether its regions are what the next attach to its session gets.
    pub fn sets_layout(&self) -> bool {
        self.has_commands() && !self.options.read_only
    }

    /// What its keys mean at this moment.
    pub fn situation(&self, shown: &Shown, now: u64) -> Situation {
        let is_joining = !self.view.is_painted() && shown.writer == Some(self.connection);
        Situation {
            now,
            kitty: shown.terminal.input_modes().kitty_flags != 0,
            live: self.view.is_live() || is_joining,
            reply_due: self.tty.queries.is_reply_due(now),
            guards_replies: self.tty.queries.is_reply_due_elsewhere(self.focus(), now),
            asking: self.is_asked(),
            takes_text: matches!(self.dialog, Some(Dialog::Asking(..))),
            reads_reports: self.shape.has_status(),
        }
    }

    /// Whether what it types goes to the program.
    pub fn may_type(&self) -> bool {
        !self.options.read_only && !self.is_leaving()
    }

    pub fn is_asked(&self) -> bool {
        matches!(
            self.dialog,
            Some(Dialog::ConfirmRemoval | Dialog::ConfirmQuit | Dialog::Asking(..))
        )
    }

    /// It is about to detach, or has removed its harness and has nowhere to go.
    pub fn is_leaving(&self) -> bool {
        self.detaches_by.is_some() || self.is_removing()
    }

    fn is_removing(&self) -> bool {
        matches!(self.dialog, Some(Dialog::Removing { .. }))
    }

    /// While its terminal has yet to send a reply, or the release of the key that was last pressed
    /// for us, until when that is waited for. If the viewer left, it would land in the user's shell.
    fn stays_until(&self, terminal: &Terminal, now: u64) -> Option<u64> {
        let release = self.keys.release_comes_by().filter(|_| terminal.wants_key_releases());
        release.max(self.tty.queries.reply_comes_by()).filter(|&until| now < until)
    }

    /// It has been told to detach. Returns whether that has to wait.
    pub fn puts_off_detach(&mut self, terminal: &Terminal, now: u64) -> bool {
        let until = self.stays_until(terminal, now);
        // A program that keeps asking must not keep the user.
        let latest = self.detaches_by.unwrap_or(now + SILENCE_MS);
        self.detaches_by = until.map(|until| until.min(latest)).filter(|&by| now < by);
        self.detaches_by.is_some()
    }

    pub fn end_notice(&mut self) {
        self.dialog.take_if(|dialog| matches!(dialog, Dialog::Notice { .. }));
    }

    /// It is painted only for the sake of regions or of a message, so it is sent separately what
    /// a program has for the terminal itself.
    pub fn takes_relays(&self) -> bool {
        let is_covered = self.dialog.is_some() && self.view.is_painted();
        (self.split.is_some() || is_covered) && self.tty.queued() < VIEWER_STRING_BYTES
    }
}

//! What a viewer's terminal is sent: starting on its windows, keeping up with them, and leaving.

use super::link::Link;
use super::shown::{Scene, Shown};
use super::split::{RESTORE_TITLE, Regions, Split};
use super::view::{Parting, Start, View};
use super::{Dialog, Ending, Next, Viewer};
use crate::escape::probe;
use crate::limits::VIEWER_QUEUE_BYTES;
use crate::protocol::Reason;
use crate::protocol::far_link::Mark;
use crate::server::reactor::{HarnessId, earliest};
use crate::session::{self, message_row};
use crate::sys::clock;
use crate::terminal::{INTERRUPT, Terminal, Undo};

const DISCARDING: &str = "harness: the program is not reading, so further input is discarded";

impl Viewer {
    /// Starts on its shape. `heading` names the harness in focus to a user.
    pub fn show(&mut self, focus: &Shown, heading: &str, in_place: bool, now: u64) {
        let from_line = self.options.from_line.take().or(self.navigation.line_of(focus.name));
        let follows_another = self.navigation.follows_another(focus.name);
        self.is_relieved = false;
        self.send_probe();
        self.name_the_place(focus.name);
        if self.shape.is_split() {
            self.tty.hold();
            self.split = Some(Split::new(&mut self.tty, self.shape.size[1].into(), in_place));
            self.tty.mark_place(from_line.unwrap_or(0), false);
        } else {
            let start = Start {
                first_line: first_line(focus.terminal, from_line, self.options.lines),
                in_place,
                status_rows: self.shape.status.count,
                divider: follows_another.then(|| session::divider(heading, self.shape.room().0)),
            };
            let size = self.shape.size_of(self.focus());
            self.view = View::new(&mut self.tty, size, start, now);
        }
        self.attached_at = clock::unix_s();
    }

    fn name_the_place(&mut self, name: &str) {
        if let Some(places) = &mut self.tty.places {
            places.follow(name);
        }
    }

    /// The terminal must not be inside a sequence.
    fn send_probe(&mut self) {
        if let Some(number) = self.options.probe {
            self.tty.queue().extend_from_slice(probe::sequence(number).as_bytes());
        }
    }

    /// A probe is among the output of a harness that it shows.
    pub fn hear_probe(&mut self, number: u32) {
        if self.options.probe == Some(number) {
            self.is_looped = true;
        } else {
            self.is_relieved = true;
        }
    }

    /// Stops showing its shape.
    pub fn leave(&mut self, focus: &Shown, heading: &str, now: u64) -> Parting {
        self.tty.flush();
        let mut undo = std::mem::take(&mut self.unsent_undo);
        if self.tty.queued() == 0 || undo.len() > VIEWER_QUEUE_BYTES {
            undo.clear();
        }
        let parting = match self.split.take() {
            Some(split) => self.leave_split(&split, focus, heading, now),
            None => {
                let parting = self.view.leave(&mut self.tty, focus.terminal, now);
                self.navigation.leave(focus.name, parting.line);
                if !self.view.owes_divider() {
                    self.navigation.note_in_scrollback(focus.name);
                }
                parting
            }
        };
        self.view = View::idle();
        undo.extend_from_slice(&parting.undo);
        if let Some(places) = &self.tty.places {
            places.write(&Mark::Release, &mut undo);
        }
        Parting { undo, ..parting }
    }

    /// The terminal is left with the text of the window in focus.
    fn leave_split(&mut self, split: &Split, focus: &Shown, heading: &str, now: u64) -> Parting {
        if self.tty.queued() > 0 {
            self.tty.discard(now);
        }
        let (mut undo, mut park) = (INTERRUPT.to_vec(), Vec::new());
        split.undo().write(&mut undo);
        let cols = self.shape.room().0;
        focus.terminal.park_under(&session::divider(heading, cols), cols, &mut park);
        Parting { line: self.navigation.pass(focus.name), undo, park, clear: Vec::new() }
    }

    /// After `leave`, gets the terminal ready to `show` something else. With `for_good`, the screen
    /// is kept, to go into the scrollback.
    pub fn tidy(&mut self, name: &str, mut parting: Parting, for_good: bool) {
        if !for_good {
            parting.undo.append(&mut parting.clear);
        }
        self.tty.queue().extend_from_slice(&[&parting.undo, RESTORE_TITLE].concat());
        self.unsent_undo = parting.undo;
        if for_good {
            self.tty.queue().extend_from_slice(&parting.park);
            self.navigation.note_in_scrollback(name);
        }
    }

    /// After a death of the loop, its terminal has the history, and may be in any state.
    pub fn start_over(&mut self, terminal: &Terminal) {
        self.tty.queue().extend_from_slice(INTERRUPT);
        self.undo(terminal).write(self.tty.queue());
        self.options.from_line = Some(terminal.top_line());
        self.options.in_place = true;
        self.shape.regions.clear();
        self.view = View::idle();
        self.split = None;
        self.keys = super::Scanner::new(std::mem::take(&mut self.keys.keymap));
        self.dialog = None;
        self.ending = None;
    }

    /// It has another shape, with the same window or with regions as before.
    pub fn reshape(&mut self, terminal: &Terminal, now: u64) {
        let (size, status_rows) = (self.shape.size_of(self.focus()), self.shape.status.count);
        match &mut self.split {
            Some(split) => split.forget(),
            None => self.view.reshape(&mut self.tty, terminal, size, status_rows, now),
        }
    }

    /// Paints everything again.
    pub fn redraw(&mut self, terminal: &Terminal) {
        match &mut self.split {
            Some(split) => split.forget(),
            None => self.view.redraw(&mut self.tty, terminal),
        }
    }

    /// What would give its terminal the defaults back now.
    pub fn undo(&self, terminal: &Terminal) -> Undo {
        self.split.as_ref().map_or_else(|| self.view.undo(terminal), Split::undo)
    }

    /// The first row of a harness that is not in the terminal's scrollback. A live terminal moves rows
    /// out of there by itself, so it gives 0.
    pub fn first_unseen(&self, harness: HarnessId, name: &str) -> u64 {
        let present = if self.shape.only() == Some(harness) { self.view.top_line() } else { 0 };
        if self.view.is_live() {
            0
        } else {
            present.max(self.navigation.line_of(name).unwrap_or(0))
        }
    }

    /// Sends what the terminal can take. `shown` has the harness of each region.
    pub fn advance(&mut self, shown: &[Shown], now: u64) -> Next {
        let is_over = self.dialog.as_ref().and_then(Dialog::deadline).is_some_and(|at| now >= at);
        let terminal = shown[self.place_of_focus()].terminal;
        let stays_until = self.stays_until(terminal, now);
        if is_over || self.ending.is_some() {
            if self.is_removing() && stays_until.is_some() && !is_over {
                return Next::Turn(stays_until);
            }
            if self.is_removing() {
                let reason = Reason::Removed;
                return Next::Leave(Ending { reason, code: Some(0), gone: true, deadline: None });
            }
            self.end_notice();
        }
        if self.tty.queries.expire(now) && self.view.is_live() {
            self.view.fall_silent();
        }
        let was_live = self.view.is_live();
        let (output, is_up_to_date) = self.send(shown, now);
        // The first is lost if a viewer on its way was not live, as after a resize.
        if self.view.is_live() && !was_live && !self.is_relieved {
            self.send_probe();
            self.tty.flush();
        }
        if !self.view.is_live() && self.tty.queued() >= VIEWER_QUEUE_BYTES {
            // It has fallen behind, and no program is to wait for it.
            self.tty.queries.give_up(now);
        }
        // A question stays until it is answered, or its answer would go to something else.
        let ending = self.ending.filter(|_| self.dialog.is_none());
        let last_look = ending.and_then(|ending| ending.deadline);
        // Sending may have asked the terminal something.
        let stays_until = ending.and_then(|_| self.stays_until(terminal, now));
        if let Some(ending) = ending
            && (is_up_to_date && stays_until.is_none() || last_look.is_some_and(|at| now >= at))
        {
            return Next::Leave(ending);
        }
        let dialog = self.dialog.as_ref().and_then(Dialog::deadline);
        let Self { keys, tty, bearings, .. } = self;
        Next::Turn(earliest([
            output,
            keys.deadline,
            dialog,
            last_look,
            stays_until,
            self.detaches_by,
            tty.queries.deadline(),
            bearings.due,
        ]))
    }

    fn place_of_focus(&self) -> usize {
        self.shape.windows().position(|window| window == self.focus()).unwrap_or(0)
    }

    /// Returns when to send more, and whether the terminal has all that it needs of the focus.
    fn send(&mut self, shown: &[Shown], now: u64) -> (Option<u64>, bool) {
        let at = self.place_of_focus();
        let (focus, cols) = (&shown[at], self.shape.room().0);
        self.send_notification(focus.terminal);
        self.name_the_place(focus.name);
        let message = self
            .dialog
            .as_ref()
            .and_then(|dialog| dialog.row(focus.name, cols, self.options.screen_keys));
        let message =
            message.or_else(|| focus.is_discarding.then(|| message_row(DISCARDING, cols)));
        let status = self.shape.has_status().then_some(&self.bearings.status.bytes[..]);
        let message = message.map(|message| match status.and_then(|it| it.split_once('\n')) {
            Some((caption, _)) => format!("{caption}\n{message}"),
            None => message,
        });
        let last_row = message.as_deref().or(status);
        if let Some(split) = &mut self.split {
            let (names, are_names_drawn) = (&self.bearings.names, self.bearings.are_names_drawn);
            let scene =
                Regions { shape: &self.shape, shown, names, are_names_drawn, focus: at, last_row };
            return (split.advance(&mut self.tty, &scene, now), true);
        }
        let is_notice = matches!(self.dialog, Some(Dialog::Notice { .. }));
        let may_be_live = focus.writer == Some(self.connection);
        let scene = Scene {
            terminal: focus.terminal,
            revision: focus.revision,
            may_be_live,
            last_row,
            is_notice,
        };
        let next = self.view.advance(&mut self.tty, &scene, now);
        (next, self.view.is_up_to_date(&self.tty, &scene))
    }
}

/// Where a replay starts: after what the terminal has, and with at most `lines` of history.
fn first_line(terminal: &Terminal, from_line: Option<u64>, lines: Option<usize>) -> u64 {
    // From row 0 it has had nothing, and so has missed nothing.
    let unseen = from_line.filter(|&line| line > 0).unwrap_or(terminal.first_line());
    let wanted = lines.map_or(0, |lines| terminal.history_start(lines));
    unseen.max(wanted).min(terminal.top_line())
}

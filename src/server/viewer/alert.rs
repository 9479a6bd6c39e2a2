//! Telling a viewer of a harness that it does not show.

use super::link::Link;
use super::{Dialog, Viewer};
use crate::limits::VIEWER_QUEUE_BYTES;
use crate::session::{Command, Target};
use crate::terminal::Terminal;

impl Viewer {
    /// `line` is inert text, and `window` is for one of its own session. It does not take the place of a question.
    pub fn alert(&mut self, line: &str, window: Option<u32>, can_visit: bool, now: u64) {
        // OSC 9 is the notification that most terminals know, and the bell serves the others. Our
        // name comes first, since a number there would make it another command.
        self.notification = Some(format!("\x1b]9;harness: {line}\x07\x07"));
        if self.is_asked() || self.is_leaving() {
            return;
        }
        let keys = self.keys.keymap.keys_for(&Command::Go(Target::Needy));
        let hint =
            keys.filter(|_| can_visit && self.has_commands()).map(|keys| format!("  ({keys})"));
        let place = window.map(|number| format!("window {number}: ")).unwrap_or_default();
        self.dialog = Some(Dialog::alert(place + line + &hint.unwrap_or_default(), now));
    }

    /// A live terminal may be inside one of the program's sequences, and gets it after that.
    pub(super) fn send_notification(&mut self, focus: &Terminal) {
        let has_room = self.tty.queued() < VIEWER_QUEUE_BYTES;
        let can_send = has_room && (!self.view.is_live() || focus.is_between_steps());
        if let Some(sequence) = self.notification.take_if(|_| can_send) {
            self.tty.send(sequence.as_bytes());
        }
    }
}

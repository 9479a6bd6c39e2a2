//! A live terminal's bytes. They pass unchanged, but for what keeps a status line in its place, and
//! a divider in the scrollback.

use super::{Link, Mode, REPLAY_GRACE_MS, Scene, View};
use crate::terminal::{Spill, Terminal, Watch, make_room_for_image};

impl View {
    /// What the emulator must look out for while this is live.
    pub fn watch(&self) -> Watch {
        Watch { fence: self.fence.is_some(), history: self.divider.is_some(), relays: false }
    }

    /// To be called before the emulator is fed: a terminal that is joining needs the sequence that
    /// is unfinished until then.
    pub fn join(&mut self, link: &mut impl Link, terminal: &Terminal) {
        if let Mode::Live(live) = &mut self.mode
            && std::mem::take(&mut live.joining)
        {
            link.queue().extend_from_slice(terminal.unfinished().unwrap_or_default());
        }
    }

    /// Passes on the bytes that the emulator has just taken. It may stop being live for that.
    pub fn pass(
        &mut self,
        link: &mut impl Link,
        terminal: &Terminal,
        bytes: &[u8],
        spill: Spill,
        now: u64,
    ) {
        if !self.is_live() {
            return;
        }
        let scrolls = !spill.scrolls && link.has_moved(terminal.top_line());
        if scrolls {
            link.hold();
        }
        self.send_passed(link, terminal, bytes, spill, now);
        if scrolls {
            link.mark_place(terminal.top_line(), false);
        }
    }

    fn send_passed(
        &mut self,
        link: &mut impl Link,
        terminal: &Terminal,
        mut bytes: &[u8],
        mut spill: Spill,
        now: u64,
    ) {
        if spill.scrolls {
            // The step that scrolls is cut short, and the replay does its work after the divider.
            let last = bytes.iter().rposition(|byte| !(0x80..0xc0).contains(byte)).unwrap_or(0);
            link.queue().extend_from_slice(&bytes[..last]);
            return self.start_again(link, terminal, now);
        }
        let Some(fence) = &mut self.fence else { return link.send(bytes) };
        if let Some(rows) = spill.image_rows.filter(|_| !fence.has_spoilt(bytes)) {
            match make_room_for_image(bytes, rows.into(), link.queue()) {
                Some(rest) => bytes = rest,
                None => spill.astray = true,
            }
        }
        if spill.astray || fence.has_spoilt(bytes) {
            fence.pass(terminal, fence.unspoilt(bytes), spill, link.queue());
            self.top_line = terminal.top_line();
            self.start_again(link, terminal, now);
        } else if spill == Spill::default() && fence.is_sound() {
            fence.note_passed();
            link.send(bytes);
        } else {
            fence.pass(terminal, bytes, spill, link.queue());
        }
    }

    fn start_again(&mut self, link: &mut impl Link, terminal: &Terminal, now: u64) {
        self.repaint(link, terminal, now + REPLAY_GRACE_MS);
    }

    pub(super) fn keep_status_line(&mut self, link: &mut impl Link, scene: &Scene) {
        if let (Mode::Live(live), Some(fence)) = (&self.mode, &mut self.fence)
            && (live.joining || scene.terminal.is_between_steps())
        {
            fence.update(scene.terminal, scene.last_row.unwrap_or_default(), link.queue());
        }
    }
}

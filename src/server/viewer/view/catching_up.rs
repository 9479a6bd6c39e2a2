//! Bringing a terminal from where it was to the present: history, and then the screen.

use super::{LastScreen, Link, Live, Mode, Painting, Scene, View};
use crate::terminal::{Budget, Format};

const PIECE_BYTES: usize = 16 * 1024;
/// The near end of `--host` shows only whole pieces, so a link that is slow or keeps failing needs
/// small ones.
const MARKED_PIECE_BYTES: usize = 2 * 1024;

impl View {
    /// Writes the next piece. After the last, the terminal is live if it `can_join`, or else painted.
    pub(super) fn catch_up(
        &mut self,
        link: &mut impl Link,
        scene: &Scene,
        can_join: bool,
        now: u64,
    ) {
        if !matches!(self.mode, Mode::CatchingUp { .. }) {
            return;
        }
        link.hold();
        self.write_piece(link, scene, can_join, now);
        match &self.mode {
            // Another link could not go on from inside a line.
            Mode::CatchingUp { replay, .. } if replay.is_mid_line() => {}
            mode => link.mark_place(self.top_line, matches!(mode, Mode::CatchingUp { .. })),
        }
    }

    fn write_piece(&mut self, link: &mut impl Link, scene: &Scene, can_join: bool, now: u64) {
        let Mode::CatchingUp { replay, .. } = &mut self.mode else { return };
        let (terminal, status) = (scene.terminal, scene.last_row.unwrap_or_default());
        let formats = terminal.image_formats();
        // The text does not wait for the replies. If they are a yes, the screen is painted again.
        if can_join && !replay.is_mid_line() {
            link.ask_about_images(formats, now);
        }
        let lacks = formats.without(link.graphics().shows);
        let piece = if link.marks_places() { MARKED_PIECE_BYTES } else { PIECE_BYTES };
        let out = link.queue();
        if let Some(fence) = self.fence.as_mut().filter(|_| !replay.is_mid_line()) {
            fence.during_replay(self.size[1].into(), status, out);
        }
        if let Some(divider) = self.divider.take_if(|_| replay.line < terminal.top_line()) {
            out.extend_from_slice(divider.as_bytes());
        }
        let done = replay.history(terminal, piece, out);
        self.top_line = replay.line;
        let begun = self.last_screen.take().filter(|it| it.revision == scene.revision);
        if done && can_join {
            let mut screen = begun.unwrap_or_else(|| {
                let mut bytes = Vec::new();
                let paint = replay.clone().begin_screen(terminal, &mut bytes);
                let sent = formats.without(lacks);
                self.lacks = lacks;
                self.has_kitty_images |= sent.has(Format::Kitty);
                let paint = paint.with_images(terminal, sent);
                LastScreen { paint, revision: scene.revision, bytes }
            });
            if !screen.paint.advance(terminal, &mut Budget::of_turn(), &mut screen.bytes) {
                self.last_screen = Some(screen);
                return;
            }
            if out.is_empty() {
                *out = screen.bytes
            } else {
                out.append(&mut screen.bytes)
            }
            if let Some(fence) = &mut self.fence {
                fence.after_replay(terminal, status, out);
            }
            self.mode = Mode::Live(Live { joining: true, allowance: out.len(), ..Live::default() });
        } else if done {
            // History is scrolled out of the way of what will be painted.
            replay.end_line(out);
            out.resize(out.len() + usize::from(self.size[1]) - 1, b'\n');
            self.mode = Mode::Painted(Painting::default());
        }
    }
}

//! What one terminal is sent of one harness.
//!
//! It is live, and gets the program's bytes unchanged; or catching up from history, a piece at a
//! time as it drains; or painted from the screen. A fast terminal stays live, since the program is
//! held for a moment while its queue is full. One that needs longer falls behind and catches up.

mod catching_up;
mod passing;
mod saved;

use super::link::Link;
use super::painting::Painting;
use super::shown::Scene;
use crate::limits::{VIEWER_QUEUE_BYTES, VIEWER_STRING_BYTES};
use crate::terminal::{
    CLEAR_KITTY_IMAGES, CatchUp, ERASE_FROM_ROW, ERASE_IN_PLACE, Fence, Formats, Graphics,
    INTERRUPT, ScreenPaint, Terminal, Undo,
};

/// How long a full queue may hold the program.
const HOLD_MS: u64 = 50;
/// For this long, keys typed ahead do not cut a replay short.
const REPLAY_GRACE_MS: u64 = 1000;
/// Output that was on its way at a Ctrl-C comes within this time, and may be skipped too.
const HURRY_MS: u64 = 250;
/// A screen that is painted this long after a Ctrl-C has the program's answer in it. The link is
/// busy meanwhile, with what could not be thrown away.
const ANSWER_MS: u64 = 10;
/// More than a prompt takes.
const PROMPT_BYTES: usize = 2048;
const TO_LAST_ROW: &[u8] = b"\x1b[9999H\r\n";

pub struct View {
    /// Columns, rows, and the width and height in pixels, without the status line.
    size: [u16; 4],
    mode: Mode,
    /// The number of the row at the top of its screen, when that was last known.
    top_line: u64,
    /// The same when nothing was queued for it. A skip counts from here, as it empties the queue.
    sent_line: u64,
    /// It has left a query unanswered, and is painted until it types.
    silent: bool,
    wants_skip: bool,
    /// When the user last typed Ctrl-C.
    interrupted_at: Option<u64>,
    /// While it has a status line.
    fence: Option<Fence>,
    /// A line that is to enter the terminal's scrollback before the harness's next.
    divider: Option<String>,
    /// The last part of catching up, for a screen that takes several turns to paint.
    last_screen: Option<LastScreen>,
    /// The images that its last paint left out, since it was not known to show them.
    lacks: Formats,
    /// It has been sent some, which lie over whatever is painted next.
    pub has_kitty_images: bool,
}

/// Its program waits meanwhile. Nothing is sent until it is whole, so it can be begun again.
struct LastScreen {
    paint: ScreenPaint,
    revision: u64,
    bytes: Vec<u8>,
}

enum Mode {
    Live(Live),
    /// From `behind_at` on, a key skips to the last screen.
    CatchingUp {
        replay: CatchUp,
        behind_at: u64,
    },
    Painted(Painting),
}

#[derive(Clone, Copy, Default)]
struct Live {
    /// The start of an unfinished sequence has yet to be sent. It goes with the rest, so that the
    /// terminal is not left inside it meanwhile.
    joining: bool,
    /// What may stand in the queue uncounted: a painted screen, or an image.
    allowance: usize,
    waiting_since: Option<u64>,
    full_since: Option<u64>,
}

/// How a view begins.
#[derive(Default)]
pub struct Start {
    /// Where history starts.
    pub first_line: u64,
    /// Paints over what the terminal shows.
    pub in_place: bool,
    pub status_rows: usize,
    pub divider: Option<String>,
}

/// What tidies a terminal that has left a harness.
pub struct Parting {
    /// It has the history before this row.
    pub line: u64,
    /// Gives it its defaults back.
    pub undo: Vec<u8>,
    /// After that, takes the cursor to a free row.
    pub park: Vec<u8>,
    /// In place of that, takes away what would lie over another paint.
    pub clear: Vec<u8>,
}

impl View {
    /// One that sends nothing, and is never live.
    pub fn idle() -> Self {
        Self {
            size: [0; 4],
            mode: Mode::Painted(Painting::default()),
            top_line: 0,
            sent_line: 0,
            silent: false,
            wants_skip: false,
            interrupted_at: None,
            fence: None,
            divider: None,
            last_screen: None,
            lacks: Formats::default(),
            has_kitty_images: false,
        }
    }

    pub fn new(link: &mut impl Link, size: [u16; 4], start: Start, now: u64) -> Self {
        let Start { first_line, in_place, status_rows, divider } = start;
        // A dead link may have left the terminal in any mode.
        let out = link.queue();
        Undo::default().write_first(out);
        if in_place {
            out.extend_from_slice(ERASE_IN_PLACE);
        } else {
            // A row of blanks wraps only if the cursor's row has text, which is then kept.
            out.resize(out.len() + usize::from(size[0]), b' ');
            out.extend_from_slice(b"\r\x1b[J");
        }
        let replay = CatchUp::new(first_line, size[0].into());
        Self {
            size,
            mode: Mode::CatchingUp { replay, behind_at: now + REPLAY_GRACE_MS },
            top_line: first_line,
            sent_line: first_line,
            fence: Fence::of(status_rows),
            divider,
            ..Self::idle()
        }
    }

    fn cells(&self) -> (usize, usize) {
        (self.size[0].into(), self.size[1].into())
    }

    fn status_rows(&self) -> usize {
        self.fence.as_ref().map_or(0, Fence::rows)
    }

    pub fn top_line(&self) -> u64 {
        self.top_line
    }

    pub fn owes_divider(&self) -> bool {
        self.divider.is_some()
    }

    pub fn is_live(&self) -> bool {
        matches!(self.mode, Mode::Live(_))
    }

    pub fn is_painted(&self) -> bool {
        matches!(self.mode, Mode::Painted(_))
    }

    pub fn holds_program(&self) -> bool {
        self.last_screen.is_some()
            || matches!(self.mode, Mode::Live(Live { full_since: Some(_), .. }))
    }

    /// Whether it has been sent all there is.
    pub fn is_up_to_date(&self, link: &impl Link, scene: &Scene) -> bool {
        link.queued() == 0
            && match &self.mode {
                Mode::Live(_) => !self.misses_images(link),
                Mode::CatchingUp { .. } => false,
                Mode::Painted(painting) => painting.shows(scene),
            }
    }

    /// The link seems dead.
    pub fn fall_silent(&mut self) {
        self.silent = true;
    }

    /// The user has typed, and so wants to see the present.
    pub fn typed(&mut self, link: &impl Link, interrupt: bool, now: u64) {
        self.silent = false;
        if interrupt {
            self.interrupted_at = Some(now);
        }
        self.wants_skip |= match &self.mode {
            Mode::Live(live) => live.full_since.is_some() || interrupt && link.queued() > 0,
            Mode::CatchingUp { behind_at, .. } => interrupt || now >= *behind_at,
            Mode::Painted(_) => false,
        };
    }

    /// There is a message for the user, which must not wait behind older output.
    pub fn hurry(&mut self, link: &impl Link) {
        self.wants_skip |= match self.mode {
            Mode::Live(_) => link.queued() > 0,
            Mode::CatchingUp { .. } => true,
            Mode::Painted(_) => false,
        };
    }

    /// Paints the whole screen again, in case something else has written to the terminal.
    pub fn redraw(&mut self, link: &mut impl Link, terminal: &Terminal) {
        self.demote(link, terminal);
        if let Mode::Painted(painting) = &mut self.mode {
            *painting = Painting::default();
        }
    }

    /// The terminal has been resized, or has gained or lost its status line. A live one has only been
    /// resized, and the emulator with it.
    pub fn reshape(
        &mut self,
        link: &mut impl Link,
        terminal: &Terminal,
        size: [u16; 4],
        status_rows: usize,
        now: u64,
    ) {
        let undo = self.undo(terminal);
        let is_plain = self.fence.is_none() && status_rows == 0;
        self.size = size;
        self.silent = false;
        self.last_screen = None;
        match &mut self.mode {
            Mode::Live(_) if is_plain => {}
            // The terminal has forgotten its margins, and has moved the line as if it were text.
            Mode::Live(_) => {
                self.top_line = terminal.top_line();
                let (replay, behind_at) = (self.replay(terminal), now + REPLAY_GRACE_MS);
                self.change_mode(link, terminal, Mode::CatchingUp { replay, behind_at });
                terminal.erase_around_cursor(link.queue());
            }
            Mode::CatchingUp { replay, .. } => {
                replay.end_line(link.queue());
                *replay = CatchUp::new(replay.line, size[0].into());
                if !is_plain {
                    undo.write(link.queue());
                    link.queue().extend_from_slice(ERASE_FROM_ROW);
                }
            }
            Mode::Painted(painting) => *painting = Painting::default(),
        }
        self.fence = Fence::of(status_rows);
    }

    /// What would give its terminal the defaults back now.
    pub fn undo(&self, terminal: &Terminal) -> Undo {
        // Only a live viewer is made to push titles.
        let undo = if self.is_live() { terminal.undo() } else { terminal.undo().without_titles() };
        undo.with_status_rows(self.status_rows())
    }

    /// Stops being live, if it is. The emulator must have seen just what this terminal has.
    pub fn demote(&mut self, link: &mut impl Link, terminal: &Terminal) {
        if self.is_live() {
            self.top_line = terminal.top_line();
            self.change_mode(link, terminal, Mode::Painted(Painting::default()));
        }
    }

    /// What takes away all that an erase would leave.
    fn clear(&self, terminal: &Terminal) -> Vec<u8> {
        let mut out = if self.has_kitty_images { CLEAR_KITTY_IMAGES.into() } else { Vec::new() };
        terminal.reset_line_sizes(&mut out);
        out
    }

    /// Whether another paint may bring it images.
    fn misses_images(&self, link: &impl Link) -> bool {
        let Graphics { shows, asked, .. } = link.graphics();
        !self.lacks.without(asked.without(shows)).is_empty()
    }

    fn change_mode(&mut self, link: &mut impl Link, terminal: &Terminal, mode: Mode) {
        let out = link.queue();
        out.extend_from_slice(INTERRUPT);
        self.undo(terminal).write(out);
        out.extend(self.clear(terminal));
        self.mode = mode;
        self.last_screen = None;
        self.fence = Fence::of(self.status_rows());
    }

    /// A replay from the row that was at the top of its screen.
    fn replay(&self, terminal: &Terminal) -> CatchUp {
        CatchUp::new(self.top_line.min(terminal.top_line()), self.size[0].into())
    }

    /// Starts to paint over its screen.
    fn repaint(&mut self, link: &mut impl Link, terminal: &Terminal, behind_at: u64) {
        let replay = self.replay(terminal);
        self.change_mode(link, terminal, Mode::CatchingUp { replay, behind_at });
        link.queue().extend_from_slice(ERASE_IN_PLACE);
    }

    /// Throws away what has not reached the terminal, and goes on from the last screen.
    fn skip(&mut self, link: &mut impl Link, terminal: &Terminal, now: u64) {
        self.wants_skip = false;
        link.discard(now);
        let mut replay = self.replay(terminal);
        replay.line = replay.line.min(self.sent_line);
        self.sent_line = terminal.top_line();
        let mut notice = Vec::new();
        replay.skip_to(terminal.top_line(), &mut notice);
        let behind_at = now + REPLAY_GRACE_MS;
        self.change_mode(link, terminal, Mode::CatchingUp { replay, behind_at });
        let start = if notice.is_empty() { ERASE_IN_PLACE } else { TO_LAST_ROW };
        link.queue().extend_from_slice(&[start, &notice].concat());
    }

    /// Sends what the terminal can take. Returns when to come back, if no event will say.
    pub fn advance(&mut self, link: &mut impl Link, scene: &Scene, now: u64) -> Option<u64> {
        let terminal = scene.terminal;
        // Before the flush, so that a line that the program has erased is back in the same write.
        self.keep_status_line(link, scene);
        // A resize moves rows too.
        if self.is_live() && link.has_moved(terminal.top_line()) {
            link.mark_place(terminal.top_line(), false);
        }
        link.flush();
        let is_covered = scene.last_row.is_some() && self.fence.is_none();
        let same_size = terminal.size() == self.cells();
        let entitled = scene.may_be_live && !is_covered && !self.silent && same_size;
        let can_join = entitled && terminal.unfinished().is_some();
        match self.mode {
            Mode::Live(_) if entitled => self.watch_queue(link, terminal, now),
            Mode::Live(_) => self.demote(link, terminal),
            Mode::Painted(_) if can_join && link.queued() == 0 => {
                self.repaint(link, terminal, now + REPLAY_GRACE_MS);
            }
            _ => {}
        }
        if link.queued() == 0 && !self.wants_skip {
            self.sent_line = self.top_line;
        }
        if self.is_live() && can_join && link.queued() == 0 && self.misses_images(link) {
            self.repaint(link, terminal, now + REPLAY_GRACE_MS);
        }
        if !self.is_live() && self.wants_skip {
            let answered_at = self.interrupted_at.map(|at| at + ANSWER_MS);
            if answered_at.is_some_and(|at| now < at) {
                link.discard(now);
                return answered_at;
            }
            self.skip(link, terminal, now);
        }
        if !self.is_live() {
            link.flush();
            if link.queued() == 0 || self.last_screen.is_some() {
                self.catch_up(link, scene, can_join, now);
                let size = self.cells();
                let last_row = size.1 - usize::from(self.fence.is_none());
                if let Mode::Painted(painting) = &mut self.mode {
                    painting.update(scene, size, last_row, now, link.queue());
                }
                link.flush();
            }
        }
        match &self.mode {
            Mode::Live(_) if can_join && link.queued() == 0 && self.misses_images(link) => {
                Some(now)
            }
            Mode::Live(live) => {
                let skipping_since = live.waiting_since.filter(|_| self.wants_skip);
                live.full_since.or(skipping_since).map(|since| since + HOLD_MS)
            }
            _ if self.last_screen.is_some() => Some(now),
            _ if link.queued() > 0 || self.is_up_to_date(link, scene) => None,
            Mode::CatchingUp { .. } => Some(now),
            Mode::Painted(painting) => Some(painting.next_frame()),
        }
    }

    /// Decides whether a live terminal is keeping up.
    fn watch_queue(&mut self, link: &mut impl Link, terminal: &Terminal, now: u64) {
        let Mode::Live(live) = &mut self.mode else { return };
        let queued = link.queued();
        if queued == 0 {
            *live = Live { joining: live.joining, ..Live::default() };
            self.top_line = terminal.top_line();
            self.wants_skip = false;
            return;
        }
        if queued >= live.allowance + VIEWER_QUEUE_BYTES {
            live.full_since.get_or_insert(now);
        } else if queued <= live.allowance {
            live.full_since = None;
        }
        let hurries = self.interrupted_at.is_some_and(|at| now < at + HURRY_MS);
        self.wants_skip |= hurries && queued > live.allowance + PROMPT_BYTES;
        let waiting_since = *live.waiting_since.get_or_insert(now);
        if self.wants_skip && now >= waiting_since + HOLD_MS {
            return self.skip(link, terminal, now);
        }
        if live.full_since.is_none_or(|since| now < since + HOLD_MS) {
            return;
        }
        if terminal.is_in_string() && live.allowance < VIEWER_STRING_BYTES {
            live.allowance = VIEWER_STRING_BYTES;
            live.full_since = None;
        } else {
            self.top_line = terminal.top_line();
            self.repaint(link, terminal, now);
        }
    }

    /// Ends the view. Only a query that is on its way stays queued.
    pub fn leave(&mut self, link: &mut impl Link, terminal: &Terminal, now: u64) -> Parting {
        let mut undo = INTERRUPT.to_vec();
        let mut park = Vec::new();
        link.flush();
        let size = self.cells();
        match &mut self.mode {
            _ if link.queued() > 0 => {
                link.discard(now);
                park.extend_from_slice(TO_LAST_ROW);
            }
            Mode::Live(_) => {
                self.top_line = terminal.top_line();
                terminal.park(&mut park);
            }
            Mode::Painted(painting) if !terminal.is_on_alternate() => {
                if self.fence.is_none() {
                    painting.remove_message(terminal, size, &mut undo);
                }
                painting.park(&mut park);
            }
            _ => park.extend_from_slice(TO_LAST_ROW),
        }
        if let Some(divider) = self.divider.as_ref().filter(|_| terminal.has_primary_text()) {
            park = self.clear(terminal);
            terminal.park_under(divider, size.0, &mut park);
        }
        self.undo(terminal).write(&mut undo);
        Parting { line: self.top_line, undo, park, clear: self.clear(terminal) }
    }
}

#[cfg(test)]
mod status_tests;
#[cfg(test)]
mod tests;

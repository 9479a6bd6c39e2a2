//! One attached terminal, and what it is sent.
//!
//! It is live, and gets the program's bytes unchanged; or catching up from history, a piece at a
//! time as it drains; or painted from the screen. A fast terminal stays live, since the program is
//! held for a moment while its queue is full. One that needs longer falls behind and catches up.

use serde::{Deserialize, Serialize};

use super::keys::Scanner;
use super::queries::Queries;
use crate::limits::{VIEWER_QUEUE_BYTES, VIEWER_STRING_BYTES};
use crate::protocol::{Attach, Close, Reason};
use crate::server::channel::Channel;
use crate::server::hub::{Hub, earliest};
use crate::server::table::Id;
use crate::sys::{clock, pty, tty};
use crate::terminal::{self, CatchUp, ERASE_IN_PLACE, INTERRUPT, Mirror, Terminal, Undo};

/// How long a full queue may hold the program.
const HOLD_MS: u64 = 50;
/// For this long, keys typed ahead do not cut a replay short.
const REPLAY_GRACE_MS: u64 = 1000;
/// Output that was on its way at a Ctrl-C comes within this time, and may be skipped too.
const HURRY_MS: u64 = 250;
/// More than a prompt takes.
const PROMPT_BYTES: usize = 2048;
const FRAME_MS: u64 = 16;
const PIECE_BYTES: usize = 16 * 1024;
const TO_LAST_ROW: &[u8] = b"\x1b[9999H\r\n";

#[derive(Serialize, Deserialize)]
enum View {
    Live(Live),
    /// From `behind_at` on, a key skips to the last screen.
    CatchingUp {
        replay: CatchUp,
        behind_at: u64,
    },
    Painted(#[serde(skip)] Painted),
}

#[derive(Default, Serialize, Deserialize)]
struct Live {
    /// The start of an unfinished sequence has yet to be sent. It goes with the rest, so that the
    /// terminal is not left inside it meanwhile.
    joining: bool,
    /// What may stand in the queue uncounted: a painted screen, or an image.
    allowance: usize,
    waiting_since: Option<u64>,
    full_since: Option<u64>,
}

#[derive(Default)]
struct Painted {
    mirror: Mirror,
    revision: Option<u64>,
    next_frame: u64,
}

/// What the console tells a viewer at each turn.
pub struct Scene<'a> {
    pub terminal: &'a Terminal,
    pub revision: u64,
    pub may_be_live: bool,
    /// Shown on the last row. A viewer is painted meanwhile.
    pub notice: Option<&'a str>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Ending {
    pub reason: Reason,
    pub code: Option<i32>,
    pub gone: bool,
    /// When the viewer is let go even if it has not seen the last output.
    pub deadline: Option<u64>,
}

#[derive(Serialize, Deserialize)]
pub struct Viewer {
    pub connection: Id,
    pub options: Attach,
    pub tty: Channel,
    /// Columns, rows, and the width and height in pixels.
    pub size: [u16; 4],
    pub attached_at: u64,
    pub keys: Scanner,
    pub queries: Queries,
    /// It has left a query unanswered, and is painted until it types.
    pub silent: bool,
    pub ending: Option<Ending>,
    /// The emulator's answers to queries that this viewer will not answer after all.
    pub answers: Vec<u8>,
    /// What its client has, in case the server dies.
    #[serde(skip)]
    pub known_undo: Option<Undo>,
    view: View,
    /// The number of the row at the top of its screen, when that was last known.
    top_line: u64,
    wants_skip: bool,
    #[serde(skip)]
    hurries_until: u64,
}

impl Viewer {
    /// `first_line` is where its history starts.
    pub fn new(
        connection: Id,
        options: Attach,
        tty: Channel,
        size: [u16; 4],
        first_line: u64,
        now: u64,
    ) -> Self {
        let replay = CatchUp::new(first_line, size[0].into());
        let mut viewer = Self {
            connection,
            options,
            tty,
            size,
            attached_at: clock::unix_s(),
            keys: Scanner::default(),
            queries: Queries::default(),
            silent: false,
            ending: None,
            answers: Vec::new(),
            known_undo: None,
            view: View::CatchingUp { replay, behind_at: now + REPLAY_GRACE_MS },
            top_line: first_line,
            wants_skip: false,
            hurries_until: 0,
        };
        // A dead link may have left the terminal in any mode.
        let out = viewer.tty.queue();
        Undo::default().write(out);
        if viewer.options.in_place {
            out.extend_from_slice(ERASE_IN_PLACE);
        } else {
            // A row of blanks wraps only if the cursor's row has text, which is then kept.
            out.resize(out.len() + usize::from(size[0]), b' ');
            out.extend_from_slice(b"\r\x1b[J");
        }
        viewer
    }

    /// A terminal that does not know its size is given `usual`.
    pub fn measure(tty: &Channel, usual: (usize, usize)) -> [u16; 4] {
        let [cols, rows, width, height] = pty::size(&tty.fd).unwrap_or_default();
        let or = |told: u16, usual| if told == 0 { usual } else { told.into() };
        let (cols, rows) = terminal::clamp_size(or(cols, usual.0), or(rows, usual.1));
        [cols as u16, rows as u16, width, height]
    }

    pub fn is_live(&self) -> bool {
        matches!(self.view, View::Live(_))
    }

    pub fn is_painted(&self) -> bool {
        matches!(self.view, View::Painted(_))
    }

    pub fn holds_program(&self) -> bool {
        matches!(self.view, View::Live(Live { full_since: Some(_), .. }))
    }

    /// Whether it has been sent all there is.
    pub fn is_up_to_date(&self, revision: u64) -> bool {
        self.tty.queued() == 0
            && match &self.view {
                View::Live(_) => true,
                View::CatchingUp { .. } => false,
                View::Painted(painted) => painted.revision == Some(revision),
            }
    }

    /// Passes the program's output on, before the emulator has seen it.
    pub fn pass(&mut self, terminal: &Terminal, bytes: &[u8], hub: &Hub) {
        let View::Live(live) = &mut self.view else { return };
        if std::mem::take(&mut live.joining) {
            self.tty.queue().extend_from_slice(terminal.unfinished().unwrap_or_default());
        }
        self.tty.send(hub.registry(), bytes);
    }

    pub fn typed(&mut self, interrupt: bool, now: u64) {
        self.silent = false;
        if interrupt {
            self.hurries_until = now + HURRY_MS;
        }
        self.wants_skip |= match &self.view {
            View::Live(live) => live.full_since.is_some() || interrupt && self.tty.queued() > 0,
            View::CatchingUp { behind_at, .. } => interrupt || now >= *behind_at,
            View::Painted(_) => false,
        };
    }

    pub fn resized(&mut self, size: [u16; 4]) {
        self.size = size;
        match &mut self.view {
            View::Live(_) => {}
            View::CatchingUp { replay, .. } => {
                replay.end_line(self.tty.queue());
                *replay = CatchUp::new(replay.line, size[0].into());
            }
            View::Painted(painted) => *painted = Painted::default(),
        }
    }

    /// What would give its terminal the defaults back now.
    pub fn undo(&self, terminal: &Terminal) -> Undo {
        // Only a live viewer is made to push titles.
        if self.is_live() { terminal.undo() } else { terminal.undo().without_titles() }
    }

    /// Stops being live, if it is. The emulator must have seen just what this viewer has.
    pub fn demote(&mut self, terminal: &Terminal, now: u64) {
        if self.is_live() {
            self.queries.give_up(now, &mut self.answers);
            self.top_line = terminal.top_line();
            self.restart_view(terminal, View::Painted(Painted::default()));
        }
    }

    fn restart_view(&mut self, terminal: &Terminal, view: View) {
        let undo = self.undo(terminal);
        let out = self.tty.queue();
        out.extend_from_slice(INTERRUPT);
        undo.write(out);
        self.view = view;
    }

    /// Starts to paint over its screen, from the row that was at the top.
    pub fn repaint(&mut self, terminal: &Terminal, behind_at: u64) {
        let replay = CatchUp::new(self.top_line.min(terminal.top_line()), self.size[0].into());
        self.restart_view(terminal, View::CatchingUp { replay, behind_at });
        self.tty.queue().extend_from_slice(ERASE_IN_PLACE);
    }

    /// Throws away what has not reached the terminal, and goes on from the last screen.
    fn skip(&mut self, terminal: &Terminal, now: u64) {
        self.discard(now);
        let mut replay = CatchUp::new(self.top_line.min(terminal.top_line()), self.size[0].into());
        let mut notice = Vec::new();
        replay.skip_to(terminal.top_line(), &mut notice);
        self.restart_view(terminal, View::CatchingUp { replay, behind_at: now + REPLAY_GRACE_MS });
        let start = if notice.is_empty() { ERASE_IN_PLACE } else { TO_LAST_ROW };
        self.tty.queue().extend_from_slice(&[start, &notice].concat());
    }

    fn discard(&mut self, now: u64) {
        self.tty.discard();
        tty::discard_output(&self.tty.fd);
        self.queries.give_up(now, &mut self.answers);
        // Those queries may be among what was thrown away.
        self.queries.late = 0;
    }

    /// Sends what it can take. Returns when to come back, if no event will say.
    pub fn advance(&mut self, scene: &Scene, hub: &Hub) -> Option<u64> {
        let (terminal, now) = (scene.terminal, hub.now);
        self.tty.flush(hub.registry());
        self.silent |= self.queries.deadline.is_some_and(|deadline| now >= deadline);
        let same_size = terminal.size() == (self.size[0].into(), self.size[1].into());
        let entitled = scene.may_be_live && scene.notice.is_none() && !self.silent && same_size;
        let can_join = entitled && terminal.unfinished().is_some();
        match self.view {
            View::Live(_) if entitled => self.watch_queue(terminal, now),
            View::Live(_) => self.demote(terminal, now),
            View::Painted(_) if can_join && self.tty.queued() == 0 => {
                self.repaint(terminal, now + REPLAY_GRACE_MS)
            }
            _ => {}
        }
        if !self.is_live() && std::mem::take(&mut self.wants_skip) {
            self.skip(terminal, now);
        }
        if !self.is_live() {
            self.tty.flush(hub.registry());
            if self.tty.queued() == 0 {
                self.catch_up(terminal, can_join);
                self.paint(scene, now);
                self.tty.flush(hub.registry());
            }
        }
        let view = match &self.view {
            View::Live(live) => live
                .full_since
                .or(live.waiting_since.filter(|_| self.wants_skip))
                .map(|since| since + HOLD_MS),
            _ if self.tty.queued() > 0 || self.is_up_to_date(scene.revision) => None,
            View::CatchingUp { .. } => Some(now),
            View::Painted(painted) => Some(painted.next_frame),
        };
        earliest(view, self.queries.deadline)
    }

    fn watch_queue(&mut self, terminal: &Terminal, now: u64) {
        let View::Live(live) = &mut self.view else { return };
        let queued = self.tty.queued();
        if queued == 0 {
            *live = Live { joining: live.joining, ..Live::default() };
            (self.top_line, self.wants_skip) = (terminal.top_line(), false);
            return;
        }
        if queued >= live.allowance + VIEWER_QUEUE_BYTES {
            live.full_since.get_or_insert(now);
        } else if queued <= live.allowance {
            live.full_since = None;
        }
        self.wants_skip |= now < self.hurries_until && queued > live.allowance + PROMPT_BYTES;
        if self.wants_skip && now >= *live.waiting_since.get_or_insert(now) + HOLD_MS {
            self.wants_skip = false;
            return self.skip(terminal, now);
        }
        live.waiting_since.get_or_insert(now);
        if live.full_since.is_none_or(|since| now < since + HOLD_MS) {
            return;
        }
        if terminal.is_in_string() && live.allowance < VIEWER_STRING_BYTES {
            (live.allowance, live.full_since) = (VIEWER_STRING_BYTES, None);
        } else {
            self.queries.give_up(now, &mut self.answers);
            self.top_line = terminal.top_line();
            self.repaint(terminal, now);
        }
    }

    fn catch_up(&mut self, terminal: &Terminal, can_join: bool) {
        let View::CatchingUp { replay, .. } = &mut self.view else { return };
        let out = self.tty.queue();
        let done = replay.history(terminal, PIECE_BYTES, out);
        self.top_line = replay.line;
        if done && can_join {
            replay.clone().screen(terminal, out);
            self.view = View::Live(Live { joining: true, allowance: out.len(), ..Live::default() });
        } else if done {
            // History is scrolled out of the way of what will be painted.
            replay.end_line(out);
            out.resize(out.len() + usize::from(self.size[1]) - 1, b'\n');
            self.view = View::Painted(Painted::default());
        }
    }

    fn paint(&mut self, scene: &Scene, now: u64) {
        let View::Painted(painted) = &mut self.view else { return };
        if painted.revision != Some(scene.revision) && now >= painted.next_frame {
            let (cols, out) = (usize::from(self.size[0]), self.tty.queue());
            painted.mirror.update(scene.terminal, cols, self.size[1].into(), out);
            if let Some(notice) = scene.notice {
                let notice = crate::text::cut(notice, cols);
                out.extend_from_slice(
                    format!("\x1b[9999H\x1b[2K\x1b[7m{notice}\x1b[0m").as_bytes(),
                );
            }
            (painted.revision, painted.next_frame) = (Some(scene.revision), now + FRAME_MS);
        }
    }

    /// Gives the terminal up. Returns what its client needs in order to tidy it.
    pub fn leave(&mut self, terminal: &Terminal, hub: &Hub) -> Close {
        let (mut undo, mut park) = (INTERRUPT.to_vec(), Vec::new());
        self.tty.flush(hub.registry());
        self.undo(terminal).write(&mut undo);
        match &self.view {
            _ if self.tty.queued() > 0 => {
                self.discard(hub.now);
                park.extend_from_slice(TO_LAST_ROW);
            }
            View::Live(_) => {
                self.top_line = terminal.top_line();
                terminal.park(&mut park);
            }
            View::Painted(painted) if !terminal.is_on_alternate() => painted.mirror.park(&mut park),
            _ => park.extend_from_slice(TO_LAST_ROW),
        }
        self.queries.give_up(hub.now, &mut self.answers);
        self.tty.deregister(hub.registry());
        let bytes = crate::config::bytes::Bytes;
        Close { line: self.top_line, undo: bytes(undo), park: bytes(park), ..Close::default() }
    }
}

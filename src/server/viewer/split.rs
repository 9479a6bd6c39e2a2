//! A terminal that shows several regions. It is painted on its alternate screen, at a bounded rate,
//! and has the input modes of the window in focus.

use super::link::Link;
use super::painting::FRAME_MS;
use super::shape::Shape;
use super::shown::Shown;
use crate::escape::mouse::Tracking;
use crate::session::{self, Region};
use crate::terminal::{
    Budget, Controls, ERASE_IN_PLACE, Indicators, Pane, Records, Undo, go_to, write_row,
};

/// How long a program's synchronized update may keep its region from being painted.
const SYNCHRONIZED_MS: u64 = 100;
/// The client pushed the user's title when it attached. This brings it back, and keeps it pushed.
pub const RESTORE_TITLE: &[u8] = b"\x1b[23;0t\x1b[22;0t";

/// What the terminal has been sent.
#[derive(Default)]
pub struct Split {
    /// One for each region; none if nothing is to be assumed.
    parts: Vec<Part>,
    /// Where a frame goes on that did not fit in a turn.
    unfinished: Option<usize>,
    has_borders: bool,
    last_row: Option<String>,
    controls: Controls,
    records: Records,
    indicators: Indicators,
    tracking: Option<Tracking>,
    title: String,
    cursor: Option<(usize, usize)>,
    next_frame: u64,
}

#[derive(Default)]
struct Part {
    pane: Pane,
    revision: Option<u64>,
    /// The revision at which a paint began that is still under way.
    begun: Option<u64>,
    /// Its name, and whether it has the focus.
    caption: Option<(String, bool)>,
    /// While its program is in the middle of a frame.
    waits_until: Option<u64>,
}

/// What there is to show. The slices have one item for each region.
pub struct Regions<'a> {
    pub shape: &'a Shape,
    pub shown: &'a [Shown<'a>],
    pub names: &'a [String],
    pub are_names_drawn: bool,
    pub focus: usize,
    /// The status line, or a message.
    pub last_row: Option<&'a str>,
}

impl Split {
    /// Without `in_place`, what the terminal shows goes to its scrollback first.
    pub fn new(link: &mut impl Link, rows: usize, in_place: bool) -> Self {
        let out = link.queue();
        Self::default().undo().write_first(out);
        if !in_place {
            out.resize(out.len() + rows - 1, b'\n');
        }
        out.extend_from_slice(&[ERASE_IN_PLACE, b"\x1b[?1049h"].concat());
        Self::default()
    }

    /// What would give the terminal its defaults back now.
    pub fn undo(&self) -> Undo {
        Undo::of_panes(&self.indicators)
    }

    /// The regions have changed, or something else has written to the terminal.
    pub fn forget(&mut self) {
        self.parts.clear();
        self.unfinished = None;
    }

    /// Sends what has changed, if the terminal can take it. Returns when to come back, if no event
    /// will say.
    pub fn advance(&mut self, link: &mut impl Link, scene: &Regions, now: u64) -> Option<u64> {
        link.flush();
        if link.queued() > 0 || self.shows(scene) {
            return None;
        }
        if now >= self.next_frame {
            self.paint(scene, now, link.queue());
            link.flush();
            self.next_frame = if self.unfinished.is_some() { now } else { now + FRAME_MS };
        }
        (!self.shows(scene)).then_some(self.next_frame)
    }

    fn shows(&self, scene: &Regions) -> bool {
        let is_current = |(at, part): (usize, &Part)| {
            part.revision == Some(scene.shown[at].revision) && part.has_caption(scene, at)
        };
        !self.parts.is_empty()
            && self.last_row.as_deref() == scene.last_row
            && self.parts.iter().enumerate().all(is_current)
    }

    fn paint(&mut self, scene: &Regions, now: u64, out: &mut Vec<u8>) {
        let mut body = Vec::new();
        if self.parts.is_empty() {
            self.parts.resize_with(scene.shown.len(), Part::default);
            self.has_borders = false;
            self.last_row = None;
        }
        if self.last_row.is_some() && scene.last_row.is_none() {
            // A message has covered the last captions.
            self.last_row = None;
            self.has_borders = false;
        }
        self.paint_regions(scene, now, &mut body);
        if let Some(row) = scene.last_row.filter(|&row| self.last_row.as_deref() != Some(row)) {
            write_row(scene.shape.status_row(), row, &mut body);
            self.last_row = Some(row.into());
        }
        self.follow_focus(scene, out);
        self.records.follow(scene.shown[scene.focus].terminal.records(), out);
        let cursor = match self.parts[scene.focus].waits_until {
            Some(_) => self.cursor,
            None => cursor_of(scene),
        };
        if body.is_empty() && cursor == self.cursor {
            return;
        }
        self.cursor = cursor;
        out.extend_from_slice(&[b"\x1b[?2026h\x1b[?25l\x1b[?7l", &body[..], b"\x1b[?7h"].concat());
        if let Some((row, col)) = cursor {
            go_to(out, row, col);
            if self.parts[scene.focus].revision == Some(scene.shown[scene.focus].revision) {
                let cols = scene.shape.regions[scene.focus].cols.clone();
                scene.shown[scene.focus].terminal.refine_cursor(cols, out);
            }
            out.extend_from_slice(b"\x1b[?25h");
        }
        out.extend_from_slice(b"\x1b[?2026l");
    }

    fn paint_regions(&mut self, scene: &Regions, now: u64, out: &mut Vec<u8>) {
        let regions = &scene.shape.regions;
        let budget = &mut Budget::of_turn();
        for (at, region) in regions.iter().enumerate().skip(self.unfinished.take().unwrap_or(0)) {
            let (part, shown) = (&mut self.parts[at], &scene.shown[at]);
            if part.begun.is_none() && !part.is_due(shown, now) {
                continue;
            }
            part.begun.get_or_insert(shown.revision);
            let Region { cols, rows, .. } = region.clone();
            if !part.pane.update(shown.terminal, cols, rows, budget, out) {
                self.unfinished = Some(at);
                break;
            }
            part.revision = part.begun.take();
            self.has_borders &= !std::mem::take(&mut part.pane.may_overflow);
        }
        let before = out.len();
        if !self.has_borders {
            let draw =
                if scene.are_names_drawn { session::blank_borders } else { session::borders };
            out.extend_from_slice(draw(regions).as_bytes());
        }
        for (at, (part, region)) in self.parts.iter_mut().zip(regions).enumerate() {
            if !self.has_borders || !part.has_caption(scene, at) {
                let (name, has_focus) = (&scene.names[at], at == scene.focus);
                go_to(out, region.rows.end, region.cols.start);
                let usual = || session::caption(name, region.cols.len(), has_focus);
                out.extend(if scene.are_names_drawn { name.clone() } else { usual() }.bytes());
                part.caption = Some((name.clone(), has_focus));
            }
        }
        self.has_borders = true;
        if out.len() > before && !scene.shape.has_status() {
            self.last_row = None;
        }
    }

    /// The mouse alone follows every region, so that a click can reach any of them.
    fn follow_focus(&mut self, scene: &Regions, out: &mut Vec<u8>) {
        let terminal = scene.shown[scene.focus].terminal;
        self.indicators.follow(terminal, out);
        self.controls.change_to(terminal.controls(), out);
        let wanted = scene.shown.iter().filter_map(|it| it.terminal.mouse_tracking()).max();
        let wanted = wanted.map(|tracking| tracking.max(Tracking::Clicks));
        if self.tracking != wanted {
            for (tracking, switch) in [(self.tracking, 'l'), (wanted, 'h')] {
                let modes =
                    tracking.map(|it| format!("\x1b[?1006{switch}\x1b[?{}{switch}", it.mode()));
                out.extend(modes.unwrap_or_default().bytes());
            }
            self.tracking = wanted;
        }
        let title = terminal.title().unwrap_or_default();
        if self.title != title {
            self.title = title.into();
            match title {
                "" => out.extend_from_slice(RESTORE_TITLE),
                _ => out.extend(format!("\x1b]2;{title}\x07").bytes()),
            }
        }
    }
}

/// `None` while it is hidden.
fn cursor_of(scene: &Regions) -> Option<(usize, usize)> {
    let Region { cols, rows, .. } = &scene.shape.regions[scene.focus];
    let (row, col) = scene.shown[scene.focus].terminal.cursor_within(cols.len(), rows.len())?;
    Some((rows.start + row, cols.start + col))
}

impl Part {
    fn has_caption(&self, scene: &Regions, at: usize) -> bool {
        let is_it = |(name, has_focus): &(String, bool)| {
            *name == scene.names[at] && *has_focus == (at == scene.focus)
        };
        self.caption.as_ref().is_some_and(is_it)
    }

    fn is_due(&mut self, shown: &Shown, now: u64) -> bool {
        if self.revision == Some(shown.revision) {
            return false;
        }
        let may_wait = self.revision.is_some() && shown.terminal.is_synchronizing();
        if may_wait && now < *self.waits_until.get_or_insert(now + SYNCHRONIZED_MS) {
            return false;
        }
        self.waits_until = None;
        true
    }
}

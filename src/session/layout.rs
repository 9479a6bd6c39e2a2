//! How a terminal is divided into regions, each of which shows another window.
//!
//! A layout holds proportions and no size, so it serves any terminal. One that is too small for
//! it shows the region in focus alone. Each region has a caption in the row below it, and regions
//! that are side by side have a border between them.

use std::ops::Range;

use super::command::{Axis, Direction};
use crate::limits::REGIONS;

const LEAST_COLS: usize = 5;
/// With its caption.
const LEAST_ROWS: usize = 2;

#[derive(Clone, Debug, PartialEq)]
pub struct Layout<W> {
    pub root: Node<W>,
    pub focus: W,
    /// The region in focus has the whole terminal for now.
    pub zoomed: bool,
    /// Windows that have taken over a region, each with the one that it showed until then.
    pub covered: Vec<(W, W)>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Node<W> {
    Region(W),
    /// Two parts or more, each with its share.
    Split(Axis, Vec<(usize, Node<W>)>),
}

/// The cells that a window has, from 0.
#[derive(Clone, Debug, PartialEq)]
pub struct Region<W> {
    pub window: W,
    pub cols: Range<usize>,
    pub rows: Range<usize>,
}

impl<W: Copy + PartialEq> Layout<W> {
    pub fn of(window: W) -> Self {
        Self { root: Node::Region(window), focus: window, zoomed: false, covered: Vec::new() }
    }

    pub fn windows(&self) -> Vec<W> {
        let mut windows = Vec::new();
        self.root.gather(&mut windows);
        windows
    }

    pub fn is_split(&self) -> bool {
        matches!(self.root, Node::Split(..))
    }

    /// What a terminal of this size shows.
    pub fn visible(&self, size: (usize, usize)) -> Vec<Region<W>> {
        let whole = || vec![Region { window: self.focus, cols: 0..size.0, rows: 0..size.1 }];
        self.regions(size).filter(|_| self.is_split() && !self.zoomed).unwrap_or_else(whole)
    }

    /// All of them, zoomed or not. `None` if they do not fit.
    fn regions(&self, (cols, rows): (usize, usize)) -> Option<Vec<Region<W>>> {
        let fits =
            self.root.least(Axis::SideBySide) <= cols && self.root.least(Axis::Stacked) <= rows;
        fits.then(|| {
            let mut regions = Vec::new();
            self.root.place(0..cols, 0..rows, &mut regions);
            regions
        })
    }

    /// Brings a window into focus: in its region if it has one, or else in the region in focus.
    pub fn show(&mut self, window: W) {
        if !self.root.has(window) {
            *self.root.region_mut(self.focus) = Node::Region(window);
            self.covered.retain(|&(top, _)| top != window);
            if self.is_split() {
                self.covered.insert(0, (window, self.focus));
                self.covered.truncate(REGIONS);
            }
        }
        self.focus = window;
    }

    /// Gives a window's region back to the last one before it there that `is_open` and has no other
    /// region by now, and returns true. If there is none, closes the region.
    pub fn give_up(&mut self, window: W, is_open: impl Fn(W) -> bool) -> bool {
        let under = |&top: &W| self.covered.iter().find(|it| it.0 == top).map(|it| it.1);
        let mut earlier = std::iter::successors(under(&window), under).take(self.covered.len());
        let Some(earlier) =
            earlier.find(|&it| self.is_split() && !self.root.has(it) && is_open(it))
        else {
            self.close(window);
            return false;
        };
        *self.root.region_mut(window) = Node::Region(earlier);
        if self.focus == window {
            self.focus = earlier;
        }
        true
    }

    /// Adds a region after the one in focus, and focuses on it. Returns whether there was room.
    pub fn split(&mut self, axis: Axis, window: W, size: (usize, usize)) -> bool {
        let mut split = Self { focus: window, zoomed: false, ..self.clone() };
        split.covered.retain(|&(top, _)| top != window);
        split.root.split(self.focus, axis, window);
        let fits = split.regions(size).is_some_and(|regions| regions.len() <= REGIONS);
        if fits {
            *self = split;
        }
        fits
    }

    /// Takes a window's region away, unless it is the only one. The focus goes to the one before.
    pub fn close(&mut self, window: W) {
        let windows = self.windows();
        let Some(at) = windows.iter().position(|&other| other == window) else { return };
        if windows.len() == 1 {
            return;
        }
        self.root.close(window);
        if self.focus == window {
            self.focus = windows[if at == 0 { 1 } else { at - 1 }];
            self.zoomed = false;
        }
        self.zoomed &= self.is_split();
    }

    pub fn next(&self) -> W {
        let windows = self.windows();
        let after = windows.iter().skip_while(|&&window| window != self.focus).nth(1);
        *after.unwrap_or(&windows[0])
    }

    /// The window of the adjoining region that shares most of that side.
    pub fn neighbour(&self, way: Direction, size: (usize, usize)) -> Option<W> {
        let regions = self.regions(size)?;
        let spans = |region: &Region<W>| match way.axis() {
            Axis::SideBySide => (region.cols.clone(), region.rows.clone()),
            Axis::Stacked => (region.rows.clone(), region.cols.clone()),
        };
        let (own, own_side) = spans(regions.iter().find(|it| it.window == self.focus)?);
        let shared = regions.iter().rev().filter_map(|region| {
            let (other, side) = spans(region);
            let adjoins = if way.is_onward() {
                other.start == own.end + 1
            } else {
                other.end + 1 == own.start
            };
            let cells =
                (side.end.min(own_side.end) + 1).checked_sub(side.start.max(own_side.start));
            Some((cells.filter(|&cells| adjoins && cells > 0)?, region.window))
        });
        shared.max_by_key(|&(cells, _)| cells).map(|(_, window)| window)
    }

    /// Gives the region in focus and those in line with it one size. As in GNU screen, the cells
    /// that are left over go to the last of them.
    pub fn even_out(&mut self, size: (usize, usize)) {
        if self.regions(size).is_some() {
            self.root.even_out(self.focus, size);
        }
    }

    /// Moves the border after the region in focus, or if it has none, the one before it. Returns
    /// whether there is such a border.
    pub fn resize(&mut self, way: Direction, cells: usize, size: (usize, usize)) -> bool {
        let room = if way.axis() == Axis::SideBySide { size.0 } else { size.1 };
        self.regions(size).is_some() && self.root.resize(self.focus, way, cells, room)
    }
}

/// The cells between two parts.
fn gap(axis: Axis) -> usize {
    usize::from(axis == Axis::SideBySide)
}

/// Shares out `room`, which is enough, so that each part has at least its least.
fn sizes<W: Copy + PartialEq>(axis: Axis, parts: &[(usize, Node<W>)], room: usize) -> Vec<usize> {
    let mut room = room - gap(axis) * (parts.len() - 1);
    let mut shares: usize = parts.iter().map(|(share, _)| share).sum();
    let mut owed: usize = parts.iter().map(|(_, part)| part.least(axis)).sum();
    let size = |(share, part): &(usize, Node<W>)| {
        let least = part.least(axis);
        owed -= least;
        let size = (room * share).div_ceil(shares).clamp(least, room - owed);
        room -= size;
        shares -= share;
        size
    };
    parts.iter().map(size).collect()
}

impl<W: Copy + PartialEq> Node<W> {
    fn gather(&self, windows: &mut Vec<W>) {
        match self {
            Self::Region(window) => windows.push(*window),
            Self::Split(_, parts) => {
                for (_, part) in parts {
                    part.gather(windows);
                }
            }
        }
    }

    fn has(&self, window: W) -> bool {
        match self {
            Self::Region(own) => *own == window,
            Self::Split(_, parts) => parts.iter().any(|(_, part)| part.has(window)),
        }
    }

    /// Of a window that it has.
    fn region_mut(&mut self, window: W) -> &mut Self {
        let Self::Split(_, parts) = self else { return self };
        let at = parts.iter().position(|(_, part)| part.has(window)).unwrap_or(0);
        parts[at].1.region_mut(window)
    }

    fn least(&self, along: Axis) -> usize {
        let Self::Split(axis, parts) = self else {
            return if along == Axis::SideBySide { LEAST_COLS } else { LEAST_ROWS };
        };
        let each = parts.iter().map(|(_, part)| part.least(along));
        match *axis == along {
            true => each.sum::<usize>() + gap(along) * (parts.len() - 1),
            false => each.max().unwrap_or(0),
        }
    }

    fn place(&self, cols: Range<usize>, rows: Range<usize>, regions: &mut Vec<Region<W>>) {
        let (axis, parts) = match self {
            &Self::Region(window) => {
                return regions.push(Region { window, cols, rows: rows.start..rows.end - 1 });
            }
            Self::Split(axis, parts) => (*axis, parts),
        };
        let span = if axis == Axis::SideBySide { &cols } else { &rows };
        let mut start = span.start;
        for ((_, part), size) in parts.iter().zip(sizes(axis, parts, span.len())) {
            match axis {
                Axis::SideBySide => part.place(start..start + size, rows.clone(), regions),
                Axis::Stacked => part.place(cols.clone(), start..start + size, regions),
            }
            start += size + gap(axis);
        }
    }

    /// Regions in one line get even shares, so that room does not run out by halving.
    fn split(&mut self, window: W, axis: Axis, new: W) {
        let Self::Split(own_axis, parts) = self else {
            *self = Self::Split(axis, vec![(1, Self::Region(window)), (1, Self::Region(new))]);
            return;
        };
        let Some(at) = parts.iter().position(|(_, part)| part.has(window)) else { return };
        if *own_axis != axis || matches!(parts[at].1, Self::Split(..)) {
            return parts[at].1.split(window, axis, new);
        }
        parts.insert(at + 1, (1, Self::Region(new)));
        for (share, _) in parts {
            *share = 1;
        }
    }

    fn close(&mut self, window: W) {
        let Self::Split(_, parts) = self else { return };
        parts.retain(|(_, part)| *part != Self::Region(window));
        for (_, part) in parts.iter_mut() {
            part.close(window);
        }
        if parts.len() == 1 {
            *self = parts.remove(0).1;
        }
    }

    fn even_out(&mut self, window: W, (cols, rows): (usize, usize)) {
        let Self::Split(axis, parts) = self else { return };
        let Some(at) = parts.iter().position(|(_, part)| part.has(window)) else { return };
        let is_across = *axis == Axis::SideBySide;
        let sizes = sizes(*axis, parts, if is_across { cols } else { rows });
        if let inner @ Self::Split(..) = &mut parts[at].1 {
            return inner
                .even_out(window, if is_across { (sizes[at], rows) } else { (cols, sizes[at]) });
        }
        let room: usize = sizes.iter().sum();
        for (at, (share, _)) in parts.iter_mut().enumerate() {
            *share = (room + at) / sizes.len();
        }
    }

    /// `room` is its size along that way.
    fn resize(&mut self, window: W, way: Direction, cells: usize, room: usize) -> bool {
        let Self::Split(axis, parts) = self else { return false };
        let Some(at) = parts.iter().position(|(_, part)| part.has(window)) else { return false };
        if *axis != way.axis() {
            return parts[at].1.resize(window, way, cells, room);
        }
        let mut sizes = sizes(*axis, parts, room);
        if parts[at].1.resize(window, way, cells, sizes[at]) {
            return true;
        }
        let before = at.min(parts.len() - 2);
        let (grows, shrinks) =
            if way.is_onward() { (before, before + 1) } else { (before + 1, before) };
        let cells = cells.min(sizes[shrinks] - parts[shrinks].1.least(*axis));
        sizes[grows] += cells;
        sizes[shrinks] -= cells;
        for ((share, _), size) in parts.iter_mut().zip(sizes) {
            *share = size;
        }
        true
    }
}

#[cfg(test)]
mod tests;

//! screen's commands for regions. A split leaves a blank region, and the focus where it was.

use crate::error::{Error, Result};
use crate::screenrc::{Amount, Regions};
use crate::server::reactor::HarnessId;
use crate::session::{Axis, Direction, Layout};

/// Numbers from here on stand for blank regions. No harness has one.
pub const FIRST_BLANK: HarnessId = HarnessId(usize::MAX / 2);

pub fn is_blank(window: HarnessId) -> bool {
    window >= FIRST_BLANK
}

pub fn edit(layout: &mut Layout<HarnessId>, step: Regions, room: (usize, usize)) -> Result<()> {
    layout.zoomed = false;
    let (windows, focus) = (layout.windows(), layout.focus);
    match step {
        Regions::Split(axis) => {
            let blank = windows.iter().map(|it| it.0 + 1).max().unwrap_or(0).max(FIRST_BLANK.0);
            if !layout.split(axis, HarnessId(blank), room) {
                return Err(Error::usage("there is no room for another region").next("remove one"));
            }
            layout.even_out(room);
            layout.show(focus);
        }
        Regions::Even => layout.even_out(room),
        Regions::Next => layout.show(layout.next()),
        Regions::Previous => {
            let at = windows.iter().position(|&it| it == focus).unwrap_or(0);
            layout.show(windows[(at + windows.len() - 1) % windows.len()]);
        }
        Regions::First => layout.show(windows[0]),
        Regions::Last => layout.show(windows[windows.len() - 1]),
        Regions::Towards(way) => layout.show(layout.neighbour(way, room).unwrap_or(focus)),
        Regions::Remove => layout.close(focus),
        Regions::Only => *layout = Layout::of(focus),
        Regions::Resize(axis, amount) => {
            let axes = [Axis::Stacked, Axis::SideBySide].into_iter();
            let mut axes = axes.filter(|&it| axis.is_none_or(|axis| axis == it));
            if let Some(resized) = axes.find_map(|axis| resized(layout, axis, amount, room)) {
                *layout = resized;
            }
        }
    }
    Ok(())
}

/// Which way the border must move depends on the side that it is on, so both are tried.
fn resized(
    layout: &Layout<HarnessId>,
    axis: Axis,
    Amount { value, is_relative, is_percent }: Amount,
    room: (usize, usize),
) -> Option<Layout<HarnessId>> {
    let (whole, ways) = match axis {
        Axis::Stacked => (room.1, [Direction::Down, Direction::Up]),
        Axis::SideBySide => (room.0, [Direction::Right, Direction::Left]),
    };
    let size = |layout: &Layout<HarnessId>| {
        let region = layout.visible(room).into_iter().find(|it| it.window == layout.focus);
        // Its caption counts.
        region.map_or(0, |it| if axis == Axis::Stacked { it.rows.len() + 1 } else { it.cols.len() })
    };
    let cells = if is_percent { value * whole as i32 / 100 } else { value };
    let wanted = (cells + if is_relative { size(layout) as i32 } else { 0 }).max(1) as usize;
    let moved = |way| {
        let mut moved = layout.clone();
        moved.resize(way, wanted.abs_diff(size(layout)), room).then_some(moved)
    };
    ways.into_iter().filter_map(moved).min_by_key(|moved| wanted.abs_diff(size(moved)))
}

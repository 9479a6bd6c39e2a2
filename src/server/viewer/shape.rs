//! What a terminal has room for: its regions, and its status line.

use crate::limits::LEAST_ROWS_FOR_STATUS;
use crate::server::reactor::HarnessId;
use crate::session::{Layout, Region, StatusRows};

#[derive(Clone, Default, PartialEq)]
pub struct Shape {
    /// The terminal's columns and rows, and its width and height in pixels.
    pub size: [u16; 4],
    pub status: StatusRows,
    /// Empty until the viewer has been shown something.
    pub regions: Vec<Region<HarnessId>>,
}

impl Shape {
    pub fn new(size: [u16; 4], wanted: StatusRows, layout: &Layout<HarnessId>) -> Self {
        let fits = usize::from(size[1]) + 1 >= LEAST_ROWS_FOR_STATUS + wanted.count;
        let status = if fits { wanted } else { StatusRows::default() };
        let mut shape = Self { size, status, regions: Vec::new() };
        shape.regions = layout.visible(shape.room());
        for region in shape.regions.iter_mut().filter(|_| status.is_on_top) {
            region.rows = region.rows.start + 1..region.rows.end + 1;
        }
        shape
    }

    pub fn has_status(&self) -> bool {
        self.status.count > 0
    }

    /// The row of the status line, and of messages.
    pub fn status_row(&self) -> usize {
        if self.status.is_on_top { 0 } else { usize::from(self.size[1]) - 1 }
    }

    /// The columns and rows that regions share.
    pub fn room(&self) -> (usize, usize) {
        (self.size[0].into(), usize::from(self.size[1]) - self.status.count)
    }

    /// Whether it is painted region by region, as even one is that does not start in the first row.
    pub fn is_split(&self) -> bool {
        self.regions.len() > 1 || self.status.is_on_top
    }

    /// The window, if it is not split.
    pub fn only(&self) -> Option<HarnessId> {
        self.regions.first().filter(|_| !self.is_split()).map(|only| only.window)
    }

    pub fn windows(&self) -> impl Iterator<Item = HarnessId> {
        self.regions.iter().map(|region| region.window)
    }

    pub fn region(&self, window: HarnessId) -> Option<&Region<HarnessId>> {
        self.regions.iter().find(|region| region.window == window)
    }

    /// The size of a window's region, in the form of `size`.
    pub fn size_of(&self, window: HarnessId) -> [u16; 4] {
        let Some(region) = self.region(window) else { return self.size };
        let [cols, rows, width, height] = self.size.map(usize::from);
        let (own_cols, own_rows) = (region.cols.len(), region.rows.len());
        [own_cols, own_rows, width * own_cols / cols, height * own_rows / rows].map(|it| it as u16)
    }

    /// The width and height of a cell in pixels, if the terminal says.
    pub fn cell_size(&self) -> Option<(usize, usize)> {
        let [cols, rows, width, height] = self.size.map(usize::from);
        Some((width / cols, height / rows)).filter(|&(width, height)| width > 0 && height > 0)
    }
}

/// What mode 2048 has a terminal send.
pub fn size_report([cols, rows, width, height]: [u16; 4]) -> String {
    format!("\x1b[48;{rows};{cols};{height};{width}t")
}

/// A terminal's reply about its size, made true of a window that has only a part of it.
pub fn correct_size_reply(reply: Vec<u8>, shape: &Shape, window: HarnessId) -> Vec<u8> {
    let size = shape.size_of(window);
    let values = reply.strip_prefix(b"\x1b[").and_then(|rest| rest.strip_suffix(b"t"));
    let values = str::from_utf8(values.unwrap_or_default()).unwrap_or_default().split(';');
    let values: Vec<u32> = values.map_while(|value| value.parse().ok()).collect();
    let (rows, all_rows) = (u32::from(size[1]), u32::from(shape.size[1]));
    match values[..] {
        [4, height, width] => format!("\x1b[4;{};{width}t", height / all_rows * rows),
        [8, _, cols] => format!("\x1b[8;{rows};{cols}t"),
        _ => return reply,
    }
    .into()
}

//! Images follow their rows through scrolling, erasing and resizing. With no images, each hook here
//! costs one test of a pointer.

use std::io;
use std::ops::Range;

use super::block::Stash;
use super::emulator::Terminal;
use super::image::{Formats, Images, SavedImages};
use super::state::State;

/// Where the lines of a screen start, and which of them has the cursor.
pub struct Lines {
    starts: Vec<usize>,
    cursor: usize,
}

impl Lines {
    fn line_of(&self, row: usize) -> usize {
        self.starts.partition_point(|&start| start <= row) - 1
    }
}

impl State {
    /// Does nothing if there are none.
    #[cold]
    pub fn change_images<T>(&mut self, change: impl FnOnce(&mut Images) -> T) -> Option<T> {
        let images = self.images.as_mut()?;
        let outcome = change(images);
        images.keep_within_limits();
        self.work += std::mem::take(&mut images.work);
        self.images.take_if(|images| images.is_empty());
        Some(outcome)
    }

    /// These cells are written or erased.
    #[inline]
    pub fn cover_images(&mut self, rows: Range<usize>, cols: Range<usize>) {
        if self.images.is_some() {
            let on_alternate = self.alternate.is_some();
            self.change_images(|images| {
                images.change_spots(on_alternate, |spot, is_in_cells| {
                    if is_in_cells { spot.cover(&rows, &cols) } else { 0 }
                })
            });
        }
    }

    /// The region scrolls from row `top` down. An image that is only partly in it stays.
    #[inline]
    pub fn scroll_images(&mut self, up: bool, top: usize, count: usize) {
        if self.images.is_some() {
            self.scroll_spots(up, top, count);
        }
    }

    #[cold]
    fn scroll_spots(&mut self, up: bool, top: usize, count: usize) {
        let (end, rows, on_alternate) = (self.region_rows.end, self.rows, self.alternate.is_some());
        let mut overhangs = false;
        self.change_images(|images| {
            images.change_spots(on_alternate, |spot, is_in_cells| {
                let is_inside = spot.row >= top && (spot.row + spot.rows).min(rows) <= end;
                overhangs |= is_inside && !is_in_cells && spot.row + spot.rows > rows;
                match is_inside {
                    true if up => spot.move_up(count, top),
                    true => spot.move_down(count, end),
                    false if is_in_cells => return spot.cover(&(top..end), &(0..usize::MAX)),
                    false => {}
                }
                0
            })
        });
        // Kitty leaves an image behind that reaches past a margin, such as a status line's.
        self.spill(|spill| spill.astray |= overhangs);
    }

    /// `CSI 2 J`, the one erase that takes kitty's images too.
    pub fn clear_images(&mut self) {
        let on_alternate = self.alternate.is_some();
        self.change_images(|images| {
            images.change_spots(on_alternate, |spot, _| std::mem::take(&mut spot.rows))
        });
    }

    pub fn drop_alternate_images(&mut self) {
        self.change_images(|images| images.remove_images(|image| image.on_alternate));
    }

    fn lines(&self, on_alternate: bool) -> Lines {
        let (screen, cursor) = match (on_alternate, self.alternate.is_some()) {
            (false, true) => (&self.hidden_screen, &self.hidden_screen.saved),
            _ => (&self.screen, &self.cursor),
        };
        let starts_line = |&row: &usize| on_alternate || row == 0 || !screen.rows[row - 1].wrapped;
        let lines = Lines { starts: (0..self.rows).filter(starts_line).collect(), cursor: 0 };
        Lines { cursor: lines.line_of(cursor.row), ..lines }
    }

    /// An image stays as many lines from the cursor as it was.
    pub fn resize_with_images(&mut self, cols: usize, rows: usize, first_line: u64) {
        if self.images.is_none() || (cols, rows) == (self.cols, self.rows) {
            return self.resize(cols, rows, first_line);
        }
        let before = [false, true].map(|on_alternate| (on_alternate, self.lines(on_alternate)));
        self.resize(cols, rows, first_line);
        for (on_alternate, old) in before {
            let new = self.lines(on_alternate);
            self.change_images(|images| {
                images.change_spots(on_alternate, |spot, _| {
                    let (line, was_at_top) = (old.line_of(spot.row), spot.row == 0);
                    let within = spot.row - old.starts[line];
                    let above = old.cursor.saturating_sub(new.cursor + line);
                    let start = new.starts.get((new.cursor + line).saturating_sub(old.cursor));
                    spot.row = start.map_or(rows, |start| start + within);
                    spot.move_up(above, 0);
                    // Its upper rows may have come back from history.
                    let back =
                        if was_at_top && !on_alternate { spot.hidden.min(spot.row) } else { 0 };
                    if spot.row >= rows || spot.col >= cols {
                        spot.rows = 0;
                    } else if spot.rows > 0 {
                        spot.row -= back;
                        spot.hidden -= back;
                        spot.rows += back;
                    }
                    0
                })
            });
        }
    }
}

impl Terminal {
    /// Those of the images that a terminal could be sent.
    pub fn image_formats(&self) -> Formats {
        self.state.images.as_ref().map(|images| images.formats()).unwrap_or_default()
    }

    pub fn image_bytes(&self) -> usize {
        self.state.images.as_ref().map_or(0, |images| images.bytes())
    }

    /// Stamps new images with the time `now`. Returns the stamp of the oldest.
    pub fn date_images(&mut self, now: u64) -> Option<u64> {
        self.state.images.as_mut().map(|images| images.date(now))
    }

    /// Returns whether there was one.
    pub fn drop_oldest_image(&mut self) -> bool {
        self.state.change_images(Images::drop_oldest) == Some(true)
    }

    /// Whether the cursor stays in the last row of a sixel image, as in DEC's terminals and most
    /// others. If not it goes to the start of the next, as in tmux.
    pub fn set_stays_on_sixels(&mut self, stays: bool) {
        self.state.stays_on_sixels = stays;
    }

    /// Takes what a real terminal has replied to the program.
    pub fn overhear(&mut self, reply: &[u8]) {
        self.state.acknowledges_images |=
            reply.starts_with(b"\x1b_G") && reply.ends_with(b";OK\x1b\\");
    }

    pub fn save_images(&self, stash: &dyn Stash) -> io::Result<Option<SavedImages>> {
        self.state.images.as_ref().map(|images| images.save(stash)).transpose()
    }

    pub fn load_images(&mut self, saved: &SavedImages, stash: &dyn Stash) -> io::Result<()> {
        self.state.images = Some(Box::new(Images::load(saved, stash)?));
        Ok(())
    }
}

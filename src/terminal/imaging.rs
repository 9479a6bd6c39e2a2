//! Taking images from the output, and moving the cursor past them as a terminal does.

use super::budget::STEP;
use super::image::iterm::{Arguments, Part};
use super::image::kitty::{Keys, PLACEMENT_KEYS};
use super::image::{Extent, Format, Images, Incoming, Picture, Placement, Spot};
use super::state::State;

/// For a harness that has never been told. Few real cells are smaller, so an image that is given
/// rows by this will fit in them.
const GUESSED_CELL: (usize, usize) = (8, 16);
/// DECSDM: a sixel image goes to the top left, and the cursor stays.
const SIXEL_DISPLAY: u16 = 80;
/// The cursor ends to the right of a sixel image's last row.
const BESIDE_SIXELS: u16 = 8452;
/// The work of a byte that is kept, and for a sixel image read.
const IMAGE_BYTE: usize = 6;

impl State {
    /// A string has become too long for the parser, which has `start` of it.
    pub fn begin_long_string(&mut self, start: &[u8]) {
        if let Some(incoming) = Incoming::new(start) {
            self.work += start.len() * IMAGE_BYTE;
            self.images.get_or_insert_default().incoming = Some(incoming);
        }
    }

    pub fn continue_long_string(&mut self, bytes: &[u8]) {
        self.change_images(|images| {
            if let Some(incoming) = &mut images.incoming {
                incoming.add(bytes);
                images.work += bytes.len() * IMAGE_BYTE;
            }
        });
    }

    /// `end` is `None` if it has been cancelled.
    pub fn end_long_string(&mut self, end: Option<&str>) {
        let incoming = self.change_images(|images| images.incoming.take()).flatten();
        if let Some((incoming, end)) = incoming.zip(end) {
            self.take_image(incoming, end);
        }
    }

    pub fn take_short_image(&mut self, string: &[u8], end: &str) {
        if let Some(incoming) = Incoming::new(string) {
            self.work += string.len() * IMAGE_BYTE;
            self.take_image(incoming, end);
        }
    }

    fn take_image(&mut self, mut incoming: Incoming, end: &str) {
        incoming.add(end.as_bytes());
        self.work += 40 * STEP;
        let picture = Picture::new(incoming);
        match picture.format {
            Format::Kitty => self.take_kitty(picture),
            Format::Sixel => self.take_sixel(picture),
            Format::Iterm => self.take_iterm(picture),
        }
        self.change_images(|_| {});
    }

    fn store(&mut self) -> &mut Images {
        self.images.get_or_insert_default()
    }

    fn cell_or_guess(&self) -> (usize, usize) {
        self.cell().unwrap_or(GUESSED_CELL)
    }

    /// Moves the cursor down, and scrolls as line feeds would. Returns the spot of an image that
    /// started at the cursor.
    fn pass_image(&mut self, extent: Extent, down: usize) -> Spot {
        let (row, region) = (self.cursor.row, self.region_rows.clone());
        let mut spot = Spot::new(row, self.cursor.col, extent, self.cell_or_guess());
        let mut scrolls =
            if row < region.end { (row + down + 1).saturating_sub(region.end) } else { 0 };
        spot.move_up(scrolls, region.start.min(row));
        if down > 0 {
            self.down(down - scrolls);
        }
        while scrolls > 0 {
            self.scroll_up(region.start, scrolls);
            scrolls = scrolls.saturating_sub(region.len());
        }
        spot
    }

    fn place_in_cells(&mut self, picture: Picture, mut spot: Spot) {
        spot.whole.cols = spot.whole.cols.min(self.cols - spot.col);
        if spot.rows > 0 && !picture.is_cut {
            let on_alternate = self.alternate.is_some();
            let image = self.store().add(picture, on_alternate).serial;
            self.store().place(Placement { image, on_alternate, keys: None, spot: Some(spot) });
        }
    }

    fn take_sixel(&mut self, picture: Picture) {
        let Some(size) = picture.size() else { return };
        let cell = self.cell_or_guess();
        let extent = Extent::of_pixels(size, cell);
        let spot = if self.modes.is_on(SIXEL_DISPLAY) {
            Spot::new(0, 0, extent, cell)
        } else if self.modes.is_on(BESIDE_SIXELS) {
            let spot = self.pass_image(extent, extent.rows - 1);
            self.right(extent.cols);
            spot
        } else if self.stays_on_sixels {
            self.pass_image(extent, extent.rows - 1)
        } else {
            let spot = self.pass_image(extent, extent.rows);
            self.carriage_return();
            spot
        };
        self.place_in_cells(picture, spot);
    }

    /// Adds a string to the image that is coming in several, if there is one of its format.
    fn join_transfer(&mut self, picture: Picture) -> Picture {
        let Some(mut transfer) = self.store().transfer.take_if(|it| it.format == picture.format)
        else {
            return picture;
        };
        transfer.append(picture);
        transfer
    }

    fn take_iterm(&mut self, picture: Picture) {
        let part = Part::of(picture.first());
        let picture = if matches!(part, Part::Middle | Part::Last) {
            self.join_transfer(picture)
        } else {
            picture
        };
        let arguments = Arguments::of(picture.first());
        if !arguments.is_inline() || !matches!(Part::of(picture.first()), Part::Whole | Part::First)
        {
            return;
        }
        if matches!(part, Part::First | Part::Middle) {
            self.store().transfer = Some(picture);
            return;
        }
        self.work += picture.work_of_size();
        let extent = arguments.extent(picture.size(), self.cell_or_guess(), (self.cols, self.rows));
        let spot =
            self.pass_image(extent, if arguments.moves_cursor() { extent.rows - 1 } else { 0 });
        if arguments.moves_cursor() {
            self.right(extent.cols);
        }
        self.place_in_cells(picture, spot);
    }

    fn take_kitty(&mut self, mut picture: Picture) {
        let (last, on_alternate) = (Keys::of(picture.first()), self.alternate.is_some());
        if matches!(last.letter(b'a', b't'), b't' | b'T' | b'f' | b'q') {
            picture = self.join_transfer(picture);
            if last.get(b'm') != 0 {
                self.events.kitty_image = true;
                self.store().transfer = Some(picture);
                return;
            }
        }
        let keys = Keys::of(picture.first());
        if let Some(topic) = keys.reply_topic().filter(|_| last.get(b'q') == 0) {
            let is_missing =
                keys.letter(b'a', b't') == b'p' && self.store().find(&keys, on_alternate).is_none();
            let answer = keys.acknowledgement(is_missing).filter(|_| self.acknowledges_images);
            self.expect_reply(topic, answer.unwrap_or_default());
        }
        // A terminal deletes a temporary file or shared memory once it has read it.
        if matches!(keys.letter(b't', b'd'), b't' | b's') {
            picture.is_cut = true;
        }
        // In kitty, a scroll between two strings would drop an image that has no id.
        let may_scroll_first = picture.strings.len() == 1;
        let is_named = keys.get(b'i') != 0 || keys.get(b'I') != 0;
        let shown = match keys.letter(b'a', b't') {
            b'T' => Some(self.store().add(picture, on_alternate)),
            b'p' => self.store().find(&keys, on_alternate),
            b't' if is_named => {
                self.store().add(picture, on_alternate);
                None
            }
            b'a' | b'c' | b'f' if !picture.is_cut => {
                return self.store().animate(picture, on_alternate);
            }
            b'd' => {
                let cursor = (self.cursor.row, self.cursor.col);
                self.store().transfer = None;
                return self.store().delete(&keys, cursor, on_alternate);
            }
            _ => None,
        };
        if let Some((image, size)) = shown.map(|image| (image.serial, image.size)) {
            self.place_kitty(image, size, &keys, may_scroll_first);
        }
    }

    /// The cursor ends after the image's last row, or wraps from there.
    fn pass_kitty(&mut self, extent: Extent, may_scroll_first: bool) -> Spot {
        if self.cursor.row + extent.rows > self.rows {
            let has_room = may_scroll_first
                && self.region_rows.end == self.rows
                && extent.rows <= self.region_rows.len()
                && !self.has_side_margins();
            self.spill(|spill| {
                spill.image_rows = has_room.then_some(extent.rows as u16);
                spill.astray |= !has_room;
            });
        }
        if self.cursor.col + extent.cols < self.cols {
            let spot = self.pass_image(extent, extent.rows - 1);
            self.right(extent.cols);
            spot
        } else {
            // Kitty scrolls for that row, but leaves its cursor below a margin.
            self.aim_at(self.cursor.row + extent.rows);
            let spot = self.pass_image(extent, extent.rows);
            self.carriage_return();
            spot
        }
    }

    fn place_kitty(
        &mut self,
        image: u64,
        size: Option<(usize, usize)>,
        keys: &Keys,
        may_scroll_first: bool,
    ) {
        let extent = keys.extent(size, self.cell_or_guess());
        let spot = if keys.is_unanchored() {
            None
        } else if keys.get(b'C') == 1 {
            Some(self.pass_image(extent, 0))
        } else {
            Some(self.pass_kitty(extent, may_scroll_first))
        };
        self.events.kitty_image = true;
        let keys = Some(keys.only(|key| PLACEMENT_KEYS.contains(key)));
        let on_alternate = self.alternate.is_some();
        self.store().place(Placement { image, on_alternate, keys, spot });
    }
}

//! What draws the images of one screen again, after its text. It causes no reply and no scrolling.

use std::collections::VecDeque;
use std::ops::Range;
use std::rc::Rc;

use super::format::{Format, Formats};
use super::iterm::{self, Arguments};
use super::kitty::{self, Keys, PLACEMENT_KEYS};
use super::sixel::BAND;
use super::spot::{Extent, Spot};
use super::store::{Image, Images, Placement};

const END: &[u8] = b"\x1b\\";

pub enum Piece {
    Own(Vec<u8>),
    Kept(Rc<Vec<u8>>, Range<usize>),
    GoTo(usize, usize),
    /// These cells of a row have been written since the image was drawn.
    Text(usize, Range<usize>),
}

/// It is made an image at a time, and is of no use once the images have changed.
pub struct ImagePaint {
    formats: Formats,
    /// The size of the terminal's cells, if it is known.
    cell: Option<(usize, usize)>,
    /// The rows in which a sixel image can end without making the terminal scroll.
    sixel_rows: usize,
    /// How many images have been looked at.
    done: usize,
    pieces: VecDeque<Piece>,
}

impl ImagePaint {
    pub fn new(formats: Formats, cell: Option<(usize, usize)>, sixel_rows: usize) -> Self {
        Self { formats, cell, sixel_rows, done: 0, pieces: VecDeque::new() }
    }

    /// For the other screen.
    pub fn restart(self) -> Self {
        Self { done: 0, ..self }
    }

    /// For the rest of a piece that was too long.
    pub fn put_back(&mut self, piece: Piece) {
        self.pieces.push_front(piece);
    }

    /// `is_last` is for the screen in use, and `rows` is its height.
    pub fn next(
        &mut self,
        images: &Images,
        on_alternate: bool,
        is_last: bool,
        rows: usize,
    ) -> Option<Piece> {
        while self.pieces.is_empty() && self.done <= images.images.len() {
            match images.images.get(self.done) {
                Some(image) if image.on_alternate == on_alternate => self.plan(images, image, rows),
                Some(_) => {}
                None => self.plan_last(images, on_alternate, is_last),
            }
            self.done += 1;
        }
        self.pieces.pop_front()
    }

    fn can_send(&self, image: &Image) -> bool {
        self.formats.has(image.picture.format) && !image.picture.is_cut
    }

    fn plan(&mut self, images: &Images, image: &Image, rows: usize) {
        if !self.can_send(image) {
            return;
        }
        let mut placements = images.placements.iter().filter(|it| it.image == image.serial);
        if image.picture.format == Format::Kitty {
            return self.plan_kitty(image, placements);
        }
        let Some(spot) = placements.next().and_then(|it| it.spot.as_ref()) else { return };
        self.pieces.push_back(Piece::GoTo(spot.row, spot.col));
        if image.picture.format == Format::Sixel {
            self.plan_sixel(image, spot);
        } else {
            self.plan_iterm(image, spot, rows);
        }
        self.pieces
            .extend(spot.covered_runs().into_iter().map(|(row, cols)| Piece::Text(row, cols)));
    }

    /// Placements that follow others, and an image whose rest the terminal will get from the program.
    fn plan_last(&mut self, images: &Images, on_alternate: bool, is_last: bool) {
        for placement in images.placements.iter().filter(|it| it.on_alternate == on_alternate) {
            if let Some(keys) = placement.keys.as_ref().filter(|keys| keys.get(b'P') != 0)
                && let Ok(at) = images.images.binary_search_by_key(&placement.image, |it| it.serial)
                && self.can_send(&images.images[at])
            {
                self.put(&images.images[at], keys);
            }
        }
        let transfer = images.transfer.as_ref().filter(|it| is_last && !it.is_cut);
        if let Some(transfer) = transfer.filter(|it| self.formats.has(it.format)) {
            self.send_unchanged(&transfer.strings);
        }
    }

    /// A string with another start in place of its first `length` bytes.
    fn send(&mut self, start: Vec<u8>, string: &Rc<Vec<u8>>, length: usize) {
        self.pieces.push_back(Piece::Own(start));
        self.pieces.push_back(Piece::Kept(string.clone(), length..string.len()));
    }

    fn send_unchanged(&mut self, strings: &[Rc<Vec<u8>>]) {
        self.pieces
            .extend(strings.iter().map(|string| Piece::Kept(string.clone(), 0..string.len())));
    }

    /// Whole bands are left out where it has scrolled away, or would reach into other rows.
    fn plan_sixel(&mut self, image: &Image, spot: &Spot) {
        let (picture, cell) = (&image.picture, self.cell.unwrap_or(spot.cell));
        let free = self.sixel_rows.saturating_sub(spot.row) * cell.1;
        let (room, height) = (free.min(spot.rows * cell.1), picture.outline.size.1);
        // Some terminals scroll for the empty part of the last band.
        if spot.hidden == 0 && height <= room && height.next_multiple_of(BAND) <= free {
            return self.send_unchanged(&picture.strings);
        }
        let first = (spot.hidden * spot.cell.1).div_ceil(BAND);
        if let Some((start, rest)) =
            picture.outline.cut(picture.first(), first..first + room / BAND)
        {
            let rest = Piece::Kept(picture.strings[0].clone(), rest);
            self.pieces.extend([Piece::Own(start), rest, Piece::Own(END.into())]);
        }
    }

    /// Such an image cannot be cut, so it is made to fit the rows that it has left.
    fn plan_iterm(&mut self, image: &Image, spot: &Spot, rows: usize) {
        let strings = &image.picture.strings;
        let room = Extent { rows: spot.rows.min(rows.saturating_sub(spot.row)), ..spot.whole };
        if room == spot.whole && self.cell.is_none_or(|cell| cell == spot.cell) {
            self.send_unchanged(strings);
        } else if room.rows > 0 {
            let first = &strings[0];
            self.send(Arguments::of(first).fit(room), first, iterm::head(first).len());
            self.send_unchanged(&strings[1..]);
        }
    }

    fn plan_kitty<'a>(&mut self, image: &Image, placements: impl Iterator<Item = &'a Placement>) {
        let cell = self.cell;
        let fit = |placement: &'a Placement| {
            let keys = placement.keys.as_ref().filter(|keys| keys.get(b'P') == 0)?;
            let Some(spot) = &placement.spot else { return Some((None, keys.clone())) };
            let keys = keys.fit(spot, image.size, cell.unwrap_or(spot.cell))?;
            Some((Some(Piece::GoTo(spot.row, spot.col)), keys))
        };
        let mut placements = placements.filter_map(fit);
        // The first placement goes with the image, which may have no id to be put by.
        let mut first = Keys::of(image.picture.first()).only(|key| !PLACEMENT_KEYS.contains(key));
        first.set(b'a', b't'.into());
        if let Some((go, keys)) = placements.next() {
            self.pieces.extend(go);
            first.set(b'a', b'T'.into());
            first.extend(&keys);
        }
        let (mut first, mut continues) = (Some(first), false);
        for string in &image.picture.strings {
            let mut keys = first.take().unwrap_or_else(|| Keys::of(string));
            if continues {
                keys = keys.only(|key| {
                    b"am".contains(key) && (*key == b'm' || keys.letter(b'a', 0) == b'f')
                });
            }
            keys.set(b'q', 2);
            continues = keys.get(b'm') != 0;
            self.send(keys.write(), string, kitty::keys_end(string));
        }
        for (go, keys) in placements {
            self.pieces.extend(go);
            self.put(image, &keys);
        }
    }

    fn put(&mut self, image: &Image, placement: &Keys) {
        let mut keys = Keys::of(image.picture.first()).only(|key| b"iI".contains(key));
        keys.set(b'a', b'p'.into());
        keys.extend(placement);
        keys.set(b'q', 2);
        self.pieces.push_back(Piece::Own([&keys.write(), END].concat()));
    }
}

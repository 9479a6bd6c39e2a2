//! The images of one terminal, oldest first, and their placements.

use std::collections::BTreeSet;
use std::ops::Range;

use super::format::{Format, Formats};
use super::kitty::Keys;
use super::picture::{Incoming, Picture};
use super::spot::{Spot, overlap};
use crate::limits::{IMAGE_BYTES, IMAGES};

/// The work of looking at one image or placement.
const LOOK: usize = 8;

pub struct Image {
    pub serial: u64,
    pub on_alternate: bool,
    pub picture: Picture,
    pub size: Option<(usize, usize)>,
    /// Kitty's id and number; 0 for none. An image with neither goes with its placement.
    pub id: i64,
    pub number: i64,
    /// The stamp that `date` has given it.
    pub kept_at: Option<u64>,
}

pub struct Placement {
    /// The `serial` of its image.
    pub image: u64,
    pub on_alternate: bool,
    /// Those of a kitty image, which lies over the text. Any other is in the cells, so that text
    /// takes its place.
    pub keys: Option<Keys>,
    /// `None` if `Keys::is_unanchored`.
    pub spot: Option<Spot>,
}

#[derive(Default)]
pub struct Images {
    pub(super) images: Vec<Image>,
    pub(super) placements: Vec<Placement>,
    pub incoming: Option<Incoming>,
    /// An image that comes in several strings, until its last.
    pub transfer: Option<Picture>,
    /// The bytes of `images`.
    stored: usize,
    pub work: usize,
}

impl Images {
    pub fn is_empty(&self) -> bool {
        self.images.is_empty() && self.incoming.is_none() && self.transfer.is_none()
    }

    pub fn bytes(&self) -> usize {
        let incoming = self.incoming.as_ref().map_or(0, |it| it.bytes.len());
        self.stored + incoming + self.transfer.as_ref().map_or(0, |it| it.bytes)
    }

    pub fn formats(&self) -> Formats {
        let pictures = self.images.iter().map(|image| &image.picture).chain(&self.transfer);
        pictures.filter(|it| !it.is_cut).fold(Formats::default(), |all, it| all.with(it.format))
    }

    /// It takes the place of a kitty image with the same id.
    pub fn add(&mut self, picture: Picture, on_alternate: bool) -> &mut Image {
        let keys = if picture.format == Format::Kitty {
            Keys::of(picture.first())
        } else {
            Keys::default()
        };
        let (id, number) = (keys.get(b'i'), keys.get(b'I'));
        let serial = self.images.last().map_or(0, |last| last.serial + 1);
        if id != 0 {
            self.remove_images(|old| old.id == id && old.on_alternate == on_alternate);
        }
        self.work += picture.work_of_size();
        self.stored += picture.bytes;
        let (size, at) = (picture.size(), self.images.len());
        self.images.push(Image { serial, on_alternate, picture, size, id, number, kept_at: None });
        &mut self.images[at]
    }

    /// The kitty image that these keys name.
    pub fn find(&mut self, keys: &Keys, on_alternate: bool) -> Option<&mut Image> {
        self.work += self.images.len() * LOOK;
        let is_meant = |image: &Image| match (keys.get(b'i'), keys.get(b'I')) {
            (0, 0) => false,
            (0, number) => image.number == number,
            (id, _) => image.id == id,
        };
        self.images.iter_mut().rfind(|it| it.on_alternate == on_alternate && is_meant(it))
    }

    /// Adds a frame, or a command for an animation, to its image.
    pub fn animate(&mut self, command: Picture, on_alternate: bool) {
        if let Some(image) = self.find(&Keys::of(command.first()), on_alternate) {
            let before = image.picture.bytes;
            image.picture.append(command);
            let after = image.picture.bytes;
            self.stored = self.stored + after - before;
        }
    }

    /// It takes the place of a kitty placement with the same id, or of what it hides in the cells.
    pub fn place(&mut self, new: Placement) {
        let contains = |outer: Range<usize>, inner: Range<usize>| overlap(&outer, &inner) == inner;
        let replaces = |old: &Placement| match (&old.keys, &new.keys, &old.spot, &new.spot) {
            (Some(was), Some(is), ..) => {
                let is_same = is.get(b'p') != 0 || is.get(b'U') != 0 && was.get(b'U') != 0;
                old.image == new.image && is_same && was.get(b'p') == is.get(b'p')
            }
            (None, None, Some(was), Some(is)) => {
                contains(is.row_range(), was.row_range())
                    && contains(is.col_range(), was.col_range())
            }
            _ => false,
        };
        self.remove_placements(new.on_alternate, false, replaces);
        self.add_placement(new);
    }

    pub(super) fn add_placement(&mut self, new: Placement) {
        // Room for the cells that text may cover.
        if let (None, Some(spot), Some(image)) = (&new.keys, &new.spot, self.images.last_mut()) {
            let cells = spot.rows * (spot.whole.cols + 64);
            image.picture.bytes += cells;
            self.stored += cells;
        }
        self.placements.push(new);
        if self.placements.len() > IMAGES {
            let mut is_first = true;
            self.remove_placements(self.placements[0].on_alternate, false, |_| {
                std::mem::take(&mut is_first)
            });
        }
    }

    /// With `frees`, an image that has an id goes with its last placement too.
    fn remove_placements(
        &mut self,
        on_alternate: bool,
        frees: bool,
        mut is_meant: impl FnMut(&Placement) -> bool,
    ) {
        self.work += self.placements.len() * LOOK;
        let removed =
            self.placements.extract_if(.., |it| it.on_alternate == on_alternate && is_meant(it));
        let mut unused: BTreeSet<u64> = removed.map(|it| it.image).collect();
        if unused.is_empty() {
            return;
        }
        for placement in &self.placements {
            unused.remove(&placement.image);
        }
        self.remove_images(|it| {
            (frees || it.id == 0 && it.number == 0) && unused.contains(&it.serial)
        });
    }

    pub fn remove_images(&mut self, is_meant: impl Fn(&Image) -> bool) {
        self.work += (self.images.len() + self.placements.len()) * 4 * LOOK;
        let mut removed = BTreeSet::new();
        for image in self.images.extract_if(.., |image| is_meant(image)) {
            self.stored -= image.picture.bytes;
            self.work += image.picture.bytes / 16;
            removed.insert(image.serial);
        }
        self.placements.retain(|placement| !removed.contains(&placement.image));
    }

    /// Kitty's `a=d`. `cursor` is a row and a column.
    pub fn delete(&mut self, keys: &Keys, cursor: (usize, usize), on_alternate: bool) {
        let what = keys.letter(b'd', b'a');
        let (frees, what) = (what.is_ascii_uppercase(), what.to_ascii_lowercase());
        let named: BTreeSet<u64> = match what {
            b'i' | b'n' => self.find(keys, on_alternate).map(|it| it.serial).into_iter().collect(),
            b'r' => {
                let ids = keys.get(b'x').max(1)..=keys.get(b'y');
                let is_meant =
                    |it: &&Image| it.on_alternate == on_alternate && ids.contains(&it.id);
                self.images.iter().filter(is_meant).map(|it| it.serial).collect()
            }
            _ => BTreeSet::new(),
        };
        let given = (keys.count(b'y').wrapping_sub(1), keys.count(b'x').wrapping_sub(1));
        let (row, col) = if what == b'c' { cursor } else { given };
        let one = keys.get(b'p');
        self.remove_placements(on_alternate, frees, |placement| {
            let Some(own) = &placement.keys else { return false };
            let spot = placement.spot.as_ref();
            let in_row = spot.is_some_and(|spot| spot.row_range().contains(&row));
            let in_col = spot.is_some_and(|spot| spot.col_range().contains(&col));
            let at_depth = own.get(b'U') == 0 && own.get(b'z') == keys.get(b'z');
            match what {
                b'a' => own.get(b'U') == 0,
                b'c' | b'p' => in_row && in_col,
                b'q' => in_row && in_col && at_depth,
                b'x' => in_col,
                b'y' => in_row,
                b'z' => at_depth,
                _ => named.contains(&placement.image) && (one == 0 || one == own.get(b'p')),
            }
        });
        if frees && one == 0 {
            self.remove_images(|image| named.contains(&image.serial));
        }
    }

    /// Changes the spots on one screen, and drops those that have no rows left. `change` is told
    /// whether the image is in the cells, and returns its work.
    pub fn change_spots(
        &mut self,
        on_alternate: bool,
        mut change: impl FnMut(&mut Spot, bool) -> usize,
    ) {
        let mut is_any_gone = false;
        for placement in self.placements.iter_mut().filter(|it| it.on_alternate == on_alternate) {
            if let Some(spot) = &mut placement.spot {
                self.work += change(spot, placement.keys.is_none());
                is_any_gone |= spot.rows == 0;
            }
        }
        self.work += self.placements.len() * LOOK;
        if is_any_gone {
            let is_gone = |it: &Placement| it.spot.as_ref().is_some_and(|spot| spot.rows == 0);
            self.remove_placements(on_alternate, false, is_gone);
        }
    }

    /// Stamps new images with the time `now`. Returns the oldest stamp, or `now` if none is whole yet.
    pub fn date(&mut self, now: u64) -> u64 {
        for image in self.images.iter_mut().rev().take_while(|it| it.kept_at.is_none()) {
            image.kept_at = Some(now);
        }
        self.images.first().and_then(|oldest| oldest.kept_at).unwrap_or(now)
    }

    /// Returns whether there was anything to drop. What is still coming goes last.
    pub fn drop_oldest(&mut self) -> bool {
        if let Some(oldest) = self.images.first().map(|it| it.serial) {
            self.remove_images(|image| image.serial == oldest);
        } else if let Some(transfer) = self.transfer.as_mut().filter(|it| !it.is_cut) {
            transfer.cut();
        } else if let Some(incoming) = self.incoming.as_mut().filter(|it| !it.is_cut) {
            incoming.cut();
        } else {
            return false;
        }
        true
    }

    pub fn keep_within_limits(&mut self) {
        while (self.bytes() > IMAGE_BYTES || self.images.len() > IMAGES) && self.drop_oldest() {}
    }
}

//! Images written down for another build to take up. The types here are the format, so a new field
//! needs `#[serde(default)]`.

use std::io::{self, ErrorKind};

use serde::{Deserialize, Serialize};

use super::kitty::Keys;
use super::picture::{Incoming, Picture};
use super::spot::{self, Spot};
use super::store::{Images, Placement};
use crate::terminal::block::{Extent, Stash};

#[derive(Serialize, Deserialize)]
pub struct SavedImages {
    images: Vec<SavedImage>,
    incoming: Option<SavedPicture>,
    transfer: Option<SavedPicture>,
}

#[derive(Serialize, Deserialize)]
struct SavedImage {
    picture: SavedPicture,
    on_alternate: bool,
    size: Option<(usize, usize)>,
    kept_at: Option<u64>,
    placements: Vec<SavedPlacement>,
}

/// Its strings, one after another.
#[derive(Serialize, Deserialize)]
struct SavedPicture {
    bytes: Extent,
    lengths: Vec<usize>,
    is_cut: bool,
}

#[derive(Serialize, Deserialize)]
struct SavedPlacement {
    /// As the start of a kitty command.
    keys: Option<String>,
    spot: Option<SavedSpot>,
}

#[derive(Serialize, Deserialize)]
struct SavedSpot {
    row: usize,
    col: usize,
    rows: usize,
    hidden: usize,
    /// The columns and rows of the whole image.
    whole: (usize, usize),
    cell: (usize, usize),
    /// Each a row of the screen, a first column, and the one after the last.
    covered: Vec<(usize, usize, usize)>,
}

impl SavedPicture {
    fn new(strings: &[&[u8]], is_cut: bool, stash: &dyn Stash) -> io::Result<Self> {
        let lengths = strings.iter().map(|string| string.len()).collect();
        Ok(Self { bytes: stash.put(&strings.concat())?, lengths, is_cut })
    }

    fn of(picture: &Picture, stash: &dyn Stash) -> io::Result<Self> {
        let strings: Vec<&[u8]> = picture.strings.iter().map(|string| &string[..]).collect();
        Self::new(&strings, picture.is_cut, stash)
    }

    /// The last string of one that is cut may be too short to be known.
    fn strings(&self, stash: &dyn Stash) -> io::Result<Vec<Incoming>> {
        let bytes = stash.take(self.bytes)?;
        let mut rest = &bytes[..];
        let next = |&length: &usize| Incoming::new(rest.split_off(..length)?);
        Ok(self.lengths.iter().map_while(next).collect())
    }

    fn load(&self, stash: &dyn Stash) -> io::Result<Picture> {
        let mut strings = self.strings(stash)?.into_iter().map(Picture::new);
        let mut picture = strings.next().ok_or(ErrorKind::InvalidData)?;
        for string in strings {
            picture.append(string);
        }
        picture.is_cut = self.is_cut;
        Ok(picture)
    }
}

impl SavedSpot {
    fn of(spot: &Spot) -> Self {
        let Spot { row, col, rows, hidden, whole, cell, .. } = *spot;
        let runs = spot.covered_runs().into_iter();
        let covered = runs.map(|(row, cols)| (row, cols.start, cols.end)).collect();
        Self { row, col, rows, hidden, whole: (whole.cols, whole.rows), cell, covered }
    }

    fn load(&self) -> Spot {
        let whole = spot::Extent { cols: self.whole.0, rows: self.whole.1 };
        let new = Spot::new(self.row, self.col, whole, self.cell);
        let mut spot = Spot { rows: self.rows, hidden: self.hidden, ..new };
        for &(row, start, end) in &self.covered {
            spot.cover(&(row..row + 1), &(start..end));
        }
        spot
    }
}

impl Images {
    pub fn save(&self, stash: &dyn Stash) -> io::Result<SavedImages> {
        let save_placement = |placement: &Placement| SavedPlacement {
            keys: placement.keys.as_ref().map(|it| String::from_utf8_lossy(&it.write()).into()),
            spot: placement.spot.as_ref().map(SavedSpot::of),
        };
        let mut images = Vec::new();
        for image in &self.images {
            let placements = self.placements.iter().filter(|it| it.image == image.serial);
            images.push(SavedImage {
                picture: SavedPicture::of(&image.picture, stash)?,
                on_alternate: image.on_alternate,
                size: image.size,
                kept_at: image.kept_at,
                placements: placements.map(save_placement).collect(),
            });
        }
        let incoming =
            self.incoming.as_ref().map(|it| SavedPicture::new(&[&it.bytes], it.is_cut, stash));
        let transfer = self.transfer.as_ref().map(|it| SavedPicture::of(it, stash));
        Ok(SavedImages { images, incoming: incoming.transpose()?, transfer: transfer.transpose()? })
    }

    pub fn load(saved: &SavedImages, stash: &dyn Stash) -> io::Result<Self> {
        let mut images = Self::default();
        for SavedImage { picture, on_alternate, size, kept_at, placements } in &saved.images {
            let image = images.add(picture.load(stash)?, *on_alternate);
            image.size = *size;
            image.kept_at = *kept_at;
            let serial = image.serial;
            for SavedPlacement { keys, spot } in placements {
                let keys = keys.as_ref().map(|keys| Keys::of(keys.as_bytes()));
                let spot = spot.as_ref().map(SavedSpot::load);
                images.add_placement(Placement {
                    image: serial,
                    on_alternate: *on_alternate,
                    keys,
                    spot,
                });
            }
        }
        images.transfer = saved.transfer.as_ref().map(|it| it.load(stash)).transpose()?;
        if let Some(incoming) = &saved.incoming {
            images.incoming = incoming.strings(stash)?.pop();
            if let Some(loaded) = &mut images.incoming {
                loaded.is_cut = incoming.is_cut;
            }
        }
        Ok(images)
    }
}

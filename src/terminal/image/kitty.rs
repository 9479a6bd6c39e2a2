//! The commands of kitty's graphics protocol: `APC G key=value,... ; payload ST`.

use super::spot::{Extent, Spot};

/// Takes every image off the screen, which no erase but `CSI 2 J` does.
pub const CLEAR: &[u8] = b"\x1b_Ga=d,d=A,q=2\x1b\\";
/// The keys that say how an image is shown.
pub const PLACEMENT_KEYS: &[u8] = b"pxywhXYcrzUPQHV";
const START: usize = b"\x1b_G".len();
/// Enough for every key with its longest value.
const KEYS_BYTES: usize = 512;

#[derive(Clone, Default)]
pub struct Keys(Vec<(u8, i64)>);

/// Where the keys of a command end.
pub fn keys_end(string: &[u8]) -> usize {
    let near = &string[..string.len().min(KEYS_BYTES)];
    let length = near.iter().skip(START).position(|&byte| byte == b';' || byte == 0x1b);
    length.map_or(near.len(), |length| START + length)
}

pub fn payload(string: &[u8]) -> &[u8] {
    string.get(keys_end(string) + 1..string.len().saturating_sub(2)).unwrap_or_default()
}

/// Whether the value of this key is a letter, and not a number.
fn takes_letter(key: u8) -> bool {
    matches!(key, b'a' | b'd' | b'o' | b't')
}

impl Keys {
    pub fn of(string: &[u8]) -> Self {
        let text = string.get(START..keys_end(string)).unwrap_or_default();
        let mut keys = Self::default();
        for pair in text.split(|&byte| byte == b',') {
            let &[key, b'=', ref value @ ..] = pair else { continue };
            let value = match value {
                &[letter] if takes_letter(key) && letter.is_ascii_alphabetic() => {
                    Some(letter.into())
                }
                _ if takes_letter(key) => None,
                _ => str::from_utf8(value).ok().and_then(|number| number.parse::<i64>().ok()),
            };
            if let Some(value) = value.filter(|_| key.is_ascii_alphabetic()) {
                keys.set(key, value.clamp(i32::MIN.into(), u32::MAX.into()));
            }
        }
        keys
    }

    /// 0 if it is missing.
    pub fn get(&self, key: u8) -> i64 {
        self.0.iter().find(|(other, _)| *other == key).map_or(0, |&(_, value)| value)
    }

    /// A count of pixels or of cells, small enough to multiply.
    pub fn count(&self, key: u8) -> usize {
        self.get(key).clamp(0, 0xffff) as usize
    }

    pub fn letter(&self, key: u8, default: u8) -> u8 {
        u8::try_from(self.get(key)).ok().filter(|&letter| letter > 0).unwrap_or(default)
    }

    pub fn set(&mut self, key: u8, value: i64) {
        match self.0.iter_mut().find(|(other, _)| *other == key) {
            Some(pair) => pair.1 = value,
            None => self.0.push((key, value)),
        }
    }

    pub fn only(&self, is_wanted: impl Fn(&u8) -> bool) -> Self {
        Self(self.0.iter().filter(|(key, _)| is_wanted(key)).copied().collect())
    }

    pub fn extend(&mut self, others: &Self) {
        for &(key, value) in &others.0 {
            self.set(key, value);
        }
    }

    /// The start of a command with these keys.
    pub fn write(&self) -> Vec<u8> {
        let write = |&(key, value): &(u8, i64)| match takes_letter(key) {
            true => format!("{}={}", char::from(key), char::from(value as u8)),
            false => format!("{}={value}", char::from(key)),
        };
        format!("\x1b_G{}", self.0.iter().map(write).collect::<Vec<_>>().join(",")).into()
    }

    /// The topic of the reply that a terminal sends when all goes well, if it sends one.
    pub fn reply_topic(&self) -> Option<String> {
        let key = [b'I', b'i'].into_iter().find(|&key| self.get(key) != 0)?;
        let is_answered = self.get(b'q') == 0 && !matches!(self.letter(b'a', b't'), b'd' | b'a');
        is_answered.then(|| format!("_G{}={}", char::from(key), self.get(key)))
    }

    /// That reply. `None` if the terminal would choose the image's id. `is_missing` is for a command
    /// that names an image that is not there.
    pub fn acknowledgement(&self, is_missing: bool) -> Option<String> {
        let outcome = match self.letter(b't', b'd') {
            _ if self.get(b'I') != 0 => return None,
            _ if is_missing => "ENOENT:no such image",
            b'd' => "OK",
            b'f' if self.letter(b'a', b't') != b'q' => "OK",
            _ => "EBADF:no terminal is there to read it",
        };
        let mut ids = self.only(|key| *key == b'i');
        ids.extend(&self.only(|key| *key == b'p'));
        Some(format!("{};{outcome}\x1b\\", String::from_utf8_lossy(&ids.write())))
    }

    /// Placeholders in the text show such a placement, or it follows another.
    pub fn is_unanchored(&self) -> bool {
        self.get(b'U') != 0 || self.get(b'P') != 0
    }

    /// The size of the part of an image that is shown.
    fn source(&self, (width, height): (usize, usize)) -> (usize, usize) {
        let part = |whole: usize, start, length| {
            let rest = whole.saturating_sub(self.count(start));
            if self.count(length) == 0 { rest } else { rest.min(self.count(length)) }.max(1)
        };
        (part(width, b'x', b'w'), part(height, b'y', b'h'))
    }

    /// The size in pixels at which it is drawn.
    fn drawn(&self, size: (usize, usize), cell: (usize, usize)) -> (usize, usize) {
        let (width, height) = self.source(size);
        match (self.count(b'c') * cell.0, self.count(b'r') * cell.1) {
            (0, 0) => (width + self.count(b'X'), height + self.count(b'Y')),
            (0, tall) => (tall * width / height, tall),
            (wide, 0) => (wide, wide * height / width),
            both => both,
        }
    }

    pub fn extent(&self, size: Option<(usize, usize)>, cell: (usize, usize)) -> Extent {
        match size {
            Some(size) => Extent::of_pixels(self.drawn(size, cell), cell),
            None => Extent::of_pixels((self.count(b'c') * cell.0, self.count(b'r') * cell.1), cell),
        }
    }

    /// The keys for what is left of a placement, so that it takes the same rows in cells of this size.
    pub fn fit(
        &self,
        spot: &Spot,
        size: Option<(usize, usize)>,
        cell: (usize, usize),
    ) -> Option<Self> {
        let mut keys = self.clone();
        if spot.is_cut() {
            let (source, drawn) = (self.source(size?).1, self.drawn(size?, spot.cell).1.max(1));
            let to_source = |rows: usize| rows * spot.cell.1 * source / drawn;
            let above = to_source(spot.hidden);
            let height = to_source(spot.rows).min(source.checked_sub(above)?).max(1);
            keys = keys.only(|&key| key != b'Y' || spot.hidden == 0);
            keys.set(b'y', (self.count(b'y') + above) as i64);
            keys.set(b'h', height as i64);
        }
        if self.count(b'r') > 0 || cell != spot.cell && size.is_some() {
            keys.set(b'r', spot.rows as i64);
        }
        keys.set(b'C', 1);
        Some(keys)
    }
}

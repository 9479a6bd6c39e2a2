//! How a cell looks, and the SGR and OSC 8 sequences that say so.

use std::cell::Cell;
use std::hash::{DefaultHasher, Hasher};
use std::rc::Rc;

use super::encode::number;
use super::sequence::Csi;

/// 0 is the default, 1 to 16 the named colours, then the 256 indexed ones, then RGB. A named colour
/// is kept apart from its index because terminals brighten only the former when bold.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Colour(pub u32);

impl Colour {
    pub const DEFAULT: Self = Self(0);
    const INDEXED: u32 = 1 << 8;
    const RGB: u32 = 1 << 24;

    fn named(index: u16) -> Self {
        Self(u32::from(index) + 1)
    }

    /// Reads what follows 38, 48 or 58. Returns the colour and how many values it took.
    fn extended(values: &[u16]) -> (Option<Self>, usize) {
        match *values {
            [5, index, ..] => ((index < 256).then(|| Self(Self::INDEXED | u32::from(index))), 2),
            [2, r, g, b, ..] => {
                let rgb = u32::from(r) << 16 | u32::from(g) << 8 | u32::from(b);
                ((r | g | b < 256).then_some(Self(Self::RGB | rgb)), 4)
            }
            _ => (None, values.len()),
        }
    }

    /// `base` is 30 for the foreground, 40 for the background and 50 for the underline.
    fn write(self, base: usize, out: &mut Vec<u8>) {
        let value = self.0 as usize;
        // Where underline colours are unknown, semicolons would be read as other attributes.
        let (tens, separator) = (b'0' + (base / 10) as u8, if base == 50 { b':' } else { b';' });
        match self.0 {
            0 => return,
            1..=8 => out.extend_from_slice(&[tens, b'0' + value as u8 - 1]),
            9..=16 => number(out, base + 60 + value - 9),
            17..Self::RGB => {
                out.extend_from_slice(&[tens, b'8', separator, b'5', separator]);
                number(out, value & 255);
            }
            _ => {
                out.extend_from_slice(&[tens, b'8', separator, b'2']);
                // The form with colons has an empty field for the colour space.
                if base == 50 {
                    out.push(b':');
                }
                for shift in [16, 8, 0] {
                    out.push(separator);
                    number(out, value >> shift & 255);
                }
            }
        }
        out.push(b';');
    }
}

/// What stands between `OSC 8 ;` and its end: the parameters, a semicolon and the URI.
#[derive(Debug)]
pub struct Link {
    pub text: Box<[u8]>,
    /// Links are compared for every run that is written or painted, and may be long.
    hash: u64,
    /// The total that this link counts towards while it lives.
    total: Option<Rc<Cell<usize>>>,
}

impl Link {
    pub fn new(text: &[u8], total: Option<&Rc<Cell<usize>>>) -> Rc<Self> {
        if let Some(total) = total {
            total.set(total.get() + text.len());
        }
        let mut hasher = DefaultHasher::new();
        hasher.write(text);
        Rc::new(Self { text: text.into(), hash: hasher.finish(), total: total.cloned() })
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        if let Some(total) = &self.total {
            total.set(total.get() - self.text.len());
        }
    }
}

impl PartialEq for Link {
    fn eq(&self, other: &Self) -> bool {
        self.hash == other.hash
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Style {
    pub fg: Colour,
    pub bg: Colour,
    pub underline: Colour,
    /// A bit for each of `SWITCHES`, and above them `SHAPE` for the underline and `PROTECTED`.
    pub attributes: u32,
    pub link: Option<Rc<Link>>,
}

/// The SGR codes of bold, dim, italic, blink, inverse, hidden, strike and overline.
const SWITCHES: [usize; 8] = [1, 2, 3, 5, 7, 8, 9, 53];
const SHAPE_SHIFT: u32 = 8;
const SHAPE: u32 = 7 << SHAPE_SHIFT;
/// Some erases spare the cell; see `protection.rs`. It cannot be seen, and no SGR changes it.
const PROTECTED: u32 = 1 << 11;

/// The attributes that an SGR code sets.
fn bits_of(code: usize) -> u32 {
    let switch = SWITCHES.iter().position(|&other| other == code);
    switch.map_or(if matches!(code, 4 | 21) { SHAPE } else { 0 }, |bit| 1 << bit)
}

impl Style {
    pub const PLAIN: Self = Self::blank(Colour::DEFAULT);

    /// The style of an erased cell.
    pub const fn blank(bg: Colour) -> Self {
        Self { fg: Colour::DEFAULT, bg, underline: Colour::DEFAULT, attributes: 0, link: None }
    }

    pub fn is_plain(&self) -> bool {
        self.fg.0 | self.bg.0 | self.underline.0 | self.attributes == 0 && self.link.is_none()
    }

    /// SGR 0, which leaves the link as it is.
    pub fn reset(&mut self) {
        self.fg = Colour::DEFAULT;
        self.bg = Colour::DEFAULT;
        self.underline = Colour::DEFAULT;
        self.attributes &= PROTECTED;
    }

    pub fn is_protected(&self) -> bool {
        self.attributes & PROTECTED != 0
    }

    pub fn set_protected(&mut self, on: bool) {
        self.attributes = self.shown_attributes() | if on { PROTECTED } else { 0 };
    }

    pub fn unprotected(&self) -> Self {
        Self { attributes: self.shown_attributes(), ..self.clone() }
    }

    pub fn shown_attributes(&self) -> u32 {
        self.attributes & !PROTECTED
    }

    /// DECRARA: turns bold, underline, blink and inverse the other way.
    pub fn reverse(&mut self, sgr: &Csi) {
        for code in [1, 4, 5, 7] {
            let times = sgr.values().iter().filter(|&&it| it == 0 || usize::from(it) == code);
            match (times.count() % 2, code) {
                (0, _) => {}
                (_, 4) => self.set_shape((self.attributes & SHAPE == 0).into()),
                _ => self.attributes ^= bits_of(code),
            }
        }
    }

    /// XTPOPSGR: takes what these codes name, or with none all that SGR sets.
    pub fn take_parts(&mut self, other: &Self, codes: &[usize]) {
        let names = |any: [usize; 2]| codes.is_empty() || any.iter().any(|it| codes.contains(it));
        let mut bits = codes.iter().fold(0, |bits, &code| bits | bits_of(code));
        if codes.is_empty() {
            bits = !PROTECTED;
            self.underline = other.underline;
        }
        self.attributes = self.attributes & !bits | other.attributes & bits;
        if names([10, 30]) {
            self.fg = other.fg;
        }
        if names([11, 31]) {
            self.bg = other.bg;
        }
    }

    /// The same as `apply` for a sequence with no colons, but quicker for the commonest codes.
    pub fn apply_simple(&mut self, sgr: &Csi) {
        let mut values = sgr.values();
        loop {
            values = match *values {
                [] => return,
                [code @ 30..=37, ref rest @ ..] => {
                    self.fg = Colour::named(code - 30);
                    rest
                }
                [38, 5, index @ ..256, ref rest @ ..] => {
                    self.fg = Colour(Colour::INDEXED | u32::from(index));
                    rest
                }
                [1, ref rest @ ..] => {
                    self.attributes |= 1;
                    rest
                }
                // Start over: applying the earlier codes a second time does no harm.
                _ => return self.apply(sgr),
            };
        }
    }

    pub fn apply(&mut self, sgr: &Csi) {
        let values = sgr.values();
        let mut at = 0;
        while let Some(&code) = values.get(at) {
            at += 1;
            let subs = &values[at..at + sgr.subvalues_at(at)];
            at += subs.len();
            match code {
                0 => self.reset(),
                1..=3 => self.attributes |= 1 << (code - 1),
                4 => self
                    .set_shape(subs.first().map_or(1, |&shape| if shape > 5 { 1 } else { shape })),
                5 | 6 => self.attributes |= 1 << 3,
                7..=9 => self.attributes |= 1 << (code - 3),
                21 => self.set_shape(2),
                22 => self.attributes &= !0b11,
                23 => self.attributes &= !(1 << 2),
                24 => self.set_shape(0),
                25 => self.attributes &= !(1 << 3),
                27..=29 => self.attributes &= !(1 << (code - 23)),
                30..=37 => self.fg = Colour::named(code - 30),
                39 => self.fg = Colour::DEFAULT,
                40..=47 => self.bg = Colour::named(code - 40),
                49 => self.bg = Colour::DEFAULT,
                53 => self.attributes |= 1 << 7,
                55 => self.attributes &= !(1 << 7),
                59 => self.underline = Colour::DEFAULT,
                90..=97 => self.fg = Colour::named(code - 82),
                100..=107 => self.bg = Colour::named(code - 92),
                // kitty's ends of bold alone, and of dim alone.
                221 | 222 => self.attributes &= !(1 << (code - 221)),
                38 | 48 | 58 => {
                    let (colour, taken) = match *subs {
                        [] => Colour::extended(&values[at..]),
                        [2, _space, r, g, b, ..] => (Colour::extended(&[2, r, g, b]).0, 0),
                        _ => (Colour::extended(subs).0, 0),
                    };
                    at += taken;
                    let target = match code {
                        38 => &mut self.fg,
                        48 => &mut self.bg,
                        _ => &mut self.underline,
                    };
                    *target = colour.unwrap_or(*target);
                }
                _ => {}
            }
        }
    }

    fn set_shape(&mut self, shape: u16) {
        self.attributes = self.attributes & !SHAPE | u32::from(shape) << SHAPE_SHIFT;
    }

    /// Writes what takes a terminal's pen from `self` to `next`, and becomes `next`.
    pub fn change_to(&mut self, next: &Self, out: &mut Vec<u8>) {
        if self.link != next.link {
            out.extend_from_slice(b"\x1b]8;");
            out.extend_from_slice(next.link.as_ref().map_or(b";", |link| &link.text));
            out.extend_from_slice(b"\x1b\\");
        }
        if self.is_protected() != next.is_protected() {
            out.extend_from_slice(if next.is_protected() { b"\x1b[1\"q" } else { b"\x1b[0\"q" });
        }
        let others = |style: &Self| (style.bg.0, style.underline.0, style.shown_attributes());
        if self.fg != next.fg || others(self) != others(next) {
            out.extend_from_slice(b"\x1b[");
            // A colour that replaces the only thing set needs no reset.
            if others(self) != (0, 0, 0) || self.fg != Colour::DEFAULT && next.fg == Colour::DEFAULT
            {
                out.extend_from_slice(b"0;");
            }
            next.write_codes(out);
            out.pop();
            out.push(b'm');
        }
        self.clone_from(next);
    }

    /// The same, but a link is left out unless its bytes can be taken from `link_room`. A row may
    /// go back and forth between two long links at every cell.
    pub fn change_within(&mut self, next: &Self, link_room: &mut usize, out: &mut Vec<u8>) {
        if let Some(link) = next.link.as_ref().filter(|_| self.link != next.link) {
            let Some(left) = link_room.checked_sub(link.text.len()) else {
                return self.change_to(&Self { link: None, ..*next }, out);
            };
            *link_room = left;
        }
        self.change_to(next, out);
    }

    /// The SGR codes of this style, each followed by a semicolon.
    pub fn write_codes(&self, out: &mut Vec<u8>) {
        let mut switches = self.attributes & 0xff;
        while switches != 0 {
            number(out, SWITCHES[switches.trailing_zeros() as usize]);
            out.push(b';');
            switches &= switches - 1;
        }
        match (self.attributes & SHAPE) >> SHAPE_SHIFT {
            0 => {}
            1 => out.extend_from_slice(b"4;"),
            shape => out.extend_from_slice(&[b'4', b':', b'0' + shape as u8, b';']),
        }
        self.fg.write(30, out);
        self.bg.write(40, out);
        self.underline.write(50, out);
    }
}

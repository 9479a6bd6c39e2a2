//! What may stand between `%` and its letter in a format string, as in `%-010L=`.

use super::line::{Column, Piece};

/// They are written in this order.
#[derive(Default)]
pub struct Qualifiers {
    pub plus: bool,
    pub minus: bool,
    pub zero: bool,
    pub number: usize,
    pub long: bool,
}

impl Qualifiers {
    pub fn take(rest: &mut &str) -> Self {
        let mut take = |c| rest.strip_prefix(c).map(|after| *rest = after).is_some();
        let (plus, minus, zero) = (take('+'), take('-'), take('0'));
        let after = rest.trim_start_matches(|c: char| c.is_ascii_digit());
        let number = rest[..rest.len() - after.len()].parse::<u16>().unwrap_or(0).into();
        *rest = after.strip_prefix('L').unwrap_or(after);
        Self { plus, minus, zero, number, long: rest.len() < after.len() }
    }

    pub fn padding(&self, pads: bool) -> Piece {
        let is_bare = self.number == 0 && !self.zero && !self.plus;
        let column = match *self {
            _ if is_bare && pads && !self.long => return Piece::Fill,
            _ if is_bare && !pads => Column::FromRight(0),
            Self { minus: true, number, .. } => Column::FromRight(number),
            Self { plus: true, zero: true, number, .. } => Column::Further(number),
            Self { plus: true, number, .. } => Column::FurtherPercent(number),
            Self { zero: true, number, .. } => Column::At(number),
            Self { number, .. } => Column::Percent(number),
        };
        Piece::Stop { column, pads, cuts: !self.long }
    }
}

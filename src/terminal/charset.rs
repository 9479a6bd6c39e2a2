//! The four character sets, and which of them is in use.

/// What `_` to `~` show as in DEC's special graphics.
const GRAPHICS: [char; 32] = [
    ' ', '◆', '▒', '␉', '␌', '␍', '␊', '°', '±', '␤', '␋', '┘', '┐', '┌', '└', '┼', '⎺', '⎻', '─',
    '⎼', '⎽', '├', '┤', '┴', '┬', '│', '≤', '≥', 'π', '≠', '£', '·',
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Charsets {
    /// For G0 to G3, the byte that named the set: `B` ASCII, `0` graphics, `A` British.
    pub sets: [u8; 4],
    pub active: u8,
    /// G2 or G3, for the next character only; 0 if there is no such shift.
    pub once: u8,
}

impl Default for Charsets {
    fn default() -> Self {
        Self { sets: [b'B'; 4], active: 0, once: 0 }
    }
}

impl Charsets {
    pub fn is_plain(&self) -> bool {
        self.sets[usize::from(self.active & 3)] == b'B' && self.once == 0
    }

    pub fn designate(&mut self, slot: usize, name: u8) {
        self.sets[slot] = if matches!(name, b'0' | b'A') { name } else { b'B' };
    }

    pub fn translate(&mut self, c: char) -> char {
        let slot = match std::mem::take(&mut self.once) {
            0 => self.active,
            once => once,
        };
        match (self.sets[usize::from(slot)], c) {
            (b'0', '_'..='~') => GRAPHICS[c as usize - '_' as usize],
            (b'A', '#') => '£',
            _ => c,
        }
    }

    /// Writes what takes a terminal from `self` to `next`.
    pub fn change_to(self, next: Self, out: &mut Vec<u8>) {
        for (slot, (before, after)) in (b'('..).zip(self.sets.into_iter().zip(next.sets)) {
            if before != after {
                out.extend_from_slice(&[0x1b, slot, after]);
            }
        }
        if self.active != next.active {
            let shifts: [&[u8]; 4] = [b"\x0f", b"\x0e", b"\x1bn", b"\x1bo"];
            out.extend_from_slice(shifts[usize::from(next.active)]);
        }
        if next.once != 0 {
            out.extend_from_slice(if next.once == 2 { b"\x1bN" } else { b"\x1bO" });
        }
    }
}

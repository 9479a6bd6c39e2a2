//! A control sequence once it has been parsed, by vte or by the short path for simple ones.

const MAX_VALUES: usize = 32;

#[derive(Debug, Default)]
pub struct Csi {
    /// `?`, `>`, `<` or `=`; 0 if there is none.
    pub private: u8,
    /// 0 if there is none.
    pub intermediate: u8,
    pub action: u8,
    values: [u16; MAX_VALUES],
    count: usize,
    /// A bit for each value that followed a colon.
    after_colon: u64,
}

impl Csi {
    /// Parses `ESC [`, numbers and semicolons, and a final byte. Returns the length, or `None` for
    /// anything else, which is left to vte.
    pub fn parse_simple(&mut self, bytes: &[u8]) -> Option<usize> {
        let [_, b'[', rest @ ..] = bytes else { return None };
        Some(2 + self.parse_values(rest)?)
    }

    /// The same with `?` before the numbers, as in the modes that programs switch for each frame.
    pub fn parse_private(bytes: &[u8]) -> Option<(Self, usize)> {
        let [_, b'[', b'?', rest @ ..] = bytes else { return None };
        let mut csi = Self { private: b'?', ..Self::default() };
        let length = 3 + csi.parse_values(rest)?;
        Some((csi, length))
    }

    #[inline]
    fn parse_values(&mut self, rest: &[u8]) -> Option<usize> {
        let (mut count, mut value) = (0, 0_u32);
        for (at, &byte) in rest[..rest.len().min(256)].iter().enumerate() {
            let digit = byte.wrapping_sub(b'0');
            if digit < 10 {
                value = (value * 10 + u32::from(digit)).min(0xffff);
                continue;
            }
            *self.values.get_mut(count)? = value as u16;
            count += 1;
            value = 0;
            if byte != b';' {
                self.action = byte;
                self.count = count;
                return (0x40..=0x7e).contains(&byte).then_some(at + 1);
            }
        }
        None
    }

    pub fn from_vte(params: &vte::Params, marks: &[u8], action: char) -> Option<Self> {
        let (private, intermediate) = match *marks {
            [] => (0, 0),
            [private @ b'<'..=b'?'] => (private, 0),
            [intermediate] => (0, intermediate),
            [private @ b'<'..=b'?', intermediate] => (private, intermediate),
            _ => return None,
        };
        let mut csi = Self { private, intermediate, action: action as u8, ..Self::default() };
        for (index, &value) in params.iter().flat_map(|group| group.iter().enumerate()) {
            *csi.values.get_mut(csi.count)? = value;
            csi.after_colon |= u64::from(index > 0) << csi.count;
            csi.count += 1;
        }
        Some(csi)
    }

    pub fn values(&self) -> &[u16] {
        &self.values[..self.count]
    }

    /// The same without its first values. Like any other, it has at least a 0.
    pub fn after(&self, skipped: usize) -> Self {
        let rest = self.values().get(skipped..).unwrap_or_default();
        let mut values = [0; MAX_VALUES];
        values[..rest.len()].copy_from_slice(rest);
        Self { values, count: rest.len().max(1), after_colon: self.after_colon >> skipped, ..*self }
    }

    /// How many values from this one on belong to the one before.
    pub fn subvalues_at(&self, index: usize) -> usize {
        (self.after_colon >> index).trailing_ones() as usize
    }

    /// A value; 0 if it is missing.
    pub fn get(&self, index: usize) -> usize {
        self.values().get(index).map_or(0, |&value| value.into())
    }

    /// A value for which 0 and absence mean `default`.
    pub fn or(&self, index: usize, default: usize) -> usize {
        match self.get(index) {
            0 => default,
            value => value,
        }
    }
}

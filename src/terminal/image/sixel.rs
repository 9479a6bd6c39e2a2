//! The outline of a sixel image: its size, and where it can be cut between bands of six pixels.

use std::ops::Range;

use crate::escape::ascii::ESC;
use crate::limits::SIXEL_MARKS;

pub const BAND: usize = 6;

/// It is read piece by piece, as the string comes.
#[derive(Default)]
pub struct Outline {
    /// In pixels. A pixel is taken for square, as by nearly all terminals.
    pub size: (usize, usize),
    /// Where the part before the data ends.
    header: usize,
    /// Where the size ends, if the data starts with one.
    data: usize,
    /// Where each band but the first starts, with the colour that is in use there.
    bands: Vec<(usize, usize)>,
    /// The definitions of colours.
    colours: Vec<Range<usize>>,
    read: usize,
    /// The command whose values are being read, and where it starts.
    command: Option<(u8, usize)>,
    values: [usize; 4],
    semicolons: usize,
    colour: usize,
    x: usize,
    y: usize,
}

impl Outline {
    pub fn read(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            self.read += 1;
            match byte {
                b'q' if self.header == 0 => self.header = self.read,
                _ if self.header == 0 => {}
                // The terminator's second byte is no sixel.
                ESC => return self.step(byte),
                b'0'..=b'9' => {
                    if let Some(value) = self.values.get_mut(self.semicolons) {
                        *value = (*value * 10 + usize::from(byte - b'0')).min(0xffff);
                    }
                }
                b';' => self.semicolons += 1,
                _ => self.step(byte),
            }
        }
    }

    fn step(&mut self, byte: u8) {
        let count = self.end_command();
        match byte {
            b'?'..=b'~' => {
                self.x += count;
                if let Some(lowest) = (byte - b'?').checked_ilog2() {
                    self.size.0 = self.size.0.max(self.x);
                    self.size.1 = self.size.1.max(self.y + lowest as usize + 1);
                }
            }
            b'$' => self.x = 0,
            b'-' => {
                self.x = 0;
                self.y += BAND;
                if self.bands.len() < SIXEL_MARKS {
                    self.bands.push((self.read, self.colour));
                }
            }
            b'!' | b'"' | b'#' => {
                self.command = Some((byte, self.read - 1));
                self.values = [0; 4];
                self.semicolons = 0;
            }
            _ => {}
        }
    }

    /// Returns how often the next sixel is drawn.
    fn end_command(&mut self) -> usize {
        match self.command.take() {
            Some((b'!', _)) => return self.values[0].max(1),
            Some((b'"', _)) => {
                self.size = (self.size.0.max(self.values[2]), self.size.1.max(self.values[3]));
                if self.y == 0 && self.x == 0 && self.colours.is_empty() {
                    self.data = self.read - 1;
                }
            }
            Some((_, start)) => {
                self.colour = self.values[0];
                if self.semicolons > 0 && self.colours.len() < SIXEL_MARKS {
                    self.colours.push(start..self.read - 1);
                }
            }
            None => {}
        }
        1
    }

    pub fn bytes(&self) -> usize {
        (self.bands.capacity() + self.colours.capacity()) * size_of::<Range<usize>>()
    }

    /// A string for just these bands of `string`: a new start, and a range of the old one. It
    /// lacks its terminator.
    pub fn cut(&self, string: &[u8], bands: Range<usize>) -> Option<(Vec<u8>, Range<usize>)> {
        let (start, colour) = match bands.start.checked_sub(1) {
            Some(above) => *self.bands.get(above)?,
            None => (self.data.max(self.header), 0),
        };
        let last = self.bands.get(bands.end.checked_sub(1)?);
        let end = last.map_or(string.len() - 2, |&(next, _)| next - 1);
        let height = self.size.1.min(bands.end * BAND).checked_sub(bands.start * BAND)?;
        let mut head = string[..self.header].to_vec();
        head.extend(format!("\"1;1;{};{height}", self.size.0).bytes());
        for definition in self.colours.iter().take_while(|it| it.start < start) {
            let definition = &string[definition.clone()];
            head.extend_from_slice(&definition[..definition.len().min(32)]);
        }
        if bands.start > 0 {
            head.extend(format!("#{colour}").bytes());
        }
        (start < end && height > 0).then_some((head, start..end))
    }
}

//! Takes escape sequences out of a stream of bytes, wherever its pieces are cut.
//!
//! A newline ends any sequence, so a stray ESC costs one line at most.

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Stripper {
    #[default]
    Text,
    Escape,
    /// As in `ESC ( B`, which terminfo puts in its reset of colours.
    Intermediate,
    Csi,
    /// OSC, DCS, SOS, PM or APC.
    String,
}

impl Stripper {
    pub fn strip(&mut self, bytes: &[u8]) -> Vec<u8> {
        bytes.iter().copied().filter(|&byte| self.keeps(byte)).collect()
    }

    fn keeps(&mut self, byte: u8) -> bool {
        use Stripper::*;
        let (next, kept) = match (*self, byte) {
            (_, 0x1b) => (Escape, false),
            (Text, _) | (_, b'\n') => (Text, true),
            (Escape, b'[') | (Csi, 0x20..=0x3f) => (Csi, false),
            (String, 0x07) => (Text, false),
            (Escape, b']' | b'P' | b'X' | b'^' | b'_') | (String, _) => (String, false),
            (Escape | Intermediate, 0x20..=0x2f) => (Intermediate, false),
            (_, 0x30..=0x7e) => (Text, false),
            _ => (Text, true),
        };
        *self = next;
        kept
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sequences_go_wherever_the_stream_is_cut() {
        let input = "\x1b[32mok\x1b(B\x1b[m \x1b]8;;u\x1b\\é\x1b]0;t\x07 \x1b]lost\nkept\x1bé";
        for at in 0..input.len() {
            let (mut stripper, (head, tail)) = (Stripper::default(), input.as_bytes().split_at(at));
            let plain = [stripper.strip(head), stripper.strip(tail)].concat();
            assert_eq!(plain, "ok é \nkepté".as_bytes());
        }
    }
}

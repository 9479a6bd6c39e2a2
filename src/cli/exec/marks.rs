//! The marks around a command's output: an OSC that no terminal knows, with a random token. They are
//! in the script alone, so nothing that is typed or echoed can pass for one.

use memchr::memmem;

/// Three digits and the BEL.
const LONGEST_REST: usize = 4;

pub enum Piece {
    Text(Vec<u8>),
    Start,
    End { status: u8 },
}

fn opening(token: u32) -> String {
    format!("\x1b]5137;{token:08x};")
}

pub fn start(token: u32) -> String {
    opening(token) + "\x07"
}

/// For `printf`, with the status.
pub fn end_format(token: u32) -> String {
    opening(token) + "%d\x07"
}

/// Finds them wherever the stream is cut.
pub struct Scanner {
    opening: Vec<u8>,
    unread: Vec<u8>,
}

impl Scanner {
    pub fn new(token: u32) -> Self {
        Self { opening: opening(token).into(), unread: Vec::new() }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.unread.extend_from_slice(bytes);
    }

    /// `None` until more is pushed.
    pub fn pop(&mut self) -> Option<Piece> {
        let Self { opening, unread } = self;
        let may_open = |&at: &usize| opening.starts_with(&unread[at..]);
        let cut_short =
            || (unread.len().saturating_sub(opening.len())..unread.len()).find(may_open);
        let at = memmem::find(unread, opening).or_else(cut_short).unwrap_or(unread.len());
        if at > 0 {
            return Some(Piece::Text(unread.drain(..at).collect()));
        }
        let rest = unread.get(opening.len()..)?;
        let Some(end) = rest.iter().take(LONGEST_REST).position(|&byte| byte == b'\x07') else {
            return (rest.len() >= LONGEST_REST).then(|| Piece::Text(vec![unread.remove(0)]));
        };
        let piece = match String::from_utf8_lossy(&rest[..end]).parse::<u16>() {
            Ok(status) => Piece::End { status: status as u8 },
            Err(_) if end == 0 => Piece::Start,
            // The script itself is being shown, as under `set -x`.
            Err(_) => Piece::Text(Vec::new()),
        };
        unread.drain(..=opening.len() + end);
        Some(piece)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_are_found_wherever_the_stream_is_cut() {
        let end = end_format(7).replace("%d", "130");
        let stream = format!("a\x1b{}b{}\x1b]51{end}c", start(7), start(8));
        for at in 0..stream.len() {
            let mut scanner = Scanner::new(7);
            let mut seen = String::new();
            for part in [&stream[..at], &stream[at..]] {
                scanner.push(part.as_bytes());
                while let Some(piece) = scanner.pop() {
                    seen += &match piece {
                        Piece::Text(text) => String::from_utf8(text).unwrap(),
                        Piece::Start => "<".into(),
                        Piece::End { status } => format!("{status}>"),
                    };
                }
            }
            assert_eq!(seen, format!("a\x1b<b{}\x1b]51130>c", start(8)));
        }
    }
}

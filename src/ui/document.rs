//! Coloured text from the server, kept as plain text with its styles beside it.
//!
//! A place in it is a byte offset into the plain text, so it outlives a change of width.

use std::ops::Range;

use crate::escape::output::{Position, Role};
use crate::text::char_width;

#[derive(Default)]
pub struct Document {
    /// Its only control character is the newline between two lines.
    pub text: String,
    /// All the SGR sequences, in order.
    sequences: String,
    /// From each offset on, the style is that of this sequence: the server writes each one whole.
    styles: Vec<(usize, Range<usize>)>,
}

/// A part of the text, and the SGR sequence that makes it stand out.
pub type Highlight = (Range<usize>, &'static str);

/// A combining mark does not: it belongs to the character before it.
pub fn starts_cell(c: char) -> bool {
    c == '\n' || char_width(c) > 0
}

impl Document {
    /// Of escape sequences, only SGR is kept.
    pub fn parse(source: &str) -> Self {
        let mut document = Self::default();
        let (mut position, mut sequence_start) = (Position::Ground, 0);
        for (at, c) in source.char_indices() {
            // All the bytes of a character have the same role, so the first stands for them.
            let (next, role) = position.step(source.as_bytes()[at]);
            match role {
                Role::Text if c == '\n' || !c.is_control() => document.text.push(c),
                Role::Start => sequence_start = at,
                Role::End if position == Position::Csi && c == 'm' => {
                    let start = document.sequences.len();
                    document.sequences += &source[sequence_start..=at];
                    document.styles.push((document.text.len(), start..document.sequences.len()));
                }
                _ => {}
            }
            position = next;
        }
        document.text.truncate(document.text.trim_end_matches('\n').len());
        document
    }

    /// The line that holds an offset, without its newline.
    pub fn line_at(&self, offset: usize) -> Range<usize> {
        let start = self.text[..offset].rfind('\n').map_or(0, |at| at + 1);
        start..self.text[offset..].find('\n').map_or(self.text.len(), |at| offset + at)
    }

    /// Where the text from `start` on has filled `cols` columns, or its line ends.
    pub fn advance(&self, start: usize, cols: usize) -> usize {
        let mut used = 0;
        for (at, c) in self.text[start..].char_indices() {
            used += char_width(c);
            if c == '\n' || used > cols {
                return start + at;
            }
        }
        self.text.len()
    }

    /// The rows that it takes at a width; always at least one. Without `wrap`, lines are cut.
    pub fn rows(&self, cols: usize, wrap: bool) -> Vec<Range<usize>> {
        let (mut rows, mut start) = (Vec::new(), 0);
        while start <= self.text.len() {
            // A wide character must fit, or no row would ever take it.
            let end = self.advance(start, cols.max(2));
            rows.push(start..end);
            let goes_on = self.text.as_bytes().get(end).is_some_and(|&byte| byte != b'\n');
            start = match (goes_on, wrap) {
                (true, true) => end,
                (true, false) => self.line_at(end).end + 1,
                (false, _) => end + 1,
            };
        }
        rows
    }

    /// One row in its colours. Where highlights overlap, the first wins.
    pub fn render(&self, row: &Range<usize>, highlights: &[Highlight]) -> String {
        let mut next = self.styles.partition_point(|(offset, _)| *offset <= row.start);
        let (mut out, mut pen) = (String::new(), ("", ""));
        for (at, c) in self.text[row.clone()].char_indices() {
            let at = row.start + at;
            while self.styles.get(next).is_some_and(|(offset, _)| *offset <= at) {
                next += 1;
            }
            let style =
                next.checked_sub(1).map(|last| &self.sequences[self.styles[last].1.clone()]);
            let highlight = highlights.iter().find(|(range, _)| range.contains(&at));
            let wanted = (style.unwrap_or_default(), highlight.map_or("", |(_, style)| style));
            if wanted != pen {
                pen = wanted;
                out.extend(["\x1b[0m", pen.0, pen.1]);
            }
            out.push(c);
        }
        out + "\x1b[0m"
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_style_goes_on_in_the_next_row_and_links_are_dropped() {
        let document = Document::parse("a\x1b[31mb\x1b]8;;x\x1b\\c\x1b[0;4:3;31mde\x1b[0m\x07\n");
        assert_eq!(document.text, "abcde");
        assert_eq!(document.render(&(4..5), &[]), "\x1b[0m\x1b[0;4:3;31me\x1b[0m");
    }

    #[test]
    fn rows_never_split_a_character_or_its_marks() {
        let document = Document::parse("a日本e\u{301}\n\nxyz");
        let rows = |cols, wrap| -> Vec<&str> {
            document.rows(cols, wrap).into_iter().map(|row| &document.text[row]).collect()
        };
        assert_eq!(rows(3, true), ["a日", "本e\u{301}", "", "xyz"]);
        assert_eq!(rows(2, false), ["a", "", "xy"]);
        assert_eq!(Document::parse("").rows(1, true).len(), 1);
    }
}

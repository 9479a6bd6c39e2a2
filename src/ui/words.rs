//! vi's motions by words, over a text whose lines are whole however they wrap.

use super::document::starts_cell;
use crate::text::char_width;

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Blank,
    /// vi counts an empty line as a word, which has a start and no end.
    EmptyLine,
    Letters,
    /// Chinese and Japanese stand beside other words with no blank between.
    WideLetters,
    Signs,
}

/// Where one of `w`, `b` and `e` leads from an offset. For a capital, only blanks part words. It
/// stops at the ends of the text.
pub fn motion(text: &str, from: usize, key: char) -> usize {
    let classify = |(at, c)| (at, class(text, at, c, key.is_uppercase()));
    let is_cell = |&(_, c): &(usize, char)| starts_cell(c);
    let later = text[from..].char_indices().map(|(at, c)| (from + at, c));
    let mut later = later.filter(is_cell).map(classify);
    match key.to_ascii_lowercase() {
        'b' => {
            let earlier = text[..from].char_indices().rev().filter(is_cell).map(classify);
            end_of_word(earlier.skip_while(|(_, class)| *class == Class::Blank)).unwrap_or(0)
        }
        'e' => {
            let is_gap =
                |(_, class): &(usize, Class)| matches!(class, Class::Blank | Class::EmptyLine);
            end_of_word(later.skip(1).skip_while(is_gap)).unwrap_or(from)
        }
        _ => {
            let Some(mut last) = later.next() else { return from };
            for (at, class) in later {
                if class == Class::EmptyLine || class != Class::Blank && class != last.1 {
                    return at;
                }
                last = (at, class);
            }
            last.0
        }
    }
}

/// The last cell of the word that these begin with.
fn end_of_word(mut cells: impl Iterator<Item = (usize, Class)>) -> Option<usize> {
    let (first, class) = cells.next()?;
    let rest = cells.take_while(|cell| cell.1 == class && class != Class::EmptyLine);
    Some(rest.last().map_or(first, |(at, _)| at))
}

fn class(text: &str, at: usize, c: char, only_blanks_part: bool) -> Class {
    match c {
        '\n' if at == 0 || text[..at].ends_with('\n') => Class::EmptyLine,
        _ if c.is_whitespace() => Class::Blank,
        _ if only_blanks_part => Class::Letters,
        _ if !c.is_alphanumeric() && c != '_' => Class::Signs,
        _ if char_width(c) == 2 => Class::WideLetters,
        _ => Class::Letters,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = "a_1.b  日本x\n\n\n e\u{301}te\u{301} --z";

    /// The character at each stop, until the motion gets no further.
    fn stops(mut at: usize, key: char) -> String {
        let mut stops = String::new();
        while motion(TEXT, at, key) != at {
            at = motion(TEXT, at, key);
            stops.extend(TEXT[at..].chars().next());
        }
        stops
    }

    #[test]
    fn each_motion_stops_where_vi_does() {
        assert_eq!(stops(0, 'w'), ".b日x\n\ne-z");
        assert_eq!(stops(0, 'W'), "日\n\ne-z");
        assert_eq!(stops(0, 'e'), "1.b本xe-z");
        assert_eq!(stops(0, 'E'), "bxez");
        assert_eq!(stops(TEXT.len() - 1, 'b'), "-e\n\nx日b.a");
        assert_eq!(stops(TEXT.len() - 1, 'B'), "-e\n\n日a");
        assert_eq!(['w', 'b', 'e'].map(|key| motion("", 0, key)), [0; 3]);
    }
}

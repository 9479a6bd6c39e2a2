//! Pure helpers for text that people read.

use time::UtcDateTime;
use unicode_width::UnicodeWidthChar;

/// Whether a character would make a terminal act, break the line or reorder it.
pub fn is_active(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Spells out every such character.
pub fn inert(text: &str) -> String {
    if text.bytes().all(|byte| (b' '..=b'~').contains(&byte)) {
        return text.to_owned();
    }
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '\n' => shown.push_str("\\n"),
            '\r' => shown.push_str("\\r"),
            '\t' => shown.push_str("\\t"),
            '\x1b' => shown.push_str("\\e"),
            _ if is_active(c) => shown.extend(c.escape_unicode()),
            _ => shown.push(c),
        }
    }
    shown
}

pub fn char_width(c: char) -> usize {
    c.width().unwrap_or(0).min(2)
}

pub fn width(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.chars().map(char_width).sum() }
}

/// At most `cols` columns of the text, ending in an ellipsis if some was left out.
pub fn cut(text: &str, cols: usize) -> String {
    if width(text) <= cols {
        return text.to_owned();
    }
    let mut used = 1;
    let kept = text.chars().take_while(|&c| {
        used += char_width(c);
        used <= cols
    });
    kept.chain((cols > 0).then_some('…')).collect()
}

/// Exactly `cols` columns of inert text.
pub fn fit(text: &str, cols: usize) -> String {
    let text = cut(&inert(text), cols);
    let padding = " ".repeat(cols.saturating_sub(width(&text)));
    text + &padding
}

/// One word for a POSIX shell, quoted only if it must be, since people read it.
///
/// The crates for this also quote `a=b`, and either quote `é` or leave `!` and `{a,b}` bare.
pub fn shell_quote(word: &str) -> String {
    let plain = |c: char| c.is_alphanumeric() || "%+,-./:=@_".contains(c);
    if !word.is_empty() && word.chars().all(plain) {
        return word.to_owned();
    }
    format!("'{}'", word.replace('\'', r"'\''"))
}

/// The words as they would be typed to a shell.
pub fn command_line(words: impl Iterator<Item = impl AsRef<str>>) -> String {
    words.map(|word| shell_quote(word.as_ref())).collect::<Vec<_>>().join(" ")
}

/// Whether a list of words, with blanks between them, has this one.
pub fn has_word(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|other| other == word)
}

/// The choice that is the fewest edits away from a mistyped word, and that number of edits.
pub fn nearest<'a>(word: &str, choices: &[&'a str]) -> Option<(&'a str, usize)> {
    // The cost grows with the length, and a word that long is near to nothing.
    let word: String = word.chars().take(64).map(|c| c.to_ascii_lowercase()).collect();
    let scored = choices.iter().map(|&choice| (choice, strsim::levenshtein(&word, choice)));
    scored.min_by_key(|&(_, edits)| edits)
}

/// The same, if the word could be a slip of the fingers, or the start of that choice.
pub fn likely<'a>(word: &str, choices: &[&'a str]) -> Option<&'a str> {
    let near = nearest(word, choices).filter(|&(_, edits)| edits <= 2 && edits * 2 <= word.len());
    let longer = || choices.iter().find(|choice| word.len() > 2 && choice.starts_with(word));
    near.map(|(choice, _)| choice).or_else(|| longer().copied())
}

/// `digits` (at most 16) hex digits that depend on all the bytes. Stored paths hold these, so the
/// function never changes.
pub fn digest(bytes: &[u8], digits: usize) -> String {
    let fnv = |hash: u64, &byte: &u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    let hash = bytes.iter().fold(0xcbf2_9ce4_8422_2325, fnv);
    // FNV leaves the last byte out of the leading digits.
    let mixed = (hash ^ hash >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    format!("{mixed:016x}")[..digits].to_owned()
}

/// A length of time in its largest whole unit: `40s`, `3m`, `2h`, `5d`.
pub fn age(seconds: u64) -> String {
    match seconds {
        0..60 => format!("{seconds}s"),
        60..3600 => format!("{}m", seconds / 60),
        3600..172_800 => format!("{}h", seconds / 3600),
        _ => format!("{}d", seconds / 86_400),
    }
}

/// Year, month, day, hour, minute and second, in UTC, of a Unix time. It stops at the year 9999.
pub fn civil(unix_s: u64) -> [u64; 6] {
    let seconds = i64::try_from(unix_s).unwrap_or(i64::MAX);
    let time = UtcDateTime::from_unix_timestamp(seconds).unwrap_or(UtcDateTime::MAX);
    let (year, month, day) = time.to_calendar_date();
    let (hour, minute, second) = time.as_hms();
    [year as u64, month as u64, day.into(), hour.into(), minute.into(), second.into()]
}

/// A Unix time as RFC 3339, in UTC.
pub fn timestamp(unix_s: u64) -> String {
    let [year, month, day, hour, minute, second] = civil(unix_s);
    format!("{year}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}Z")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn inert_text_cannot_drive_a_terminal() {
        assert_eq!(inert("a\x1b]52;c\x07\n\u{9b}é\u{202e}"), r"a\e]52;c\u{7}\n\u{9b}é\u{202e}");
    }

    #[test]
    fn a_cut_counts_columns() {
        assert_eq!(cut("日本語です", 6), "日本…");
        assert_eq!(cut("short", 5), "short");
    }

    #[test]
    fn the_nearest_word_is_found() {
        assert_eq!(nearest("restrat", &["args", "restart", "stop"]), Some(("restart", 2)));
    }

    #[test]
    fn only_words_that_need_it_are_quoted() {
        let quoted = ["a=b", "é", "it's", "", "{a,b}", "hi!"].map(shell_quote);
        assert_eq!(quoted, ["a=b", "é", r"'it'\''s'", "''", "'{a,b}'", "'hi!'"]);
    }

    #[test]
    fn timestamps_know_leap_years() {
        assert_eq!(timestamp(0), "1970-01-01T00:00:00Z");
        assert_eq!(timestamp(1_709_210_096), "2024-02-29T12:34:56Z");
        assert_eq!(timestamp(4_107_542_400), "2100-03-01T00:00:00Z");
        assert_eq!(timestamp(u64::MAX), "9999-12-31T23:59:59Z");
    }
}

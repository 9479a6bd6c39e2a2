//! How screen reads the words of a command: quotes, comments, `\n`, `\015`, `^M`, `$NAME`, `eval`.

use std::fmt::Write;

use crate::error::{Code, Error, Result};
use crate::limits::{SCREEN_COMMANDS, SCREEN_LINE_BYTES, SCREEN_NESTING};
use crate::text;

pub type Word = Vec<u8>;
/// Gives the value of a name.
pub type Variables<'a> = &'a dyn Fn(&[u8]) -> Option<Word>;

/// What is not UTF-8 is taken for Latin-1.
pub fn text_of(word: &[u8]) -> String {
    let latin1 = |_| word.iter().copied().map(char::from).collect();
    str::from_utf8(word).map_or_else(latin1, String::from)
}

/// The lines of a file, whichever system has saved it.
pub fn lines(file: &[u8]) -> impl Iterator<Item = &[u8]> {
    let end = if file.contains(&b'\n') { b'\n' } else { b'\r' };
    file.split(move |&byte| byte == end).map(|line| line.strip_suffix(b"\r").unwrap_or(line))
}

/// A word of `-X`, in which quotes and blanks are text.
pub fn expand(mut rest: &[u8], variables: Variables) -> Word {
    let mut word = Vec::new();
    while !rest.is_empty() {
        rest = expand_first(rest, &mut word, variables);
    }
    word
}

/// The words of a line.
pub fn split(line: &[u8], variables: Variables) -> Result<Vec<Word>> {
    let mut words = Vec::new();
    let mut word: Option<Word> = None;
    let mut quote = None;
    let mut rest = line;
    let mut length = 0;
    while let [byte, after @ ..] = rest {
        if length > SCREEN_LINE_BYTES {
            let message = format!("a command is longer than {} KiB", SCREEN_LINE_BYTES / 1024);
            return Err(Error::new(Code::BadRequest, message).next("shorten it"));
        }
        length += 1;
        match (quote, *byte) {
            (None, b' ' | b'\t') => words.extend(word.take()),
            (None, b'#') if word.is_none() => break,
            // As in `bind ^ help`.
            (None, b'^') if after.starts_with(b" ") => word.get_or_insert_default().push(b'^'),
            (None, b'"' | b'\'') => {
                quote = Some(*byte);
                // Even an empty pair of quotes is a word.
                word.get_or_insert_default();
            }
            (Some(open), byte) if open == byte => quote = None,
            (Some(b'\''), byte) => word.get_or_insert_default().push(byte),
            _ => {
                let word = word.get_or_insert_default();
                let before = word.len();
                rest = expand_first(rest, word, variables);
                length += (word.len() - before).saturating_sub(1);
                continue;
            }
        }
        rest = after;
    }
    if quote.is_some() {
        let message = format!("a quote is not closed in: {}", text::cut(&text_of(line), 200));
        return Err(Error::new(Code::BadRequest, message).next("close it"));
    }
    words.extend(word);
    Ok(words)
}

/// A line that `split` reads as these words.
pub fn join(words: &[Word]) -> String {
    let quoted = |word: &Word| {
        let mut quoted = String::new();
        for &byte in word {
            match byte {
                b'\\' | b'$' | b'^' | b'#' | b'\'' | b'"' => quoted.extend(['\\', byte.into()]),
                b' '..=b'~' => quoted.push(byte.into()),
                // Writing to a string cannot fail.
                _ => _ = write!(quoted, "\\{byte:03o}"),
            }
        }
        if word.is_empty() || word.contains(&b' ') { format!("\"{quoted}\"") } else { quoted }
    };
    words.iter().map(quoted).collect::<Vec<_>>().join(" ")
}

/// The commands that these words stand for: themselves, the lines of an `eval`, or the line that a
/// `colon` types and enters.
pub fn commands(words: Vec<Word>, variables: Variables) -> Result<Vec<Vec<Word>>> {
    let mut commands = Vec::new();
    let mut pending = vec![(words, 0)];
    let mut room = SCREEN_LINE_BYTES;
    while let Some((words, depth)) = pending.pop() {
        match words.split_first() {
            None => {}
            Some((first, lines)) if first == b"eval" => {
                for line in lines.iter().rev() {
                    let words = split(line, variables)?;
                    room = room.saturating_sub(words.iter().map(Vec::len).sum());
                    pending.push((words, depth + 1));
                    let count = commands.len() + pending.len();
                    if depth == SCREEN_NESTING || count > SCREEN_COMMANDS || room == 0 {
                        let message = "an `eval` is nested too deeply, or stands for too much";
                        return Err(Error::new(Code::BadRequest, message).next("split it up"));
                    }
                }
            }
            Some((first, [line]))
                if first == b"colon" && matches!(line[..], [.., b'\r' | b'\n']) =>
            {
                pending.push((vec![b"eval".into(), line.trim_ascii_end().into()], depth));
            }
            Some(_) => commands.push(words),
        }
    }
    Ok(commands)
}

/// Adds what the first byte or escape stands for, and returns the rest.
fn expand_first<'a>(text: &'a [u8], word: &mut Word, variables: Variables) -> &'a [u8] {
    let (byte, length) = match text {
        [b'\\', b'0'..=b'7', ..] => {
            let digits = text[1..].iter().take(3).take_while(|digit| matches!(digit, b'0'..=b'7'));
            digits.fold((0_u8, 1), |(byte, length), digit| (byte << 3 | digit & 7, length + 1))
        }
        [b'\\', b'n', ..] => (b'\n', 2),
        [b'\\', b'r', ..] => (b'\r', 2),
        [b'\\', b't', ..] => (b'\t', 2),
        [b'\\', plain @ (b'\\' | b'$' | b'^' | b'#' | b'\'' | b'"'), ..] => (*plain, 2),
        [b'^', b'?', ..] => (0x7f, 2),
        [b'^', key, ..] if key.is_ascii() => (key & 0x1f, 2),
        [b'$', after @ ..] => match variable_name(after) {
            Some((name, rest)) => {
                word.extend(variables(name).unwrap_or_default());
                return rest;
            }
            None => (b'$', 1),
        },
        _ => (text[0], 1),
    };
    word.push(byte);
    &text[length..]
}

/// The `NAME` or `{NAME}` that starts the text, and the rest.
fn variable_name(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let braced = text.strip_prefix(b"{");
    let text = braced.unwrap_or(text);
    let length = text.iter().take_while(|c| c.is_ascii_alphanumeric() || **c == b'_').count();
    let (name, rest) = text.split_at(length);
    let rest = if braced.is_some() { rest.strip_prefix(b"}")? } else { rest };
    (length > 0).then_some((name, rest))
}

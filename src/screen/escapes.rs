//! How screen reads the words of a command: `\n`, `\015`, `^M`, `$NAME`, and under `eval`, quotes.

use crate::error::{Error, Result};
use crate::sys::account;

/// A word of `-X`, in which quotes and blanks are text.
pub fn expand(mut rest: &[u8]) -> Vec<u8> {
    let mut word = Vec::new();
    while !rest.is_empty() {
        rest = expand_first(rest, &mut word);
    }
    word
}

/// The words of a line of `eval`.
pub fn split(line: &[u8]) -> Result<Vec<Vec<u8>>> {
    let mut words = Vec::new();
    let mut word: Option<Vec<u8>> = None;
    let mut quote = None;
    let mut rest = line;
    while let [byte, after @ ..] = rest {
        match (quote, *byte) {
            (None, b' ' | b'\t') => words.extend(word.take()),
            (None, b'"' | b'\'') => {
                quote = Some(*byte);
                // Even an empty pair of quotes is a word.
                word.get_or_insert_default();
            }
            (Some(open), byte) if open == byte => quote = None,
            (Some(b'\''), byte) => word.get_or_insert_default().push(byte),
            _ => {
                rest = expand_first(rest, word.get_or_insert_default());
                continue;
            }
        }
        rest = after;
    }
    if quote.is_some() {
        let message = format!("a quote is not closed in: {}", String::from_utf8_lossy(line));
        return Err(Error::usage(message).next("close it, or use `stuff` without `eval`").exit(1));
    }
    words.extend(word);
    Ok(words)
}

/// Adds what the first byte or escape stands for, and returns the rest.
fn expand_first<'a>(text: &'a [u8], word: &mut Vec<u8>) -> &'a [u8] {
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
                let value = account::variable(&String::from_utf8_lossy(name)).unwrap_or_default();
                word.extend_from_slice(value.as_encoded_bytes());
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

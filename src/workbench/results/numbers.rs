//! Finds the numbers in an answer that no result holds.
//!
//! Numbers are compared by exact value, as digits and never as floats: `1,234.50` is `1234.5`, and
//! `0.33` is not `0.333`. Units are not compared, so `45%` needs a `45`.

use super::saved::Saved;
use super::untrusted;

pub struct Verdict {
    /// How many numbers the answer has.
    pub checked: usize,
    /// As they were written, each value once.
    pub ungrounded: Vec<String>,
}

pub fn check(answer: &str, results: &[Saved]) -> Verdict {
    let mut known = std::collections::BTreeSet::new();
    for saved in results.iter().filter(|saved| saved.is_ground()) {
        scan(&readable(&saved.value), |number| {
            known.insert(value_of(number.written));
            if number.may_be_fields {
                known.extend(number.written.split(',').map(value_of));
            }
        });
    }
    let mut verdict = Verdict { checked: 0, ungrounded: Vec::new() };
    let mut items = 0;
    for line in readable(answer).lines() {
        scan(without_item_number(line, &mut items), |number| {
            verdict.checked += 1;
            if known.insert(value_of(number.written)) {
                verdict.ungrounded.push(number.written.to_owned());
            }
        });
    }
    verdict
}

fn readable(text: &str) -> String {
    let plain = |c: char| match c {
        '\u{2212}' => '-',
        // The full-width comma separates clauses, and never thousands.
        '\u{ff0c}' => ' ',
        _ => untrusted::narrow(c),
    };
    untrusted::visible(text).chars().map(plain).collect()
}

/// The `2.` of a list claims nothing, if a `1.` came before it.
fn without_item_number<'a>(line: &'a str, items: &mut usize) -> &'a str {
    let item =
        line.trim_start_matches([' ', '\t', '#']).split_once(' ').and_then(|(mark, rest)| {
            let number: usize = mark.strip_suffix(['.', ')'])?.parse().ok()?;
            (1..=*items + 1).contains(&number).then_some((number, rest))
        });
    let Some((number, rest)) = item else { return line };
    *items = number.max(*items);
    rest
}

struct Number<'a> {
    written: &'a str,
    /// `100,200` in `a,100,200` or `[100,200]` may well be two numbers.
    may_be_fields: bool,
}

fn scan(text: &str, mut found: impl FnMut(Number)) {
    let bytes = text.as_bytes();
    let byte = |at: usize| bytes.get(at).copied().unwrap_or(b' ');
    let before = |at: usize| byte(at.wrapping_sub(1));
    let follows_word = |at| before(at).is_ascii_alphanumeric() || b".)%".contains(&before(at));
    let mut at = 0;
    let mut word_end = 0;
    let mut fields_end = 0;
    while at < bytes.len() {
        if at >= word_end && byte(at).is_ascii_alphanumeric() {
            word_end = at + bytes[at..].iter().take_while(|b| b.is_ascii_alphanumeric()).count();
            if is_name(&bytes[at..word_end]) {
                at = word_end;
                // The rest of `qwen3.6` or `shard_12`.
                while byte(at).is_ascii_alphanumeric()
                    || byte(at) == b'_'
                    || byte(at) == b'.' && before(at).is_ascii_digit()
                {
                    at += 1;
                }
                continue;
            }
        }
        let leading_point = byte(at) == b'.' && byte(at + 1).is_ascii_digit() && !follows_word(at);
        if !byte(at).is_ascii_digit() && !leading_point {
            at += 1;
            continue;
        }
        let end = end_of_number(bytes, at, &mut fields_end);
        // The dash in `3-5` or in a date is no sign.
        let unit_start = if before(at) == b'$' { at - 1 } else { at };
        let signed = before(unit_start) == b'-' && !follows_word(unit_start - 1);
        let start = if signed { unit_start - 1 } else { at };
        let may_be_fields =
            b",[".contains(&before(start)) || byte(end) == b',' && byte(end + 1).is_ascii_graphic();
        found(Number { written: &text[start..end], may_be_fields });
        at = end;
    }
}

/// Whether a word's digits are part of a name: `p95`, `sha256`, a commit's hash.
fn is_name(word: &[u8]) -> bool {
    let is_hash = word.len() >= 7
        && word.iter().all(u8::is_ascii_hexdigit)
        && word.iter().any(|byte| byte.is_ascii_alphabetic() && !byte.eq_ignore_ascii_case(&b'e'));
    let is_version = matches!(word, [b'v', b'0'..=b'9', ..]);
    is_hash || word[0].is_ascii_alphabetic() && !is_version
}

/// Commas before `fields_end` are known to part fields, and not thousands.
fn end_of_number(bytes: &[u8], start: usize, fields_end: &mut usize) -> usize {
    let digits = |at: usize| bytes.iter().skip(at).take_while(|b| b.is_ascii_digit()).count();
    let group = |at: usize, marks: &[u8]| match bytes.get(at) {
        Some(mark) if marks.contains(mark) => digits(at + 1),
        _ => 0,
    };
    let mut end = start + digits(start);
    if start >= *fields_end {
        let mut last = end;
        let mut in_thousands = (1..=3).contains(&(end - start));
        while let length @ 1.. = group(last, b",_") {
            in_thousands &= length == 3 && bytes[start] != b'0';
            last += 1 + length;
        }
        if in_thousands {
            end = last;
        } else {
            *fields_end = last;
        }
    }
    while let length @ 1.. = group(end, b".") {
        end += 1 + length;
    }
    if matches!(bytes.get(end), Some(b'e' | b'E')) {
        match (group(end, b"eE"), group(end + 1, b"+-")) {
            (length @ 1.., _) => end += 1 + length,
            (_, length @ 1..) => end += 2 + length,
            _ => {}
        }
    }
    end
}

/// One spelling for each value. A version or an address such as `1.2.3` is its own.
fn value_of(written: &str) -> String {
    let plain = written.replace([',', '_', '$'], "");
    let (sign, size) = plain.split_at(usize::from(plain.starts_with('-')));
    let (mantissa, exponent) = size.split_once(['e', 'E']).unwrap_or((size, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    if fraction.contains('.') {
        return plain;
    }
    let Ok(exponent) = exponent.parse::<i32>() else { return plain };
    let digits = format!("{whole}{fraction}");
    let significant = digits.trim_end_matches('0');
    let exponent = i64::from(exponent) + whole.len() as i64 - significant.len() as i64;
    match significant.trim_start_matches('0') {
        "" => "0".to_owned(),
        digits => format!("{sign}{digits}e{exponent}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_compared_by_exact_value() {
        let cases: [(&str, &str, &[&str]); 18] = [
            ("1234", "1,234 or 1_234, and 1234.", &[]),
            ("1,234.50", "$1234.5, not 234 or 1", &["234", "1"]),
            ("1234", "123, 234 and 12345", &["123", "234", "12345"]),
            ("0.333", "0.33, .333 or 33.3%", &["0.33", "33.3"]),
            ("45.0", "45% and 45ms, 046", &["046"]),
            ("-5 7 -0.5", "−5, -$5, -.5, 5 and -7", &["5", "-7"]),
            ("3 5", "3-5, 3%-5% and\n- 3", &[]),
            ("1.5e3 2e-2", "1,500 and 0.02", &[]),
            ("9007199254740993", "9007199254740992", &["9007199254740992"]),
            ("2026-06-02T14:30", "on 2 June 2026 at 14:30", &[]),
            ("v1.2.3", "1.2.3, not 1.2 or 1.2.4", &["1.2", "1.2.4"]),
            ("p95 3fa9b21 shard_12", "p99 is 95, 3 or 12", &["95", "3", "12"]),
            ("a,100,200\n7,8,900", "100, 200 and 900, not 8900", &["8900"]),
            ("\x1b[31m8\x1b[0m", "8 or 31", &["31"]),
            ("8", "1. is 8\n2) is 9\n40. That is all", &["9", "40"]),
            ("8", "9, 9.0 and **9**", &["9"]),
            ("8", "共４２个, _6_", &["42", "6"]),
            ("1m30s", "30 and 1e99999999999", &["1e99999999999"]),
        ];
        for (value, answer, ungrounded) in cases {
            let saved = Saved { key: String::new(), value: value.into(), run: None, unix_us: 0 };
            assert_eq!(check(answer, &[saved]).ungrounded, ungrounded, "{answer} against {value}");
        }
    }

    #[test]
    fn any_text_grounds_itself() {
        let pieces = ["1", "0", "234", ",", ".", "-", "e", "v", "$", "_", " ", "é", "\n", "+"];
        let mut state = 1_u64;
        for _ in 0..5000 {
            let mut piece = || {
                state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
                pieces[(state >> 33) as usize % pieces.len()]
            };
            let value: String = (0..10).map(|_| piece()).collect();
            let saved = Saved { key: String::new(), value: value.clone(), run: None, unix_us: 0 };
            assert_eq!(check(&value, &[saved]).ungrounded, [""; 0], "{value:?}");
        }
    }
}

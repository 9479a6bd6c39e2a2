//! Frames, `env_file` and test summaries.

use serde_json::Value;

use crate::frame::{self, Decoder, Frame};
use crate::limits::{FAILED_LINES, JSON_DEPTH, TEST_LINE_BYTES};
use crate::summary::{Dialect, Parser};

/// However the stream is cut, it gives the same frames, and they are the bytes that were sent.
pub fn frames(input: &[u8]) {
    let &[length, ref bytes @ ..] = input else { return };
    let decode = |length: usize| {
        let (mut decoder, mut frames) = (Decoder::default(), Vec::new());
        for piece in bytes.chunks(length) {
            decoder.push(piece);
            loop {
                match decoder.pop() {
                    Ok(Some(frame)) => frames.push(frame),
                    Ok(None) => break,
                    Err(_) => return (frames, None),
                }
            }
        }
        (frames, Some(decoder.held()))
    };
    let whole = decode(usize::MAX);
    assert_eq!(whole, decode(1 + usize::from(length)));
    let (frames, held) = whole;
    let again: Vec<u8> = frames.iter().flat_map(|f| frame::encode(f.kind, &f.payload)).collect();
    assert!(bytes.starts_with(&again));
    assert!(held.is_none_or(|held| again.len() + held == bytes.len()));
    // As one payload too, so that JSON can grow without its length having to follow.
    let frame = Frame { kind: frame::Kind::Request, payload: bytes.to_vec() };
    let shallow = serde_json::from_slice(bytes).ok().filter(|value| depth(value) <= JSON_DEPTH);
    // Reading it as a type leaves out fields that are null, and refuses nothing more.
    assert_eq!(frame.json::<Value>().is_ok(), frame.value().is_ok());
    match frame.value() {
        Ok(value) => assert_eq!(Some(value), shallow),
        // A repeated key can hide a deep value, and only an object has keys.
        Err(_) => {
            assert!(shallow.is_none() || bytes.contains(&b'{') && bytes.len() > 2 * JSON_DEPTH)
        }
    }
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

/// A mistake names a line of the file. Variables fit an environment, and survive being quoted.
pub fn variables(text: &[u8]) {
    let variables = match crate::env_file::parse(text) {
        Ok(variables) => variables,
        Err(mistake) => {
            return assert!(
                (1..=text.split(|&byte| byte == b'\n').count()).contains(&mistake.line)
            );
        }
    };
    let mut written = Vec::new();
    for (name, value) in &variables {
        assert!(!name.is_empty() && !name.contains(&b'=') && !name.contains(&0));
        assert!(!value.contains(&0));
        let parts: Vec<&[u8]> = value.split(|&byte| byte == b'\'').collect();
        written.extend([name, &b"='"[..], &parts.join(&b"'\\''"[..]), b"'\n"].concat());
    }
    assert_eq!(crate::env_file::parse(&written), Ok(variables));
}

/// However the output is cut, it gives the same summary, of a bounded size.
pub fn summaries(input: &[u8]) {
    use Dialect::*;
    let &[dialect, status, length, ref bytes @ ..] = input else { return };
    let read = |length: usize| {
        let mut parser =
            Parser::new([Pytest, SilentPytest, Script, Cargo, Any][usize::from(dialect % 5)]);
        for piece in bytes.chunks(length) {
            parser.feed(piece);
        }
        parser.finish([0, 1, 2, 5, 101][usize::from(status % 5)])
    };
    let summary = read(usize::MAX);
    assert_eq!(summary, read(1 + usize::from(length)));
    assert!(!summary.sentence().contains(['\n', '\r']));
    assert!(summary.failed.lines.len() <= FAILED_LINES);
    // An invalid byte becomes three, and a line may get a few words added.
    assert!(summary.failed.lines.iter().all(|line| line.len() <= 4 * TEST_LINE_BYTES));
}

/// A report of OSC 7501 that is taken holds only text, and means the same when it is written again.
pub fn status_reports(input: &[u8]) {
    use crate::escape::status::Report;

    let Some(Report::Set(record)) = Report::parse(&String::from_utf8_lossy(input)) else { return };
    let texts = [&record.id, &record.app, &record.title, &record.message];
    assert!(!texts.iter().any(|text| text.contains(char::is_control)));
    let mut written = Vec::new();
    record.write(&mut written);
    let body = str::from_utf8(&written["\x1b]7501;".len()..written.len() - 2]).unwrap();
    assert_eq!(Report::parse(body), Some(Report::Set(record)));
}

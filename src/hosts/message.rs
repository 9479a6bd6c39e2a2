//! What a host's frames say, cut down to what can be held and shown. Nothing else parses them.

use std::collections::HashSet;
use std::fmt::Write;

use serde_json::{Map, Value};

use super::condition::Condition;
use crate::error::{Code, Error, Result};
use crate::escape::sieve::Sieve;
use crate::limits::{HARNESSES, HOST_SCREEN_BYTES, HOST_TEXT_BYTES};
use crate::protocol::frame::{self, Frame, Kind};
use crate::protocol::reply::Captured;
use crate::protocol::request::{Capture, List};
use crate::protocol::{Info, Operation, RunState, ServerHello, same_major};
use crate::text;

/// A row has room for no more of a command, or of a state that we do not know.
const SHOWN_WORDS: usize = 64;
const STATE_BYTES: usize = 24;
/// A column's text is shared out among a host's rows, down to the least for each. Every row is
/// measured at each draw, so a long list of long texts would hold up the keys and the other hosts.
const COLUMN_BYTES: usize = 64 * HOST_TEXT_BYTES;
const LEAST_CELL_BYTES: usize = 256;

pub struct Listed {
    pub info: Info,
    /// What `--json` prints, so that the fields of a later version pass through.
    pub json: String,
}

pub enum Message {
    Hello {
        has_server: bool,
    },
    /// As a line of JSON, with its host.
    Event(String),
    Listed(Vec<Listed>),
    Captured(u64, Captured),
    /// Any other request has succeeded.
    Done,
    /// With the request's id, unless it is about the whole connection.
    Refused(Option<u64>, Error),
    Output(Vec<u8>),
    Close,
    Pong,
    /// Not from the host: the link's thread sends it last, with why the process has ended.
    Ended(Condition),
}

impl Message {
    pub fn read(frame: Frame, host: Option<&str>) -> Result<Self> {
        let mut value = match frame.kind {
            Kind::Output => return Ok(Self::Output(frame.payload)),
            Kind::Close => return Ok(Self::Close),
            Kind::Pong => return Ok(Self::Pong),
            _ => frame.value()?,
        };
        let id = value["id"].as_u64();
        if frame.kind == Kind::Response && value["op"] == Capture::OP {
            return Ok(Self::Captured(id.unwrap_or(0), screen(frame::read(&value["data"])?)));
        }
        shorten(&mut value, HOST_TEXT_BYTES);
        Ok(match frame.kind {
            Kind::Hello => hello(&frame::read(&value)?)?,
            Kind::Event => Self::Event(with_host(value, host)?),
            Kind::Error => Self::Refused(id, frame::read(&value)?),
            Kind::Response if value["op"] == List::OP => {
                Self::Listed(list(value["data"].take(), host)?)
            }
            Kind::Response => Self::Done,
            kind => return Err(bad(&format!("a frame of type {}", kind as u8))),
        })
    }
}

fn bad(what: &str) -> Error {
    Error::new(Code::BadRequest, what)
}

fn hello(hello: &ServerHello) -> Result<Message> {
    if !same_major(&hello.proto_version) {
        return Err(bad(&format!("a hello in protocol '{}'", hello.proto_version)));
    }
    Ok(Message::Hello { has_server: !hello.is_of_no_server() })
}

fn truncate(text: &mut String, bytes: usize) {
    if text.len() > bytes {
        let end = (0..=bytes).rfind(|&at| text.is_char_boundary(at)).unwrap_or(0);
        text.truncate(end);
        text.shrink_to_fit();
    }
}

/// The frame's limit on depth bounds the recursion.
fn shorten(value: &mut Value, bytes: usize) {
    match value {
        Value::String(text) => truncate(text, bytes),
        Value::Array(items) => {
            // A string that is not UTF-8 comes as an array of bytes.
            items.truncate(if items.first().is_some_and(Value::is_number) {
                bytes
            } else {
                HARNESSES
            });
            items.iter_mut().for_each(|item| shorten(item, bytes));
        }
        Value::Object(fields) => fields.values_mut().for_each(|field| shorten(field, bytes)),
        _ => {}
    }
}

fn screen(mut captured: Captured) -> Captured {
    truncate(&mut captured.text, HOST_SCREEN_BYTES);
    captured.text = Sieve::default().pass(captured.text.as_bytes());
    captured
}

fn list(data: Value, host: Option<&str>) -> Result<Vec<Listed>> {
    let Value::Array(items) = data else { return Err(bad("a list that is no array")) };
    let (mut names, mut listed) = (HashSet::new(), Vec::new());
    let cell_bytes = (COLUMN_BYTES / items.len().max(1)).max(LEAST_CELL_BYTES);
    for item in items {
        let mut shown = item.clone();
        shorten(&mut shown, cell_bytes);
        let mut info: Info = frame::read(&shown)?;
        // A row is known by its name, and one with none is the host's own.
        if info.name.is_empty() || !names.insert(info.name.clone()) {
            continue;
        }
        info.host = host.map(String::from);
        info.command.truncate(SHOWN_WORDS);
        if let RunState::Other(word) = &mut info.state {
            truncate(word, STATE_BYTES);
        }
        listed.push(Listed { info, json: with_host(item, host)? });
    }
    Ok(listed)
}

/// A host has no say in what it is called.
fn with_host(value: Value, host: Option<&str>) -> Result<String> {
    let mut fields: Map<String, Value> = match value {
        Value::Object(fields) => fields,
        _ => return Err(bad("JSON that is no object")),
    };
    fields.insert("host".into(), host.into());
    Ok(inert_json(&fields.into()))
}

/// JSON may hold DEL, the C1 controls and the marks that reorder a line as they are. Here they are
/// escapes, which mean the same to a parser and nothing to a terminal.
pub fn inert_json(value: &Value) -> String {
    let mut line = String::new();
    for c in value.to_string().chars() {
        match text::is_active(c) {
            true => _ = write!(line, "\\u{:04x}", u32::from(c)),
            false => line.push(c),
        }
    }
    line
}

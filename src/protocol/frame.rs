//! A frame is a big-endian u32 length, a type byte and a payload. The length counts the type byte.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::error::{Code, Error, Result};
use crate::json;
use crate::limits::{FRAME_BYTES, JSON_DEPTH, JSON_VALUES};

const HEADER_BYTES: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Hello = 1,
    Request,
    Response,
    Event,
    Attach,
    Output,
    Resize,
    Close,
    Ping,
    Pong,
    Error,
}

const KINDS: [Kind; 11] = {
    use Kind::*;
    [Hello, Request, Response, Event, Attach, Output, Resize, Close, Ping, Pong, Error]
};

#[derive(Debug, PartialEq)]
pub struct Frame {
    pub kind: Kind,
    pub payload: Vec<u8>,
}

impl Frame {
    pub fn value(&self) -> Result<Value> {
        check_size(&self.payload)?;
        serde_json::from_slice(&self.payload).map_err(bad_json)
    }

    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        read(&self.value()?)
    }
}

/// Reads a message, or a part of one, as its type.
pub fn read<T: DeserializeOwned>(message: &Value) -> Result<T> {
    json::read(message).map_err(bad_json)
}

pub fn bad_json(error: serde_json::Error) -> Error {
    bad(format!("bad message: {error}"))
}

pub fn encode(kind: Kind, payload: &[u8]) -> Vec<u8> {
    [&header(kind, payload.len())[..], payload].concat()
}

/// What goes before a payload of this length.
pub fn header(kind: Kind, length: usize) -> [u8; HEADER_BYTES] {
    let [a, b, c, d] = (length as u32 + 1).to_be_bytes();
    [a, b, c, d, kind as u8]
}

/// It cannot fail: our messages hold only what JSON can say.
pub fn to_json(message: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(message).unwrap_or_default()
}

/// Gathers frames from bytes as they come. It takes room only for what has arrived.
#[derive(Default)]
pub struct Decoder {
    bytes: Vec<u8>,
    start: usize,
}

impl Decoder {
    pub fn push(&mut self, bytes: &[u8]) {
        self.bytes.drain(..std::mem::take(&mut self.start));
        self.bytes.extend_from_slice(bytes);
    }

    /// What has come, and is not part of a frame that was popped.
    pub fn unread(&self) -> &[u8] {
        &self.bytes[self.start..]
    }

    pub fn held(&self) -> usize {
        self.unread().len()
    }

    /// After an error the stream cannot be followed any further.
    pub fn pop(&mut self) -> Result<Option<Frame>> {
        let Some((&length, rest)) = self.unread().split_first_chunk() else {
            return Ok(None);
        };
        let length = u32::from_be_bytes(length) as usize;
        if !(1..=FRAME_BYTES).contains(&length) {
            return Err(bad(format!("a frame of {length} bytes; the limit is {FRAME_BYTES}")));
        }
        let Some(&number) = rest.first() else { return Ok(None) };
        let kind = KINDS.into_iter().find(|&kind| kind as u8 == number);
        let kind = kind.ok_or_else(|| bad(format!("a frame of unknown type {number}")))?;
        let Some(payload) = rest.get(1..length) else { return Ok(None) };
        let end = self.start + 4 + length;
        // The smaller part is copied, since fresh memory for a large frame takes milliseconds.
        let payload = if payload.len() < self.bytes.len() - end {
            self.start = end;
            self.bytes[end + 1 - length..end].to_vec()
        } else {
            let later = Self { bytes: self.bytes.split_off(end), start: 0 };
            let Self { mut bytes, start } = std::mem::replace(self, later);
            bytes.drain(..start + HEADER_BYTES);
            bytes
        };
        Ok(Some(Frame { kind, payload }))
    }
}

fn bad(message: String) -> Error {
    Error::new(Code::BadRequest, message).next("see `man harness-protocol`")
}

/// A parsed value takes many times the room of its text, and an object many times more.
fn check_size(json: &[u8]) -> Result<()> {
    if values_in(json) > JSON_VALUES {
        let message =
            format!("JSON deeper than {JSON_DEPTH}, or of more than {JSON_VALUES} values");
        return Err(bad(message));
    }
    Ok(())
}

/// What some JSON counts for against the limit on values. Once it is over a limit, counting stops.
pub fn values_in(json: &[u8]) -> usize {
    let (mut depth, mut values, mut in_string, mut escaped) = (0_usize, 0, false, false);
    for &byte in json {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = true,
            b'"' => in_string = !in_string,
            b',' if !in_string => values += 1,
            b'[' | b'{' if !in_string => {
                depth += 1;
                values += 16;
            }
            b']' | b'}' if !in_string => depth = depth.saturating_sub(1),
            _ => continue,
        }
        if depth > JSON_DEPTH || values > JSON_VALUES {
            return JSON_VALUES + 1;
        }
    }
    values
}

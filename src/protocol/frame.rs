//! A frame is a big-endian u32 length, a type byte and a payload. The length counts the type byte.

use serde::{Deserialize, Serialize};

use crate::error::{Code, Context, Error, Result};
use crate::limits::{FRAME_BYTES, JSON_DEPTH};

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
    pub fn json<'a, T: Deserialize<'a>>(&'a self) -> Result<T> {
        check_depth(&self.payload)?;
        let next = "see `man harness-protocol`";
        serde_json::from_slice(&self.payload).or_next(
            Code::BadRequest,
            || "bad message".into(),
            next,
        )
    }
}

pub fn encode(kind: Kind, payload: &[u8]) -> Vec<u8> {
    [&(payload.len() as u32 + 1).to_be_bytes()[..], &[kind as u8], payload].concat()
}

/// Our messages hold only what JSON can say.
pub fn to_json(message: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(message).unwrap_or_default()
}

/// Gathers frames from bytes as they come. It takes room only for what has arrived.
#[derive(Default, Serialize, Deserialize)]
pub struct Decoder {
    bytes: Vec<u8>,
    start: usize,
}

impl Decoder {
    pub fn push(&mut self, bytes: &[u8]) {
        self.bytes.drain(..std::mem::take(&mut self.start));
        self.bytes.extend_from_slice(bytes);
    }

    pub fn held(&self) -> usize {
        self.bytes.len() - self.start
    }

    /// After an error the stream cannot be followed any further.
    pub fn pop(&mut self) -> Result<Option<Frame>> {
        let Some((&length, rest)) = self.bytes[self.start..].split_first_chunk() else {
            return Ok(None);
        };
        let length = u32::from_be_bytes(length) as usize;
        if !(1..=FRAME_BYTES).contains(&length) {
            return Err(bad(format!("a frame of {length} bytes; the limit is {FRAME_BYTES}")));
        }
        let Some(&number) = rest.first() else { return Ok(None) };
        let kind = KINDS.into_iter().find(|&kind| kind as u8 == number);
        let kind = kind.ok_or_else(|| bad(format!("a frame of unknown type {number}")))?;
        let Some(payload) = rest.get(1..length).map(<[u8]>::to_vec) else { return Ok(None) };
        self.start += 4 + length;
        if self.held() == 0 {
            *self = Self::default();
        }
        Ok(Some(Frame { kind, payload }))
    }
}

fn bad(message: String) -> Error {
    Error::new(Code::BadRequest, message).next("see `man harness-protocol`")
}

/// serde_json sets no limit on the fields that it skips.
fn check_depth(json: &[u8]) -> Result<()> {
    let (mut depth, mut in_string, mut escaped) = (0_usize, false, false);
    for &byte in json {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = true,
            b'"' => in_string = !in_string,
            b'[' | b'{' if !in_string => depth += 1,
            b']' | b'}' if !in_string => depth = depth.saturating_sub(1),
            _ => continue,
        }
        if depth > JSON_DEPTH {
            return Err(bad(format!("JSON nested deeper than {JSON_DEPTH}")));
        }
    }
    Ok(())
}

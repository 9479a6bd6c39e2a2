//! What a client's frame says. Reading one needs nothing else, so it can be done on any thread.

use serde_json::Value;

use super::attach::Attach;
use super::frame::{self, Frame, Kind};
use super::hello::ClientHello;
use super::request::{Heading, Request};
use crate::error::{Error, Result};
use crate::limits::REQUEST_ID_BYTES;

/// Far more than any name has. The rest of a longer one would only be work for the loop.
const NAME_BYTES: usize = 16 * 1024;

#[expect(clippy::large_enum_variant, reason = "one is held at a time")]
pub enum Message {
    /// The client's version of the protocol, and whether it wants events.
    Hello(Result<(String, bool)>),
    /// Even a request that is wrong has as much of its heading as could be read.
    Request {
        id: Value,
        op: String,
        request: Result<Request>,
    },
    Attach(Result<Attach>),
}

impl Message {
    /// The frame is a hello, a request or an attach.
    pub fn read(frame: &Frame) -> Self {
        match frame.kind {
            Kind::Hello => Self::Hello(frame.json().map(|hello: ClientHello| {
                let wants_events = hello.wants_events();
                (hello.proto_version, wants_events)
            })),
            Kind::Attach => Self::Attach(value_of(frame).and_then(|it| frame::read(&it))),
            _ => {
                let (mut id, mut op) = (Value::Null, String::new());
                let request = read_request(frame, &mut id, &mut op);
                Self::Request { id, op, request }
            }
        }
    }
}

fn value_of(frame: &Frame) -> Result<Value> {
    let mut message = frame.value()?;
    if let Some(Value::String(name)) = message.get_mut("name")
        && let Some((end, _)) = name.char_indices().find(|&(at, _)| at >= NAME_BYTES)
    {
        name.truncate(end);
    }
    Ok(message)
}

fn read_request(frame: &Frame, id: &mut Value, op: &mut String) -> Result<Request> {
    let message = value_of(frame)?;
    if message["id"].as_str().is_some_and(|id| id.len() > REQUEST_ID_BYTES) {
        let message = format!("the request's id is longer than {REQUEST_ID_BYTES} bytes");
        return Err(Error::usage(message).next("use a number, or a shorter string"));
    }
    *id = Heading::id_in(&message);
    *op = frame::read::<Heading>(&message)?.op;
    Request::read(op, &message)
}

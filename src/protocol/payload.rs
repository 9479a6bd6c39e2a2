//! The JSON around an operation's fields and a reply's data, and that of errors and events.
//!
//! The server's keys are sorted, by way of a `Value`, because `events` prints a payload as it came and scripts
//! search those lines.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::event::Event;
use super::frame::to_json;
use super::reply::Reply;
use super::request::Operation;
use crate::error::Error;

#[derive(Serialize)]
struct Request<'a, O> {
    id: u64,
    op: &'static str,
    #[serde(flatten)]
    fields: &'a O,
}

/// A response or a refusal as our client reads it, whose ids are numbers.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Answered {
    pub id: Option<u64>,
    pub data: Value,
}

#[derive(Serialize)]
struct Response<'a, T> {
    id: &'a Value,
    op: &'a str,
    data: T,
}

#[derive(Serialize)]
struct Refusal<'a> {
    id: &'a Value,
    #[serde(flatten)]
    error: &'a Error,
}

pub fn request<O: Operation>(id: u64, fields: &O) -> Vec<u8> {
    to_json(&Request { id, op: O::OP, fields })
}

pub fn response(id: &Value, op: &str, reply: &Reply) -> Vec<u8> {
    match reply {
        // A list may be large, and has always been in the order of `Info`.
        Reply::Listed(data) => to_json(&Response { id, op, data }),
        _ => to_json(&Response { id, op, data: json!(reply) }),
    }
}

pub fn refusal(id: &Value, error: &Error) -> Vec<u8> {
    to_json(&json!(Refusal { id, error }))
}

pub fn event(event: &Event) -> Vec<u8> {
    to_json(&json!(event))
}

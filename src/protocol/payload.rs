//! The JSON around an operation's fields and a reply's data, and that of errors and events.
//!
//! The server's keys are sorted, by way of a `Value`, because `events` prints a payload as it came and scripts
//! search those lines.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::event::Event;
use super::frame::{Kind, to_json};
use super::reply::Reply;
use super::request::Operation;
use crate::error::{Error, Result};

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
pub struct Answered<T: Default = Value> {
    pub id: Option<u64>,
    pub data: T,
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
    to_json(&Response { id, op, data: json!(reply) })
}

/// A response in two parts, to go around the inside of a field that is empty in the reply: a string
/// or an array that is too large to be written in one go.
pub fn response_around(id: &Value, op: &str, reply: &Reply, field: &str) -> [Vec<u8>; 2] {
    split_at_field(response(id, op, reply), field)
}

/// The same for the second of those parts, and a field that sorts later.
pub fn split_at_field(mut before: Vec<u8>, field: &str) -> [Vec<u8>; 2] {
    // This cannot be inside a string, where its quotes would be escaped.
    let key = format!("\"{field}\":");
    let at = memchr::memmem::find(&before, key.as_bytes()).expect("the reply has the field");
    let after = before.split_off(at + key.len() + 1);
    [before, after]
}

pub fn refusal(id: &Value, error: &Error) -> Vec<u8> {
    to_json(&json!(Refusal { id, error }))
}

/// A response or a refusal, with the kind of frame that it goes in.
pub fn answer(id: &Value, op: &str, outcome: Result<Reply>) -> (Kind, Vec<u8>) {
    match outcome {
        Ok(reply) => (Kind::Response, response(id, op, &reply)),
        Err(error) => (Kind::Error, refusal(id, &error)),
    }
}

pub fn event(event: &Event) -> Vec<u8> {
    to_json(&json!(event))
}

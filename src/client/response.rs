//! What the server sends back for a request, read as its operation's reply.

use serde_json::Value;

use crate::error::Result;
use crate::protocol::Operation;
use crate::protocol::frame::{self, Frame, Kind};
use crate::protocol::payload::Answered;

/// A reply, beside the JSON that it was read from.
pub struct Answer<T> {
    pub reply: T,
    /// What `--json` prints, so that the fields of a later server pass through.
    pub json: Value,
}

/// A response or a refusal. Only the one who made the request knows the type of its reply.
pub struct Response {
    /// The request's. A refusal of the whole connection has none.
    pub id: Option<u64>,
    pub outcome: Result<Value>,
}

impl Response {
    /// `None` for a frame that answers no request, such as an event.
    pub fn of(frame: &Frame) -> Result<Option<Self>> {
        if !matches!(frame.kind, Kind::Response | Kind::Error) {
            return Ok(None);
        }
        // The limit on values guards the server, and an old one may list more.
        let message: Value = serde_json::from_slice(&frame.payload).map_err(frame::bad_json)?;
        let refusal = if frame.kind == Kind::Error { Some(frame::read(&message)?) } else { None };
        // Not `frame::read`, which would drop the nulls that `--json` prints.
        let Answered { id, data } = serde_json::from_value(message).map_err(frame::bad_json)?;
        Ok(Some(Self { id, outcome: refusal.map_or(Ok(data), Err) }))
    }

    pub fn answer<O: Operation>(self) -> Result<Answer<O::Reply>> {
        let json = self.outcome?;
        Ok(Answer { reply: frame::read(&json)?, json })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::Code;
    use crate::protocol::request::Wait;

    fn response(kind: Kind, payload: &str) -> Option<Response> {
        Response::of(&Frame { kind, payload: payload.into() }).unwrap()
    }

    #[test]
    fn the_json_keeps_nulls_and_unknown_fields_with_its_keys_sorted() {
        let payload = r#"{"id":3,"data":{"name":"a","line":null,"later":[1],"code":7}}"#;
        let answer = response(Kind::Response, payload).unwrap().answer::<Wait>().unwrap();
        assert_eq!((answer.reply.code, answer.reply.line), (Some(7), None));
        assert_eq!(answer.json.to_string(), r#"{"code":7,"later":[1],"line":null,"name":"a"}"#);
    }

    #[test]
    fn a_refusal_has_its_id_and_an_event_is_no_response() {
        let refusal = response(Kind::Error, r#"{"id":4,"code":"timeout","message":"m"}"#).unwrap();
        assert_eq!((refusal.id, refusal.outcome.unwrap_err().code), (Some(4), Code::Timeout));
        assert!(response(Kind::Event, "{}").is_none());
    }
}

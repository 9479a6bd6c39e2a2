//! What the server sends back for a request, read as its operation's reply.

use serde_json::Value;

use crate::error::Result;
use crate::protocol::frame::{self, Frame, Kind};
use crate::protocol::payload::Answered;
use crate::protocol::request::List;
use crate::protocol::{Info, Operation};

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

/// The answer to a `list`, or `None` as from `Response::of`. A tree of JSON takes several times as
/// long to build as the list does, so that is only for a refusal, a mistake or an unusual null.
pub fn list_in(frame: &Frame) -> Result<Option<Vec<Info>>> {
    if frame.kind == Kind::Response
        && let Ok(Answered { data: Some(infos), .. }) = serde_json::from_slice(&frame.payload)
    {
        return Ok(Some(infos));
    }
    Response::of(frame)?.map(|response| Ok(response.answer::<List>()?.reply)).transpose()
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
    fn a_list_is_read_whatever_is_null_in_it() {
        let list = |kind, payload: &str| list_in(&Frame { kind, payload: payload.into() });
        for entry in [r#"{"name":"a","title":null,"later":1}"#, r#"{"name":"a","cols":null}"#] {
            let infos = list(Kind::Response, &format!(r#"{{"id":1,"data":[{entry}]}}"#));
            assert_eq!(infos.unwrap().unwrap()[0].name, "a");
        }
        let mistake = list(Kind::Response, r#"{"data":[{"cols":"x"}]}"#).unwrap_err();
        assert_eq!(mistake.message, "bad message: cols: expected a whole number");
        let refusal = list(Kind::Error, r#"{"code":"timeout","message":"m"}"#).unwrap_err();
        assert_eq!(refusal.code, Code::Timeout);
        assert!(list(Kind::Event, r#"{"data":[]}"#).unwrap().is_none());
    }

    #[test]
    fn a_refusal_has_its_id_and_an_event_is_no_response() {
        let refusal = response(Kind::Error, r#"{"id":4,"code":"timeout","message":"m"}"#).unwrap();
        assert_eq!((refusal.id, refusal.outcome.unwrap_err().code), (Some(4), Code::Timeout));
        assert!(response(Kind::Event, "{}").is_none());
    }
}

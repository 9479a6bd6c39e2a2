//! What a client's frame says. Reading one needs nothing else, so it can be done on any thread.

use serde::Deserialize;
use serde_json::Value;

use super::attach::Attach;
use super::frame::{self, Frame, Kind};
use super::hello::{ClientHello, VERSION};
use super::request::{
    Capture, Describe, Detach, FindSession, Heading, HoldShell, Keep, Lines, Logs, Operation,
    ProjectUp, Remove, Rename, Request, Restart, ScratchRun, ScreenCommands, SendBreak, SendInput,
    SetLog, Start, Stop, Wait, read_fields,
};
use crate::config::definition::Definition;
use crate::error::{Code, Error, Result};
use crate::limits::REQUEST_ID_BYTES;
use crate::text;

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

impl Request {
    pub fn read(op: &str, message: &Value) -> Result<Self> {
        let Some(request) = read_fields(op, message) else {
            let message = format!("harness {VERSION} has no operation '{}'", text::cut(op, 60));
            return Err(Error::new(Code::UnknownOp, message)
                .next("if the server is old, run `harness daemon upgrade`"));
        };
        request.map_err(|error| known_mistake(op, message).unwrap_or(error))
    }
}

/// The mistakes that have a code or a message of their own.
fn known_mistake(op: &str, message: &Value) -> Option<Error> {
    #[derive(Deserialize)]
    struct Definitions {
        #[serde(default, rename = "harnesses")]
        _harnesses: Vec<Definition>,
    }
    let name = &message["name"];
    let invalid = |error: Error| error.code(Code::InvalidProject);
    match op {
        _ if !name.is_string() && !name.is_null() => frame::read::<Describe>(message).err(),
        ScratchRun::OP => frame::read::<Definition>(message).err().map(invalid),
        ProjectUp::OP => frame::read::<Definitions>(message).err().map(invalid),
        Logs::OP if name.is_string() => Option::<Lines>::deserialize(&message["lines"])
            .is_err()
            .then(|| Error::usage("bad value for lines").next("give a number, or \"all\"")),
        Describe::OP
        | Start::OP
        | Stop::OP
        | Restart::OP
        | Remove::OP
        | Detach::OP
        | FindSession::OP
        | Rename::OP
        | Keep::OP
        | ScreenCommands::OP
        | SetLog::OP
        | Logs::OP
        | Capture::OP
        | SendInput::OP
        | SendBreak::OP
        | HoldShell::OP
        | Wait::OP => name
            .is_null()
            .then(|| Error::usage("the request has no name").next("see `man harness-protocol`")),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn refusal(op: &str, message: Value) -> (Code, String) {
        let error = Request::read(op, &message).err().unwrap();
        (error.code, error.to_string())
    }

    #[test]
    fn null_is_absent_and_unknown_fields_are_ignored() {
        let message = json!({ "name": "a", "force": null, "timeout_ms": null, "later": [1] });
        let Ok(Request::Remove(remove)) = Request::read("remove", &message) else { panic!() };
        assert_eq!((remove.name.as_str(), remove.force, remove.timeout_ms), ("a", false, None));
    }

    #[test]
    fn a_mistake_names_its_field_and_a_bad_definition_has_its_own_code() {
        use Code::*;
        for (op, message, code, words) in [
            ("stop", json!({}), BadRequest, "the request has no name"),
            ("stop", json!({ "name": 5 }), BadRequest, "bad message: name: expected a string"),
            ("logs", json!({ "name": "a", "lines": -1 }), BadRequest, "bad value for lines"),
            (
                "scratch_run",
                json!({ "args": ["a"], "cols": "wide" }),
                BadRequest,
                "bad message: cols: expected a whole number",
            ),
            (
                "scratch_run",
                json!({ "args": "a" }),
                InvalidProject,
                "bad message: args: expected an array",
            ),
            (
                "project_up",
                json!({ "harnesses": [7] }),
                InvalidProject,
                "bad message: harnesses: expected an object",
            ),
        ] {
            assert_eq!(refusal(op, message), (code, words.into()));
        }
    }
}

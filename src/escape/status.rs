//! OSC 7501, with which a program says what it is doing, as in revision 0.4 of its specification.

use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};

/// A terminal that knows the protocol echoes this.
pub const QUERY: &str = "\x1b]7501;?\x1b\\";
pub const CLEAR_ALL: &[u8] = b"\x1b]7501;state=clear\x1b\\";

/// 4,096 in all, less the start of the sequence and its shortest end.
const BODY_BYTES: usize = 4088;
const KEY_BYTES: usize = 16;
const MESSAGE_BYTES: usize = 2048;
const TITLE_BYTES: usize = 192;
/// An `app`, or one part of an id.
const NAME_BYTES: usize = 32;
const ID_BYTES: usize = 128;
const ID_PARTS: usize = 8;

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum State {
    Idle,
    Working,
    Blocked,
    Done,
    Error,
}

/// What a blocked program needs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Permission,
    Question,
    Auth,
}

/// What one report says. A text that it leaves out is empty.
#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    /// A path. The program as a whole has the empty one.
    pub id: String,
    pub state: State,
    pub kind: Option<Kind>,
    pub progress: Option<u8>,
    pub app: String,
    pub title: String,
    pub message: String,
}

#[derive(Debug, PartialEq)]
pub enum Report {
    Query,
    Set(Record),
    /// The record with this id, and those under it.
    Clear(String),
}

impl State {
    pub const ALL: [Self; 5] = [Self::Working, Self::Blocked, Self::Idle, Self::Done, Self::Error];

    pub fn name(self) -> &'static str {
        match self {
            Self::Idle => "idle",
            Self::Working => "working",
            Self::Blocked => "blocked",
            Self::Done => "done",
            Self::Error => "error",
        }
    }

    pub fn parse(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|state| state.name() == name)
    }

    /// How some work has ended, which stays true when its program has gone.
    pub fn is_result(self) -> bool {
        matches!(self, Self::Done | Self::Error)
    }
}

impl Kind {
    pub const ALL: [Self; 3] = [Self::Permission, Self::Question, Self::Auth];

    pub fn name(self) -> &'static str {
        match self {
            Self::Permission => "permission",
            Self::Question => "question",
            Self::Auth => "auth",
        }
    }

    pub fn parse(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.name() == name)
    }
}

impl Report {
    /// `body` is what follows `7501;`. `None` for a report that is dropped whole.
    pub fn parse(body: &str) -> Option<Self> {
        if body.len() > BODY_BYTES {
            return None;
        }
        if body.split(':').next().is_some_and(|first| first.trim() == "?") {
            return Some(Self::Query);
        }
        let [mut state, mut id, mut kind, mut progress, mut app, mut title, mut message] = [""; 7];
        for (key, value) in body.split(':').filter_map(|pair| pair.split_once('=')) {
            let slot = match key.trim() {
                "state" => &mut state,
                "id" => &mut id,
                "kind" => &mut kind,
                "progress" => &mut progress,
                "app" => &mut app,
                "title" => &mut title,
                "msg" => &mut message,
                key if key.len() > KEY_BYTES && key.bytes().all(|it| it.is_ascii_lowercase()) => {
                    return None;
                }
                _ => continue,
            };
            *slot = value.trim();
        }
        if app.len() > NAME_BYTES || !id.is_empty() && !is_id(id) {
            return None;
        }
        let (title, message) = (decode(title, TITLE_BYTES)?, decode(message, MESSAGE_BYTES)?);
        if state == "clear" {
            return Some(Self::Clear(id.into()));
        }
        let state = State::parse(state)?;
        let has_progress = matches!(state, State::Working | State::Blocked);
        Some(Self::Set(Record {
            id: id.into(),
            state,
            kind: Kind::parse(kind).filter(|_| state == State::Blocked),
            progress: progress.parse().ok().filter(|&percent| has_progress && percent <= 100),
            app: if is_name(app) { app.into() } else { String::new() },
            title,
            message,
        }))
    }
}

impl Record {
    /// Whether it is the record with this id, or is under it.
    pub fn is_within(&self, id: &str) -> bool {
        let rest = self.id.strip_prefix(id);
        id.is_empty() || rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }

    /// The report that sets it.
    pub fn write(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(b"\x1b]7501;state=");
        out.extend_from_slice(self.state.name().as_bytes());
        for (key, value) in [
            (":id=", self.id.as_str()),
            (":kind=", self.kind.map_or("", Kind::name)),
            (":progress=", &self.progress.map(|it| it.to_string()).unwrap_or_default()),
            (":app=", &self.app),
            (":title=", &BASE64.encode(&self.title)),
            (":msg=", &BASE64.encode(&self.message)),
        ] {
            if !value.is_empty() {
                out.extend_from_slice(key.as_bytes());
                out.extend_from_slice(value.as_bytes());
            }
        }
        out.extend_from_slice(b"\x1b\\");
    }
}

/// Whether a terminal has sent this in answer to the query.
pub fn is_answer(sequence: &[u8]) -> bool {
    sequence.starts_with(b"\x1b]7501;")
}

/// Base64 for one line of UTF-8.
pub fn decode(encoded: &str, most_bytes: usize) -> Option<String> {
    let text = String::from_utf8(BASE64.decode(encoded).ok()?).ok()?;
    (text.len() <= most_bytes && !text.contains(char::is_control)).then_some(text)
}

fn is_name(text: &str) -> bool {
    (1..=NAME_BYTES).contains(&text.len())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.+-".contains(&byte))
}

fn is_id(text: &str) -> bool {
    text.len() <= ID_BYTES && text.split('/').count() <= ID_PARTS && text.split('/').all(is_name)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rewritten(body: &str) -> Option<String> {
        let Report::Set(record) = Report::parse(body)? else { panic!("{body}") };
        let mut out = Vec::new();
        record.write(&mut out);
        Some(String::from_utf8(out[7..out.len() - 2].to_vec()).unwrap())
    }

    #[test]
    fn a_pair_that_makes_no_sense_is_passed_over() {
        for (body, meant) in [
            ("msg=aGk:app=a.b:state=done:id=x/y", "state=done:id=x/y:app=a.b:msg=aGk="),
            ("state=idle: state = working :what:=1:new=1:progress=7", "state=working:progress=7"),
            ("state=blocked:kind=later:progress=101:app=a b", "state=blocked"),
            ("state=done:kind=auth:progress=3:msg=", "state=done"),
        ] {
            assert_eq!(rewritten(body).as_deref(), Some(meant), "{body}");
        }
    }

    #[test]
    fn bad_text_or_a_broken_limit_drops_the_report() {
        let text = |key: &str, bytes| format!("{key}={}", BASE64.encode("x".repeat(bytes)));
        let id = |last| format!("id={}/{}", vec!["x".repeat(31); 3].join("/"), "y".repeat(last));
        for (good, bad) in [
            (text("msg", 2048), text("msg", 2049)),
            (text("title", 192), text("title", 193)),
            (format!("app={}", "x".repeat(32)), format!("app={}", "x".repeat(33))),
            (id(32), id(33)),
            (format!("x={}", "x".repeat(4075)), format!("x={}", "x".repeat(4076))),
            ("id=a/b".into(), "id=a//b".into()),
            ("msg=YQ==".into(), "msg=Y!==".into()),
            ("msg=w6k=".into(), "msg=/w==".into()),
            ("msg=IA==".into(), "msg=Gw==".into()),
            ("state=error".into(), "state=sleepy".into()),
        ] {
            assert!(rewritten(&format!("state=done:{good}")).is_some(), "{good}");
            assert_eq!(rewritten(&format!("state=done:{bad}")), None, "{bad}");
        }
    }
}

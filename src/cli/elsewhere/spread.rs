//! One command line that names harnesses on several machines. Each machine's part runs at once, as
//! a process of its own, and what they print is put together.

use std::ffi::OsString;
use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, SyncSender};
use std::thread;

use nix::sys::signal::Signal;
use serde_json::Value;

use crate::client::own_binary;
use crate::cmdline::{Args, output};
use crate::error::{Code, Context, Error, Result};
use crate::hosts::{Address, inert_json};
use crate::limits::HOST_SCREEN_BYTES;
use crate::protocol::frame::{Frame, Kind};
use crate::sys::process;
use crate::text;
use crate::ui;

/// Of a line, and of all that a part prints unless it is a log.
const HELD_BYTES: usize = HOST_SCREEN_BYTES;
/// With this many lines unprinted, the parts wait.
const QUEUED_LINES: usize = 16;

pub struct Part {
    host: Option<String>,
    /// What goes before the lines of its log. Those of several harnesses have their names already.
    label: String,
    words: Vec<OsString>,
}

impl Part {
    pub fn new(host: Option<String>, names: &[String], words: Vec<OsString>) -> Self {
        let label = match names {
            [name] => Address { name: name.clone(), host: host.clone() }.to_string(),
            _ => ui::host_caption(host.as_deref()).into(),
        };
        Self { host, label, words }
    }
}

/// Those that are left are ended when this is dropped.
struct Children(Vec<Option<Child>>);

impl Drop for Children {
    fn drop(&mut self) {
        for child in self.0.iter().flatten() {
            process::signal(child.id() as i32, Signal::SIGTERM);
        }
    }
}

/// A part's place, and a line of its output or the end of it.
type Heard = (usize, Option<Vec<u8>>);

fn start(at: usize, part: &Part, sender: SyncSender<Heard>) -> Result<Child> {
    let mut command = Command::new(own_binary()?);
    command.args(&part.words).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let failed = || "cannot start a process".into();
    let mut child = command.spawn().or_next(Code::SpawnFailed, failed, "see `ulimit -n -u`")?;
    let (stdout, stderr) = (child.stdout.take(), child.stderr.take());
    let listen = move || {
        thread::scope(|scope| {
            scope.spawn(|| stderr.into_iter().flat_map(lines).for_each(output::print_error));
            // A send fails only once the rest is not wanted.
            _ = stdout.into_iter().flat_map(lines).try_for_each(|it| sender.send((at, Some(it))));
        });
        _ = sender.send((at, None));
    };
    thread::Builder::new().spawn(listen).or_next(Code::Internal, failed, "see `ulimit -u`")?;
    Ok(child)
}

/// Each ends in a newline. One that is too long comes as several.
fn lines(pipe: impl Read) -> impl Iterator<Item = Vec<u8>> {
    let mut pipe = BufReader::new(pipe);
    std::iter::from_fn(move || {
        let mut line = Vec::new();
        pipe.by_ref().take(HELD_BYTES as u64).read_until(b'\n', &mut line).ok()?;
        if *line.last()? != b'\n' {
            line.push(b'\n');
        }
        Some(line)
    })
}

/// Returns the first exit code that is not 0. But the first `wait` that succeeds ends the others.
pub fn run(args: &Args, verb: &str, parts: &[Part]) -> Result<u8> {
    if verb == "wait" && !args.has("activity") {
        return Err(args.misuse("`wait` takes one NAME, unless --activity is given"));
    } else if verb == "logs" && args.json() {
        let error = Error::usage("`logs --json` reads one machine at a time");
        return Err(error.next("run it once for each host, or leave out --json"));
    }
    let _distrust = output::Distrust::begin();
    let (sender, heard) = mpsc::sync_channel(QUEUED_LINES);
    let mut children = Children(Vec::new());
    for (at, part) in parts.iter().enumerate() {
        children.0.push(Some(start(at, part, sender.clone())?));
    }
    drop(sender);
    let width = parts.iter().map(|part| text::width(&text::inert(&part.label))).max().unwrap_or(0);
    let mut held = vec![Vec::new(); parts.len()];
    let mut codes = vec![0; parts.len()];
    for (at, line) in heard {
        let part = &parts[at];
        match line {
            Some(line) if verb == "logs" => {
                output::print([text::fit(&part.label, width).as_bytes(), b" | ", &line].concat())?;
            }
            Some(line) if held[at].len() < HELD_BYTES => held[at].extend(line),
            Some(_) => {}
            None => {
                let status = children.0[at].take().and_then(|mut child| child.wait().ok());
                codes[at] = status.and_then(|status| status.code()).unwrap_or(1) as u8;
                if !args.json() {
                    output::print(addressed(
                        part,
                        &held[at],
                        if verb == "wait" { " " } else { ": " },
                    ))?;
                }
                if verb == "wait" && codes[at] == 0 {
                    return print_json(args, || with_host(part, &held[at])).map(|()| 0);
                }
            }
        }
    }
    let failed = codes.iter().position(|&code| code != 0);
    print_json(args, || match failed {
        Some(at) => with_host(&parts[at], &held[at]),
        None => {
            let lists = parts.iter().zip(&held).map(|(part, held)| with_host(part, held));
            lists.filter_map(|list| list.as_array().cloned()).flatten().collect()
        }
    })?;
    Ok(failed.map_or(0, |at| codes[at]))
}

fn print_json(args: &Args, value: impl FnOnce() -> Value) -> Result<()> {
    if args.json() { output::print(inert_json(&value()) + "\n") } else { Ok(()) }
}

/// Each line is a name, the separator and a state.
fn addressed(part: &Part, printed: &[u8], separator: &str) -> String {
    let line = |line: &str| {
        let Some((name, state)) = line.rsplit_once(separator) else { return text::inert(line) };
        let address = Address { name: name.into(), host: part.host.clone() };
        text::inert(&format!("{address}{separator}{state}"))
    };
    String::from_utf8_lossy(printed).lines().map(|it| line(it) + "\n").collect()
}

/// A part's JSON, which is an object or an array of them.
fn with_host(part: &Part, printed: &[u8]) -> Value {
    // As a frame, it is held to the limits on JSON.
    let frame = Frame { kind: Kind::Response, payload: printed.into() };
    let mut value = frame.value().unwrap_or_default();
    let items = match &mut value {
        Value::Array(items) => &mut items[..],
        one => std::slice::from_mut(one),
    };
    for fields in items.iter_mut().filter_map(Value::as_object_mut) {
        fields.insert("host".into(), part.host.as_deref().into());
    }
    value
}

//! The operations. Each answers at once, or leaves a job or a waiter that will.

use serde_json::Value;

use super::console::{Text, Until};
use super::fields::Request;
use super::harness::{Harness, Provenance, Standing};
use super::hub::Asker;
use super::table::Id;
use super::{Server, guard};
use crate::config::bytes::Bytes;
use crate::error::{Code, Error, Result};
use crate::json::{ToJson, object};
use crate::limits::{FRAME_BYTES, QUEUED_INPUT_BYTES};
use crate::protocol::frame::{self, Frame, Kind};
use crate::protocol::{Close, PROTO_VERSION, VERSION};
use crate::supervisor::lifecycle::Event;
use crate::supervisor::names::Reading;
use crate::text;

const DEFAULT_LOG_LINES: usize = 200;

impl Server {
    pub(super) fn take_request(&mut self, connection: Id, frame: &Frame) {
        let mut asker = Asker { connection, id: Value::Null, op: "attach".into() };
        let outcome = guard::contain(|| match frame.kind {
            Kind::Request => {
                let message = frame.value()?;
                asker.id = Some(&message["id"])
                    .filter(|id| id.is_number() || id.is_string())
                    .cloned()
                    .unwrap_or_default();
                let request: Request = frame::read(&message)?;
                asker.op.clone_from(&request.op);
                self.operate(&asker, &request, &message)
            }
            Kind::Attach => self.attach(&asker, frame.json()?),
            kind => {
                let viewed = self
                    .hub
                    .connections
                    .get(connection)
                    .map(|connection| connection.harnesses.clone());
                for id in viewed.unwrap_or_default() {
                    self.with_harness(id, |harness, hub| match kind {
                        Kind::Resize => harness.console.resize_viewer(connection, hub),
                        _ => harness.console.detach(connection, Close::default(), hub),
                    });
                }
                Ok(())
            }
        });
        if let Err(error) = outcome.unwrap_or_else(|| Err(guard::failure(&self.hub))) {
            self.hub.answer(&asker, Err(error));
        }
    }

    fn operate(&mut self, asker: &Asker, request: &Request, message: &Value) -> Result<()> {
        let find = |reading| self.resolve(request.name.as_deref(), reading);
        let data = match request.op.as_str() {
            "scratch_run" => self.scratch_run(asker, request, message)?,
            "list" => return self.list(asker, request.brief),
            "describe" => self.ask_harness(find(Reading::Loose)?, |harness, hub| {
                let mut info = harness.info(hub.now).to_json();
                info["attached"] = harness.console.describe_viewers(hub);
                Ok(info)
            })?,
            "start" | "stop" | "restart" => {
                return self.control(asker, request, find(Reading::Usual)?);
            }
            "remove" => return self.remove(asker, request, find(Reading::Strict)),
            "detach" => self.ask_harness(find(Reading::Usual)?, |harness, hub| {
                Ok(object! { "detached": harness.console.detach_all(hub), "name": harness.name() })
            })?,
            "logs" => self.logs(asker, request, find(Reading::Loose)?)?,
            "capture" => match (find(Reading::Loose)?, request.after) {
                (id, None) => {
                    self.ask_harness(id, |harness, _| Ok(harness.console.capture(request.ansi)))?
                }
                (id, Some(after)) => {
                    return self.wait(
                        asker,
                        request,
                        id,
                        Until::Change { after, ansi: request.ansi },
                    );
                }
            },
            "wait" => {
                let until = match (&request.pattern, request.idle_ms) {
                    (Some(pattern), _) => Until::Text(Text::new(pattern)?),
                    (None, Some(ms)) => Until::Idle { ms },
                    (None, None) => Until::Exit,
                };
                return self.wait(asker, request, find(Reading::Usual)?, until);
            }
            "send" => {
                return self.ask_harness(find(Reading::Usual)?, |harness, hub| {
                    harness.console.pty.as_ref().ok_or_else(|| not_running(harness))?;
                    hub.link(asker.connection, harness.console.id);
                    harness.console.send(asker, request, hub)
                });
            }
            "copy" => {
                self.hub.copied = request.text.0.iter().copied().take(QUEUED_INPUT_BYTES).collect();
                object! { "bytes": self.hub.copied.len() }
            }
            "project_up" => return self.project_up(asker, request, message),
            "project_down" => return self.project_down(asker, request),
            "reload" => return self.reload(asker, request),
            "daemon_info" => self.daemon_info(),
            "daemon_stop" => self.daemon_stop(request.force)?,
            "daemon_upgrade" => return self.begin_upgrade(asker, request),
            other => {
                let message =
                    format!("harness {VERSION} has no operation '{}'", text::cut(other, 60));
                return Err(Error::new(Code::UnknownOp, message)
                    .next("if the server is old, run `harness daemon upgrade`"));
            }
        };
        self.hub.answer(asker, Ok(data));
        Ok(())
    }

    fn list(&mut self, asker: &Asker, brief: bool) -> Result<()> {
        let write = |abridged: bool| {
            let mut data = b"[".to_vec();
            for (index, harness) in self.registered().enumerate() {
                let mut info = harness.info(self.hub.now);
                if abridged {
                    info.command.truncate(8);
                    info.command.iter_mut().for_each(|word| word.0.truncate(40));
                    (info.description, info.title) = (None, None);
                }
                data.extend((index > 0).then_some(b','));
                data.append(&mut if brief {
                    frame::to_json(&info.as_row())
                } else {
                    frame::to_json(&info)
                });
            }
            data.push(b']');
            data
        };
        // Huge commands must not hide every harness. `describe` still has them whole.
        let whole = Some(write(false)).filter(|data| data.len() < FRAME_BYTES - 1024);
        let data = whole.unwrap_or_else(|| write(true));
        self.hub.answer_with(asker, &data);
        Ok(())
    }

    fn control(&mut self, asker: &Asker, request: &Request, id: Id) -> Result<()> {
        let stops = request.op == "stop";
        if !stops {
            self.check_room(0)?;
        }
        self.ask_harness(id, |harness, hub| {
            if harness.standing == Standing::Leaving && !stops {
                let message = format!("{} is being removed", harness.name());
                return Err(Error::new(Code::UnknownHarness, message).next("run it anew"));
            }
            let grace_ms = request.timeout_ms.unwrap_or(harness.grace_ms());
            harness.stopped_by_user = stops;
            let event = match request.op.as_str() {
                "start" => Event::Start,
                "stop" => Event::Stop { grace_ms },
                _ => Event::Restart { grace_ms },
            };
            harness.on(event, hub);
            Ok(())
        })?;
        self.core.durable.store.touch();
        self.add_job(asker, vec![id], None)
    }

    fn remove(&mut self, asker: &Asker, request: &Request, found: Result<Id>) -> Result<()> {
        let id = found.map_err(|error| match error.code {
            Code::UnknownHarness => error.code(Code::NotRemovable),
            _ => error,
        })?;
        let name = self.ask_harness(id, |harness, hub| {
            if harness.provenance == Provenance::Config {
                let message = format!(
                    "{} is defined in the global config file, and cannot be removed",
                    harness.name()
                );
                return Err(Error::new(Code::NotRemovable, message)
                    .next("stop it, or take it out of that file and run `harness reload`"));
            }
            let grace_ms =
                if request.force { 0 } else { request.timeout_ms.unwrap_or(harness.grace_ms()) };
            harness.remove(grace_ms, hub);
            Ok(harness.name().to_owned())
        })?;
        self.add_job(asker, vec![id], Some(object! { "name": name }))
    }

    fn logs(&mut self, asker: &Asker, request: &Request, id: Id) -> Result<Value> {
        let lines = match &request.lines {
            Value::Null => DEFAULT_LOG_LINES,
            lines if lines == "all" => usize::MAX,
            lines => lines.as_u64().ok_or_else(|| {
                Error::usage("bad value for lines").next("give a number, or \"all\"")
            })? as usize,
        };
        self.ask_harness(id, |harness, hub| {
            if !request.stream && !request.follow {
                return Ok(object! { "name": harness.name(), "text": harness.console.logs(lines, request.ansi) });
            }
            harness.console.stream_logs(asker.connection, lines, request.ansi, request.follow, hub);
            harness.release_if_at_rest(hub.now);
            Ok(object! { "name": harness.name() })
        })
    }

    fn wait(&mut self, asker: &Asker, request: &Request, id: Id, until: Until) -> Result<()> {
        self.ask_harness(id, |harness, hub| {
            harness.console.wait(asker, until, request.timeout_ms, hub)?;
            harness.release_if_at_rest(hub.now);
            Ok(())
        })
    }

    pub(super) fn daemon_info(&self) -> Value {
        let paths = &self.hub.paths;
        object! {
            "pid": std::process::id(),
            "version": VERSION,
            "proto_version": PROTO_VERSION,
            "socket": Bytes::of(&paths.socket),
            "started_at": text::timestamp(self.core.started_at),
            "harnesses": self.registered().count(),
            "config": paths.config.as_ref().map(Bytes::of),
            "state": self.core.durable.store.owned_path().map(Bytes::of),
            "log": Bytes::of(paths.of_server("log")),
        }
    }

    fn daemon_stop(&mut self, force: bool) -> Result<Value> {
        let running =
            self.registered().filter(|harness| harness.is_scratch() && harness.is_running());
        let running: Vec<&str> = running.map(Harness::name).collect();
        if !running.is_empty() && !force {
            let message =
                format!("scratchpads are running, and would be lost: {}", running.join(", "));
            return Err(Error::new(Code::BadRequest, message)
                .next("end them with `harness daemon stop --force`, or keep them with `harness daemon upgrade`"));
        }
        self.begin_stopping();
        Ok(self.daemon_info())
    }
}

fn not_running(harness: &Harness) -> Error {
    let next = format!("start it with `harness start {}`", text::shell_quote(harness.name()));
    Error::new(Code::NotRunning, format!("{} is not running", harness.name())).next(next)
}

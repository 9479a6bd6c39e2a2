//! `scratch_run`: a harness with a minted name, which nothing on disk ever mentions.

use serde_json::Value;

use super::fields::Request;
use super::harness::{Harness, Provenance, Standing};
use super::hub::{Asker, Hub};
use super::launch::Inheritance;
use super::{Server, folders};
use crate::config::definition::Definition;
use crate::error::{Code, Error, Result};
use crate::json::object;
use crate::protocol::frame;
use crate::supervisor::lifecycle::Event;
use crate::supervisor::names;
use crate::terminal::Terminal;

impl Server {
    pub(super) fn scratch_run(
        &mut self,
        asker: &Asker,
        request: &Request,
        message: &Value,
    ) -> Result<Value> {
        let mut definition: Definition =
            frame::read(message).map_err(|error| error.code(Code::InvalidProject))?;
        definition.check().map_err(|flaw| flaw.error)?;
        definition.restart = Some("no".into());
        definition.stop_signal.get_or_insert_with(|| "HUP".into());
        let label = definition.name.take().filter(|name| !name.is_empty());
        let slug =
            label.as_deref().map_or_else(|| names::slug_of(&definition.argv()), names::clean);

        let is_wanted = |harness: &Harness| {
            harness.is_scratch() && harness.is_running() && names::slug_in(harness.name()) == slug
        };
        let reused = request.reuse.then(|| self.ids(is_wanted).pop()).flatten();
        let id = match reused {
            Some(id) => id,
            None => {
                self.check_room(1)?;
                let name = names::mint(&slug, super::random(), |name| self.named(name).is_some());
                let umask = request.umask.unwrap_or(self.core.umask);
                let inheritance = match &request.env {
                    Some(variables) => Inheritance::of_caller(variables, umask),
                    None => Inheritance::of_server(umask),
                };
                let scrollback = request.scrollback.unwrap_or(self.core.durable.scrollback);
                let terminal = Terminal::new(
                    request.cols.unwrap_or(80),
                    request.rows.unwrap_or(24),
                    scrollback,
                );
                let harness =
                    self.add(name, Provenance::Scratch, (definition, inheritance), terminal, None);
                harness.label = label.map(|label| crate::text::cut(&label, 256));
                harness.console.id
            }
        };
        self.ask_harness(id, |harness, hub| {
            if reused.is_none() {
                start(harness, asker, request, hub).inspect_err(|_| harness.remove(0, hub))?;
            }
            if request.pipe {
                if harness.console.piped_to.is_some() {
                    let message = format!("another `run --wait` has the output of {}", harness.name());
                    return Err(Error::new(Code::BadRequest, message).next("use `harness logs --follow`"));
                }
                harness.console.piped_to = Some(asker.connection);
            }
            request.token.clone().into_iter().for_each(|token| harness.console.remember_token(token, None));
            hub.link(asker.connection, id);
            Ok(object! { "name": harness.name(), "harness_info": harness.info(hub.now), "reused": reused.is_some() })
        })
    }
}

fn start(harness: &mut Harness, asker: &Asker, request: &Request, hub: &mut Hub) -> Result<()> {
    if request.in_scratch {
        harness.definition.workdir = Some(harness.scratch_dir.clone());
    }
    if let Some(path) = &request.log {
        harness.console.logs.open_user_log(path.path(), harness.console.id, hub)?;
    }
    if let Some(agent) = harness.inheritance.get("SSH_AUTH_SOCK") {
        folders::link_agent(&hub.paths, harness.console.agent_link.path(), &[agent.as_ref()]);
    }
    harness.on(Event::Start, hub);
    harness.failure.take().map_or(Ok(()), Err)?;
    harness.console.held_for = request.attach.then_some(asker.connection);
    if request.rm {
        harness.standing = Standing::UntilExit;
    }
    Ok(())
}

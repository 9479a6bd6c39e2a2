//! Running screen's commands, whether they come from a client, a key or the prompt.

mod files;
mod layouts;
mod messages;
mod regions;
mod runner;
mod showing;
mod windows;

use self::runner::Runner;
pub use self::runner::{Origin, Sequel};
use super::{screen_windows, travel};
use crate::config::bytes::Bytes;
use crate::error::{Error, Result};
use crate::limits::SCREEN_COMMANDS;
use crate::protocol::reply::Screened;
use crate::protocol::request::ScreenCommands;
use crate::screenrc;
use crate::screenrc::words::{self, Word};
use crate::server::chores::{Chore, Step};
use crate::server::harness::finding::Found;
use crate::server::harness::registry::removed_meanwhile;
use crate::server::parts::Server;
use crate::server::reactor::ConnectionId;
use crate::session::READ_ONLY;
use crate::supervisor::names::Reading;

/// For a client. What needs a viewer goes to the session's latest.
pub fn answer(
    server: &mut Server,
    connection: ConnectionId,
    request: &ScreenCommands,
) -> Result<(Screened, Sequel)> {
    if request.commands.len() > SCREEN_COMMANDS {
        let message = format!("more than {SCREEN_COMMANDS} commands came at once");
        return Err(Error::usage(message).next("send them in several requests"));
    }
    let mut window = server.harnesses.find(&request.name, Reading::Usual)?;
    let viewers = server.services.viewers.all().filter(|it| !it.options.read_only);
    let viewer =
        viewers.filter(|it| it.has_commands() && it.bearings.session == window.place.session);
    let viewer = viewer.last();
    if request.or_current {
        let shown = viewer.and_then(|it| server.harnesses.get(it.focus()));
        window = shown.unwrap_or_else(|| travel::entrance(server, Found::Session(window)));
    }
    let (id, viewer) = (window.id(), viewer.map(|it| it.connection));
    let runner = Runner::new(server, connection, Origin::Client, viewer, id)?;
    let commands = request.commands.iter().map(|it| it.iter().map(|it| it.0.clone()).collect());
    let orders = runner.parse(&commands.collect::<Vec<_>>())?;
    let (id, mut sequel) = runner.run(orders.into_iter().map(Step::Order))?;
    let window = server.harnesses.get(id).ok_or_else(removed_meanwhile)?;
    let reply = Screened {
        window: window.name().into(),
        text: std::mem::take(&mut sequel.message),
        profile: window.place.profile.as_deref().cloned(),
        env: window.environment.passed_on(),
        copied: Bytes(if request.wants_copied { server.copied.clone() } else { Vec::new() }),
    };
    Ok((reply, sequel))
}

pub fn run_line(
    server: &mut Server,
    connection: ConnectionId,
    line: &str,
    origin: Origin,
) -> Result<Sequel> {
    let (viewer, window) = server.viewer(connection).ok_or_else(removed_meanwhile)?;
    if viewer.options.read_only {
        return Err(Error::usage(READ_ONLY));
    }
    let profile = window.place.profile.clone().unwrap_or_default();
    let (environment, _) = screen_windows::surroundings(window, &profile);
    let variables = |name: &[u8]| screenrc::variable(&profile, &environment, name);
    let commands: Vec<Vec<Word>> =
        words::commands(words::split(line.as_bytes(), &variables)?, &variables)?;
    let id = window.id();
    let runner = Runner::new(server, connection, origin, Some(connection), id)?;
    let orders = runner.parse(&commands)?;
    Ok(runner.run(orders.into_iter().map(Step::Order))?.1)
}

/// Goes on after the work of a chore. Its failure does not stop the rest.
pub fn resume(server: &mut Server, chore: Chore, done: Result<Vec<Step>>) -> Result<Sequel> {
    let Chore { rest, window, connection, viewer, allowance, .. } = chore;
    let viewer = viewer.filter(|&it| server.services.viewers.get(it).is_some());
    let mut runner = Runner::new(server, connection, Origin::Prompt, viewer, window)?;
    runner.allowance = allowance;
    let steps = done.unwrap_or_else(|error| vec![Step::Tell(error.message)]);
    Ok(runner.run(steps.into_iter().chain(rest))?.1)
}

//! Where the pager gets its text: from this machine's server, or over the link to another host.

use std::os::fd::AsFd;

use super::keys::{ESC, Key};
use super::screen::Screen;
use crate::client::Client;
use crate::error::{Code, Error, Result};
use crate::hosts::{Fleet, State};
use crate::protocol::request::{CopyText, Lines, Logs};
use crate::session::message_row;

pub enum History<'a> {
    Here(Box<Client>),
    There(&'a mut Fleet, &'a str),
}

impl History<'_> {
    /// The inner error is a refusal, after which the page can go on.
    pub fn load(&mut self, screen: &mut Screen, name: &str) -> Result<Result<String>> {
        let client = match self {
            Self::Here(client) => client,
            Self::There(fleet, host) => return fetch(screen, fleet, host, name),
        };
        let logs =
            Logs { name: name.into(), lines: Some(Lines::All), ansi: true, ..Logs::default() };
        match client.read_logs(logs) {
            Err(error) if error.code == Code::DaemonUnreachable => Err(error),
            read => Ok(read.map(|(bytes, _)| String::from_utf8_lossy(&bytes).into_owned())),
        }
    }

    /// Sleeps until there may be a key. It fails if this machine's server has gone.
    pub fn wait(&mut self, screen: &mut Screen) -> Result<()> {
        match self {
            Self::Here(client) => {
                screen.wait(&[client.as_fd()], None)?;
                client.try_receive().map(drop)
            }
            Self::There(..) => screen.wait(&[], None),
        }
    }

    /// Has the harness's own server, if it has one, keep some text, to paste.
    pub fn copy(&mut self, request: &CopyText) -> Result<()> {
        match self {
            Self::Here(client) if client.is_stored => {}
            Self::Here(client) => _ = client.call(request)?,
            Self::There(fleet, host) => {
                if let Some(host) = fleet.host(host).filter(|it| it.condition.state == State::Up) {
                    host.act(request);
                }
            }
        }
        Ok(())
    }
}

/// A host can take any time, so a key gives up.
fn fetch(screen: &mut Screen, fleet: &mut Fleet, host: &str, name: &str) -> Result<Result<String>> {
    let failed =
        |why: &str| Error::new(Code::NotReady, format!("cannot read {name}@{host}: {why}"));
    if !fleet.host(host).is_some_and(|host| host.read_history(name)) {
        return Ok(Err(failed("the host is busy or not connected")));
    }
    loop {
        fleet.advance();
        if let Some(history) = fleet.host(host).and_then(|host| host.history.take()) {
            return Ok(history.map_err(|error| failed(&error.message)));
        }
        // Other keys wait for the pager. After one of them, a `q` may be part of a search.
        let quits = screen.peek_key() == Some(Key::Char('q')) && screen.key().is_some();
        if quits || screen.skip_past(&[Key::Char(ESC), Key::Char('\x03')]) {
            return Ok(Err(failed("given up")));
        }
        let footer = message_row(&format!("reading {name}@{host}  Esc gives up"), screen.cols);
        screen.draw(Vec::new(), footer, None);
        screen.wait(&[fleet.as_fd()], fleet.deadline())?;
    }
}

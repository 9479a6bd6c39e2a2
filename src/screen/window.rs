//! Opening a window from the command line, and asking the server to run screen's commands.

use super::call::Call;
use super::{log, serial};
use crate::client::{self, Client};
use crate::config::bytes::Bytes;
use crate::config::definition::GENERIC;
use crate::config::settings::Settings;
use crate::error::{Code, Result};
use crate::protocol::Profile;
use crate::protocol::reply::Screened;
use crate::protocol::request::{ScratchRun, ScreenCommands};
use crate::screenrc::words::Word;
use crate::screenrc::{self, NewWindow};
use crate::sys::account;

/// `None` from a server that is too old to run them.
pub fn command(
    client: &mut Client,
    name: &str,
    or_current: bool,
    commands: &[Vec<Word>],
) -> Result<Option<Screened>> {
    let commands = commands.iter().map(|it| it.iter().cloned().map(Bytes).collect()).collect();
    match client.call(&ScreenCommands {
        name: name.into(),
        or_current,
        commands,
        wants_copied: false,
    }) {
        Err(error) if error.code == Code::UnknownOp => Ok(None),
        outcome => outcome.map(Some),
    }
}

pub fn select(number: u32) -> Vec<Word> {
    vec![b"select".into(), number.to_string().into()]
}

/// The window that the flags and operands ask for.
pub fn of_flags(call: &Call) -> NewWindow {
    let flags = &call.flags;
    NewWindow {
        title: flags.title.clone(),
        term: flags.term.clone(),
        scrollback: flags.scrollback,
        logs: flags.log,
        argv: flags.operands.iter().map(Bytes::of).collect(),
        number: None,
    }
}

/// Where a window is to go.
pub struct Site<'a> {
    pub profile: &'a Profile,
    /// The name that users know the session by.
    pub title: &'a str,
    /// The numbers of its windows.
    pub taken: &'a [u32],
    /// Its environment, unless that is this process's.
    pub env: Option<Vec<Bytes>>,
}

pub fn request(window: &NewWindow, site: Site, settings: &Settings) -> Result<ScratchRun> {
    let mut request = client::scratch_run(GENERIC, vec![Bytes::of(account::shell())], settings);
    request.env = site.env.or(request.env);
    screenrc::prepare(&mut request, window, site.profile);
    let operands: Vec<_> = window.argv.iter().map(|word| word.os().to_owned()).collect();
    serial::take_device(&operands, &mut request.definition)?;
    let number = (window.number.unwrap_or(0)..).find(|it| !site.taken.contains(it)).unwrap_or(0);
    request.number = Some(number);
    if window.logs || site.profile.logs {
        let definition = &request.definition;
        let program = || Some(definition.argv().first()?.path().file_name()?.display().to_string());
        let title = definition.description.clone().or_else(program).unwrap_or_default();
        request.log = Some(Bytes::of(log::path(site.profile, site.title, number, title)?));
    }
    Ok(request)
}

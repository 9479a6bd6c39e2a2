//! Opening a window from the command line.

use super::call::Call;
use super::{log, serial};
use crate::client;
use crate::config::bytes::Bytes;
use crate::config::definition::GENERIC;
use crate::config::settings::Settings;
use crate::error::Result;
use crate::protocol::Profile;
use crate::protocol::request::ScratchRun;
use crate::screenrc::{self, NewWindow};
use crate::sys::account;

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

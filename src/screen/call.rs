//! One command line of screen's, with all that carrying it out needs.

use std::ffi::OsStr;
use std::io::{IsTerminal, stderr};
use std::path::Path;

use super::farewell::last_words;
use super::flags::Flags;
use super::session::Session;
use crate::client::Client;
use crate::cmdline::{Args, Context, is_interactive, output};
use crate::config::settings::{Binding, Prefix, Settings};
use crate::config::status_line::StatusLine;
use crate::error::{Code, Error, Result};
use crate::key::Key;
use crate::protocol::{Info, Profile};
use crate::screenrc::keys;
use crate::stay::{self, Plan};

const CTRL_A: Prefix = Prefix(Some(Key::of('\x01')));

pub struct Call<'a> {
    pub args: &'a Args,
    pub context: Context,
    pub flags: Flags,
}

/// A login shell's name starts with a dash.
pub fn is_link(program: &OsStr) -> bool {
    Path::new(program).file_name().is_some_and(|name| name == "screen" || name == "-screen")
}

impl Call<'_> {
    /// Whether it was called as `screen`, so that a script may be reading screen's own words.
    pub fn is_screen(&self) -> bool {
        let program = std::env::args_os().next().unwrap_or_default();
        is_link(&program) && !self.args.has("usual-keys") && !self.args.json()
    }

    /// Prints what screen would, where it would. Only a person is told our error too.
    pub fn refuse(&self, words: &str, mut error: Error) -> Error {
        if self.is_screen() && output::print(words).is_ok() && !stderr().is_terminal() {
            error.message.clear();
        }
        error
    }

    pub fn need_terminal(&self) -> Result<()> {
        if is_interactive() {
            return Ok(());
        }
        let error = Error::new(Code::BadRequest, "attaching needs a terminal on stdin and stdout")
            .next("use `ssh -t`, or from a script -dmS to start and -X to control");
        Err(self.refuse("Must be connected to a terminal.\n", error))
    }

    /// The flags beat our own settings, which beat the profile.
    pub fn settings(&self, profile: &Profile) -> Result<Settings> {
        let Flags { prefix, scrollback, .. } = self.flags;
        let own = Settings { prefix, scrollback, ..Settings::default() };
        let own = own.or(&self.context.settings()?);
        let mut defaults = Settings { status: Some(StatusLine::Off), ..Settings::default() };
        if !self.args.has("usual-keys") {
            let escape = profile.escape.as_ref().and_then(|(prefix, _)| Key::parse(prefix).ok());
            defaults.prefix = Some(escape.map_or(CTRL_A, |key| Prefix(Some(key.normal()))));
            let prefix = own.or(&defaults).prefix().0;
            let changes = keys::usual().into_iter().chain(keys::of_profile(prefix, profile));
            let binding = |(key, command)| Binding { key, command, place: String::new() };
            defaults.keys = changes.map(binding).collect();
        }
        Ok(own.or(&defaults))
    }

    /// With `or_session`, to the window that was last shown of the session of that name.
    pub fn attach(
        &self,
        profile: &Profile,
        client: Client,
        name: String,
        or_session: bool,
    ) -> Result<u8> {
        let plan = Plan {
            client: Some(client),
            name: Some(name),
            or_session,
            screen_keys: !self.args.has("usual-keys"),
            follows_escape: self.flags.prefix.or(self.context.settings()?.prefix).is_none(),
            detach_others: self.flags.detach,
            last_words: self.is_screen().then_some(last_words),
            ..Plan::default()
        };
        // screen does not pass the program's status on.
        stay::run(self.args, &self.context, &self.settings(profile)?, plan).map(|_| 0)
    }

    /// Whether neither `-p` nor the place of this command says which window it is about.
    pub fn means_current(&self, session: &Session) -> bool {
        let is_inside = self.flags.name.is_none() && self.context.enclosing().is_some();
        matches!(self.flags.window.as_deref(), None | Some("."))
            && !is_inside
            && !session.is_one_window
    }

    /// The one that `-p` names; or else the one that this command runs in, or the first.
    pub fn window_in<'a>(&self, session: &'a Session) -> Result<&'a Info> {
        let own = self.context.enclosing().filter(|_| self.flags.name.is_none());
        let own = session.windows.iter().find(|info| own.as_ref() == Some(&info.name));
        match self.flags.window.as_deref() {
            None | Some(".") => Ok(own.unwrap_or(session.first())),
            Some(window) => session.window(window),
        }
    }
}

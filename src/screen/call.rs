//! One command line of screen's, with all that carrying it out needs.

use super::flags::Flags;
use super::session::Session;
use crate::client::Client;
use crate::cmdline::{Args, Context, is_interactive};
use crate::config::settings::{Prefix, Settings};
use crate::config::status_line::StatusLine;
use crate::error::{Code, Error, Result};
use crate::key::Key;
use crate::protocol::Info;
use crate::stay::{self, Plan};

const CTRL_A: Prefix = Prefix(Some(Key::of('\x01')));

pub struct Call<'a> {
    pub args: &'a Args,
    pub context: Context,
    pub flags: Flags,
}

impl Call<'_> {
    pub fn settings(&self) -> Result<Settings> {
        let Flags { prefix, scrollback, .. } = self.flags;
        let own = Settings { prefix, scrollback, ..Settings::default() };
        let prefix = (!self.args.has("usual-keys")).then_some(CTRL_A);
        let defaults = Settings { prefix, status: Some(StatusLine::Off), ..Settings::default() };
        Ok(own.or(&self.context.settings()?).or(&defaults))
    }

    /// With `or_session`, to the window that was last shown of the session of that name.
    pub fn attach(
        &self,
        settings: &Settings,
        client: Client,
        name: String,
        or_session: bool,
    ) -> Result<u8> {
        let plan = Plan {
            client: Some(client),
            name: Some(name),
            or_session,
            screen_keys: !self.args.has("usual-keys"),
            detach_others: self.flags.detach,
            ..Plan::default()
        };
        // screen does not pass the program's status on.
        stay::run(self.args, &self.context, settings, plan).map(|_| 0)
    }

    /// The one that `-p` names; or else the one that this command runs in, or the first.
    pub fn window_in<'a>(&self, session: &'a Session) -> Result<&'a Info> {
        let own = self.context.enclosing().filter(|_| self.flags.name.is_none());
        let own = session.windows.iter().find(|info| own.as_ref() == Some(&info.name));
        match self.flags.window.as_deref() {
            None | Some(".") => Ok(own.unwrap_or(session.first())),
            Some(window) => session.window(window, "-p"),
        }
    }
}

pub fn need_terminal() -> Result<()> {
    let error = Error::new(Code::BadRequest, "attaching needs a terminal on stdin and stdout")
        .next("use `ssh -t`, or from a script -dmS to start and -X to control");
    if is_interactive() { Ok(()) } else { Err(error) }
}

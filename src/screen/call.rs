//! One command line of screen's, with all that carrying it out needs.

use super::flags::Flags;
use super::refusals::one_window;
use crate::client::Client;
use crate::cmdline::{Args, Context, is_interactive};
use crate::config::settings::{Prefix, Settings};
use crate::error::{Code, Error, Result};
use crate::protocol::Info;
use crate::stay::{self, Plan};

const CTRL_A: Prefix = Prefix(Some(0x01));

pub struct Call<'a> {
    pub args: &'a Args,
    pub context: Context,
    pub flags: Flags,
}

impl Call<'_> {
    pub fn settings(&self) -> Result<Settings> {
        let own = Settings { prefix: self.flags.prefix, scrollback: self.flags.scrollback };
        let prefix = (!self.args.has("usual-keys")).then_some(CTRL_A);
        Ok(own.or(self.context.settings()?).or(Settings { prefix, scrollback: None }))
    }

    pub fn attach(&self, settings: &Settings, client: Client, name: String) -> Result<u8> {
        let plan = Plan {
            client: Some(client),
            name: Some(name),
            screen_keys: !self.args.has("usual-keys"),
            detach_others: self.flags.detach,
            ..Plan::default()
        };
        // screen does not pass the program's status on.
        stay::run(self.args, &self.context, settings, plan).map(|_| 0)
    }

    pub fn check_window(&self, info: &Info) -> Result<()> {
        match &self.flags.window {
            Some(window) if !is_only_window(window, info) => {
                Err(one_window(&format!("-p {window}")))
            }
            _ => Ok(()),
        }
    }
}

/// What `-t` gave, or else the program's name.
pub fn window_title(info: &Info) -> String {
    let program = info.command.first().and_then(|program| program.path().file_name());
    info.description.clone().unwrap_or_else(|| program.unwrap_or_default().to_string_lossy().into())
}

pub fn is_only_window(window: &str, info: &Info) -> bool {
    window == "0" || window == "." || window == window_title(info)
}

pub fn need_terminal() -> Result<()> {
    let error = Error::new(Code::BadRequest, "attaching needs a terminal on stdin and stdout")
        .next("use `ssh -t`, or from a script -dmS to start and -X to control");
    if is_interactive() { Ok(()) } else { Err(error) }
}

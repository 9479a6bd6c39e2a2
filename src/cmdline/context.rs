//! What the flags, variables and settings come to: which server, and how to reach it.

use std::fs;
use std::io::{IsTerminal, Write, stdin, stdout};

use super::output;
use super::verb::Args;
use crate::client::{self, Client, Wants};
use crate::config::file::Global;
use crate::config::paths::{self, Paths};
use crate::config::settings::{self, Binding, PREFIX_FORMS, Prefix, Settings};
use crate::error::{Code, Error, Result};
use crate::limits::BINDINGS;
use crate::protocol::{Info, Provenance, VERSION};
use crate::session::Keymap;
use crate::sys::account;

pub struct Context {
    pub paths: Paths,
    /// From flags and variables; the file is read only by the verbs that need it.
    chosen: Settings,
    pub autostart: bool,
}

/// Whether there is a terminal to attach: keys come from one, and output goes to one.
pub fn is_interactive() -> bool {
    stdin().is_terminal() && stdout().is_terminal()
}

/// Refuses the first line of `[keys]` that names no key or no command.
pub fn check_keys(settings: &Settings) -> Result<()> {
    if let Some(Binding { place, .. }) = settings.keys.get(BINDINGS) {
        let message = format!("[keys] has more than {BINDINGS} lines");
        return Err(Error::usage(message).next("take some out").at(place));
    }
    let check =
        |it: &Binding| Keymap::check(&it.key, &it.command).map_err(|error| error.at(&it.place));
    settings.keys.iter().try_for_each(check)
}

impl Context {
    pub fn new(args: &Args) -> Result<Self> {
        let flags = Settings {
            prefix: args.parsed("prefix", PREFIX_FORMS, Prefix::parse)?,
            ..Settings::default()
        };
        Ok(Self {
            chosen: flags.or(&Settings::from_variables()?),
            autostart: !args.has("no-autostart") && settings::autostart_variable()?,
            paths: Paths::new(args.value("socket"), args.value("config"))?,
        })
    }

    pub fn settings(&self) -> Result<Settings> {
        let Global { settings, doubt, .. } = Global::read(&self.paths);
        if let Some(error) = doubt {
            output::note(&format!("{error}; settings and keys in that file may be missed"));
        }
        let file = settings.map_err(|error| error.code(Code::BadRequest).exit(2))?;
        check_keys(&file)?;
        Ok(self.chosen.or(&file))
    }

    /// The harness that this command runs in, if it is one of this server's.
    pub fn enclosing(&self) -> Option<String> {
        account::variable("HARNESS_SOCKET").filter(|socket| *socket == self.paths.socket)?;
        Some(account::variable("HARNESS_NAME")?.to_string_lossy().into_owned())
    }

    /// `None` if no server is running.
    pub fn try_connect(&self, wants: Wants) -> Result<Option<Client>> {
        let client = Client::connect(&self.paths, wants)?;
        if let Some(client) = &client {
            self.mention_upgrade(client);
        }
        Ok(client)
    }

    pub fn connect(&self, wants: Wants) -> Result<Client> {
        self.try_connect(wants)?.ok_or_else(|| client::not_running(&self.paths))
    }

    /// For a verb that needs a harness: with no server, there is none.
    pub fn connect_for(&self, name: &str) -> Result<Client> {
        self.try_connect(Wants::Control)?.ok_or_else(|| {
            Error::new(
                Code::UnknownHarness,
                format!("no harness is named '{name}': no server is running"),
            )
            .next("start one with `harness run PROGRAM` or `harness up`")
        })
    }

    /// For a verb that only looks: with no server, what is stored answers. `None` if nothing is.
    pub fn connect_to_look(&self) -> Result<Option<Client>> {
        let client = client::connect_to_look(&self.paths, Wants::Control)?;
        match &client {
            Some(stored) if stored.is_stored => {
                for notice in &stored.hello.notices {
                    output::note(notice);
                }
            }
            Some(server) => self.mention_upgrade(server),
            None => {}
        }
        Ok(client)
    }

    /// As `connect_for`, but a server is started for a name of a kept session.
    pub fn connect_for_kept(&self, name: &str) -> Result<Client> {
        self.connect_for_stored(name, |info| info.provenance == Provenance::Kept)
    }

    /// And for the name of any stored harness that is `wanted`.
    pub fn connect_for_stored(&self, name: &str, wanted: fn(&Info) -> bool) -> Result<Client> {
        let is_stored = || match client::find_stored(&self.paths, name) {
            Ok(info) => wanted(&info),
            // A server may still find the one that is meant, since it knows more rules for names.
            Err(error) => error.code == Code::AmbiguousName,
        };
        match self.connect_for(name) {
            Err(error) if error.code == Code::UnknownHarness && self.autostart && is_stored() => {
                self.connect_or_start(Wants::Control)
            }
            outcome => outcome,
        }
    }

    pub fn connect_or_start(&self, wants: Wants) -> Result<Client> {
        if !self.autostart {
            return self.connect(wants);
        }
        let client = client::connect_or_start(&self.paths, wants)?;
        if client.started_server {
            for notice in &client.hello.notices {
                output::note(notice);
            }
        }
        self.mention_upgrade(&client);
        Ok(client)
    }

    /// Says that the server is older than this binary. A file beside the server's own remembers the
    /// two versions, so that it is said once.
    fn mention_upgrade(&self, client: &Client) {
        let numbers = |version: &str| {
            version.split(['.', '-']).map_while(|part| part.parse().ok()).collect::<Vec<u64>>()
        };
        let theirs = &client.hello.daemon_version;
        if numbers(theirs) >= numbers(VERSION) {
            return;
        }
        let record = self.paths.of_server("told");
        let pair = format!("{theirs} {VERSION}");
        if fs::read(&record).is_ok_and(|told| told == pair.as_bytes()) {
            return;
        }
        output::note(&format!(
            "the server is version {theirs}; `harness daemon upgrade` moves it to {VERSION} and ends no program"
        ));
        // If this cannot be written, the note only comes again.
        if self.paths.make_root().is_ok() {
            _ = fs::remove_file(&record);
            _ = paths::open_private(&record).and_then(|mut file| file.write_all(pair.as_bytes()));
        }
    }
}

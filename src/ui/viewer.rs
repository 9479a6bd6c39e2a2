//! What a page knows about the viewer that it is drawn for.

use super::keys::Key;
use crate::client::{Client, Wants, connect_or_start, connect_to_look, not_running, server_lost};
use crate::config::paths::Paths;
use crate::error::Result;
use crate::key;
use crate::session::{Command, Keymap};

pub struct Viewer<'a> {
    /// Where its server is.
    pub paths: &'a Paths,
    /// The harness that the user came from, if any.
    pub current: Option<&'a str>,
    pub read_only: bool,
    pub may_start_server: bool,
    pub has_screen_keys: bool,
    pub keymap: &'a Keymap,
}

impl Viewer<'_> {
    /// A new connection, or `None` if no server is running.
    pub(super) fn try_connect(&self, wants: Wants) -> Result<Option<Client>> {
        Client::connect(self.paths, wants)
    }

    /// The same, or else one to what is stored, unless the user has come from a server.
    pub(super) fn try_to_look(&self, wants: Wants) -> Result<Option<Client>> {
        match self.current {
            Some(_) => self.try_connect(wants),
            None => connect_to_look(self.paths, wants),
        }
    }

    pub(super) fn connect(&self) -> Result<Client> {
        self.try_to_look(Wants::Control)?.ok_or_else(server_lost)
    }

    pub(super) fn start_server(&self) -> Result<Client> {
        match self.may_start_server {
            true => connect_or_start(self.paths, Wants::Events),
            false => Err(not_running(self.paths)),
        }
    }

    /// The key as a keymap knows it, if it is a character or the prefix.
    fn named(&self, key: Key) -> Option<key::Key> {
        match key {
            Key::Char(c) => Some(key::Key::of(c)),
            Key::Prefix => self.keymap.prefix(),
            _ => None,
        }
    }

    pub(super) fn is_prefix(&self, key: Key) -> bool {
        self.named(key).is_some_and(|key| Some(key) == self.keymap.prefix())
    }

    /// Whether a key follows the prefix and detaches. `after_prefix` is kept from key to key. While
    /// a line is being typed, a prefix that prints is only text.
    pub(super) fn detaches(&self, key: Key, after_prefix: &mut bool, is_typing: bool) -> bool {
        let character = self.keymap.prefix().and_then(key::Key::character);
        let is_text = is_typing && character.is_some_and(|prefix| !prefix.is_control());
        let follows_prefix = std::mem::replace(after_prefix, self.is_prefix(key) && !is_text);
        let command = self.named(key).and_then(|key| self.keymap.command(key));
        follows_prefix && !is_text && command == Some(&Command::Detach)
    }
}

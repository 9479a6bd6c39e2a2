//! What a page knows about the viewer that it is drawn for.

use super::keys::Key;
use crate::client::{Client, Wants, server_lost};
use crate::config::paths::Paths;
use crate::config::settings::Prefix;
use crate::error::Result;
use crate::session::Command;

pub struct Viewer<'a> {
    /// Where its server is.
    pub paths: &'a Paths,
    /// The harness that the user came from, if any.
    pub current: Option<&'a str>,
    pub read_only: bool,
    pub prefix: Prefix,
    pub screen_keys: bool,
}

impl Viewer<'_> {
    /// A new connection, or `None` if no server is running.
    pub(super) fn try_connect(&self, wants: Wants) -> Result<Option<Client>> {
        Client::connect(self.paths, wants)
    }

    pub(super) fn connect(&self) -> Result<Client> {
        self.try_connect(Wants::Control)?.ok_or_else(server_lost)
    }

    pub(super) fn is_prefix(&self, key: Key) -> bool {
        let character = self.prefix.0.and_then(|prefix| prefix.character());
        key == Key::Prefix || character.is_some_and(|prefix| key == Key::Char(prefix))
    }

    /// Whether a key follows the prefix and detaches. `after_prefix` is kept from key to key. While
    /// a line is being typed, a prefix that prints is only text.
    pub(super) fn detaches(&self, key: Key, after_prefix: &mut bool, is_typing: bool) -> bool {
        let character = self.prefix.0.and_then(|prefix| prefix.character());
        let is_text = is_typing && character.is_some_and(|prefix| !prefix.is_control());
        let follows_prefix = std::mem::replace(after_prefix, self.is_prefix(key) && !is_text);
        let is_detach = matches!(key, Key::Char(c) if Command::of_key(c) == Some(Command::Detach));
        follows_prefix && !is_text && is_detach
    }
}

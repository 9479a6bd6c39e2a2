//! What a page knows about the viewer that it is drawn for.

use super::keys::Key;
use crate::client::{Client, Wants, server_lost};
use crate::config::paths::Paths;
use crate::config::settings::Prefix;
use crate::error::Result;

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
        self.prefix.0.is_some_and(|prefix| key == Key::Char(prefix.into()))
    }
}

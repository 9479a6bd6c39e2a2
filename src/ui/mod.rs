//! What the client draws itself, on the alternate screen: the picker, the pager and short dialogs.

mod dialog;
mod document;
mod keys;
mod pager;
mod picker;
mod preview;
mod roster;
mod screen;
mod search;

pub use dialog::{confirm, list_keys, question, tell};
pub use pager::page;
pub use picker::{Choice, pick};
pub use screen::Screen;

use crate::client::{Client, Wants, server_lost};
use crate::error::Result;
use crate::protocol::Info;

pub const READ_ONLY: &str = "this viewer is read-only";

/// What the interface is told about the stay that it is part of.
pub struct Setting<'a> {
    /// Gives `None` if no server is running.
    pub connect: &'a dyn Fn(Wants) -> Result<Option<Client>>,
    /// The harness that the user came from; empty if none.
    pub current: &'a str,
    pub read_only: bool,
    pub prefix: Option<u8>,
    pub prefix_name: &'a str,
    pub screen_keys: bool,
    // As `list` has them.
    pub state: fn(&Info) -> String,
    pub colour: fn(&Info) -> &'static str,
    pub command_line: fn(&Info) -> String,
}

impl Setting<'_> {
    fn client(&self) -> Result<Client> {
        (self.connect)(Wants::Control)?.ok_or_else(server_lost)
    }

    fn is_prefix(&self, key: keys::Key) -> bool {
        self.prefix.is_some_and(|prefix| key == keys::Key::Char(prefix.into()))
    }
}

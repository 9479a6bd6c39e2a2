//! Having the server run screen's commands.

use crate::client::Client;
use crate::config::bytes::Bytes;
use crate::error::{Code, Result};
use crate::protocol::reply::Screened;
use crate::protocol::request::ScreenCommands;
use crate::screenrc::words::Word;

/// `None` from a server that is too old to run them.
pub fn run(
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

/// The command that goes to a window.
pub fn select(number: u32) -> Vec<Word> {
    vec![b"select".into(), number.to_string().into()]
}

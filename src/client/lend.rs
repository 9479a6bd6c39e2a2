//! Lending the user's terminal to the server, and taking it back however that ends.
//!
//! The server reads and writes the tty itself, so the client sleeps until a signal or the end. Job
//! control does not bind the server: the client leaves only once the server has closed the tty.

use std::os::fd::AsFd;

use signal_hook::consts::{SIGCONT, SIGWINCH};

use super::connection::{Client, refuse_errors, server_lost, server_silent};
use super::tty::Tty;
use crate::error::Result;
use crate::protocol::frame::Kind;
use crate::protocol::{Attach, Close};

/// How long a server that has been asked for the tty may take.
const SERVER_PATIENCE_MS: u32 = 3000;

const PUSH_TITLE: &[u8] = b"\x1b[22;0t";
const POP_TITLE: &[u8] = b"\x1b[23;0t";

/// How an attach ended. The terminal has its default modes back.
pub struct Departure {
    pub close: Close,
    /// The signal that made the client ask to leave.
    pub signal: Option<i32>,
}

/// Attaches, and sleeps until that ends. Unread keys go to the program, unless it is refused.
pub fn lend(tty: &mut Tty, client: &mut Client, options: Attach) -> Result<Departure> {
    tty.write(PUSH_TITLE);
    let mut undo = Vec::new();
    let outcome = pass_tty(tty, client, options).and_then(|()| sleep(tty, client, &mut undo));
    match &outcome {
        Ok(departure) => {
            tty.unread.clone_from(&departure.close.typed.0);
            tty.write(&departure.close.undo.0);
        }
        Err(_) if undo.is_empty() => {}
        Err(_) => tty.write(&[&undo[..], b"\r\n\x1b[J"].concat()),
    }
    tty.write(POP_TITLE);
    outcome
}

fn pass_tty(tty: &Tty, client: &mut Client, mut options: Attach) -> Result<()> {
    let raw = tty.raw().ok_or_else(server_lost)?;
    options.shared = raw.shared;
    options.cooked = tty.cooked_modes();
    options.typed.0.extend_from_slice(&tty.unread);
    client.send_attach(&options, raw)
}

/// `undo` is kept as what the terminal needs if the server dies.
fn sleep(tty: &mut Tty, client: &mut Client, undo: &mut Vec<u8>) -> Result<Departure> {
    let mut leaving = None;
    loop {
        while let Some(frame) = client.try_receive()? {
            let frame = refuse_errors(frame)?;
            match frame.kind {
                Kind::Output => *undo = frame.payload,
                Kind::Close => return Ok(Departure { close: frame.json()?, signal: leaving }),
                _ => {}
            }
        }
        let patience = leaving.map(|_| SERVER_PATIENCE_MS);
        for signal in tty.wait_for_signals(client.as_fd(), patience).ok_or_else(server_silent)? {
            if signal == SIGWINCH {
                client.send_frame(Kind::Resize, b"{}")?;
            } else if leaving.is_none_or(|earlier| earlier == SIGCONT || signal != SIGCONT) {
                leaving = Some(signal);
                client.send_frame(Kind::Close, b"{}")?;
            }
        }
    }
}

//! What a stay owes to the other end of `--host`.

use std::io::stderr;
use std::thread;
use std::time::Duration;

use crate::cmdline::Args;
use crate::json;
use crate::protocol::far_link::{BEAT, Mark, NearEnd};
use crate::session::{Command, Keymap};
use crate::sys::fd;

/// `None` without `--host`, and for a released near end.
pub fn near_end(args: &Args) -> Option<NearEnd> {
    json::read(&serde_json::from_str(&args.text("near-end")?).ok()?).ok()
}

/// Tells it which keys detach, and starts the beats that it has asked for. A write fails only if the
/// link has gone or is full, and the near end learns of that by itself.
pub fn announce(near_end: &NearEnd, token: &str, keymap: &Keymap) {
    let keys = keymap.prefix().into_iter().chain(keymap.keys_of(&Command::Detach));
    let names = keys.map(|key| key.to_string()).collect();
    let mark = Mark::Viewing(if keymap.prefix().is_some() { names } else { Vec::new() });
    _ = fd::write(stderr(), mark.text(token).as_bytes());
    if let Some(ms) = near_end.beat_ms {
        // With no thread there are no beats, and the near end makes a connection of its own.
        _ = thread::Builder::new().spawn(move || {
            loop {
                thread::sleep(Duration::from_millis(ms));
                _ = fd::write(stderr(), &[BEAT]);
            }
        });
    }
}

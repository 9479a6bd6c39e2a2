//! Getting back to a harness after the link to its machine has dropped.
//!
//! The wait is shown on the alternate screen. Notices and ssh's prompts so scroll nothing, and the
//! next link can paint over exactly what the last one left. The terminal stays cooked meanwhile, so
//! Ctrl-C is a signal, which also ends an ssh that is still connecting.

use std::io::{IsTerminal, stdin};
use std::os::fd::AsFd;

use signal_hook::consts::{SIGHUP, SIGINT};

use super::call::Caller;
use super::errand::Errand;
use super::failure;
use super::last_words::is_refused_login;
use super::outcome::Outcome;
use crate::cmdline::output;
use crate::error::{Code, Error, Result};
use crate::sys::{clock, fd, tty};
use crate::text::{inert, shell_quote};

const TO_FREE_ROW: &str = "\x1b[9999H\r\n";
const FIRST_PAUSE_MS: u64 = 250;
const LONGEST_PAUSE_MS: u64 = 16_000;
/// A link that has lasted this long starts the back-off anew.
const STEADY_MS: u64 = 10_000;

/// The alternate screen, while it shows the wait. A failure to write there is passed over, since
/// `pause` finds out about a terminal that has gone.
struct Notice {
    is_shown: bool,
}

impl Notice {
    fn show(&mut self, host: &str, reason: &str, plan: &str) {
        let enter = if std::mem::replace(&mut self.is_shown, true) { "" } else { "\x1b[?1049h" };
        let host = inert(host);
        let reason = inert(reason);
        _ = output::print(format!(
            "{enter}\x1b[2H\x1b[J\x1b[H\x1b[2Kharness: lost the connection to {host}\r\n  {reason}\r\n\n\
             {plan} Ctrl-C gives up, and leaves the program running.\r\n"
        ));
    }

    fn hide(&mut self) {
        if std::mem::take(&mut self.is_shown) {
            _ = output::print("\x1b[?1049l");
        }
    }
}

/// Returns the exit code of the stay.
pub fn run(errand: &mut Errand, reason: String) -> Result<u8> {
    let mut notice = Notice { is_shown: false };
    let outcome = retry(errand, reason, &mut notice);
    if notice.is_shown {
        notice.hide();
        // Keys that were meant for the program must not reach the shell.
        tty::discard_input();
        _ = output::print(TO_FREE_ROW);
    }
    match outcome? {
        Outcome::Signalled(SIGINT) => {
            let message =
                format!("lost the connection to {}, and gave up reconnecting", errand.ssh.host);
            Err(Error::new(Code::DaemonUnreachable, message)
                .next(format!("return with `{}`", way_back(errand)))
                .exit(128 + SIGINT as u8))
        }
        outcome => end(errand, outcome),
    }
}

/// The exit code after the last link.
pub fn end(errand: &Errand, outcome: Outcome) -> Result<u8> {
    let host = &errand.ssh.host;
    let Outcome::Left = outcome else { return failure::exit_code(host, outcome) };
    tty::discard_input();
    output::print(TO_FREE_ROW)?;
    output::note(&format!(
        "detached, with no answer from {host}; return with: {}",
        way_back(errand)
    ));
    Ok(0)
}

fn way_back(errand: &Errand) -> String {
    let name = errand.progress.visits.last().map(|visit| format!(" {}", shell_quote(&visit.name)));
    format!("harness --host {} attach{}", shell_quote(&errand.ssh.host), name.unwrap_or_default())
}

fn retry(errand: &mut Errand, mut reason: String, notice: &mut Notice) -> Result<Outcome> {
    let mut pause_ms = FIRST_PAUSE_MS;
    loop {
        let plan = format!("Reconnecting in {} s, or on Enter.", pause_ms.div_ceil(1000));
        notice.show(&errand.ssh.host, &reason, &plan);
        if let Some(signal) = pause(&mut errand.caller, pause_ms) {
            return Ok(Outcome::Signalled(signal));
        }
        notice.show(&errand.ssh.host, &reason, "Reconnecting now.");
        errand.resume();
        let began = clock::monotonic_ms();
        pause_ms = (pause_ms * 2).min(LONGEST_PAUSE_MS);
        let mut on_arrival = || {
            notice.hide();
            // An impatient Enter is not for the program, and would cut the replay short.
            tty::discard_input();
        };
        reason = match errand.call(&mut on_arrival)? {
            Outcome::Dropped(reason) if clock::monotonic_ms() - began >= STEADY_MS => {
                pause_ms = FIRST_PAUSE_MS;
                reason
            }
            Outcome::Dropped(reason) => reason,
            Outcome::Unreached(reason) if !is_refused_login(&reason) => reason,
            outcome => return Ok(outcome),
        };
    }
}

/// Waits for the time or for Enter, and drops what was typed. Returns a signal that came first.
fn pause(caller: &mut Caller, ms: u64) -> Option<i32> {
    let end = clock::monotonic_ms() + ms;
    tty::discard_input();
    loop {
        let left = end.saturating_sub(clock::monotonic_ms()) as u32;
        let ready = fd::wait_readable(&[stdin().as_fd(), caller.signal_fd()], Some(left));
        let signal = caller.take_signal();
        if signal.is_some() || ready[0] || left == 0 {
            tty::discard_input();
            // A terminal that has hung up is always readable, even where SIGHUP is ignored.
            return signal.or_else(|| (!stdin().is_terminal()).then_some(SIGHUP));
        }
    }
}

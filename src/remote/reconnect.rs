//! Getting back to a harness after the link to its machine has dropped.
//!
//! The wait is shown on the alternate screen. Notices and ssh's prompts so scroll nothing, and the
//! next link can paint over exactly what the last one left. The terminal stays cooked meanwhile, so
//! Ctrl-C is a signal, which also ends an ssh that is still connecting.

use std::io::{IsTerminal, stdin};
use std::os::fd::AsFd;

use signal_hook::consts::{SIGHUP, SIGINT};

use super::failure;
use super::order::{Order, Stage};
use super::outcome::Outcome;
use super::ssh::Ssh;
use crate::cmdline::output;
use crate::error::{Code, Error, Result};
use crate::sys::{clock, fd, tty};
use crate::text::{inert, shell_quote};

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
pub fn run(ssh: &mut Ssh, mut order: Order, reason: String) -> Result<u8> {
    let mut notice = Notice { is_shown: false };
    let outcome = retry(ssh, &mut order, reason, &mut notice);
    if notice.is_shown {
        notice.hide();
        // Keys that were meant for the program must not reach the shell.
        tty::discard_input();
        _ = output::print("\x1b[9999H\r\n");
    }
    match outcome? {
        Outcome::Signalled(SIGINT) => {
            let message = format!("lost the connection to {}, and gave up reconnecting", ssh.host);
            Err(Error::new(Code::DaemonUnreachable, message)
                .next(format!("return with `harness --host {} attach`", shell_quote(ssh.host)))
                .exit(128 + SIGINT as u8))
        }
        outcome => failure::exit_code(ssh.host, outcome),
    }
}

fn retry(
    ssh: &mut Ssh,
    order: &mut Order,
    mut reason: String,
    notice: &mut Notice,
) -> Result<Outcome> {
    let mut pause_ms = FIRST_PAUSE_MS;
    loop {
        let plan = format!("Reconnecting in {} s, or on Enter.", pause_ms.div_ceil(1000));
        notice.show(ssh.host, &reason, &plan);
        if let Some(signal) = pause(ssh, pause_ms) {
            return Ok(Outcome::Signalled(signal));
        }
        notice.show(ssh.host, &reason, "Reconnecting now.");
        order.stage = if ssh.has_painted { Stage::Repaint } else { Stage::Resume };
        let began = clock::monotonic_ms();
        pause_ms = (pause_ms * 2).min(LONGEST_PAUSE_MS);
        reason = match ssh.call(order, || notice.hide())? {
            Outcome::Dropped(reason) if clock::monotonic_ms() - began >= STEADY_MS => {
                pause_ms = FIRST_PAUSE_MS;
                reason
            }
            Outcome::Dropped(reason) => reason,
            Outcome::Unreached(reason) if !failure::is_refused_login(&reason) => reason,
            outcome => return Ok(outcome),
        };
    }
}

/// Waits for the time or for Enter, and drops what was typed. Returns a signal that came first.
fn pause(ssh: &mut Ssh, ms: u64) -> Option<i32> {
    let end = clock::monotonic_ms() + ms;
    tty::discard_input();
    loop {
        let left = end.saturating_sub(clock::monotonic_ms()) as u32;
        let ready = fd::wait_readable(&[stdin().as_fd(), ssh.signal_fd()], Some(left));
        let signal = ssh.take_signal();
        if signal.is_some() || ready[0] || left == 0 {
            tty::discard_input();
            // A terminal that has hung up is always readable, even where SIGHUP is ignored.
            return signal.or_else(|| (!stdin().is_terminal()).then_some(SIGHUP));
        }
    }
}

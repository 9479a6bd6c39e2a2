//! For the end-to-end tests, which include this file because `unsafe` belongs in this folder.

use std::os::unix::process::CommandExt;
use std::process::Command;

use nix::libc;
use nix::sys::signal::SigSet;

/// Gives a command's process the default action for every signal, and blocks none.
///
/// Both are inherited, so tests started by `nohup` or by `&` in a script would otherwise run
/// programs that cannot be hung up or interrupted.
pub fn set_for(command: &mut Command) {
    let reset = || {
        for signal in 1..=64 {
            // SAFETY: the default action needs no handler; a signal that has none is refused.
            unsafe { libc::signal(signal, libc::SIG_DFL) };
        }
        Ok(SigSet::empty().thread_set_mask()?)
    };
    // SAFETY: the closure makes only system calls, and allocates nothing.
    unsafe { command.pre_exec(reset) };
}

//! Waiting for a shell to be at its prompt, with nothing typed there.

use std::time::{Duration, Instant};

use super::link::Link;
use super::script::{Dialect, is_pulse};
use crate::error::{Code, Error, Result};
use crate::protocol::reply::Shell;
use crate::sys::{inspect, sleeper};
use crate::text;

/// Between two looks. A shell must be ready at both, so that input on its way has arrived.
const PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_millis(200);
/// How long one command may be in the foreground, and how long the shell may be busy otherwise. A
/// prompt runs commands of its own.
const COMMAND_PATIENCE: Duration = Duration::from_millis(500);
const SHELL_PATIENCE: Duration = Duration::from_secs(2);
/// The same for a shell that may be reading its start-up files.
const START_PATIENCE: Duration = Duration::from_secs(10);
/// A new line shows that Ctrl-C has worked. It does not right after Ctrl-V, nor in the half second
/// after Esc. At an empty prompt, fish shows nothing.
const INTERRUPT_PATIENCE: Duration = Duration::from_millis(150);
const INTERRUPTS: usize = 6;
const FISH_INTERRUPTS: usize = 2;

fn is_ready(shell: &Shell) -> bool {
    let (Some(dialect), Some(pid)) = (Dialect::of(shell), shell.pid) else { return false };
    let reads_command = match dialect {
        _ if !shell.is_cooked => true,
        Dialect::Sh => sleeper::may_read_lines(pid, true),
        // Their line editors take the terminal out of cooked mode.
        Dialect::Bash if inspect::arguments(pid).iter().any(|word| word == b"--noediting") => {
            sleeper::may_read_lines(pid, false)
        }
        Dialect::Bash | Dialect::Zsh | Dialect::Fish => false,
    };
    shell.held_by.is_none()
        && shell.is_asleep
        && reads_command
        && !inspect::open_files(pid).iter().any(|file| is_pulse(file))
}

/// Looks until it is ready. `check` can end the wait after a look at which it was not.
fn await_ready(
    link: &mut Link,
    mut check: impl FnMut(&Link, &Shell) -> Result<()>,
) -> Result<Shell> {
    let began = Instant::now();
    let mut was_ready = None;
    loop {
        let shell = link.look()?;
        let state = Some((shell.pid, shell.col)).filter(|_| is_ready(&shell));
        match state {
            Some(_) if state == was_ready => return Ok(shell),
            // A job in the background may keep the cursor moving.
            Some(_) if was_ready.is_some() && began.elapsed() > LONGEST_PAUSE => return Ok(shell),
            Some(_) => link.pause(PAUSE)?,
            None => {
                check(link, &shell)?;
                link.pause((began.elapsed() / 8).clamp(PAUSE / 4, LONGEST_PAUSE))?;
            }
        }
        was_ready = state;
    }
}

/// For as long as the line that was given to it takes.
pub fn await_return(link: &mut Link) -> Result<Shell> {
    await_ready(link, |_, _| Ok(()))
}

/// Refuses a shell that is busy. One `exec` waits for others that are quick.
fn await_free(link: &mut Link) -> Result<Shell> {
    let (mut holder, mut held_since) = (None, Instant::now());
    let (mut pid, mut running_since) = (None, Instant::now());
    await_ready(link, |link, shell| {
        if std::mem::replace(&mut holder, shell.held_by) != shell.held_by {
            held_since = Instant::now();
        }
        if std::mem::replace(&mut pid, shell.pid) != shell.pid {
            running_since = Instant::now();
        }
        let has_command =
            Dialect::of(shell).is_none() && running_since.elapsed() > COMMAND_PATIENCE;
        let is_late = match shell.is_starting {
            true => held_since.elapsed() > START_PATIENCE,
            false => has_command || held_since.elapsed() > SHELL_PATIENCE,
        };
        if is_late { Err(busy(link, shell)) } else { Ok(()) }
    })
}

/// Only Ctrl-C empties every shell's line, in vi's modes and on a second line too.
pub fn clear(link: &mut Link) -> Result<Shell> {
    let shell = await_free(link)?;
    if !shell.is_typed_in {
        return Ok(shell);
    }
    let is_fish = Dialect::of(&shell) == Some(Dialect::Fish);
    for _ in 0..if is_fish { FISH_INTERRUPTS } else { INTERRUPTS } {
        let (seen, began) = (link.lines_seen, Instant::now());
        link.type_in(Vec::new(), &["C-c"])?;
        while link.lines_seen == seen && began.elapsed() < INTERRUPT_PATIENCE {
            link.pause(PAUSE)?;
        }
        if link.lines_seen > seen {
            return await_free(link);
        }
    }
    // The shell may have been told to ignore it.
    link.type_in(Vec::new(), &["C-e", "C-u"])?;
    await_free(link)
}

fn busy(link: &Link, shell: &Shell) -> Error {
    let name = &link.name;
    let (message, next) = match (&shell.command, Dialect::of(shell)) {
        (None, _) => (
            format!("this system does not tell what is in the foreground of {name}"),
            "use `harness send` and `harness wait`".into(),
        ),
        (Some(command), None) => (
            format!("{} is in the foreground of {name}", text::cut(command, 40)),
            format!(
                "`exec` needs sh, bash, zsh or fish at its prompt; {}",
                link.interrupt_advice()
            ),
        ),
        _ if shell.held_by.is_some() => {
            (format!("another `exec` is running in {name}"), link.interrupt_advice())
        }
        _ => (format!("the shell of {name} is busy with a command"), link.interrupt_advice()),
    };
    Error::new(Code::Busy, message).next(next)
}

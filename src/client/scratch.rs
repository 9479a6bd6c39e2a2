//! The request that starts a program as this process would have started it.

use std::io::{stderr, stdin, stdout};
use std::path::Path;

use crate::config::bytes::Bytes;
use crate::config::conditions::Conditions;
use crate::config::definition::Definition;
use crate::config::paths;
use crate::config::settings::Settings;
use crate::config::status_line::StatusLine;
use crate::error::{Error, Result};
use crate::limits::LEAST_ROWS_FOR_STATUS;
use crate::protocol::request::{ScratchRun, Surroundings};
use crate::sys::{process, pty, tty};

pub fn surroundings() -> Surroundings {
    Surroundings {
        env: Some(std::env::vars_os().map(Bytes::assignment).collect()),
        umask: Some(process::current_umask()),
        conditions: Some(Conditions::of_this_process()),
    }
}

/// A scratchpad with this process's folder, environment, umask, conditions and terminal size.
pub fn scratch_run(kind: &str, words: Vec<Bytes>, settings: &Settings) -> ScratchRun {
    let sizes = [pty::size(stdout()), pty::size(stdin()), pty::size(stderr())];
    let size = sizes.into_iter().flatten().find(|size| size[0] > 0 && size[1] > 0);
    let Surroundings { env, umask, conditions } = surroundings();
    let mut request = ScratchRun {
        definition: Definition {
            harness: Some(kind.into()),
            args: Some(words),
            ..Definition::default()
        },
        env,
        umask,
        cols: size.map(|size| size[0].into()),
        rows: size.map(|size| size[1].into()),
        pixels: size.map(|size| [size[2], size[3]]),
        scrollback: settings.scrollback,
        conditions,
        ..ScratchRun::default()
    };
    if let Ok(here) = paths::logical(".".as_ref()) {
        request.start_in(&here);
    }
    request
}

/// Puts a serial line in the place of the program.
pub fn use_serial(definition: &mut Definition, device: &Path) -> Result<()> {
    let device = paths::absolute(device)?;
    let own = [tty::name(stdin()), Some("/dev/tty".into())];
    if device.canonicalize().is_ok_and(|real| own.contains(&Some(real))) {
        return Err(Error::usage(format!("{} is this terminal", device.display()))
            .next("give the device of a serial line, such as /dev/ttyUSB0"));
    }
    definition.args = None;
    definition.serial = Some(Bytes::of(device));
    Ok(())
}

/// For a program that is attached at once: gives it the size that it will have under a status line,
/// so that it does not begin with a resize.
pub fn leave_status_row(request: &mut ScratchRun, settings: &Settings, joins_session: bool) {
    let has_line = match settings.status() {
        StatusLine::On => true,
        StatusLine::Auto => joins_session,
        StatusLine::Off => false,
    };
    if has_line && let Some(rows @ LEAST_ROWS_FOR_STATUS..) = request.rows {
        request.resize(request.cols.unwrap_or(0), rows - 1);
    }
}

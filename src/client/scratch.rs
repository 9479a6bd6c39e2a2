//! The request that starts a program as this process would have started it.

use std::io::{stderr, stdin, stdout};

use crate::config::bytes::Bytes;
use crate::config::definition::Definition;
use crate::config::settings::Settings;
use crate::protocol::request::ScratchRun;
use crate::sys::{process, pty};

/// A scratchpad with this process's folder, environment, umask and terminal size.
pub fn scratch_run(kind: &str, words: Vec<Bytes>, settings: &Settings) -> ScratchRun {
    let sizes = [pty::size(stdout()), pty::size(stdin()), pty::size(stderr())];
    let size = sizes.into_iter().flatten().find(|size| size[0] > 0 && size[1] > 0);
    ScratchRun {
        definition: Definition {
            harness: Some(kind.into()),
            args: Some(words),
            workdir: std::env::current_dir().ok().map(Bytes::of),
            ..Definition::default()
        },
        env: Some(std::env::vars_os().map(Bytes::assignment).collect()),
        umask: Some(process::current_umask()),
        cols: size.map(|size| size[0].into()),
        rows: size.map(|size| size[1].into()),
        scrollback: settings.scrollback,
        ..ScratchRun::default()
    }
}

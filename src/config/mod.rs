//! Definitions, the files that users write, settings, and where things are kept.

pub mod alerts;
pub mod bytes;
pub mod conditions;
pub mod definition;
pub mod env_file;
pub mod expansion;
pub mod file;
mod flaw;
pub mod hosts;
pub mod log_file;
pub mod order;
pub mod paths;
pub mod ready;
pub mod screen_files;
pub mod serial;
pub mod settings;
pub mod socket;
pub mod state;
pub mod status_line;
pub mod terminfo;
pub mod time;
pub mod tty_modes;

use std::fs::OpenOptions;
use std::io::{self, Read};
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};
use std::path::Path;

use crate::limits::CONFIG_BYTES;

/// Reads a small text file as UTF-8, however an editor has marked or encoded it.
pub fn read_text(path: &Path) -> io::Result<Vec<u8>> {
    // The server reads these too, and must not wait for a writer.
    let file = OpenOptions::new().read(true).custom_flags(nix::libc::O_NONBLOCK).open(path)?;
    if file.metadata()?.file_type().is_fifo() {
        return Err(io::Error::other("it is a pipe, not a file"));
    }
    let mut bytes = Vec::new();
    file.take(CONFIG_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > CONFIG_BYTES {
        return Err(io::Error::other(format!("it is larger than {} KiB", CONFIG_BYTES / 1024)));
    }
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        let units: Vec<u16> = bytes.as_chunks().0.iter().map(|&pair| unit(pair)).collect();
        String::from_utf16_lossy(&units).into_bytes()
    };
    let text = match bytes.as_slice() {
        [0xef, 0xbb, 0xbf, rest @ ..] => rest.to_vec(),
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        _ => bytes,
    };
    let mut lines = Vec::with_capacity(text.len());
    for (at, &byte) in text.iter().enumerate() {
        match byte {
            b'\r' if text.get(at + 1) == Some(&b'\n') => {}
            b'\r' => lines.push(b'\n'),
            _ => lines.push(byte),
        }
    }
    Ok(lines)
}

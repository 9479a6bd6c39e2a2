//! A snapshot as a file.
//!
//! It is a line with the version and a line of JSON. Then, for each harness in turn, come a line of
//! JSON about its emulator and that emulator's bytes; see `terminal/saved.rs`.

use std::fs::File;
use std::io::{self, BufRead, Read, Seek, Write};
use std::os::unix::fs::FileExt;

use serde::de::DeserializeOwned;

use super::server::Server;
use super::v1;
use crate::terminal::{Saved, Terminal};
use crate::{protocol, text};

/// Tells a new binary which descriptor has the file, or with `check` to only try the one on stdin.
pub const HANDOVER_VARIABLE: &str = "HARNESS_HANDOVER";
const VERSION: u32 = 2;
const HEADING: &str = "harness handover ";

pub struct Loaded {
    pub server: Server,
    /// One for each harness, in their order.
    pub terminals: Vec<Terminal>,
}

/// A call of `write_terminal` follows for each harness.
pub fn write(file: &mut impl Write, server: &Server) -> io::Result<()> {
    writeln!(file, "{HEADING}{VERSION}")?;
    Ok(serde_json::to_writer(file, server)?)
}

/// The length goes before the bytes, so they wait in `spare`, which need not be in our memory.
pub fn write_terminal(
    file: &mut impl Write,
    terminal: &Terminal,
    spare: &mut (impl Read + Write + Seek),
) -> io::Result<()> {
    spare.rewind()?;
    let (saved, length) = terminal.save_to(spare)?;
    writeln!(file, "\n{}", serde_json::to_string(&(saved, length))?)?;
    spare.rewind()?;
    io::copy(&mut spare.take(length), file).map(drop)
}

/// Whether the server that wrote it had a keeper. It leaves the file's position alone.
pub fn has_keeper(file: &File) -> bool {
    let first = format!("{HEADING}1\n");
    let mut heading = vec![0; first.len()];
    file.read_exact_at(&mut heading, 0).is_err() || heading != first.as_bytes()
}

/// Reads a file of any version.
pub fn read(file: &mut impl BufRead) -> io::Result<Loaded> {
    let heading = read_line(file)?;
    let heading = String::from_utf8_lossy(heading.trim_ascii());
    let server: Server = match heading.strip_prefix(HEADING).and_then(|rest| rest.parse().ok()) {
        Some(1) => read_json::<v1::Handover>(file)?.migrate(),
        Some(VERSION) => read_json(file)?,
        _ => {
            return Err(io::Error::other(format!(
                "it is '{}', and harness {} reads versions 1 to {VERSION}",
                text::cut(&heading, 40),
                protocol::VERSION,
            )));
        }
    };
    let terminals = server.harnesses.all.iter().map(|_| read_terminal(file));
    let terminals = terminals.collect::<io::Result<_>>()?;
    Ok(Loaded { server, terminals })
}

fn read_terminal(file: &mut impl BufRead) -> io::Result<Terminal> {
    let (saved, length): (Saved, u64) = read_json(file)?;
    let terminal = Terminal::load_from(&saved, &mut *file, length)?;
    read_line(file)?;
    Ok(terminal)
}

/// Reads a line as it comes, since it may hold megabytes of queued input.
fn read_json<T: DeserializeOwned>(file: &mut impl BufRead) -> io::Result<T> {
    let value = T::deserialize(&mut serde_json::Deserializer::from_reader(&mut *file))?;
    read_line(file)?;
    Ok(value)
}

fn read_line(file: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let mut line = Vec::new();
    file.read_until(b'\n', &mut line)?;
    Ok(line)
}

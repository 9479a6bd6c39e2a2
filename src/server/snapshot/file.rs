//! A snapshot as a file.
//!
//! It is a line with the version, and a line with the offset at which the raw bytes after it end.
//! Then come two lines of JSON: the server, and a list of each harness's emulator. Those name raw
//! bytes by offset and length: queues, painted screens, and blocks of history (`terminal/block.rs`).
//! The JSON comes last so that histories can be written in turns, while the server goes on.
//!
//! Versions 1 and 2 have no offset and no raw bytes. After the server, each harness has a line of
//! JSON about its emulator and then that emulator's bytes; see `terminal/saved.rs`.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, ErrorKind, Seek, SeekFrom, Write};
use std::os::unix::fs::FileExt;
use std::rc::Rc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::server::Server;
use super::stash::FileStash;
use super::v1;
use crate::terminal::{Extent, Saved, SavedHistory, SavedImages, Stash, Terminal};
use crate::{protocol, text};

/// Tells a new binary which descriptor has the file, or with `check` to only try the one on stdin.
pub const HANDOVER_VARIABLE: &str = "HARNESS_HANDOVER";
const VERSION: u32 = 3;
const HEADING: &str = "harness handover ";

#[derive(Serialize, Deserialize)]
struct Emulator {
    terminal: Saved,
    screen: Extent,
    history: SavedHistory,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    images: Option<SavedImages>,
}

pub struct Loaded {
    pub server: Server,
    /// One for each harness, in their order.
    pub terminals: Vec<Terminal>,
    pub stash: Option<Rc<dyn Stash>>,
}

/// A file that is being written.
pub struct Draft(Rc<FileStash>);

impl Draft {
    pub fn new(file: File) -> Self {
        Self(Rc::new(FileStash { file, end: (first_lines(0).len() as u64).into() }))
    }

    pub fn stash(&self) -> Rc<dyn Stash> {
        self.0.clone()
    }

    /// Takes a terminal for each harness. Returns the file, at its start.
    pub fn finish<'a>(
        &self,
        server: &mut Server,
        terminals: impl Iterator<Item = &'a Terminal>,
    ) -> io::Result<&File> {
        if let Some(error) = server.descriptors.failure.take() {
            return Err(error);
        }
        let stash = self.stash();
        let save = |terminal: &Terminal| {
            let mut screen = Vec::new();
            Ok(Emulator {
                terminal: terminal.save_screen(&mut screen),
                screen: stash.put(&screen)?,
                history: terminal.save_history(&stash)?,
                images: terminal.save_images(&*stash)?,
            })
        };
        let emulators = terminals.map(save).collect::<io::Result<Vec<_>>>()?;
        let (mut file, end) = (&self.0.file, self.0.end.get());
        file.write_all_at(first_lines(end).as_bytes(), 0)?;
        let mut out = BufWriter::new(file);
        out.seek(SeekFrom::Start(end))?;
        write_json(&mut out, server)?;
        write_json(&mut out, &emulators)?;
        out.flush()?;
        file.rewind()?;
        Ok(file)
    }
}

/// They are of one length, whatever the offset.
fn first_lines(raw_end: u64) -> String {
    format!("{HEADING}{VERSION}\n{raw_end:20}\n")
}

fn write_json(out: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer(&mut *out, value)?;
    writeln!(out)
}

/// Whether the server that wrote it had a keeper. It leaves the file's position alone.
pub fn has_keeper(file: &File) -> bool {
    let first = format!("{HEADING}1\n");
    let mut heading = vec![0; first.len()];
    file.read_exact_at(&mut heading, 0).is_err() || heading != first.as_bytes()
}

/// Reads a file of any version. From version 3 on that can be done only once, and the histories
/// stay in the file until they are needed or moved.
pub fn read(file: File) -> io::Result<Loaded> {
    let mut reader = BufReader::new(file);
    let file = &mut reader;
    let heading = read_line(file)?;
    let heading = String::from_utf8_lossy(heading.trim_ascii());
    let server: Server = match heading.strip_prefix(HEADING).and_then(|rest| rest.parse().ok()) {
        Some(1) => read_json::<v1::Handover>(file)?.migrate(),
        Some(2) => read_json(file)?,
        Some(VERSION) => return read_with_raw_bytes(reader),
        _ => {
            return Err(io::Error::other(format!(
                "it is '{}', and harness {} reads versions 1 to {VERSION}",
                text::cut(&heading, 40),
                protocol::VERSION,
            )));
        }
    };
    let terminals = server.harnesses.all.iter().map(|_| read_painted_terminal(file));
    let terminals = terminals.collect::<io::Result<_>>()?;
    Ok(Loaded { server, terminals, stash: None })
}

fn read_with_raw_bytes(mut file: BufReader<File>) -> io::Result<Loaded> {
    let end: u64 = serde_json::from_slice(&read_line(&mut file)?)?;
    file.seek(SeekFrom::Start(end))?;
    let server: Server = read_json(&mut file)?;
    let emulators: Vec<Emulator> = read_json(&mut file)?;
    if emulators.len() != server.harnesses.all.len() {
        return Err(io::Error::other("it does not have one emulator for each harness"));
    }
    let file = Rc::new(FileStash { file: file.into_inner(), end: end.into() });
    let stash: Rc<dyn Stash> = file.clone();
    let load = |Emulator { terminal, screen, history, images }| {
        let mut terminal =
            Terminal::load(&terminal, &stash.take(screen)?).ok_or(ErrorKind::InvalidData)?;
        history.blocks.iter().try_for_each(|block| file.check(block.bytes))?;
        terminal.load_history(&history, &stash)?;
        if let Some(images) = images {
            terminal.load_images(&images, &*stash)?;
        }
        Ok(terminal)
    };
    let terminals = emulators.into_iter().map(load).collect::<io::Result<_>>()?;
    Ok(Loaded { server, terminals, stash: Some(stash) })
}

fn read_painted_terminal(file: &mut impl BufRead) -> io::Result<Terminal> {
    let (saved, length): (Saved, u64) = read_json(file)?;
    let terminal = Terminal::load_from(&saved, &mut *file, length)?;
    read_line(file)?;
    Ok(terminal)
}

/// Reads a line as it comes, since before version 3 it may hold megabytes of queued input.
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

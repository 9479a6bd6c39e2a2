//! Passes on what `ssh` prints, without the marks, and learns from it how the run ended.

use super::last_words::LastWords;
use super::marks::{Piece, Reader};
use super::outcome::Outcome;
use super::tidy::Traces;
use crate::cmdline::output;
use crate::error::Result;
use crate::protocol::Visit;
use crate::protocol::far_link::{BEAT, Mark, Place};
use crate::sys::clock;

/// More than this is shown though its hold has not ended. Only an image is so long.
const HELD_BYTES: usize = 1024 * 1024;
/// How many harnesses' places are kept. A reconnect sends them all on its command line.
const PLACES_KEPT: usize = 64;

/// What has come from the far end in one run.
#[derive(Default)]
pub struct Heard {
    pub began: bool,
    pub machine: Option<String>,
    /// The keys of `Mark::Viewing`.
    pub viewing: Option<Vec<String>>,
    /// How much has come on stdout, without the beats.
    pub bytes: u64,
    /// When anything last came there.
    pub last_ms: u64,
}

/// What the terminal has been shown, over all the links of a stay.
#[derive(Default)]
pub struct Progress {
    /// The latest is last.
    pub visits: Vec<Visit>,
    /// The next link is to paint over the screen, and not below the cursor.
    pub is_painted: bool,
    /// The far end has said that it is a viewer.
    pub is_viewer: bool,
}

impl Progress {
    fn reach(&mut self, Place { visit, is_mid_replay }: Place) {
        self.visits.retain(|other| other.name != visit.name);
        self.visits.push(visit);
        self.visits.drain(..self.visits.len().saturating_sub(PLACES_KEPT));
        self.is_painted = !is_mid_replay;
    }
}

/// What has come through one run's stdout and stderr.
pub struct Relay<'a> {
    pub heard: Heard,
    pub progress: Progress,
    pub has_beats: bool,
    /// Called when the far end has the order, before any of its output is shown.
    pub on_arrival: Option<&'a mut dyn FnMut()>,
    has_terminal: bool,
    marks: Reader,
    /// With no terminal, stdout has this one mark. `None` after it.
    greeting: Option<Reader>,
    /// Output that is shown only if the rest of it comes.
    held: Option<Vec<u8>>,
    finished: Option<u8>,
    said: LastWords,
    traces: Traces,
}

impl Relay<'_> {
    pub fn new(token: &str, has_terminal: bool) -> Self {
        Self {
            heard: Heard::default(),
            progress: Progress::default(),
            has_beats: false,
            on_arrival: None,
            has_terminal,
            marks: Reader::new(token),
            greeting: (!has_terminal).then(|| Reader::new(token)),
            held: None,
            finished: None,
            said: LastWords::default(),
            traces: Traces::default(),
        }
    }

    /// Undoes the modes that the far end did not live to undo.
    pub fn end(mut self) -> Progress {
        if self.finished.is_none() && self.traces.has_sequences {
            // A terminal that cannot be written to needs no tidying.
            _ = output::print(self.traces.undo());
        }
        // An older far end tells of no places.
        self.progress.is_painted |= self.progress.visits.is_empty() && self.traces.has_painted;
        self.progress
    }

    pub fn pass(&mut self, bytes: &[u8], is_stdout: bool) -> Result<()> {
        // A terminal there puts the far end's stderr on our stdout.
        match (is_stdout, self.has_terminal) {
            (true, true) => {
                let is_kept = |byte: &u8| *byte != BEAT || !self.has_beats;
                let bytes: Vec<u8> = bytes.iter().copied().filter(is_kept).collect();
                self.heard.bytes += bytes.len() as u64;
                self.pass_marked(&bytes)?;
                self.heard.last_ms = clock::monotonic_ms();
            }
            (true, false) => self.pass_after_greeting(bytes)?,
            (false, true) => self.say(bytes),
            (false, false) => self.pass_marked(bytes)?,
        }
        Ok(())
    }

    /// A greeting goes to stderr, so that stdout has only what the verb prints.
    fn pass_after_greeting(&mut self, mut bytes: &[u8]) -> Result<()> {
        // By the byte, since the verb's output must not be searched for marks.
        let mut greeting = Vec::new();
        while let Some(reader) = &mut self.greeting
            && let Some(&byte) = bytes.split_off_first()
        {
            for piece in reader.read(&[byte]) {
                match piece {
                    Piece::Text(text) => greeting.extend(text),
                    Piece::Mark(_) => self.greeting = None,
                }
            }
        }
        output::print_error(greeting);
        output::print(bytes)
    }

    fn pass_marked(&mut self, bytes: &[u8]) -> Result<()> {
        for piece in self.marks.read(bytes) {
            match (piece, &mut self.held) {
                (Piece::Mark(mark), _) => self.take(mark)?,
                (Piece::Text(text), _) if !self.has_terminal => self.say(&text),
                (Piece::Text(text), None) => self.show(&text)?,
                (Piece::Text(text), Some(held)) => {
                    held.extend(text);
                    if held.len() > HELD_BYTES {
                        self.release()?;
                    }
                }
            }
        }
        Ok(())
    }

    fn take(&mut self, mark: Mark) -> Result<()> {
        match mark {
            Mark::Greeted => {}
            Mark::Began => {
                self.heard.began = true;
                self.said.clear();
                if let Some(on_arrival) = &mut self.on_arrival {
                    on_arrival();
                }
            }
            Mark::Finished(code) => {
                self.finished = Some(code);
                self.release()?;
            }
            Mark::Machine(machine) => self.heard.machine = Some(machine),
            Mark::Viewing(keys) => {
                self.heard.viewing = Some(keys);
                self.progress.is_viewer = true;
            }
            Mark::Hold => _ = self.held.get_or_insert_default(),
            Mark::At(place) => {
                self.progress.reach(place);
                self.release()?;
            }
            Mark::Release => self.release()?,
        }
        Ok(())
    }

    fn release(&mut self) -> Result<()> {
        self.held.take().map_or(Ok(()), |held| self.show(&held))
    }

    fn show(&mut self, bytes: &[u8]) -> Result<()> {
        if self.heard.began {
            self.traces.follow(bytes);
        }
        output::print(bytes)
    }

    fn say(&mut self, bytes: &[u8]) {
        self.said.add(bytes);
        // Until the login is done, ssh may have something that the user must act on. Later, its
        // remarks would land in the middle of the program's screen.
        let is_logging_in = !self.heard.began && self.heard.machine.is_none();
        if !self.has_terminal || is_logging_in && !self.has_no_terminal_there() {
            output::print_error(bytes);
        }
    }

    fn has_no_terminal_there(&self) -> bool {
        self.said.text().contains("PTY allocation request failed")
    }

    pub fn outcome(&self, status: Option<i32>) -> Outcome {
        match (self.finished, &self.heard, status) {
            (Some(code), ..) => Outcome::Finished(code),
            (_, Heard { began: true, .. }, Some(255) | None) => {
                Outcome::Dropped(self.said.reason())
            }
            (_, Heard { began: true, .. }, Some(code)) => Outcome::Finished(code as u8),
            _ if self.has_terminal && self.has_no_terminal_there() => Outcome::NoTerminal,
            (_, _, Some(255) | None) => Outcome::Unreached(self.said.reason()),
            (_, Heard { machine: Some(_), .. }, Some(127)) => Outcome::Missing,
            (_, _, Some(code)) => Outcome::NotBegun(code),
        }
    }
}

//! Passes on what `ssh` prints, without the marks, and learns from it how the run ended.

use std::io::{Write, stderr};

use super::failure;
use super::marks::{Piece, Reader};
use super::outcome::Outcome;
use super::tidy::Traces;
use crate::cmdline::output;
use crate::error::Result;

/// How much of what ssh says is kept, for its last line.
const KEPT_BYTES: usize = 1024;

/// What has come through one run's stdout and stderr.
pub struct Relay<F> {
    has_terminal: bool,
    marks: Reader,
    /// Called when the far end has the order, before any of its output is shown.
    on_arrival: F,
    began: bool,
    /// How the far end says that it ended.
    told: Option<Outcome>,
    /// The end of stderr.
    said: Vec<u8>,
    pub traces: Traces,
}

impl<F: FnMut()> Relay<F> {
    pub fn new(token: &str, has_terminal: bool, on_arrival: F) -> Self {
        Self {
            has_terminal,
            marks: Reader::new(token),
            on_arrival,
            began: false,
            told: None,
            said: Vec::new(),
            traces: Traces::default(),
        }
    }

    /// Whether the far end may have left the terminal in modes that it did not live to undo.
    pub fn needs_tidying(&self) -> bool {
        self.told.is_none() && self.traces.has_sequences
    }

    pub fn pass(&mut self, bytes: &[u8], is_stdout: bool) -> Result<()> {
        // A terminal there puts the far end's stderr on our stdout.
        if is_stdout != self.has_terminal {
            return self.show(bytes, is_stdout);
        }
        for piece in self.marks.read(bytes) {
            match piece {
                Piece::Text(text) => self.show(&text, is_stdout)?,
                Piece::Began => {
                    self.began = true;
                    self.said.clear();
                    (self.on_arrival)();
                }
                Piece::Finished(code) => self.told = Some(Outcome::Finished(code)),
                Piece::Missing(machine) => self.told = Some(Outcome::Missing(machine)),
            }
        }
        Ok(())
    }

    fn show(&mut self, bytes: &[u8], is_stdout: bool) -> Result<()> {
        if is_stdout {
            if self.has_terminal && self.began {
                self.traces.follow(bytes);
            }
            return output::print(bytes);
        }
        self.said.extend_from_slice(bytes);
        self.said.drain(..self.said.len().saturating_sub(KEPT_BYTES));
        // Until the login is done, ssh may have something that the user must act on. Later, its
        // remarks would land in the middle of the program's screen.
        if !self.has_terminal || !self.began && self.told.is_none() {
            // A closed stderr must not end the command.
            _ = stderr().write_all(bytes);
        }
        Ok(())
    }

    pub fn outcome(&self, status: Option<i32>) -> Outcome {
        let said = String::from_utf8_lossy(&self.said);
        match (&self.told, status) {
            (Some(told), _) => told.clone(),
            (None, Some(255) | None) if self.began => Outcome::Dropped(failure::reason(&said)),
            (None, Some(255) | None) => Outcome::Unreached(failure::reason(&said)),
            (None, Some(code)) if self.began => Outcome::Finished(code as u8),
            (None, Some(code)) => Outcome::NotBegun(code),
        }
    }
}

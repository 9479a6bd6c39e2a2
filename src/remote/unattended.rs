//! A run of `ssh` that nobody watches, with `daemon stdio` at its far end.

use std::process::Command;

use super::last_words::LastWords;
use super::marks::{Piece, Reader};
use super::order::{self, Order, Stage};
use super::outcome::Outcome;
use super::ssh::Ssh;
use crate::error::Result;
use crate::protocol::far_link::Mark;

/// These beat the user's config.
const OPTIONS: [&str; 7] = [
    // Nobody is there to answer a question.
    "BatchMode=yes",
    // It is ended at will, so no other session may ride on it. It does use a master that exists.
    "ControlMaster=no",
    // What a login brings along, and a list has no use for.
    "ClearAllForwardings=yes",
    "ForwardAgent=no",
    "ForwardX11=no",
    "PermitLocalCommand=no",
    // Why it failed is all that is read of its stderr.
    "LogLevel=ERROR",
];

/// Learns from ssh's stderr how it has ended.
pub struct Unattended {
    token: String,
    marks: Reader,
    began: bool,
    /// How it has ended, if a mark has said so.
    told: Option<Outcome>,
    said: LastWords,
}

impl Unattended {
    pub fn new() -> Self {
        let token = order::new_token();
        Self {
            marks: Reader::new(&token),
            token,
            began: false,
            told: None,
            said: LastWords::default(),
        }
    }

    /// This reads ssh's config, which can take any time.
    pub fn command(&self, host: &str) -> Result<Command> {
        let words = ["--host", host, "daemon", "stdio"].map(Into::into).into();
        let order = Order { token: self.token.clone(), stage: Stage::First, words };
        let options = OPTIONS.into_iter().flat_map(|option| ["-o", option]).chain(["-T"]);
        let mut command = Ssh::new(host)?.command(&Vec::from_iter(options), &order.shell_line());
        // BatchMode does not reach the ssh of a ProxyJump.
        command.env("SSH_ASKPASS_REQUIRE", "never");
        Ok(command)
    }

    pub fn hear(&mut self, stderr: &[u8]) {
        for piece in self.marks.read(stderr) {
            match piece {
                Piece::Text(text) => self.said.add(&text),
                Piece::Mark(Mark::Began) => {
                    self.began = true;
                    self.said.clear();
                }
                Piece::Mark(Mark::Finished(code)) => self.told = Some(Outcome::Finished(code)),
                Piece::Mark(Mark::Machine(_)) => self.told = Some(Outcome::Missing),
                Piece::Mark(_) => {}
            }
        }
    }

    /// The message with which harness has ended there, if it has.
    pub fn complaint(&self) -> Option<String> {
        let said = self.said.text();
        said.lines().rev().find_map(|line| line.strip_prefix("harness: ")).map(String::from)
    }

    pub fn outcome(&self, status: Option<i32>) -> Outcome {
        let reason = self.said.reason();
        match (&self.told, status) {
            (Some(told), _) => told.clone(),
            (None, _) if self.began => Outcome::Dropped(reason),
            (None, Some(255) | None) => Outcome::Unreached(reason),
            (None, Some(code)) => Outcome::NotBegun(code),
        }
    }
}

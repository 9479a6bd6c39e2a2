//! One command line on its way to a host, over as many links as that takes.

use super::call::{Caller, Direct, Feed};
use super::keyboard::Keyboard;
use super::order::{NO_TERMINAL, Order, Stage};
use super::outcome::Outcome;
use super::relay::{Progress, Relay};
use super::ssh::Ssh;
use crate::error::Result;
use crate::protocol::far_link::NearEnd;
use crate::sys::tty::SavedModes;

#[derive(Clone, Copy, PartialEq)]
pub enum Input {
    /// A terminal there stands in for this one, and may become a viewer.
    Keys,
    /// The same for a verb that only prints.
    Terminal,
    Stream,
    Nothing,
}

pub struct Errand {
    pub ssh: Ssh,
    pub caller: Caller,
    pub input: Input,
    pub progress: Progress,
    order: Order,
}

impl Errand {
    pub fn new(ssh: Ssh, order: Order, input: Input) -> Result<Self> {
        Ok(Self { ssh, caller: Caller::new()?, input, progress: Progress::default(), order })
    }

    /// The next call goes on where the last one was.
    pub fn resume(&mut self) {
        self.order.stage = if self.progress.is_painted { Stage::Repaint } else { Stage::Resume };
    }

    /// Has the order run, and leaves the terminal in its first modes however that ends.
    pub fn call(&mut self, on_arrival: &mut dyn FnMut()) -> Result<Outcome> {
        let has_terminal = matches!(self.input, Input::Keys | Input::Terminal);
        let _modes = has_terminal.then(SavedModes::of_stdin);
        let beats = self.ssh.shared.filter(|_| self.input == Input::Keys);
        let mut feed: Box<dyn Feed> = match self.input {
            Input::Keys => Box::new(Keyboard::open(beats.map(|it| it.silence_ms))?),
            Input::Terminal | Input::Stream => Box::new(Direct::Stdin),
            Input::Nothing => Box::new(Direct::Nothing),
        };
        let command = if has_terminal {
            let visits = self.progress.visits.clone();
            let near_end = NearEnd { visits, beat_ms: beats.map(|it| it.interval_ms) };
            // With an escape character, a `~` at the start of a line would not arrive as typed.
            self.ssh.command(&["-t", "-e", "none"], &self.order.terminal_line(&near_end))
        } else {
            self.ssh.command(&["-T"], &self.order.shell_line())
        };
        let mut relay = Relay::new(&self.order.token, has_terminal);
        relay.progress = std::mem::take(&mut self.progress);
        relay.has_beats = beats.is_some();
        relay.on_arrival = Some(on_arrival);
        let outcome = self.caller.call(command, &mut *feed, &mut relay);
        self.progress = relay.end();
        Ok(match outcome? {
            Outcome::NotBegun(NO_TERMINAL) if has_terminal => Outcome::NoTerminal,
            Outcome::Silent => {
                // The next call would only join the connection that has frozen.
                self.ssh.stop_sharing();
                Outcome::Dropped("the shared connection does not answer".into())
            }
            outcome => outcome,
        })
    }
}

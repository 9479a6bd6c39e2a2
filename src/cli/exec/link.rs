//! The connection of one `exec`, on which the shell's output comes between the answers.

use std::fs::File;
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use super::marks::{Piece, Scanner};
use super::printer::Printer;
use crate::client::{Client, Response};
use crate::config::bytes::Bytes;
use crate::error::{Code, Error, Result};
use crate::protocol::frame::Kind;
use crate::protocol::reply::Shell;
use crate::protocol::request::{HoldShell, SendInput};
use crate::protocol::{Close, Operation};
use crate::sys::{fd, random};
use crate::text;

/// No prompt is longer.
const HELD_BYTES: usize = 16 * 1024;

/// Where the output goes.
#[derive(Clone, Copy, PartialEq)]
pub enum Route {
    Nowhere,
    Printer,
    /// The script has been dropped, so the end of this is a prompt.
    Held,
    /// It is a prompt, whose lines are counted.
    Prompt,
}

pub struct Link {
    client: Client,
    pub name: String,
    pub token: u32,
    deadline: Option<Instant>,
    scanner: Scanner,
    printer: Printer,
    pub route: Route,
    pub after_start: Route,
    /// Of the script in hand, until it has told how that ends.
    pulse: Option<File>,
    pub has_started: bool,
    pub status: Option<u8>,
    /// The line has begun, whichever script is in hand.
    has_run: bool,
    /// The program has ended with this status.
    exit: Option<u8>,
    response: Option<Response>,
    pub lines_seen: usize,
    held: Vec<u8>,
    prompt_lines: usize,
}

impl Link {
    pub fn new(client: Client, name: String, printer: Printer, deadline: Option<Instant>) -> Self {
        let token = random::number();
        Self {
            client,
            name,
            token,
            deadline,
            scanner: Scanner::new(token),
            printer,
            route: Route::Nowhere,
            after_start: Route::Nowhere,
            pulse: None,
            has_started: false,
            status: None,
            has_run: false,
            exit: None,
            response: None,
            lines_seen: 0,
            held: Vec::new(),
            prompt_lines: 0,
        }
    }

    /// A script is about to be typed.
    pub fn begin(&mut self, pulse: File) {
        self.pulse = Some(pulse);
        self.has_started = false;
    }

    pub fn look(&mut self) -> Result<Shell> {
        let shell = self.call(&HoldShell { name: self.name.clone() })?;
        self.name.clone_from(&shell.name);
        Ok(shell)
    }

    pub fn type_in(&mut self, text: Vec<u8>, keys: &[&str]) -> Result<()> {
        let (name, keys) = (self.name.clone(), keys.iter().map(|&key| key.into()).collect());
        self.call(&SendInput { name, text: Bytes(text), keys, raw: true, ..SendInput::default() })
            .map(drop)
    }

    fn call<O: Operation>(&mut self, operation: &O) -> Result<O::Reply> {
        self.client.request(operation)?;
        loop {
            self.advance(None)?;
            if let Some(response) = self.response.take() {
                return Ok(response.answer::<O>()?.reply);
            }
        }
    }

    pub fn pause(&mut self, time: Duration) -> Result<()> {
        let began = Instant::now();
        while let Some(left) = time.checked_sub(began.elapsed()) {
            self.advance(Some(left))?;
        }
        Ok(())
    }

    /// Takes one frame, or sleeps until there is news. The program's end is an error.
    pub fn advance(&mut self, patience: Option<Duration>) -> Result<()> {
        let left = self.deadline.map(|it| it.saturating_duration_since(Instant::now()));
        if left == Some(Duration::ZERO) {
            return Err(self.timed_out());
        }
        let frame = self.client.try_receive()?;
        // The pulse closes before a prompt is written, so after this no prompt passes for output.
        let has_news = self.take_pulse();
        match frame {
            None if has_news => {}
            None => self.sleep([left, patience].into_iter().flatten().min()),
            Some(frame) if frame.kind == Kind::Output => self.take_output(&frame.payload)?,
            Some(frame) if frame.kind == Kind::Close => {
                self.exit = Some(frame.json::<Close>()?.code.unwrap_or(1) as u8);
                let message = format!("{} has ended, and the line was not run", self.name);
                return Err(Error::new(Code::NotRunning, message).next(self.advice("logs")));
            }
            Some(frame) => match Response::of(&frame)? {
                Some(Response { id: None, outcome: Err(error) }) => return Err(error),
                response => self.response = response,
            },
        }
        Ok(())
    }

    fn sleep(&self, time: Option<Duration>) {
        let pulse = self.pulse.as_ref().filter(|_| self.has_started).map(File::as_fd);
        let watched: Vec<_> = [self.client.as_fd()].into_iter().chain(pulse).collect();
        let ms = |time: Duration| u32::try_from(time.as_millis() + 1).unwrap_or(u32::MAX);
        fd::wait_readable(&watched, time.map(ms));
    }

    /// Returns whether it had anything to tell. Until the script has opened it, it reads as closed.
    fn take_pulse(&mut self) -> bool {
        let pulse = self.pulse.as_ref().filter(|_| self.has_started);
        let Some(Ok(count)) = pulse.map(|pulse| fd::read(pulse, &mut [0])) else { return false };
        self.pulse = None;
        if count == 0 {
            self.route = Route::Held;
        }
        true
    }

    fn take_output(&mut self, bytes: &[u8]) -> Result<()> {
        self.lines_seen += memchr::memchr_iter(b'\n', bytes).count();
        self.scanner.push(bytes);
        while let Some(piece) = self.scanner.pop() {
            match (piece, self.route) {
                (Piece::Start, _) => {
                    self.has_started = true;
                    self.has_run = true;
                    self.route = self.after_start;
                    self.take_pulse();
                }
                (Piece::End { status }, _) => {
                    self.status = Some(status);
                    // Only after a script that was dropped does the next prompt matter.
                    self.route = Route::Prompt;
                }
                (Piece::Text(_), Route::Nowhere) => {}
                (Piece::Text(text), Route::Printer) => self.printer.print(&text)?,
                (Piece::Text(text), Route::Held) => {
                    self.held.extend(text);
                    let excess = self.held.len().saturating_sub(HELD_BYTES);
                    self.printer.print(self.held.drain(..excess).as_slice())?;
                }
                (Piece::Text(text), Route::Prompt) => {
                    self.prompt_lines += memchr::memchr_iter(b'\n', &text).count();
                }
            }
        }
        Ok(())
    }

    /// Takes as many lines from the end of what is held as the prompt since then has had.
    pub fn drop_prompt(&mut self) {
        let before = memchr::memrchr_iter(b'\n', &self.held).nth(self.prompt_lines);
        self.held.truncate(before.map_or(0, |at| at + 1));
    }

    /// If the line has ended the program, that status is the line's.
    pub fn finish(mut self, outcome: Result<u8>) -> Result<u8> {
        self.printer.print(&self.held)?;
        let status = self.exit.filter(|_| self.has_run).map_or(outcome, Ok)?;
        self.printer.finish(&self.name, status).map(|()| status)
    }

    pub fn advice(&self, verb: &str) -> String {
        format!("look at it with `harness {verb} {}`", text::shell_quote(&self.name))
    }

    pub fn interrupt_advice(&self) -> String {
        let name = text::shell_quote(&self.name);
        format!("let it end, or interrupt it with `harness send --key C-c {name}`")
    }

    fn timed_out(&self) -> Error {
        let name = &self.name;
        if !self.has_run {
            let message = format!("timed out: the shell of {name} has not begun the line");
            return Error::new(Code::Timeout, message).next(self.advice("capture"));
        }
        Error::new(Code::Timeout, format!("timed out: the line is still running in {name}"))
            .next(self.interrupt_advice())
    }

    pub fn not_started(&self) -> Error {
        let message = format!(
            "the shell of {} has not run the line; one of another user's cannot read it",
            self.name
        );
        Error::new(Code::Busy, message).next(self.advice("capture"))
    }
}

//! The alternate screen, held for as long as a `Screen` lives: rows out, keys and signals in.

use std::fmt::Write;
use std::os::fd::BorrowedFd;

use signal_hook::consts::{SIGCONT, SIGTSTP, SIGWINCH};

use super::keys::{Decoder, ESC, Key};
use crate::client::{Tty, ended_by};
use crate::error::Result;
use crate::session::Keymap;
use crate::sys::clock;
use crate::text;

/// With wrapping off, a terminal that takes a character to be wider than we do spoils one row only.
const ENTER: &[u8] = b"\x1b[?1049h\x1b[0m\x1b[?7l\x1b[?2004h";
const LEAVE: &[u8] = b"\x1b[0m\x1b[?2004l\x1b[?7h\x1b[?25h\x1b[?1049l";
/// How long the rest of a key may take. After that, an ESC is the Esc key.
const KEY_GAP_MS: u64 = 50;

pub struct Screen<'a> {
    tty: &'a mut Tty,
    pub cols: usize,
    pub rows: usize,
    /// The rows as they were last drawn, so that only changes are sent.
    shown: Vec<String>,
    cursor: Option<(usize, usize)>,
    decoder: Decoder,
    /// When the unfinished key at the start of the input is given up on.
    key_deadline: Option<u64>,
}

/// Text as one row in a style. Nothing in the text can act on the terminal.
pub fn styled(style: &str, text: &str, cols: usize) -> String {
    format!("\x1b[{style}m{}\x1b[0m", text::cut(&text::inert(text), cols))
}

/// The end of a line that is being typed, and the cursor's column after it.
pub fn prompt(sign: &str, line: &str, cols: usize) -> (String, usize) {
    let mut shown = text::inert(line);
    while !shown.is_empty() && sign.len() + text::width(&shown) >= cols {
        shown.remove(0);
    }
    let row = text::cut(&format!("{sign}{shown}"), cols.saturating_sub(1).max(1));
    let col = text::width(&row);
    (row, col)
}

impl<'a> Screen<'a> {
    pub fn enter(tty: &'a mut Tty, keymap: &Keymap) -> Self {
        tty.write_patiently(ENTER);
        let (cols, rows) = tty.size();

        Self {
            tty,
            cols,
            rows,
            shown: Vec::new(),
            cursor: None,
            decoder: Decoder::new(keymap.prefix()),
            key_deadline: None,
        }
    }

    /// Shows rows from the top, and `footer` on the last. The cursor is a row and a column.
    pub fn draw(&mut self, mut rows: Vec<String>, footer: String, cursor: Option<(usize, usize)>) {
        rows.resize(self.rows - 1, String::new());
        rows.push(footer);
        if rows == self.shown && cursor == self.cursor {
            return;
        }
        let mut out = String::from("\x1b[?2026h\x1b[?25l");
        for (at, row) in
            rows.iter().enumerate().filter(|(at, row)| self.shown.get(*at) != Some(row))
        {
            _ = write!(out, "\x1b[{}H\x1b[2K{row}", at + 1);
        }
        if let Some((row, col)) = cursor {
            _ = write!(out, "\x1b[{};{}H\x1b[?25h", row + 1, col + 1);
        }
        out += "\x1b[?2026l";
        self.write(&out);
        self.shown = rows;
        self.cursor = cursor;
    }

    pub fn write(&mut self, text: &str) {
        self.tty.write_patiently(text.as_bytes());
    }

    /// Makes the next `draw` send every row.
    pub fn forget(&mut self) {
        self.shown.clear();
    }

    /// The next key and its length. Whatever is before it and is no key is dropped.
    fn find_key(&mut self) -> Option<(Key, usize)> {
        let unread = &mut self.tty.unread;
        while !unread.is_empty() {
            let now = clock::monotonic_ms();
            let (length, key) = match self.decoder.decode(unread) {
                Some(found) => found,
                None if now < *self.key_deadline.get_or_insert(now + KEY_GAP_MS) => return None,
                None => (unread.len(), (*unread == [0x1b]).then_some(Key::Char(ESC))),
            };
            if let Some(key) = key {
                return Some((key, length));
            }
            unread.drain(..length);
            self.key_deadline = None;
        }
        None
    }

    /// The next key, which stays unread.
    pub fn peek_key(&mut self) -> Option<Key> {
        self.find_key().map(|(key, _)| key)
    }

    pub fn key(&mut self) -> Option<Key> {
        let (key, length) = self.find_key()?;
        self.tty.unread.drain(..length);
        self.key_deadline = None;
        Some(key)
    }

    /// If one of these keys is anywhere among the unread ones, drops all up to and including it.
    /// Otherwise they stay unread.
    pub fn skip_past(&mut self, wanted: &[Key]) -> bool {
        let (unread, now) = (&mut self.tty.unread, clock::monotonic_ms());
        let (mut decoder, mut at) = (self.decoder.clone(), 0);
        while at < unread.len() {
            let (length, key) = match decoder.decode(&unread[at..]) {
                Some(found) => found,
                None if now < *self.key_deadline.get_or_insert(now + KEY_GAP_MS) => return false,
                None if unread[at..] == [0x1b] => (1, Some(Key::Char(ESC))),
                None => {
                    unread.truncate(at);
                    break;
                }
            };
            at += length;
            if key.is_some_and(|key| wanted.contains(&key)) {
                unread.drain(..at);
                self.decoder = decoder;
                self.key_deadline = None;
                return true;
            }
        }
        self.key_deadline = None;
        false
    }

    /// Sleeps until there may be something to do: at the latest, until `deadline`. A signal that
    /// ends the client is an error.
    pub fn wait(&mut self, others: &[BorrowedFd], deadline: Option<u64>) -> Result<()> {
        let deadline = deadline.into_iter().chain(self.key_deadline).min();
        let timeout = deadline.map(|at| at.saturating_sub(clock::monotonic_ms()) as u32);
        for signal in self.tty.wait(others, timeout) {
            match signal {
                SIGWINCH => {}
                SIGTSTP | SIGCONT => {
                    self.tty.write(LEAVE);
                    self.tty.reopen(signal == SIGTSTP)?;
                    self.tty.write(ENTER);
                }
                _ => return Err(ended_by(signal)),
            }
            let (cols, rows) = self.tty.size();
            self.cols = cols;
            self.rows = rows;
            self.forget();
        }
        Ok(())
    }
}

impl Drop for Screen<'_> {
    fn drop(&mut self) {
        self.tty.write(LEAVE);
    }
}

//! What needs one key at most: a notice, a question, a page of help.

use std::os::fd::AsFd;

use super::keys::Key;
use super::preview::Preview;
use super::screen::{self, Screen};
use super::viewer::Viewer;
use crate::client::Wants;
use crate::error::Result;
use crate::session::message_row;
use crate::sys::clock;
use crate::text;

const NOTICE_MS: u64 = 1500;

/// Shows a line under the current harness's screen until there is a key, which stays unread.
fn show_line(screen: &mut Screen, viewer: &Viewer, line: &str, until: Option<u64>) -> Result<()> {
    let mut preview = Preview::open(viewer, viewer.current.unwrap_or_default())?;
    while screen.peek_key().is_none() && until.is_none_or(|at| clock::monotonic_ms() < at) {
        preview.advance(clock::monotonic_ms())?;
        let footer = message_row(line, screen.cols);
        screen.draw(preview.picture.rows(screen.cols, screen.rows - 1), footer, None);
        screen.wait(&[preview.client.as_fd()], until.into_iter().chain(preview.due).min())?;
    }
    Ok(())
}

/// Shows a message for a moment. A key ends it early, and goes to the program.
pub fn tell(screen: &mut Screen, viewer: &Viewer, message: &str) -> Result<()> {
    show_line(screen, viewer, message, Some(clock::monotonic_ms() + NOTICE_MS))
}

pub(super) fn is_yes(key: Key) -> bool {
    matches!(key, Key::Char('y' | 'Y'))
}

pub fn confirm(screen: &mut Screen, viewer: &Viewer, question: &str) -> Result<bool> {
    show_line(screen, viewer, question, None)?;
    Ok(take_key(screen).is_some_and(is_yes))
}

/// Takes a key, or all that has come of a paste.
fn take_key(screen: &mut Screen) -> Option<Key> {
    let key = screen.key();
    while matches!((key, screen.peek_key()), (Some(Key::Pasted(_)), Some(Key::Pasted(_)))) {
        screen.key();
    }
    key
}

/// Shows a text, a screenful for each key. With `keeps_prefix`, the prefix ends it and stays unread.
pub(super) fn read(
    screen: &mut Screen,
    viewer: &Viewer,
    page: &str,
    keeps_prefix: bool,
) -> Result<()> {
    // The connection is only watched, so that the page ends if the server does.
    let mut server = viewer.try_connect(Wants::Control)?;
    let mut first = 0;
    while first < page.lines().count() {
        let height = (screen.rows - 1).max(1);
        match screen.peek_key() {
            Some(key) if keeps_prefix && viewer.is_prefix(key) => break,
            Some(Key::Char('q' | '\x1b')) => first = usize::MAX,
            Some(_) => first += height,
            None => {
                let row =
                    |(at, line)| screen::styled(if at == 0 { "1" } else { "0" }, line, screen.cols);
                let rows: Vec<String> = page.lines().enumerate().skip(first).map(row).collect();
                let footer =
                    if rows.len() > height { "any key shows more" } else { "any key returns" };
                screen.draw(rows, message_row(footer, screen.cols), None);
                screen.wait(server.as_ref().map(AsFd::as_fd).as_slice(), None)?;
                if let Some(server) = &mut server {
                    server.try_receive()?;
                }
                continue;
            }
        }
        take_key(screen);
    }
    Ok(())
}

pub fn list_keys(screen: &mut Screen, viewer: &Viewer) -> Result<()> {
    let prefix = viewer.keymap.prefix().map(|key| key.to_string()).unwrap_or_default();
    let heading = format!("Press {prefix}, then:\n\n");
    let keys = viewer.keymap.help();
    let mut lines = key_lines(&keys);
    if heading.lines().count() + lines.len() >= screen.rows {
        let (left, right) = keys.split_at(keys.len().div_ceil(2));
        let paired = side_by_side(&key_lines(left), &key_lines(right));
        if widest(&paired) <= screen.cols {
            lines = paired;
        }
    }
    read(screen, viewer, &(heading + &lines.join("\n")), true)
}

fn widest<'a>(texts: impl IntoIterator<Item = &'a String>) -> usize {
    texts.into_iter().map(|it| text::width(it)).max().unwrap_or(0)
}

fn key_lines(keys: &[(String, String)]) -> Vec<String> {
    let width = widest(keys.iter().map(|(keys, _)| keys));
    let line = |(keys, meaning): &(String, String)| {
        format!("  {}  {}", text::fit(keys, width), text::inert(meaning))
    };
    keys.iter().map(line).collect()
}

fn side_by_side(left: &[String], right: &[String]) -> Vec<String> {
    let width = widest(left);
    let right = right.iter().map(String::as_str).chain(std::iter::repeat(""));
    left.iter().zip(right).map(|(left, right)| text::fit(left, width) + right).collect()
}

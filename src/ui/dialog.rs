//! What needs one key at most: a notice, a question, a page of help.

use std::os::fd::AsFd;

use super::Setting;
use super::keys::Key;
use super::preview::Preview;
use super::screen::{self, Screen};
use crate::client::Wants;
use crate::error::Result;
use crate::sys::clock;
use crate::text;

const NOTICE_MS: u64 = 1500;

/// Shows a line under the current harness's screen until there is a key, which stays unread.
fn show_line(screen: &mut Screen, setting: &Setting, line: &str, until: Option<u64>) -> Result<()> {
    let mut preview = Preview::open(setting, setting.current)?;
    while screen.peek_key().is_none() && until.is_none_or(|at| clock::monotonic_ms() < at) {
        preview.advance(clock::monotonic_ms())?;
        let footer = screen::bar(&format!(" {line}"), screen.cols);
        screen.draw(preview.rows(screen.cols, screen.rows - 1), footer, None);
        screen.wait(&[preview.client.as_fd()], until.into_iter().chain(preview.due).min())?;
    }
    Ok(())
}

/// Shows a message for a moment. A key ends it early, and goes to the program.
pub fn tell(screen: &mut Screen, setting: &Setting, message: &str) -> Result<()> {
    show_line(screen, setting, message, Some(clock::monotonic_ms() + NOTICE_MS))
}

/// Asks whether to do something to a harness. A long name leaves room for the rest.
pub fn question(op: &str, name: &str, cols: usize) -> String {
    format!("{op} {}? (y/n)", text::cut(name, cols.saturating_sub(op.len() + 9)))
}

pub(super) fn is_yes(key: Key) -> bool {
    matches!(key, Key::Char('y' | 'Y'))
}

pub fn confirm(screen: &mut Screen, setting: &Setting, question: &str) -> Result<bool> {
    show_line(screen, setting, question, None)?;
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
    setting: &Setting,
    page: &str,
    keeps_prefix: bool,
) -> Result<()> {
    let (mut server, mut first) = ((setting.connect)(Wants::Control)?, 0);
    while first < page.lines().count() {
        let height = (screen.rows - 1).max(1);
        match screen.peek_key() {
            Some(key) if keeps_prefix && setting.is_prefix(key) => break,
            Some(Key::Char('q' | '\x1b')) => first = usize::MAX,
            Some(_) => first += height,
            None => {
                let row =
                    |(at, line)| screen::styled(if at == 0 { "1" } else { "0" }, line, screen.cols);
                let rows: Vec<String> = page.lines().enumerate().skip(first).map(row).collect();
                let footer =
                    if rows.len() > height { " any key shows more" } else { " any key returns" };
                screen.draw(rows, screen::bar(footer, screen.cols), None);
                screen.wait(server.as_ref().map(AsFd::as_fd).as_slice(), None)?;
                server.as_mut().map(|server| server.try_receive()).transpose()?;
                continue;
            }
        }
        take_key(screen);
    }
    Ok(())
}

pub fn list_keys(screen: &mut Screen, setting: &Setting) -> Result<()> {
    let prefix = setting.prefix_name;
    let letter = setting.prefix.map(|prefix| char::from(prefix | 0x40).to_ascii_lowercase());
    // A letter that is a command stays one.
    let letter = letter.filter(|letter| !"dnpclwk]".contains(*letter)).map(String::from);
    let (last, literal) = match (setting.screen_keys, letter) {
        (true, letter) => (format!("l, {prefix}"), letter.unwrap_or_default()),
        (false, Some(letter)) => ("l".into(), format!("{letter}, {prefix}")),
        (false, None) => ("l".into(), prefix.into()),
    };
    let keys = [
        ("d", "detach; the program runs on"),
        ("c", "start a shell, which goes when it exits"),
        ("n, Space", "the next harness"),
        ("p", "the previous harness"),
        ("0 to 9", "the harness at that place in the list"),
        (&last, "the one that you were in before"),
        ("w, \"", "pick from a list"),
        ("[, Esc", "read, search and copy history"),
        ("]", "paste what was copied there"),
        ("k", "remove this harness, after asking"),
        (&literal, &format!("send {prefix} to the program")),
        ("?", "this page"),
    ];
    let mut page = format!("Press {prefix}, then:\n\n");
    for (key, meaning) in keys.iter().filter(|(key, _)| !key.is_empty()) {
        page += &format!("  {key:13} {meaning}\n");
    }
    read(screen, setting, &page, true)
}

//! The history pager: less's keys over a copy of a harness's history and screen.

mod copy_mode;
mod searching;

use std::ops::Range;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::document::{Document, Highlight, starts_cell};
use super::history::History;
use super::keys::{ENTER, ESC, Key};
use super::screen::{self, Screen};
use super::search::{Hunt, Search};
use super::viewer::Viewer;
use super::{dialog, words};
use crate::config::bytes::Bytes;
use crate::error::Result;
use crate::limits::QUEUED_INPUT_BYTES;
use crate::protocol::request::CopyText;
use crate::session::message_row;
use crate::text;

const SELECTED: &str = "\x1b[7m";
const MATCHED: &str = "\x1b[0;30;43m";
const KEYS: &str = "\
History

  j k, arrows   a line down, up       Space b   a page down, up
  d u           half a page           g G       the start, the end
  Left Right    along the line        0 $       its start, its end
  w b e         by words              W B E     by words that only blanks part
  / ?           search down, up       n N       the next match, the one before
  v V           select text, lines    y, Enter  copy the selection and leave
  Y             copy this line        R         load newer output
  q, Esc        leave

A number before a key repeats it; before g or % it says where to go.
b goes by words while you select or move along lines, and otherwise by pages.";

#[derive(Default)]
struct Pager {
    document: Document,
    rows: Vec<Range<usize>>,
    cols: usize,
    height: usize,
    /// The row at the top of the screen.
    top: usize,
    /// An offset in the text, and the column that it keeps to from row to row.
    cursor: usize,
    column: usize,
    /// The cursor has been moved along a line since the last page was turned, so `b` is vi's.
    by_words: bool,
    /// Where the selection began, and whether it is of whole lines.
    anchor: Option<(usize, bool)>,
    search: Option<Search>,
    /// A search that is under way, and how many matches it has yet to pass.
    hunt: Option<(Hunt, isize)>,
    /// A search that is being typed, after its `/` or `?`.
    typing: Option<(char, String)>,
    count: Option<usize>,
    message: Option<String>,
    /// Only in screen's copy mode: keys, each with the usual one that it stands for.
    mark_keys: Option<Vec<(char, char)>>,
}

enum Action {
    Copy(Range<usize>),
    Reload,
    Help(&'static str),
    Quit,
}

/// How the pager was left.
pub enum Paged {
    /// With why the history cannot be shown, if it cannot.
    Closed(Option<String>),
    Detach,
}

pub fn page(screen: &mut Screen, viewer: &Viewer, name: &str) -> Result<Paged> {
    page_from(&mut History::Here(viewer.connect()?.into()), screen, viewer, name)
}

pub fn page_from(
    history: &mut History,
    screen: &mut Screen,
    viewer: &Viewer,
    name: &str,
) -> Result<Paged> {
    let mut pager = match history.load(screen, name)? {
        Ok(text) => Pager::of(&text),
        Err(error) => return Ok(Paged::Closed(Some(error.to_string()))),
    };
    if viewer.has_screen_keys
        && let History::Here(client) = history
    {
        pager.enter_copy_mode(client, name);
    }
    let mut after_prefix = false;
    loop {
        pager.finish_search(screen, name)?;
        pager.lay_out(screen);
        let Some(key) = screen.key() else {
            pager.draw(screen, name);
            history.wait(screen)?;
            continue;
        };
        if viewer.detaches(key, &mut after_prefix, pager.typing.is_some()) {
            return Ok(Paged::Detach);
        }
        match pager.take_in_copy_mode(key) {
            Some(Action::Copy(range)) if range.len() > QUEUED_INPUT_BYTES => {
                pager.message =
                    Some("too much to copy; `harness logs` can write it to a file".into());
            }
            Some(Action::Copy(range)) => {
                let copied = &pager.document.text[range];
                screen.write(&format!("\x1b]52;c;{}\x07", BASE64_STANDARD.encode(copied)));
                if !viewer.read_only {
                    // A terminal pastes the end of a line as Enter.
                    history.copy(&CopyText { text: Bytes::of(copied.replace('\n', "\r")) })?;
                }
                return Ok(Paged::Closed(None));
            }
            Some(Action::Reload) => match history.load(screen, name)? {
                Ok(newer) => pager = Pager { search: pager.search, ..Pager::of(&newer) },
                Err(error) => pager.message = Some(error.to_string()),
            },
            Some(Action::Help(keys)) => dialog::read(screen, viewer, keys, false)?,
            Some(Action::Quit) => return Ok(Paged::Closed(None)),
            None if key == Key::Char('\x0c') => screen.forget(),
            None => {}
        }
    }
}

impl Pager {
    fn of(text: &str) -> Self {
        let document = Document::parse(text);
        let cursor = document.line_at(document.text.len()).start;
        Self { document, cursor, ..Self::default() }
    }

    /// Keeps the same text in view when the size changes.
    fn lay_out(&mut self, screen: &Screen) {
        let height = (screen.rows - 1).max(1);
        if (self.cols, self.height) == (screen.cols, height) {
            return;
        }
        let first = self.rows.get(self.top).map_or(self.document.text.len(), |row| row.start);
        self.cols = screen.cols;
        self.height = height;
        self.rows = self.document.rows(self.cols, true);
        self.top = self.row_of(first);
        self.reveal();
    }

    fn row_of(&self, offset: usize) -> usize {
        self.rows.partition_point(|row| row.start <= offset) - 1
    }

    fn cursor_column(&self) -> usize {
        text::width(&self.document.text[self.rows[self.row_of(self.cursor)].start..self.cursor])
    }

    /// Scrolls as little as will show the cursor.
    fn reveal(&mut self) {
        let row = self.row_of(self.cursor);
        self.top = self.top.clamp((row + 1).saturating_sub(self.height), row);
        self.top = self.top.min(self.rows.len().saturating_sub(self.height));
    }

    fn go_to(&mut self, offset: usize) {
        self.cursor = offset;
        self.column = self.cursor_column();
        self.reveal();
    }

    /// Moves the cursor by rows, and with `scrolls` the text too.
    fn step(&mut self, rows: isize, scrolls: bool) {
        let at = self.row_of(self.cursor).saturating_add_signed(rows).min(self.rows.len() - 1);
        let row = &self.rows[at];
        let last = self.before(row.end).max(row.start);
        self.cursor = self.document.advance(row.start, self.column).min(last);
        self.top = self.top.saturating_add_signed(if scrolls { rows } else { 0 });
        self.reveal();
    }

    /// The start of the character before an offset. Marks belong to their character.
    fn before(&self, offset: usize) -> usize {
        self.document.text[..offset].rfind(starts_cell).unwrap_or(0)
    }

    fn after(&self, offset: usize) -> usize {
        let mut later = self.document.text[offset..].char_indices().skip(1);
        later.find(|(_, c)| starts_cell(*c)).map_or(self.document.text.len(), |(at, _)| offset + at)
    }

    fn selection(&self) -> Option<Range<usize>> {
        let (anchor, whole_lines) = self.anchor?;
        let first = anchor.min(self.cursor);
        let last = anchor.max(self.cursor);
        let line_end = self.document.line_at(last).end;
        if whole_lines {
            return Some(self.document.line_at(first).start..line_end);
        }
        Some(first..self.after(last).min(line_end))
    }

    fn take(&mut self, key: Key) -> Option<Action> {
        use Key::*;
        self.message = None;
        if let Some((sign, pattern)) = self.typing.take() {
            self.type_search(sign, pattern, key);
            return None;
        }
        let count = self.count.take();
        let times = count.unwrap_or(1) as isize;
        let page = self.height as isize;
        let line = self.document.line_at(self.cursor);
        let selecting = self.anchor.is_some();
        let last = self.before(line.end).max(line.start);
        match key {
            Left | Right | Char('l' | '^' | '$' | 'w' | 'e' | 'W' | 'B' | 'E') => {
                self.by_words = true
            }
            PageUp | PageDown | Home | End | Char(' ' | 'f' | 'd' | 'u' | 'g' | 'G') => {
                self.by_words = false;
            }
            _ => {}
        }
        match key {
            Char('0') if count.is_none() => self.go_to(line.start),
            Char(digit @ '0'..='9') => {
                let count = count.unwrap_or(0) * 10 + (digit as usize - '0' as usize);
                self.count = Some(count.min(10 * crate::limits::HISTORY_LINES));
            }
            Char('y' | ENTER | '\n') if selecting => return self.selection().map(Action::Copy),
            Char('Y') => return Some(Action::Copy(line)),
            Char(ESC) if selecting => self.anchor = None,
            Char('q' | 'Q' | ESC | '\x03') => return Some(Action::Quit),
            Char('r' | 'R' | 'F') => return Some(Action::Reload),
            Char('h' | 'H') if !selecting => return Some(Action::Help(KEYS)),
            Char(key @ ('w' | 'e' | 'W' | 'B' | 'E')) => self.go_by_words(key, times),
            Char('b') if selecting || self.by_words => self.go_by_words('b', times),
            Down | Char('j' | ENTER | '\n' | '\x0e' | '\x05') => self.step(times, !selecting),
            Up | Char('k' | 'y' | '\x10' | '\x19' | '\x0b') => self.step(-times, !selecting),
            PageDown | Char(' ' | 'f' | 'z' | '\x06' | '\x16') => {
                self.step(times.saturating_mul(page), true)
            }
            PageUp | Char('b' | '\x02') => self.step(times.saturating_mul(-page), true),
            Char('d' | '\x04') => self.step(times.saturating_mul((page + 1) / 2), true),
            Char('u' | '\x15') => self.step(times.saturating_mul(-(page + 1) / 2), true),
            End | Char('G' | '>') if count.is_none() => self.step(isize::MAX, true),
            Home | Char('g' | '<' | 'G' | '>') => {
                let lines = self.document.text.split_inclusive('\n');
                self.show_at_top(lines.take(count.unwrap_or(1).max(1) - 1).map(str::len).sum());
            }
            Char('%' | 'p') => {
                let row = (self.rows.len() - 1) * count.unwrap_or(0).min(100) / 100;
                self.show_at_top(self.rows[row].start);
            }
            Left | Char('h') => {
                let moves = 0..(times as usize).min(line.len());
                self.go_to(moves.fold(self.cursor, |at, _| self.before(at)).max(line.start));
            }
            Right | Char('l') => {
                let moves = 0..(times as usize).min(line.len());
                self.go_to(moves.fold(self.cursor, |at, _| self.after(at)).min(last));
            }
            Char('^') => self.go_to(line.start),
            Char('$') => self.go_to(last),
            Char(sign @ ('/' | '?')) => self.typing = Some((sign, String::new())),
            Char(key @ ('n' | 'N')) => self.find(key == 'N', times),
            Char(key @ ('v' | 'V')) => {
                self.anchor = match self.anchor {
                    Some((_, whole_lines)) if whole_lines == (key == 'V') => None,
                    anchor => Some((anchor.map_or(self.cursor, |(at, _)| at), key == 'V')),
                }
            }
            _ => {}
        }
        None
    }

    fn go_by_words(&mut self, key: char, times: isize) {
        let mut at = self.cursor;
        for _ in 0..times {
            let next = words::motion(&self.document.text, at, key);
            if next == at {
                break;
            }
            at = next;
        }
        self.go_to(at);
    }

    fn show_at_top(&mut self, offset: usize) {
        self.top = self.row_of(offset);
        self.go_to(self.rows[self.top].start);
    }

    fn draw(&mut self, screen: &mut Screen, name: &str) {
        let shown = &self.rows[self.top..self.rows.len().min(self.top + self.height)];
        let span = shown[0].start..shown[shown.len() - 1].end;
        let matches = self.search.as_mut().map(|it| it.matches(&self.document, span));
        let mut highlights: Vec<Highlight> = Vec::new();
        highlights.extend(self.selection().map(|range| (range, SELECTED)));
        highlights.extend(matches.into_iter().flatten().map(|range| (range, MATCHED)));
        let render = |row: &Range<usize>| {
            let touches = |(range, _): &&Highlight| range.start < row.end && range.end > row.start;
            self.document
                .render(row, &highlights.iter().filter(touches).cloned().collect::<Vec<_>>())
        };
        let rows = shown.iter().map(render).collect();
        if let Some((sign, pattern)) = &self.typing {
            let (footer, col) = screen::prompt(&sign.to_string(), pattern, self.cols);
            screen.draw(rows, footer, Some((screen.rows - 1, col)));
            return;
        }
        let row = self.row_of(self.cursor);
        let hint = self.message.as_deref().unwrap_or(match self.anchor {
            Some(_) if self.mark_keys.is_some() => "move to select  Space copy  Esc leave",
            None if self.mark_keys.is_some() => "Space mark  / ? search  i help  Esc leave",
            Some(_) => "move to select  y copy  Esc cancel",
            None => "q quit  / search  v select  h help",
        });
        let name = text::cut(name, self.cols / 3);
        let status = format!("{name}  {}/{}  {hint}", row + 1, self.rows.len());
        let cursor = (row - self.top, self.cursor_column());
        screen.draw(rows, message_row(&status, self.cols), Some(cursor));
    }
}

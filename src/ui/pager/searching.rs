//! A search in the pager: typing it, running it a piece at a time, and showing what it has found.

use super::Pager;
use crate::error::Result;
use crate::ui::keys::{self, ENTER, ESC, Key};
use crate::ui::screen::Screen;
use crate::ui::search::{Hunt, Progress, Search};

/// A search does about 200 ms of work before it looks for a key, so that typing ahead stops none
/// that is quick. After that it looks every 10 ms or so.
const FIRST_SEARCH_WORK: usize = 200_000_000;
const SEARCH_WORK: usize = 10_000_000;

impl Pager {
    pub(super) fn type_search(&mut self, sign: char, mut pattern: String, key: Key) {
        match key {
            Key::Char(ESC | '\x03' | '\x07') => {}
            Key::Char('\x7f' | '\x08') if pattern.is_empty() => {}
            Key::Char(ENTER | '\n') if pattern.is_empty() => {
                if let Some(search) = &mut self.search {
                    search.backward = sign == '?';
                }
                self.find(false, 1);
            }
            Key::Char(ENTER | '\n') => match Search::new(&pattern, sign == '?') {
                Ok(search) => {
                    self.search = Some(search);
                    self.find(false, 1);
                }
                Err(error) => self.message = Some(error.to_string()),
            },
            _ => {
                keys::edit(&mut pattern, key);
                self.typing = Some((sign, pattern));
            }
        }
    }

    pub(super) fn find(&mut self, reversed: bool, times: isize) {
        let Some(search) = &self.search else {
            self.message = Some("no search yet; / starts one".into());
            return;
        };
        let backward = search.backward != reversed;
        self.hunt = Some((Hunt::new(&self.document, self.cursor, backward), times));
    }

    /// Any key ends a slow search, and then does what it always does, unless it would only leave.
    pub(super) fn finish_search(&mut self, screen: &mut Screen, name: &str) -> Result<()> {
        self.advance_search(FIRST_SEARCH_WORK);
        if self.hunt.is_some() {
            self.message = Some("searching; any key stops it".into());
            self.draw(screen, name);
            self.message = None;
        }
        while self.hunt.is_some() {
            screen.wait(&[], Some(0))?;
            let Some(key) = screen.peek_key() else {
                self.advance_search(SEARCH_WORK);
                continue;
            };
            self.hunt = None;
            self.message = Some("the search was stopped".into());
            if matches!(key, Key::Char(ESC | '\x03')) {
                screen.key();
            }
        }
        Ok(())
    }

    fn advance_search(&mut self, mut left: usize) {
        while let (Some(search), Some((hunt, times))) = (&mut self.search, &mut self.hunt) {
            let found = match search.advance(hunt, &self.document, &mut left) {
                Progress::Found(found) => found,
                Progress::Unfinished => return,
                Progress::NotFound => {
                    self.hunt = None;
                    self.message = Some("not found".into());
                    return;
                }
            };
            let went_round = if hunt.backward { found >= hunt.from } else { found <= hunt.from };
            if went_round {
                let end = if hunt.backward { "end" } else { "start" };
                self.message = Some(format!("the search went on from the {end}"));
            }
            *times -= 1;
            if went_round || *times <= 0 {
                self.hunt = None;
                self.show_match(found);
            } else {
                *hunt = Hunt::new(&self.document, found, hunt.backward);
            }
        }
    }

    fn show_match(&mut self, at: usize) {
        let row = self.row_of(at);
        if !(self.top..self.top + self.height).contains(&row) {
            self.top = row.saturating_sub(self.height / 2);
        }
        self.go_to(at);
    }
}

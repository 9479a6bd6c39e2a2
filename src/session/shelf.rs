//! The layouts that a session keeps by number and title, as in GNU screen.

use super::layout::Layout;
use crate::error::{Code, Error, Result};
use crate::limits::SCREEN_LAYOUTS;

#[derive(Clone)]
pub struct Shelved<W> {
    pub number: u32,
    pub title: String,
    pub layout: Layout<W>,
    /// It takes on the changes that are made while it is shown.
    pub autosaves: bool,
}

#[derive(Clone)]
pub struct Shelf<W> {
    /// In the order of their numbers.
    pub all: Vec<Shelved<W>>,
    /// The number of the one that is shown.
    pub current: Option<u32>,
}

impl<W> Default for Shelf<W> {
    fn default() -> Self {
        Self { all: Vec::new(), current: None }
    }
}

fn missing(what: &str) -> Error {
    Error::new(Code::BadRequest, format!("there is no {what}")).next("`layout new` makes one")
}

impl<W: Clone> Shelf<W> {
    /// The place of the one with this title or number, or with no name, of the current one.
    pub fn find(&self, name: Option<&str>) -> Result<usize> {
        let titled = self.all.iter().position(|it| Some(&it.title[..]) == name);
        let number = name.map_or(self.current, |name| name.parse().ok());
        let found = titled.or_else(|| self.all.iter().position(|it| Some(it.number) == number));
        found.ok_or_else(|| missing(&name.map_or("layout".into(), |it| format!("layout {it}"))))
    }

    /// Returns its place.
    pub fn add(&mut self, title: String, layout: Layout<W>) -> Result<usize> {
        if self.all.len() == SCREEN_LAYOUTS {
            let message = format!("a session holds at most {SCREEN_LAYOUTS} layouts");
            return Err(
                Error::new(Code::BadRequest, message).next("take one out with `layout remove`")
            );
        }
        let at = (0..).zip(&self.all).take_while(|(free, it)| it.number == *free).count();
        self.all.insert(at, Shelved { number: at as u32, title, layout, autosaves: true });
        Ok(at)
    }

    /// The place of the one after the current one, or before it.
    pub fn neighbour(&self, is_onward: bool) -> Result<usize> {
        let count = self.all.len();
        let step = if is_onward { 1 } else { count.saturating_sub(1) };
        let at = self.find(None).map_or(0, |at| at + step);
        at.checked_rem(count).ok_or_else(|| missing("layout"))
    }

    /// Makes one current in place of `shown`, and returns it.
    pub fn switch(&mut self, to: usize, shown: &Layout<W>) -> Layout<W> {
        if let Some(from) = self.find(None).ok().filter(|&at| self.all[at].autosaves) {
            self.all[from].layout = shown.clone();
        }
        self.current = Some(self.all[to].number);
        self.all[to].layout.clone()
    }

    pub fn remove(&mut self, at: usize) {
        let number = self.all.remove(at).number;
        self.current.take_if(|current| *current == number);
    }

    pub fn list(&self) -> String {
        let entry = |it: &Shelved<W>| {
            let mark = if Some(it.number) == self.current { "*" } else { "" };
            format!("{}{mark} {}", it.number, it.title)
        };
        self.all.iter().map(entry).collect::<Vec<_>>().join("  ")
    }
}

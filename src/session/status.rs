//! The status line. It is drawn in the terminal's own two colours, so it suits any theme: the line
//! is reversed, and the window in focus is not, like a tab that is joined to its page.

use std::ops::Range;

use crate::text;

const SESSION_COLS: usize = 24;
/// A window's name gets less, down to the second, before any window is left out.
const NAME_COLS: [usize; 2] = [24, 8];
/// Less of a title than this says nothing.
const LEAST_TITLE_COLS: usize = 12;

const BAR: &str = "\x1b[0;7m";
const STRONG: &str = "\x1b[0;1;7m";
const IN_FOCUS: &str = "\x1b[0;1m";
const PLAIN: &str = "\x1b[0m";

/// The rows that a terminal keeps for lines of ours. Where there are two, a newline parts their text.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct StatusRows {
    pub count: usize,
    /// One of them is the first row, so that no program's bytes can be passed on.
    pub is_on_top: bool,
}

impl StatusRows {
    pub fn one_if(is_wanted: bool) -> Self {
        Self { count: is_wanted.into(), is_on_top: false }
    }
}

pub struct Tab {
    pub number: u32,
    pub name: String,
    /// What needs the user's eye, such as `!` for a bell.
    pub mark: String,
}

pub struct Bar<'a> {
    pub session: &'a str,
    pub tabs: &'a [Tab],
    /// The place among the tabs of the window in focus.
    pub focus: usize,
    /// That window's.
    pub title: &'a str,
    pub host: &'a str,
}

#[derive(Default)]
pub struct Line {
    /// It starts and ends with a plain pen.
    pub bytes: String,
    cols: usize,
    /// The columns of each tab, and its number.
    tabs: Vec<(Range<usize>, u32)>,
}

impl Line {
    /// One that was drawn elsewhere, and has no tabs.
    pub fn of(bytes: String) -> Self {
        Self { bytes, ..Self::default() }
    }

    /// The number of the window whose tab is in this column.
    pub fn window_at(&self, col: usize) -> Option<u32> {
        self.tabs.iter().find(|(cols, _)| cols.contains(&col)).map(|&(_, number)| number)
    }

    /// Adds inert text, as far as column `end`.
    fn push(&mut self, style: &str, text: &str, end: usize) {
        let text = text::cut(text, end.saturating_sub(self.cols));
        self.bytes += style;
        self.bytes += &text;
        self.cols += text::width(&text);
    }
}

/// A row that says something in place of the status line.
pub fn message_row(message: &str, cols: usize) -> String {
    format!("{BAR}{}{PLAIN}", text::fit(&format!(" {message}"), cols))
}

/// The same as GNU screen shows it.
pub fn bare_message_row(message: &str, cols: usize) -> String {
    format!("{BAR}{}{PLAIN}", shorten(message, cols))
}

fn shorten(text: &str, cols: usize) -> String {
    text::cut(&text::inert(text), cols)
}

impl Bar<'_> {
    /// Where room is short, the title goes first, then the ends of names, then the host, and last
    /// the windows that are furthest from the focus.
    pub fn draw(&self, cols: usize) -> Line {
        let mut line = Line::default();
        line.push(
            STRONG,
            &format!(" {} ", shorten(self.session, SESSION_COLS.min(cols / 4))),
            cols,
        );
        line.push(BAR, "│", cols);
        let room = cols - line.cols;
        let host = format!("{} ", shorten(self.host, cols / 4));
        let width = |labels: &[String]| labels.iter().map(|it| text::width(it)).sum::<usize>();
        let mut labels = self.labels(NAME_COLS[0]);
        if width(&labels) + text::width(&host) >= room {
            labels = self.labels(NAME_COLS[1]);
        }
        let spare = room.checked_sub(width(&labels) + text::width(&host) + 1);
        let shown = self.around_focus(&labels, room);
        if shown.start > 0 {
            line.push(STRONG, "<", cols);
        }
        for at in shown.clone() {
            let (tab, start) = (&self.tabs[at], line.cols);
            let style = if tab.mark.is_empty() { BAR } else { STRONG };
            line.push(if at == self.focus { IN_FOCUS } else { style }, &labels[at], cols);
            line.tabs.push((start..line.cols, tab.number));
        }
        if shown.end < labels.len() {
            line.push(STRONG, ">", cols);
        }
        let right = match spare.map(|spare| spare.saturating_sub(4)) {
            Some(spare @ LEAST_TITLE_COLS..) if !self.title.is_empty() => {
                format!("{} │ {host}", shorten(self.title, spare))
            }
            Some(_) => host,
            None => String::new(),
        };
        let padding = " ".repeat(cols.saturating_sub(line.cols + text::width(&right)));
        line.push(BAR, &(padding + &right), cols);
        line.bytes += PLAIN;
        line
    }

    fn labels(&self, name_cols: usize) -> Vec<String> {
        let label = |(at, Tab { number, name, mark }): (usize, &Tab)| {
            let focus = if at == self.focus { "*" } else { "" };
            format!(" {number} {}{focus}{mark} ", shorten(name, name_cols))
        };
        self.tabs.iter().enumerate().map(label).collect()
    }

    /// The tabs that fit, with a column at each end for a sign of more.
    fn around_focus(&self, labels: &[String], room: usize) -> Range<usize> {
        let cols = |at: usize| text::width(&labels[at]);
        if (0..labels.len()).map(cols).sum::<usize>() <= room {
            return 0..labels.len();
        }
        let mut shown = self.focus..self.focus + 1;
        let mut room = room.saturating_sub(2 + cols(self.focus));
        loop {
            let before = shown.len();
            if shown.end < labels.len() && cols(shown.end) <= room {
                room -= cols(shown.end);
                shown.end += 1;
            }
            if shown.start > 0 && cols(shown.start - 1) <= room {
                shown.start -= 1;
                room -= cols(shown.start);
            }
            if shown.len() == before {
                return shown;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn draw(names: &[&str], focus: usize, title: &str, cols: usize) -> (String, Line) {
        let tab =
            |(number, &name): (u32, &&str)| Tab { number, name: name.into(), mark: "".into() };
        let tabs: Vec<Tab> = (0..).zip(names).map(tab).collect();
        let line = Bar { session: "work", tabs: &tabs, focus, title, host: "box" }.draw(cols);
        let styles = [BAR, STRONG, IN_FOCUS, PLAIN];
        (styles.iter().fold(line.bytes.clone(), |text, style| text.replace(style, "")), line)
    }

    #[test]
    fn it_holds_the_session_the_windows_the_title_and_the_host() {
        let (text, line) = draw(&["vim", "日本"], 1, "notes", 50);
        assert_eq!(text, " work │ 0 vim  1 日本*                notes │ box ");
        let found = [6, 7, 13, 14, 22, 23].map(|col| line.window_at(col));
        assert_eq!(found, [None, Some(0), Some(0), Some(1), Some(1), None]);
    }

    #[test]
    fn the_window_in_focus_is_among_those_that_fit() {
        let (text, _) = draw(&["sh"; 30], 20, "", 36);
        assert_eq!(text, " work │< 19 sh  20 sh*  21 sh >     ");
    }

    #[test]
    fn at_any_width_it_fills_the_row_with_text_alone() {
        let names = ["a\x1b[2J\n", "漢字漢字漢字漢字漢字漢字漢字", "\u{202e}x\u{9b}"];
        for cols in 2..140 {
            let (text, _) = draw(&names, cols % 3, "\x1b]0;t\x07 漢字漢字漢字漢字", cols);
            assert_eq!((text::width(&text), &text::inert(&text)), (cols, &text));
        }
    }
}

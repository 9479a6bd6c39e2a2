//! The picker's table of harnesses, fitted to the terminal's width.

use super::captions::{Captions, host_caption, with_foreground};
use super::colour::{activity_colour, state_colour};
use super::screen::styled;
use crate::protocol::activity::State;
use crate::protocol::{Info, Status};
use crate::text;

/// The pointer, the number and the attention mark, before a name.
const MARGIN: usize = 6;
/// The age, with the gaps around it.
const AGE_COLS: usize = 7;
/// The window and the folder leave this much to the title, and are left out if they would be
/// narrower than the least.
const TITLE_COLS: usize = 14;
const LEAST_CAPTION_COLS: usize = 6;
/// A long name gives way to those down to this.
const NAME_COLS: usize = 16;

pub struct Listing<'a> {
    pub infos: &'a [Info],
    pub captions: &'a Captions,
    /// The places in `infos` of those that have a row.
    pub listed: &'a [usize],
    pub selected: usize,
    /// The first row in view, and how many are.
    pub top: usize,
    pub height: usize,
}

/// The widths of the columns. One that has none is left out.
struct Widths {
    host: usize,
    name: usize,
    window: usize,
    state: usize,
    folder: usize,
}

/// What the last column says: the program's message or title, or else its description or its command.
pub fn title(info: &Info) -> String {
    if let Some(message) = &info.activity.message {
        return message.clone();
    }
    let title = info.title.clone().filter(|title| !title.is_empty());
    with_foreground(info, title.or(info.description.clone()).unwrap_or_else(|| info.command_line()))
}

/// Attention has a mark of its own here. What a program is doing says more than that it runs.
fn state(info: &Info) -> String {
    let status = Status { attention: false, ..info.status() }.to_string();
    match (status.strip_prefix("running"), info.activity.at_a_glance()) {
        (Some(marks), Some(activity)) => activity + marks,
        _ => status,
    }
}

fn colour(info: &Info) -> &'static str {
    activity_colour(info).filter(|_| info.is_running()).unwrap_or(state_colour(info))
}

impl Widths {
    /// As the terminal narrows, titles give way first, then windows and folders, and last names.
    fn fit(&mut self, cols: usize) {
        self.state = self.state.min((cols / 4).max(7));
        self.host = self.host.min((cols / 5).max(4));
        let with_gap = |width: usize| if width > 0 { width + 2 } else { 0 };
        let room = cols.saturating_sub(MARGIN + with_gap(self.host) + self.state + AGE_COLS);
        self.name = self.name.min(room.max(10));
        while self.window + self.folder > 0
            && with_gap(self.name) + with_gap(self.window) + with_gap(self.folder) + TITLE_COLS
                > room
        {
            if self.name > NAME_COLS.max(self.window).max(self.folder) {
                self.name -= 1;
            } else if self.window > self.folder.max(LEAST_CAPTION_COLS) {
                self.window -= 1;
            } else if self.folder > LEAST_CAPTION_COLS {
                self.folder -= 1;
            } else if self.folder > 0 {
                self.folder = 0;
            } else {
                self.window = 0;
            }
        }
    }

    fn line(&self, cells: [&str; 8], style: &str, state_style: &str, cols: usize) -> String {
        let [margin, host, name, window, state, age, folder, title] = cells;
        let column =
            |cell, width| if width > 0 { text::fit(cell, width) + "  " } else { "".into() };
        // A host's own row has no name, and needs the room for what is wrong.
        let rest = match name {
            "" => format!("  {title}"),
            _ => format!("  {age:>3}  {}{title}", column(folder, self.folder)),
        };
        let pieces = [
            (
                format!(
                    "{margin:MARGIN$}{}{}{}",
                    column(host, self.host),
                    column(name, self.name),
                    column(window, self.window)
                ),
                style,
            ),
            (text::fit(state, self.state), state_style),
            (rest, style),
        ];
        let mut line = String::new();
        let mut room = cols;
        for (at, (piece, style)) in pieces.iter().enumerate() {
            let width = if at == 2 { room } else { room.min(text::width(piece)) };
            line += &styled(style, &text::fit(piece.trim_end(), width), width);
            room -= width;
        }
        line
    }
}

impl Listing<'_> {
    fn widths(&self, cols: usize) -> Widths {
        let mut widths =
            Widths { host: 0, name: 4, window: 0, state: 7, folder: LEAST_CAPTION_COLS };
        let has_hosts = self.infos.iter().any(|info| info.host.is_some());
        for info in self.listed.iter().map(|&place| &self.infos[place]) {
            if has_hosts {
                widths.host =
                    widths.host.max(text::width(host_caption(info.host.as_deref()))).max(4);
            }
            widths.name = widths.name.max(text::width(&text::inert(&info.name)));
            widths.state = widths.state.max(state(info).len());
            widths.folder = widths.folder.max(text::width(&self.captions.folder(info, cols)));
            if let Some(window) = self.captions.window(info, cols) {
                widths.window = widths.window.max(text::width(&window)).max(LEAST_CAPTION_COLS);
            }
        }
        widths.fit(cols);
        widths
    }

    /// The headings and the rows in view.
    pub fn rows(&self, cols: usize) -> Vec<String> {
        let widths = self.widths(cols);
        let headings = ["", "HOST", "NAME", "WINDOW", "STATE", "AGE", "FOLDER", "TITLE"];
        let mut rows = vec![widths.line(headings, "1", "1", cols)];
        for (row, &place) in self.listed.iter().enumerate().skip(self.top).take(self.height) {
            let info = &self.infos[place];
            let is_selected = row == self.selected;
            let needs_user = info.attention || info.activity.state == Some(State::Blocked);
            let margin = format!(
                "{} {} {}",
                if is_selected { '>' } else { ' ' },
                char::from_digit(place as u32, 10).unwrap_or(' '),
                if needs_user { '!' } else { ' ' },
            );
            let window = self.captions.window(info, widths.window).unwrap_or_default();
            let age = info.age_s.map_or("-".into(), text::age);
            let folder = self.captions.folder(info, widths.folder);
            let (style, state_style) = match (is_selected, needs_user) {
                (true, _) => ("7", "7"),
                (false, true) => ("1", colour(info)),
                (false, false) => ("0", colour(info)),
            };
            let host = host_caption(info.host.as_deref());
            let cells: [&str; 8] =
                [&margin, host, &info.name, &window, &state(info), &age, &folder, &title(info)];
            rows.push(widths.line(cells, style, state_style, cols));
        }
        if self.listed.is_empty() {
            rows.push(styled("2", "      Nothing matches; Esc shows all.", cols));
        }
        rows
    }
}

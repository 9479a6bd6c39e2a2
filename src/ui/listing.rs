//! The picker's table of harnesses, fitted to the terminal's width.

use super::colour::state_colour;
use super::screen::styled;
use crate::protocol::{Info, Status};
use crate::text;

/// The pointer, the number and the attention mark, before a name.
const MARGIN: usize = 6;

pub struct Listing<'a> {
    pub infos: &'a [Info],
    /// The places in `infos` of those that have a row.
    pub listed: &'a [usize],
    pub selected: usize,
    /// The first row in view, and how many are.
    pub top: usize,
    pub height: usize,
}

/// What the last column says: the program's title, or else its description or its command.
pub fn title(info: &Info) -> String {
    let title = info.title.clone().filter(|title| !title.is_empty());
    title.or(info.description.clone()).unwrap_or_else(|| info.command_line())
}

impl Listing<'_> {
    /// The headings and the rows in view. As it narrows, titles give way first and then names.
    pub fn rows(&self, cols: usize) -> Vec<String> {
        let infos = self.infos;
        // Attention has a mark of its own here.
        let state = |info: &Info| Status { attention: false, ..info.status() }.to_string();
        let mut name_cols = 4;
        let mut state_cols = 7;
        for &place in self.listed {
            name_cols = name_cols.max(text::width(&text::inert(&infos[place].name)));
            state_cols = state_cols.max(state(&infos[place]).len());
        }
        let state_cols = state_cols.min((cols / 4).max(7));
        let name_cols = name_cols.min(cols.saturating_sub(MARGIN + state_cols + 7).max(10));
        let line = |cells: [&str; 5], style: &str, state_style: &str| {
            let [margin, name, state, age, title] = cells;
            let pieces = [
                (format!("{margin:MARGIN$}{}  ", text::fit(name, name_cols)), style),
                (text::fit(state, state_cols), state_style),
                (format!("  {age:>3}  {title}"), style),
            ];
            let mut line = String::new();
            let mut room = cols;
            for (at, (piece, style)) in pieces.iter().enumerate() {
                let width = if at == 2 { room } else { room.min(text::width(piece)) };
                line += &styled(style, &text::fit(piece.trim_end(), width), width);
                room -= width;
            }
            line
        };
        let mut rows = vec![line(["", "NAME", "STATE", "AGE", "TITLE"], "1", "1")];
        for (row, &place) in self.listed.iter().enumerate().skip(self.top).take(self.height) {
            let info = &infos[place];
            let is_selected = row == self.selected;
            let margin = format!(
                "{} {} {}",
                if is_selected { '>' } else { ' ' },
                char::from_digit(place as u32, 10).unwrap_or(' '),
                if info.attention { '!' } else { ' ' },
            );
            let age = info.age_s.map_or("-".into(), text::age);
            let (style, state_style) = match (is_selected, info.attention) {
                (true, _) => ("7", "7"),
                (false, true) => ("1", state_colour(info)),
                (false, false) => ("0", state_colour(info)),
            };
            rows.push(line(
                [&margin, &info.name, &state(info), &age, &title(info)],
                style,
                state_style,
            ));
        }
        if self.listed.is_empty() {
            rows.push(styled("2", "      Nothing matches; Esc shows all.", cols));
        }
        rows
    }
}

//! The table of harnesses, a row for each and by session.
//!
//! Scripts read its first four columns, so those keep their places and are never cut. The others
//! are cut only at a terminal.

use std::io::stdout;

use crate::client;
use crate::cmdline::output;
use crate::error::Result;
use crate::protocol::Info;
use crate::sys::pty;
use crate::text;
use crate::ui::{self, Captions};

const HEADINGS: Row<&str> =
    ["NAME", "STATE", "AGE", "VIEWERS", "ACTIVITY", "WINDOW", "FOLDER", "COMMAND"];
const NAME: usize = 0;
const STATE: usize = 1;
const ACTIVITY: usize = 4;
const WINDOW: usize = 5;
const FOLDER: usize = 6;
const COMMAND: usize = 7;
const MESSAGE_MARK: char = '↳';
const GAP: usize = 2;
/// Where the table is too wide, a cell that is longer than this does not widen its column.
const USUAL: [(usize, usize); 2] = [(NAME, 20), (STATE, 15)];
/// Then these give way, each down to this width.
const NARROWEST: [(usize, usize); 2] = [(WINDOW, 12), (FOLDER, 10)];
/// What the others give way for, and what a command keeps even if its row must wrap.
const COMMAND_COLS: usize = 16;
const LEAST_COMMAND_COLS: usize = 8;

/// The widths that a table in a pipe starts with when more rows are to come.
const LEAST_WHILE_INCOMPLETE: Row<usize> = [12, 10, 3, 7, 8, 6, 16, 7];

type Row<T> = [T; 8];

fn cells(info: &Info, captions: &Captions, widths: &Row<usize>) -> Row<String> {
    let title = info
        .title
        .as_deref()
        .map(str::trim_end)
        .filter(|title| !title.is_empty())
        .map(|title| format!("  [{title}]"));
    let command = ui::with_foreground(info, text::cut(&info.command_line(), 200));
    [
        info.name.clone(),
        info.status().to_string(),
        info.age_s.map_or("-".into(), text::age),
        info.viewers.to_string(),
        info.activity.at_a_glance().unwrap_or("-".into()),
        captions.window(info, widths[WINDOW]).unwrap_or("-".into()),
        captions.folder(info, widths[FOLDER]),
        command + &title.unwrap_or_default(),
    ]
    .map(|cell| text::inert(&cell))
}

/// A column that has nothing to tell gets no width.
fn widths(infos: &[Info], captions: &Captions, cols: usize) -> Row<usize> {
    let rows: Vec<Row<usize>> = infos
        .iter()
        .map(|info| cells(info, captions, &[usize::MAX; 8]).map(|cell| text::width(&cell)))
        .collect();
    let widest = |column: usize, most: usize| {
        let width = rows.iter().map(|row| row[column]).filter(|&width| width <= most).max()?;
        Some(width.max(HEADINGS[column].len()))
    };
    let mut widths: Row<usize> = std::array::from_fn(|at| widest(at, usize::MAX).unwrap_or(0));
    if infos.iter().all(|info| captions.window(info, usize::MAX).is_none()) {
        widths[WINDOW] = 0;
    }
    if infos.iter().all(|info| info.activity.at_a_glance().is_none()) {
        widths[ACTIVITY] = 0;
    }
    widths[COMMAND] = widths[COMMAND].min(COMMAND_COLS);
    let is_too_wide = |widths: &Row<usize>| {
        let shown = widths.iter().filter(|&&width| width > 0);
        shown.map(|width| width + GAP).sum::<usize>().saturating_sub(GAP) > cols
    };
    for (column, most) in USUAL {
        if is_too_wide(&widths) {
            widths[column] = widest(column, most).unwrap_or(widths[column]);
        }
    }
    while is_too_wide(&widths) {
        let spare = NARROWEST.iter().filter(|&&(column, least)| widths[column] > least);
        let Some(&(column, _)) = spare.max_by_key(|(column, _)| widths[*column]) else { break };
        widths[column] -= 1;
    }
    widths
}

/// A cell that is too wide for its column pushes on those after it, in its own row alone.
fn line(row: Row<String>, styles: Row<Option<&str>>, widths: &Row<usize>, cols: usize) -> String {
    let mut line = String::new();
    let mut used = 0;
    let mut start = 0;
    for (column, mut cell) in row.into_iter().enumerate().filter(|(at, _)| widths[*at] > 0) {
        if column > 0 {
            let padding = (start - used.min(start)).max(GAP);
            line.extend(std::iter::repeat_n(' ', padding));
            used += padding;
        }
        if column == COMMAND {
            cell = text::cut(&cell, cols.saturating_sub(used).max(LEAST_COMMAND_COLS));
        }
        used += text::width(&cell);
        start += widths[column] + GAP;
        match styles[column] {
            Some(style) => line += &format!("\x1b[{style}m{cell}\x1b[0m"),
            None => line += &cell,
        }
    }
    line + "\n"
}

/// A name that is too wide for its column takes what it can from the folder and the window.
fn room_in_row(info: &Info, mut widths: Row<usize>) -> Row<usize> {
    let mut excess = text::width(&info.name).saturating_sub(widths[NAME]);
    for (column, least) in NARROWEST {
        let given = excess.min(widths[column].saturating_sub(least));
        widths[column] -= given;
        excess -= given;
    }
    widths
}

/// Each of its lines begins with a margin, which is for the host.
pub struct Table {
    captions: Captions,
    widths: Row<usize>,
    /// What the margin leaves.
    cols: usize,
    coloured: bool,
}

impl Table {
    fn new(infos: &[Info], margin_cols: usize) -> Self {
        let captions = Captions::new(infos);
        let terminal = pty::size(stdout()).ok().map(|size| usize::from(size[0]));
        let terminal = terminal.filter(|&cols| cols > 0);
        let cols = terminal.map_or(usize::MAX, |cols| cols.saturating_sub(margin_cols));
        let widths = widths(infos, &captions, cols);
        Self { captions, widths, cols, coloured: output::wants_colour() }
    }

    /// In a pipe, a table that has more rows to come has every column, since they may need any.
    pub fn of_hosts(infos: &[Info], margin_cols: usize, is_whole: bool) -> Self {
        let mut table = Self::new(infos, margin_cols);
        if !is_whole && table.cols == usize::MAX {
            for (width, least) in table.widths.iter_mut().zip(LEAST_WHILE_INCOMPLETE) {
                *width = least.max(*width);
            }
        }
        table
    }

    /// At a terminal, fits it to more rows. Returns whether its heading must be printed again.
    pub fn refit(&mut self, infos: &[Info]) -> bool {
        if self.cols == usize::MAX {
            return false;
        }
        let fitted = widths(infos, &Captions::new(infos), self.cols);
        let has_moved = fitted[..COMMAND] != self.widths[..COMMAND];
        self.widths = fitted;
        has_moved
    }

    /// For the rows of another host, whose sessions are its own.
    pub fn caption(&mut self, infos: &[Info]) {
        self.captions = Captions::new(infos);
    }

    pub fn heading(&self, margin: &str) -> String {
        let styles = [self.coloured.then_some("1"); 8];
        let headings = line(HEADINGS.map(String::from), styles, &self.widths, self.cols);
        match self.coloured && !margin.is_empty() {
            true => format!("\x1b[1m{margin}\x1b[0m{headings}"),
            false => format!("{margin}{headings}"),
        }
    }

    pub fn row(&self, margin: &str, info: &Info) -> String {
        let Self { ref captions, widths, cols, coloured } = *self;
        let mut styles = [None; 8];
        styles[STATE] = coloured.then(|| ui::state_colour(info));
        styles[ACTIVITY] = ui::activity_colour(info).filter(|_| coloured);
        let room = if cols == usize::MAX { [usize::MAX; 8] } else { room_in_row(info, widths) };
        let mut row = cells(info, captions, &room);
        let message = info.activity.message.as_deref().map(text::inert);
        // At a terminal, a message is too important to be cut off with the command.
        if let Some(message) = message.as_ref().filter(|_| cols == usize::MAX) {
            row[COMMAND] += &format!("  {MESSAGE_MARK} {message}");
        }
        let mut lines = margin.to_owned() + &line(row, styles, &widths, cols);
        if let Some(message) = message.filter(|_| cols < usize::MAX) {
            lines += &text::fit("", text::width(margin));
            lines += &(text::cut(&format!("  {MESSAGE_MARK} {message}"), cols) + "\n");
        }
        lines
    }

    /// What is wrong with a host takes the place of all the later columns, and is never cut.
    pub fn host_row(&self, margin: &str, info: &Info, next: Option<&str>) -> String {
        let mut state = format!("{:1$}", info.state.to_string(), self.widths[STATE]);
        if self.coloured {
            state = format!("\x1b[{}m{state}\x1b[0m", ui::state_colour(info));
        }
        let name = text::fit("-", self.widths[NAME]);
        let problem = info.description.as_deref().unwrap_or_default();
        let next = next.map(|next| format!("; {next}")).unwrap_or_default();
        format!("{margin}{name}  {state}  {}\n", text::inert(&format!("{problem}{next}")))
    }
}

pub fn print(infos: Vec<Info>) -> Result<()> {
    let infos = client::in_session_order(infos);
    let table = Table::new(&infos, 0);
    let rows: String = infos.iter().map(|info| table.row("", info)).collect();
    output::print(table.heading("") + &rows)
}

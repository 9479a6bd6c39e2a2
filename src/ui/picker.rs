//! The picker: every harness in a list, above the screen of the one that is selected.

use std::os::fd::AsFd;

use super::colour::state_colour;
use super::keys::{self, ENTER, ESC, Key};
use super::preview::Preview;
use super::roster::Roster;
use super::screen::{self, Screen, fit, styled};
use super::viewer::Viewer;
use super::{dialog, pager};
use crate::client::Action;
use crate::error::Result;
use crate::protocol::{Info, Status};
use crate::session::{self, Command, READ_ONLY};
use crate::sys::clock;
use crate::text;

/// With fewer rows, the list has them all.
const LEAST_ROWS_FOR_PREVIEW: usize = 9;
/// The pointer, the number and the attention mark, before a name.
const MARGIN: usize = 6;
const HINTS: [&str; 3] = [
    "Enter attach  / filter  c shell  s stop  r restart  x remove  ? help  q quit",
    "Enter attach  / filter  ? help  q quit",
    "? help  q quit",
];
const FILTER_HINT: &str = "Enter attach  Tab keep  Esc clear";
const KEYS: &str = "\
Picker

  j k, arrows  move; g and G go to the ends, 0 to 9 to that place
  Enter        attach, or read the history of one that is not running
  [            read its history
  /            filter by name, state, title, command or folder; Tab ends typing
  c            start a shell
  s            stop it, after asking
  r            start it again, after asking if it runs
  x            remove it, after asking
  q, Esc       leave

A ! marks one that has asked for attention.";

pub enum Choice {
    Attach(String),
    Shell,
    Detach,
    Quit,
}

struct Picker<'a> {
    viewer: &'a Viewer<'a>,
    roster: Roster,
    preview: Option<Preview>,
    /// The places in the roster of those that pass the filter.
    listed: Vec<usize>,
    /// The selection follows its name when the list changes, and keeps its row if that has gone.
    selected: String,
    row: usize,
    top: usize,
    filter: String,
    is_filtering: bool,
    after_prefix: bool,
    /// What is to be done to which harness, if the user says yes.
    question: Option<(Action, String)>,
    message: Option<String>,
}

pub fn pick(screen: &mut Screen, viewer: &Viewer, message: Option<String>) -> Result<Choice> {
    let mut picker = Picker {
        viewer,
        roster: Roster::default(),
        preview: None,
        listed: Vec::new(),
        selected: viewer.current.unwrap_or_default().into(),
        row: 0,
        top: 0,
        filter: String::new(),
        is_filtering: false,
        after_prefix: false,
        question: None,
        message,
    };
    loop {
        picker.roster.advance(viewer, clock::monotonic_ms())?;
        picker.message = picker.roster.refusal.take().or(picker.message);
        picker.relist();
        while let Some(key) = screen.key() {
            if let Some(choice) = picker.take(key, screen)? {
                return Ok(choice);
            }
        }
        picker.follow_selection()?;
        picker.draw(screen);
        let (roster, preview) = (&picker.roster, picker.preview.as_ref());
        let clients = roster.client.iter().chain(preview.map(|preview| &preview.client));
        let deadline = roster.deadline().into_iter().chain(preview.and_then(|it| it.due)).min();
        screen.wait(&clients.map(AsFd::as_fd).collect::<Vec<_>>(), deadline)?;
    }
}

impl Picker<'_> {
    fn info(&self) -> Option<&Info> {
        self.listed.get(self.row).map(|&place| &self.roster.infos[place])
    }

    fn title(&self, info: &Info) -> String {
        let title = info.title.clone().filter(|title| !title.is_empty());
        title.or(info.description.clone()).unwrap_or_else(|| info.command_line())
    }

    fn relist(&mut self) {
        let (infos, filter) = (&self.roster.infos, self.filter.to_lowercase());
        let passes = |info: &Info| {
            let (state, command) = (info.status().to_string(), info.command_line());
            let about = [&info.name, &state, &self.title(info), &command, &*info.workdir.text()];
            let about = about.join(" ").to_lowercase();
            filter.split(' ').all(|word| about.contains(word))
        };
        self.listed =
            (0..infos.len()).filter(|&at| filter.is_empty() || passes(&infos[at])).collect();
        let row = self.listed.iter().position(|&place| infos[place].name == self.selected);
        self.select(row.unwrap_or(self.row));
    }

    fn select(&mut self, row: usize) {
        self.row = row.min(self.listed.len().saturating_sub(1));
        if let Some(info) = self.info() {
            self.selected = info.name.clone();
        }
    }

    fn follow_selection(&mut self) -> Result<()> {
        let name = self.info().map(|info| &info.name);
        if name != self.preview.as_ref().map(|preview| &preview.name) {
            self.preview = name.map(|name| Preview::open(self.viewer, name)).transpose()?;
        }
        self.preview.as_mut().map_or(Ok(()), |preview| preview.advance(clock::monotonic_ms()))
    }

    fn take(&mut self, key: Key, screen: &mut Screen) -> Result<Option<Choice>> {
        use Key::*;
        self.message = None;
        if let Some((action, name)) = self.question.take() {
            if dialog::is_yes(key) && self.roster.infos.iter().any(|info| info.name == name) {
                self.roster.request(action, &name)?;
            }
            return Ok(None);
        }
        let follows_prefix = std::mem::replace(&mut self.after_prefix, self.viewer.is_prefix(key));
        if follows_prefix
            && matches!(key, Char(key) if Command::of_key(key) == Some(Command::Detach))
        {
            return Ok(Some(Choice::Detach));
        }
        if self.is_filtering && keys::edit(&mut self.filter, key) {
            self.relist();
            return Ok(None);
        }
        let page = self.list_height(screen.rows);
        match key {
            Char('\t') if self.is_filtering => self.is_filtering = false,
            Down | Char('j' | '\x0e' | '\t') => self.select(self.row + 1),
            Up | Char('k' | '\x10') => self.select(self.row.saturating_sub(1)),
            PageDown => self.select(self.row + page),
            PageUp => self.select(self.row.saturating_sub(page)),
            Home | Char('g') => self.select(0),
            End | Char('G') => self.select(usize::MAX),
            Char(digit @ '0'..='9') => {
                let row = self.listed.iter().position(|&at| at == digit as usize - '0' as usize);
                self.select(row.unwrap_or(self.row));
            }
            Char('/') => self.is_filtering = true,
            Char(ESC) if self.is_filtering || !self.filter.is_empty() => {
                self.is_filtering = false;
                self.filter.clear();
                self.relist();
            }
            Char('q' | ESC | '\x03') => return Ok(Some(Choice::Quit)),
            Char('?' | 'h') => dialog::read(screen, self.viewer, KEYS, false)?,
            Char('\x0c') => screen.forget(),
            Char('c' | 's' | 'r' | 'x') if self.viewer.read_only => {
                self.message = Some(READ_ONLY.into());
            }
            Char('c') => return Ok(Some(Choice::Shell)),
            Char(key) => return self.act_on_selected(key, screen),
            _ => {}
        }
        Ok(None)
    }

    fn act_on_selected(&mut self, key: char, screen: &mut Screen) -> Result<Option<Choice>> {
        let Some(info) = self.info() else { return Ok(None) };
        let at_rest = info.state.is_at_rest();
        let name = info.name.clone();
        match key {
            ENTER | '\n' if !at_rest => return Ok(Some(Choice::Attach(name))),
            ENTER | '\n' | '[' => {
                self.is_filtering = false;
                self.message = pager::page(screen, self.viewer, &name)?;
            }
            's' if at_rest => self.message = Some(format!("{name} is not running")),
            's' => self.question = Some((Action::Stop, name)),
            'r' if at_rest => self.roster.request(Action::Start, &name)?,
            'r' => self.question = Some((Action::Restart, name)),
            'x' => self.question = Some((Action::Remove, name)),
            _ => {}
        }
        Ok(None)
    }

    fn list_height(&self, rows: usize) -> usize {
        let room = rows.saturating_sub(2);
        let room = if rows < LEAST_ROWS_FOR_PREVIEW { room } else { room / 2 };
        room.min(self.listed.len()).max(1)
    }

    fn draw(&mut self, screen: &mut Screen) {
        let (cols, height) = (screen.cols, self.list_height(screen.rows));
        self.top = self.top.clamp((self.row + 1).saturating_sub(height), self.row);
        self.top = self.top.min(self.listed.len().saturating_sub(height));
        let mut rows = if self.roster.infos.is_empty() {
            self.welcome(cols)
        } else {
            self.table(cols, height)
        };
        if screen.rows < 3 && rows.len() > 1 {
            rows.remove(0);
        }
        if let Some((preview, info)) = self.preview.as_ref().zip(self.info())
            && screen.rows > rows.len() + 2
        {
            let about = info.problem.as_ref().map(|it| format!(": {it}")).unwrap_or_default();
            let label =
                format!("── {}{about} ({}/{}) ", info.name, self.row + 1, self.listed.len());
            let rule = "─".repeat(cols.saturating_sub(text::width(&text::inert(&label))));
            rows.push(styled("2", &(label + &rule), cols));
            rows.extend(preview.rows(cols, screen.rows - 1 - rows.len()));
        }
        let footer = match (&self.question, &self.message) {
            (Some((action, name)), _) => session::question(action.word(), name, cols),
            (_, Some(message)) => message.clone(),
            _ if self.is_filtering => {
                let (mut footer, col) = screen::prompt('/', &self.filter, cols);
                if col + FILTER_HINT.len() < cols {
                    let room = cols - col;
                    footer += &styled("2", &format!("{FILTER_HINT:>room$}"), room);
                }
                return screen.draw(rows, footer, Some((screen.rows - 1, col)));
            }
            _ if !self.filter.is_empty() => format!("/{}  Esc shows all  q quit", self.filter),
            _ if self.roster.infos.is_empty() => "c shell  q quit".into(),
            _ => HINTS.into_iter().find(|hint| hint.len() < cols).unwrap_or(HINTS[2]).into(),
        };
        screen.draw(rows, screen::bar(&format!(" {footer}"), cols), None);
    }

    fn welcome(&self, cols: usize) -> Vec<String> {
        let mut page = String::from(
            "Nothing is running.\n\n\
             Press c for a shell, or q and then:\n\n  \
             harness run PROGRAM  start a program\n  \
             harness up           start a project\n  \
             harness help         see all verbs\n\n",
        );
        if self.viewer.prefix.0.is_some() {
            let prefix = self.viewer.prefix.name();
            page += &format!("Inside, {prefix} d leaves it running and {prefix} ? lists the keys.");
        }
        page.lines().map(|line| styled("0", &format!(" {line}"), cols)).collect()
    }

    /// The headings and the rows in view. As it narrows, titles give way first and then names.
    fn table(&self, cols: usize, height: usize) -> Vec<String> {
        let infos = &self.roster.infos;
        // Attention has a mark of its own here.
        let state = |info: &Info| Status { attention: false, ..info.status() }.to_string();
        let (mut name_cols, mut state_cols) = (4, 7);
        for &place in &self.listed {
            name_cols = name_cols.max(text::width(&text::inert(&infos[place].name)));
            state_cols = state_cols.max(state(&infos[place]).len());
        }
        let state_cols = state_cols.min((cols / 4).max(7));
        let name_cols = name_cols.min(cols.saturating_sub(MARGIN + state_cols + 7).max(10));
        let line = |cells: [&str; 5], style: &str, state_style: &str| {
            let [margin, name, state, age, title] = cells;
            let pieces = [
                (format!("{margin:MARGIN$}{}  ", fit(name, name_cols)), style),
                (fit(state, state_cols), state_style),
                (format!("  {age:>3}  {title}"), style),
            ];
            let (mut line, mut room) = (String::new(), cols);
            for (at, (piece, style)) in pieces.iter().enumerate() {
                let width = if at == 2 { room } else { room.min(text::width(piece)) };
                line += &styled(style, &fit(piece.trim_end(), width), width);
                room -= width;
            }
            line
        };
        let mut rows = vec![line(["", "NAME", "STATE", "AGE", "TITLE"], "1", "1")];
        for (row, &place) in self.listed.iter().enumerate().skip(self.top).take(height) {
            let (info, is_selected) = (&infos[place], row == self.row);
            let margin = format!(
                "{} {} {}",
                if is_selected { '>' } else { ' ' },
                char::from_digit(place as u32, 10).unwrap_or(' '),
                if info.attention { '!' } else { ' ' },
            );
            let age = info.age_s.map_or("-".into(), text::age);
            let (style, state_style) = match is_selected {
                true => ("7", "7"),
                false => (if info.attention { "1" } else { "0" }, state_colour(info)),
            };
            rows.push(line(
                [&margin, &info.name, &state(info), &age, &self.title(info)],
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

//! The picker: every harness in a list, above the screen of the one that is selected.

use std::os::fd::AsFd;

use super::history::History;
use super::keys::{self, ENTER, ESC, Key};
use super::listing::{Listing, title};
use super::others::Others;
use super::pager::Paged;
use super::preview::Preview;
use super::roster::Roster;
use super::screen::{self, Screen, styled};
use super::viewer::Viewer;
use super::{dialog, pager};
use crate::client::Action;
use crate::error::Result;
use crate::hosts::{Address, Fleet};
use crate::protocol::request::Rename;
use crate::protocol::{Info, is_loop_death};
use crate::session::{self, READ_ONLY};
use crate::sys::clock;
use crate::text;

/// With fewer rows, the list has them all.
const LEAST_ROWS_FOR_PREVIEW: usize = 9;
const HINTS: [&str; 3] = [
    "Enter attach  / filter  c shell  , rename  s stop  x remove  ? help  q quit",
    "Enter attach  / filter  ? help  q quit",
    "? help  q quit",
];
const FILTER_HINT: &str = "Enter attach  Tab keep  Esc clear";
const RENAME_HINT: &str = "Enter set  Esc cancel";
const KEYS: &str = "\
Picker

  j k, arrows  move; g and G go to the ends, 0 to 9 to that place
  Enter        attach; of one that has ended and is not kept, read the history
  [            read its history
  /            filter by any word of its row or its command; Tab ends typing
  c            start a shell, in a new session
  , $          label it, or its session; an empty label takes it off
  s            stop it, after asking
  r            start it again, after asking if it runs
  x            remove it, after asking
  q, Esc       leave

A ! marks one that has asked for attention.
On the row of a host, Enter logs in and opens its picker, and r tries it again.";

pub enum Choice {
    Attach(String),
    /// To a harness on another host, or to that host's own picker.
    Visit(Address),
    Shell,
    Detach,
    Quit,
}

struct Picker<'a> {
    viewer: &'a Viewer<'a>,
    roster: Roster,
    others: Others<'a>,
    preview: Option<Preview>,
    /// The places in the roster of those that pass the filter.
    listed: Vec<usize>,
    /// The selection follows its name when the list changes, and keeps its row if that has gone.
    selected: Address,
    row: usize,
    top: usize,
    filter: String,
    is_filtering: bool,
    after_prefix: bool,
    /// What is to be done to which harness, if the user says yes.
    question: Option<(Action, Address)>,
    /// A label that is being typed, and the host that it is for.
    renaming: Option<(Rename, Option<String>)>,
    message: Option<String>,
}

/// It starts at `selected`, or else at the harness that the user came from.
pub fn pick(
    screen: &mut Screen,
    viewer: &Viewer,
    fleet: &mut Fleet,
    selected: Option<Address>,
    message: Option<String>,
) -> Result<Choice> {
    let mut roster = Roster::default();
    roster.take_others(fleet.rows());
    let mut picker = Picker {
        viewer,
        roster,
        others: Others::new(fleet),
        preview: None,
        listed: Vec::new(),
        selected: selected.unwrap_or_else(|| Address::here(viewer.current.unwrap_or_default())),
        row: 0,
        top: 0,
        filter: String::new(),
        is_filtering: false,
        after_prefix: false,
        question: None,
        renaming: None,
        message,
    };
    loop {
        picker.roster.advance(viewer, clock::monotonic_ms())?;
        picker.others.fleet.advance();
        if picker.others.fleet.take_news() {
            picker.roster.take_others(picker.others.fleet.rows());
        }
        let refusal = picker.roster.refusal.take().or_else(|| picker.others.take_refusal());
        picker.message = refusal.or(picker.message);
        picker.relist();
        while let Some(key) = screen.key() {
            if let Some(choice) = picker.take(key, screen)? {
                return Ok(choice);
            }
        }
        picker.follow_selection()?;
        picker.draw(screen);
        let roster = &picker.roster;
        let preview = picker.preview.as_ref();
        let clients = roster.client.iter().chain(preview.map(|preview| &preview.client));
        let fleet = &picker.others.fleet;
        let watched: Vec<_> = clients.map(AsFd::as_fd).chain([fleet.as_fd()]).collect();
        let deadlines = [roster.deadline(), preview.and_then(|it| it.due), fleet.deadline()];
        screen.wait(&watched, deadlines.into_iter().flatten().min())?;
    }
}

impl Picker<'_> {
    fn info(&self) -> Option<&Info> {
        self.listed.get(self.row).map(|&place| &self.roster.infos[place])
    }

    fn relist(&mut self) {
        let Roster { infos, captions, .. } = &self.roster;
        let filter = self.filter.to_lowercase();
        let passes = |info: &Info| {
            let state = info.status().to_string();
            let command = info.command_line();
            let window = captions.window(info, usize::MAX).unwrap_or_default();
            let folder = captions.folder(info, usize::MAX);
            let cwd = info.cwd.as_ref().unwrap_or(&info.workdir).text();
            let workdir = info.workdir.text();
            let about: [&str; 9] = [
                &Address::of(info).to_string(),
                &info.session,
                &window,
                &state,
                &title(info),
                &command,
                &folder,
                &cwd,
                &workdir,
            ];
            let about = about.join(" ").to_lowercase();
            filter.split(' ').all(|word| about.contains(word))
        };
        self.listed =
            (0..infos.len()).filter(|&at| filter.is_empty() || passes(&infos[at])).collect();
        let row = self.listed.iter().position(|&place| self.selected.is(&infos[place]));
        self.select(row.unwrap_or(self.row));
    }

    fn select(&mut self, row: usize) {
        self.row = row.min(self.listed.len().saturating_sub(1));
        if let Some(info) = self.info() {
            self.selected = Address::of(info);
        }
    }

    fn follow_selection(&mut self) -> Result<()> {
        self.others.follow(self.info().map(Address::of).unwrap_or_default());
        let name = self.info().filter(|info| info.host.is_none()).map(|info| &info.name);
        let is_stale =
            self.roster.has_server() && self.preview.iter().any(|it| it.client.is_stored);
        if is_stale || name != self.preview.as_ref().map(|preview| &preview.name) {
            self.preview = name.map(|name| Preview::open(self.viewer, name)).transpose()?;
        }
        let Some(preview) = &mut self.preview else { return Ok(()) };
        match preview.advance(clock::monotonic_ms()) {
            Err(error) if is_loop_death(&error) => {
                *preview = Preview::open(self.viewer, &preview.name)?;
                Ok(())
            }
            outcome => outcome,
        }
    }

    fn take(&mut self, key: Key, screen: &mut Screen) -> Result<Option<Choice>> {
        use Key::*;
        self.message = None;
        if let Some((action, address)) = self.question.take() {
            if dialog::is_yes(key) && self.roster.infos.iter().any(|info| address.is(info)) {
                self.request(action, address)?;
            }
            return Ok(None);
        }
        let is_typing = self.typing().is_some();
        if self.viewer.detaches(key, &mut self.after_prefix, is_typing) {
            return Ok(Some(Choice::Detach));
        }
        if let Some((rename, host)) = self.renaming.take() {
            return self.type_label(rename, host, key).map(|()| None);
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
            Char('c' | 's' | 'r' | 'x' | ',' | '$') if self.viewer.read_only => {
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
        let can_resume = info.can_resume() && !self.viewer.read_only;
        let address = Address::of(info);
        let Address { name, host } = address.clone();
        match key {
            ENTER | '\n' if !at_rest || can_resume => {
                return Ok(Some(if host.is_some() {
                    Choice::Visit(address)
                } else {
                    Choice::Attach(name)
                }));
            }
            _ if info.is_host() => {
                if key == 'r'
                    && let Some(host) = host.and_then(|host| self.others.fleet.host(&host))
                {
                    host.retry();
                }
            }
            ENTER | '\n' | '[' => {
                self.is_filtering = false;
                let mut history = match &host {
                    Some(host) => History::There(self.others.fleet, host),
                    None => History::Here(self.viewer.connect()?.into()),
                };
                match pager::page_from(&mut history, screen, self.viewer, &name)? {
                    Paged::Closed(message) => self.message = message,
                    Paged::Detach => return Ok(Some(Choice::Detach)),
                }
            }
            's' if at_rest => self.message = Some(format!("{address} is not running")),
            's' => self.question = Some((Action::Stop, address)),
            'r' if at_rest => self.request(Action::Start, address)?,
            'r' => self.question = Some((Action::Restart, address)),
            'x' => self.question = Some((Action::Remove, address)),
            ',' | '$' => {
                self.renaming =
                    Some((Rename { name, label: String::new(), session: key == '$' }, host));
            }
            _ => {}
        }
        Ok(None)
    }

    fn request(&mut self, action: Action, Address { name, host }: Address) -> Result<()> {
        match host {
            Some(host) => self.others.request(action, &host, name),
            None => self.roster.request(self.viewer, action, &name)?,
        }
        Ok(())
    }

    fn type_label(&mut self, mut rename: Rename, host: Option<String>, key: Key) -> Result<()> {
        match key {
            Key::Char(ESC | '\x03' | '\x07') => {}
            Key::Char(ENTER | '\n') => match host.and_then(|host| self.others.fleet.host(&host)) {
                Some(host) => host.act(&rename),
                None => self.roster.rename(self.viewer, &rename)?,
            },
            _ => {
                keys::edit(&mut rename.label, key);
                self.renaming = Some((rename, host));
            }
        }
        Ok(())
    }

    /// What comes before the text that is being typed, that text, and a hint.
    fn typing(&self) -> Option<(&str, &str, &str)> {
        match &self.renaming {
            Some((Rename { label, session: true, .. }, _)) => {
                Some(("session's label: ", label, RENAME_HINT))
            }
            Some((Rename { label, .. }, _)) => Some(("label: ", label, RENAME_HINT)),
            None => self.is_filtering.then_some(("/", &self.filter, FILTER_HINT)),
        }
    }

    fn list_height(&self, rows: usize) -> usize {
        let room = rows.saturating_sub(2);
        let room = if rows < LEAST_ROWS_FOR_PREVIEW { room } else { room / 2 };
        room.min(self.listed.len()).max(1)
    }

    fn draw(&mut self, screen: &mut Screen) {
        let cols = screen.cols;
        let height = self.list_height(screen.rows);
        self.top = self.top.clamp((self.row + 1).saturating_sub(height), self.row);
        self.top = self.top.min(self.listed.len().saturating_sub(height));
        let mut rows = if self.roster.infos.is_empty() {
            self.welcome(cols)
        } else {
            let Roster { infos, captions, .. } = &self.roster;
            Listing {
                infos,
                captions,
                listed: &self.listed,
                selected: self.row,
                top: self.top,
                height,
            }
            .rows(cols)
        };
        if screen.rows < 3 && rows.len() > 1 {
            rows.remove(0);
        }
        if let Some(info) = self.info()
            && screen.rows > rows.len() + 2
        {
            let about = info.problem.as_ref().map(|it| format!(": {it}")).unwrap_or_default();
            let label =
                format!("── {}{about} ({}/{}) ", self.selected, self.row + 1, self.listed.len());
            let rule = "─".repeat(cols.saturating_sub(text::width(&text::inert(&label))));
            rows.push(styled("2", &(label + &rule), cols));
            let height = screen.rows - 1 - rows.len();
            rows.extend(match &self.preview {
                Some(preview) => preview.picture.rows(cols, height),
                None => self.others.preview(cols, height),
            });
        }
        let footer = match (&self.question, &self.message, self.typing()) {
            (Some((action, address)), ..) => {
                session::question(action.word(), &address.to_string(), cols)
            }
            (_, Some(message), _) => message.clone(),
            (.., Some((sign, typed, hint))) => {
                let (mut footer, col) = screen::prompt(sign, typed, cols);
                if col + hint.len() < cols {
                    let room = cols - col;
                    footer += &styled("2", &format!("{hint:>room$}"), room);
                }
                screen.draw(rows, footer, Some((screen.rows - 1, col)));
                return;
            }
            _ if !self.filter.is_empty() => format!("/{}  Esc shows all  q quit", self.filter),
            _ if self.roster.infos.is_empty() => "c shell  q quit".into(),
            _ => HINTS.into_iter().find(|hint| hint.len() < cols).unwrap_or(HINTS[2]).into(),
        };
        screen.draw(rows, session::message_row(&footer, cols), None);
    }

    fn welcome(&self, cols: usize) -> Vec<String> {
        let mut page = String::from(
            "Nothing is running.\n\n\
             Press c for a shell, or q and then:\n\n  \
             harness run PROGRAM  start a program\n  \
             harness up           start a project\n  \
             harness help         see all verbs\n\n",
        );
        if let Some(prefix) = self.viewer.keymap.prefix() {
            page += &format!("Inside, {prefix} d leaves it running and {prefix} ? lists the keys.");
        }
        page.lines().map(|line| styled("0", &format!(" {line}"), cols)).collect()
    }
}

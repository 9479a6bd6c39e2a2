//! One session as screen's flags see it: `PID.NAME`, with the windows that are running.

use crate::client::Client;
use crate::error::{Code, Error, Result};
use crate::protocol::Info;
use crate::protocol::request::Detach;

/// For a serial line with no stand-in. No process has it, whereas a script's `kill 0` would end the script.
const NO_PID: i32 = 4_194_304;

pub struct Session {
    pub short_name: String,
    /// In the order of their numbers, and never empty.
    pub windows: Vec<Info>,
    /// It is one harness that was named by itself, whatever else its session has.
    pub is_one_window: bool,
}

/// Whether screen would list it: its program runs, or `zombie` has kept it.
pub fn is_window(info: &Info) -> bool {
    info.is_running() || info.zombie
}

/// A label, or what `-t` gave, or else the program's name.
pub fn window_title(info: &Info) -> String {
    // A first window is labelled with its session's name.
    let label = info.telling_label().filter(|&label| label != info.session_title());
    let program = info.command.first().and_then(|program| program.path().file_name());
    let title = label.map(String::from).or(info.description.clone());
    title.unwrap_or_else(|| program.unwrap_or_default().to_string_lossy().into())
}

impl Session {
    pub fn of_windows(windows: Vec<Info>) -> Self {
        Self { short_name: windows[0].session_title().into(), windows, is_one_window: false }
    }

    pub fn of_harness(info: Info) -> Self {
        let short_name = info.label.as_ref().unwrap_or(&info.name).clone();
        Self { short_name, windows: vec![info], is_one_window: true }
    }

    pub fn first(&self) -> &Info {
        &self.windows[0]
    }

    /// Its stand-in's. One that our own verbs or an old server started has none.
    fn pid(&self) -> Option<i32> {
        self.first().session_pid.filter(|_| !self.is_one_window).or(self.first().pid)
    }

    pub fn full_name(&self) -> String {
        format!("{}.{}", self.pid().unwrap_or(NO_PID), self.short_name)
    }

    pub fn is_named(&self, name: &str) -> bool {
        let first = self.first();
        let is_pid =
            [self.pid(), first.pid].into_iter().flatten().any(|pid| pid.to_string() == name);
        let own = if self.is_one_window { &first.name } else { first.session_name() };
        let is_numbered = |session| format!("{session}:{}", first.window) == name;
        let is_by_window =
            |it: &Info| it.pid.is_some_and(|pid| format!("{pid}.{}", self.short_name) == name);
        is_pid
            || self.windows.iter().any(is_by_window)
            || [&self.short_name, own, &self.full_name()].contains(&name)
            || self.is_one_window
                && [first.session_title(), &first.session].into_iter().any(is_numbered)
    }

    pub fn starts_with(&self, start: &str) -> bool {
        self.short_name.starts_with(start)
            || start.contains('.') && self.full_name().starts_with(start)
    }

    pub fn is_attached(&self) -> bool {
        self.windows.iter().any(|info| info.viewers > 0)
    }

    /// A harness that was named by itself is window 0.
    pub fn number_of(&self, info: &Info) -> u32 {
        if self.is_one_window { 0 } else { info.window }
    }

    /// By its number, its title, or the start of that.
    pub fn window(&self, window: &str) -> Result<&Info> {
        let is_number = window.parse::<u32>().is_ok();
        let is_begun = |info: &&Info| !is_number && window_title(info).starts_with(window);
        self.named_window(window).or_else(|error| self.windows.iter().find(is_begun).ok_or(error))
    }

    /// By its number or its whole title.
    pub fn named_window(&self, window: &str) -> Result<&Info> {
        let numbered = self.windows.iter().find(|it| self.number_of(it).to_string() == window);
        let titled = || self.windows.iter().find(|info| window_title(info) == window);
        numbered.or_else(titled).ok_or_else(|| {
            Error::new(Code::BadRequest, format!("{} has no window '{window}'", self.short_name))
                .next("-Q windows lists those that it has")
        })
    }

    pub fn detach(&self, client: &mut Client) -> Result<()> {
        for info in self.windows.iter().filter(|info| info.viewers > 0) {
            client.call(&Detach { name: info.name.clone() })?;
        }
        Ok(())
    }
}

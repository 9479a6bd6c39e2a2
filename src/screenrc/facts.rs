//! What a format string can tell of, and the text that each of its letters stands for.

use super::qualifiers::Qualifiers;
use crate::limits::FORMAT_CHARACTERS;

const DAYS: [&str; 7] =
    ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];
const MONTHS: &str =
    "January February March April May June July August September October November December";

#[derive(Clone, Copy, Default)]
pub struct Time {
    pub year: u32,
    /// These two are from 0, which is January and Sunday.
    pub month: u32,
    pub weekday: u32,
    pub day: u32,
    pub hour: u32,
    pub minute: u32,
    pub second: u32,
}

impl Time {
    pub fn of([year, month, day, weekday, hour, minute, second]: [u32; 7]) -> Self {
        Self { year, month, weekday, day, hour, minute, second }
    }
}

#[derive(Clone, Default)]
pub struct Listed {
    pub number: u32,
    pub title: String,
    /// Such as `!` for a bell.
    pub flags: String,
    /// It was shown before the present one.
    pub is_other: bool,
    pub is_silent: bool,
}

#[derive(Clone, Default)]
pub struct Facts<'a> {
    /// In the order of their numbers.
    pub windows: &'a [Listed],
    /// The number of the window that the line is about.
    pub number: u32,
    /// That window's own status line, which is its terminal's title, and its command.
    pub status: &'a str,
    pub command: &'a [String],
    /// The line is the caption of the region in focus.
    pub has_focus: bool,
    pub session: &'a str,
    pub pid: Option<i32>,
    pub host: &'a str,
    pub time: Time,
    pub load: [f64; 3],
    pub backticks: &'a [(u32, String)],
}

/// As `%Lw` has it. `current` gets a star.
pub fn window_list(windows: &[Listed], current: Option<u32>) -> String {
    windows.iter().map(|it| it.entry(current, true)).collect::<Vec<_>>().join("  ")
}

impl Listed {
    pub(super) fn entry(&self, current: Option<u32>, has_flags: bool) -> String {
        let mark = match current {
            Some(current) if current == self.number => "*",
            Some(_) if has_flags && self.is_other => "-",
            _ => "",
        };
        let flags = if has_flags { &self.flags[..] } else { "" };
        format!("{}{mark}{flags} {}", self.number, self.title)
    }

    /// The name of the rendition that sets it apart in a list, and the usual one.
    pub(super) fn alert(&self) -> Option<(&str, &str)> {
        match self {
            Self { flags, .. } if flags.contains('@') => Some(("monitor", "=b")),
            Self { flags, .. } if flags.contains('!') => Some(("bell", "=ub")),
            Self { is_silent, .. } => is_silent.then_some(("silence", "=u")),
        }
    }
}

impl Facts<'_> {
    pub(super) fn value(&self, letter: char, with: &Qualifiers) -> String {
        let Time { year, month, weekday, day, hour, minute, second } = self.time;
        let window = self.windows.iter().find(|it| it.number == self.number);
        let name = |name: &str| name[..if with.long { name.len() } else { 3 }].to_owned();
        let clock = |hour: u32| match with.zero {
            true => format!("{hour:02}:{minute:02}"),
            false => format!("{hour:2}:{minute:02}"),
        };
        match letter {
            'n' => format!("{:1$}", self.number, with.number.min(FORMAT_CHARACTERS)),
            't' => window.map(|it| it.title.clone()).unwrap_or_default(),
            'f' => window.map(|it| it.flags.clone()).unwrap_or_default(),
            'p' => self.pid.map(|pid| pid.to_string()).unwrap_or_default(),
            'x' => self.command.join(" "),
            'X' => self.command.first().cloned().unwrap_or_default(),
            'H' => self.host.into(),
            'S' => self.session.into(),
            'e' => " UTF-8".into(),
            'l' => self.load.map(|load| format!("{load:.2}")).join(" "),
            'c' => clock(hour),
            'C' => clock((hour + 11) % 12 + 1),
            's' => format!("{second:02}"),
            'a' => if hour < 12 { "am" } else { "pm" }.into(),
            'A' => if hour < 12 { "AM" } else { "PM" }.into(),
            'd' => format!("{day:02}"),
            'D' => name(DAYS[weekday as usize % 7]),
            'm' => format!("{:02}", month + 1),
            'M' => MONTHS.split(' ').nth(month as usize).map(name).unwrap_or_default(),
            'y' => format!("{:02}", year % 100),
            'Y' => year.to_string(),
            // Other users, a prefix that has been typed, and copy mode.
            'u' | 'E' | 'P' => String::new(),
            _ => format!("{}{letter}", self.number),
        }
    }
}

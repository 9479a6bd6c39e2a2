//! The `%` escapes of `hardstatus`, `caption` and `logfile`.

use std::cmp::Ordering;

use super::line::{Column, Piece, lay_out};
use super::pen::Pen;
use crate::limits::FORMAT_CHARACTERS;
use crate::protocol::Profile;
use crate::text;

/// Takes the place of `%` in a backtick's output and in a window's own status.
const INNER_ESCAPE: char = '\x05';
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

/// What a format string can tell of.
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

/// What may stand between `%` and its letter, in this order.
#[derive(Default)]
struct Qualifiers {
    plus: bool,
    minus: bool,
    zero: bool,
    number: usize,
    long: bool,
}

/// The part after a `%?`.
struct Condition {
    /// What to go back to if the part is left out.
    pieces: usize,
    pens: usize,
    holds: bool,
    /// The part is the one after `%:`.
    is_otherwise: bool,
}

struct Reader<'a> {
    facts: &'a Facts<'a>,
    alert_renditions: &'a [(String, String)],
    pieces: Vec<(Piece, Pen)>,
    /// Every pen so far, each with the place of the one that `%{-}` leads back to.
    pens: Vec<(Pen, usize)>,
    /// How many there were at the last cell.
    pens_used: usize,
    condition: Option<Condition>,
    /// The characters that it may still read or write.
    room: usize,
}

/// A row of `cols` columns. One that `stands_out` starts in the profile's rendition, and is filled
/// to its end with its last colours.
pub fn draw(
    format: &str,
    facts: &Facts,
    profile: &Profile,
    stands_out: bool,
    cols: usize,
) -> String {
    let standout = profile.rendition.as_ref().and_then(|it| Pen::standout().changed(it));
    let pen = if stands_out { standout.unwrap_or(Pen::standout()) } else { Pen::default() };
    let mut reader = Reader::of(format, facts, &profile.alert_renditions, pen);
    let last =
        if stands_out { reader.pen_after_end().coloured(&profile.attribute_colours) } else { pen };
    for (_, pen) in &mut reader.pieces {
        *pen = pen.coloured(&profile.attribute_colours);
    }
    lay_out(&reader.pieces, last, cols)
}

/// The text alone, for a file's name or a message.
pub fn plain(format: &str, facts: &Facts) -> String {
    let character = |(piece, _)| if let Piece::Character(c) = piece { Some(c) } else { None };
    let pieces = Reader::of(format, facts, &[], Pen::default()).pieces;
    pieces.into_iter().filter_map(character).collect()
}

/// Whether a format has an escape with one of these letters.
pub fn has_escape(format: &str, letters: &str) -> bool {
    format.split('%').skip(1).any(|mut escape| {
        Qualifiers::take(&mut escape);
        escape.starts_with(|c| letters.contains(c))
    })
}

/// As `%Lw` has it. `current` gets a star.
pub fn window_list(windows: &[Listed], current: Option<u32>) -> String {
    windows.iter().map(|it| it.entry(current, true)).collect::<Vec<_>>().join("  ")
}

impl Listed {
    fn entry(&self, current: Option<u32>, has_flags: bool) -> String {
        let mark = match current {
            Some(current) if current == self.number => "*",
            Some(_) if has_flags && self.is_other => "-",
            _ => "",
        };
        let flags = if has_flags { &self.flags[..] } else { "" };
        format!("{}{mark}{flags} {}", self.number, self.title)
    }

    /// The name of the rendition that sets it apart in a list, and the usual one.
    fn alert(&self) -> Option<(&str, &str)> {
        match self {
            Self { flags, .. } if flags.contains('@') => Some(("monitor", "=b")),
            Self { flags, .. } if flags.contains('!') => Some(("bell", "=ub")),
            Self { is_silent, .. } => is_silent.then_some(("silence", "=u")),
        }
    }
}

impl Qualifiers {
    fn take(rest: &mut &str) -> Self {
        let mut take = |c| rest.strip_prefix(c).map(|after| *rest = after).is_some();
        let (plus, minus, zero) = (take('+'), take('-'), take('0'));
        let after = rest.trim_start_matches(|c: char| c.is_ascii_digit());
        let number = rest[..rest.len() - after.len()].parse::<u16>().unwrap_or(0).into();
        *rest = after.strip_prefix('L').unwrap_or(after);
        Self { plus, minus, zero, number, long: rest.len() < after.len() }
    }

    fn padding(&self, pads: bool) -> Piece {
        let is_bare = self.number == 0 && !self.zero && !self.plus;
        let column = match *self {
            _ if is_bare && pads && !self.long => return Piece::Fill,
            _ if is_bare && !pads => Column::FromRight(0),
            Self { minus: true, number, .. } => Column::FromRight(number),
            Self { plus: true, zero: true, number, .. } => Column::Further(number),
            Self { plus: true, number, .. } => Column::FurtherPercent(number),
            Self { zero: true, number, .. } => Column::At(number),
            Self { number, .. } => Column::Percent(number),
        };
        Piece::Stop { column, pads, cuts: !self.long }
    }
}

impl<'a> Reader<'a> {
    fn of(
        format: &str,
        facts: &'a Facts,
        alert_renditions: &'a [(String, String)],
        pen: Pen,
    ) -> Self {
        let pens = vec![(pen, 0)];
        let mut reader = Self {
            facts,
            alert_renditions,
            pieces: Vec::new(),
            pens,
            pens_used: 1,
            condition: None,
            room: FORMAT_CHARACTERS,
        };
        reader.read(format, '%');
        if reader.condition.as_ref().is_some_and(|it| !it.is_otherwise) {
            reader.end_part();
        }
        reader
    }

    fn pen(&self) -> Pen {
        self.pens[self.pens.len() - 1].0
    }

    /// Of several changes after the last cell, screen takes only the first.
    fn pen_after_end(&self) -> Pen {
        self.pens.get(self.pens_used).map_or(self.pen(), |it| it.0)
    }

    fn push(&mut self, piece: Piece) {
        if !matches!(piece, Piece::Mark { .. } | Piece::Stop { pads: false, .. }) {
            self.pens_used = self.pens.len();
        }
        self.pieces.push((piece, self.pen()));
    }

    /// What would make the terminal act is left out.
    fn write(&mut self, c: char) {
        let c = if c == '\t' { ' ' } else { c };
        let mut buffer = [0; 4];
        let alone = &*c.encode_utf8(&mut buffer);
        if text::inert(alone) == alone {
            self.push(Piece::Character(c));
        }
    }

    fn next(&mut self, rest: &mut &str) -> Option<char> {
        self.room = self.room.checked_sub(1)?;
        let c = rest.chars().next()?;
        *rest = &rest[c.len_utf8()..];
        Some(c)
    }

    fn read(&mut self, mut rest: &str, escape: char) {
        while let Some(c) = self.next(&mut rest) {
            if c != escape {
                self.write(c);
                continue;
            }
            let with = Qualifiers::take(&mut rest);
            let Some(letter) = self.next(&mut rest) else { return };
            match letter {
                _ if letter == escape => self.write(letter),
                '{' => {
                    let Some((change, after)) = rest.split_once('}') else { return };
                    self.change_pen(change);
                    rest = after;
                }
                '?' if self.condition.is_none() => self.begin_part(false, false),
                '?' => _ = self.end_part(),
                ':' => {
                    if let Some(holds) = self.end_part() {
                        self.begin_part(!holds, true);
                    }
                }
                '=' | '<' => self.push(with.padding(letter == '=')),
                '>' => self.push(Piece::Mark { percent: with.number, has_dots: with.long }),
                'F' => self.note(self.facts.has_focus != with.minus),
                // They would stand for themselves without end.
                'h' | '`' if escape == INNER_ESCAPE => {}
                'w' | 'W' => self.list(letter == 'w', &with),
                'h' => self.read_inner(self.facts.status),
                '`' => {
                    let found = self.facts.backticks.iter().find(|it| it.0 as usize == with.number);
                    self.read_inner(found.map_or("", |(_, output)| output));
                }
                _ => {
                    let value = self.facts.value(letter, &with);
                    self.note(!value.is_empty());
                    self.write_all(&value);
                }
            }
        }
    }

    fn write_all(&mut self, mut text: &str) {
        while let Some(c) = self.next(&mut text) {
            self.write(c);
        }
    }

    fn list(&mut self, has_current: bool, with: &Qualifiers) {
        let Facts { windows, number, .. } = *self.facts;
        let is_wanted = |it: &&Listed| match it.number.cmp(&number) {
            Ordering::Less => !with.plus,
            Ordering::Equal => has_current && !with.plus && !with.minus,
            Ordering::Greater => !with.minus,
        };
        for (at, window) in windows.iter().filter(is_wanted).enumerate() {
            if self.room == 0 {
                return;
            }
            self.note(true);
            self.write_all(if with.plus || at > 0 && !with.minus { "  " } else { "" });
            let pens = self.pens.len();
            if let Some((alert, usual)) = window.alert() {
                let chosen = self.alert_renditions.iter().find(|(other, _)| other == alert);
                self.change_pen(chosen.map_or(usual, |(_, change)| change));
            }
            self.write_all(&window.entry(Some(number), with.long));
            self.pens.truncate(pens);
            self.write_all(if with.minus { "  " } else { "" });
        }
    }

    fn read_inner(&mut self, text: &str) {
        self.note(!text.is_empty());
        self.read(text, INNER_ESCAPE);
    }

    fn change_pen(&mut self, change: &str) {
        let last = self.pens.len() - 1;
        if change == "-" {
            self.pens.push(self.pens[self.pens[last].1]);
        } else if let Some(pen) = self.pen().changed(change) {
            self.pens.push((pen, last));
        }
    }

    fn note(&mut self, has_value: bool) {
        if let Some(condition) = self.condition.as_mut().filter(|it| !it.is_otherwise) {
            condition.holds |= has_value;
        }
    }

    fn begin_part(&mut self, holds: bool, is_otherwise: bool) {
        let (pieces, pens) = (self.pieces.len(), self.pens.len());
        self.condition = Some(Condition { pieces, pens, holds, is_otherwise });
    }

    /// Returns whether the part stays, if there is one.
    fn end_part(&mut self) -> Option<bool> {
        let Condition { pieces, pens, holds, .. } = self.condition.take()?;
        if !holds {
            self.pieces.truncate(pieces);
            self.pens.truncate(pens);
        }
        Some(holds)
    }
}

impl Facts<'_> {
    fn value(&self, letter: char, with: &Qualifiers) -> String {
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

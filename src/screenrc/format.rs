//! The `%` escapes of `hardstatus`, `caption` and `logfile`.

use std::cmp::Ordering;

use super::facts::{Facts, Listed};
use super::line::{Piece, lay_out};
use super::pen::Pen;
use super::qualifiers::Qualifiers;
use crate::limits::FORMAT_CHARACTERS;
use crate::protocol::Profile;
use crate::text;

/// Takes the place of `%` in a backtick's output and in a window's own status.
const INNER_ESCAPE: char = '\x05';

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
        if !text::is_active(c) {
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

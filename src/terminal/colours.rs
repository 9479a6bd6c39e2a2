//! The colours that a program gives its terminal, in xterm's words, kitty's or iTerm2's.
//!
//! Each is a `Setting`, named as xterm has it: `4;1`, `11`.

use super::budget::STEP;
use super::encode::command;
use super::state::{Palette, Setting, State};
use crate::limits::PUSHED_STATES;

/// Those that OSC 10 to 19 set and most terminals have: text, background, cursor, selection.
pub const NAMED_COLOURS: [usize; 5] = [10, 11, 12, 17, 19];
const KITTY_NAMES: [&str; 5] =
    ["foreground", "background", "cursor", "selection_background", "selection_foreground"];
const ITERM_NAMES: [&str; 5] = ["fg", "bg", "curbg", "selbg", "selfg"];
const ITERM_PALETTE: [&str; 8] =
    ["black", "red", "green", "yellow", "blue", "magenta", "cyan", "white"];
/// For the colours that are neither those nor the palette's.
const OTHERS_RESET: &str = "\x1b]105\x07\x1b]113\x07\x1b]114\x07\x1b]115\x07\x1b]116\x07\x1b]118\x07\
    \x1b]21;cursor_text;visual_bell\x07";
/// A push and a pop of all colours.
const KITTY_STACK: [&str; 2] = ["\x1b]30001\x07", "\x1b]30101\x07"];
pub const XTERM_STACK: [&str; 2] = ["\x1b[#P", "\x1b[#Q"];

fn named(names: [&str; 5], name: &str) -> Option<String> {
    Some(NAMED_COLOURS[names.iter().position(|&other| other == name)?].to_string())
}

impl Setting {
    fn is_colour(&self) -> bool {
        let code = self.name.split(';').next().and_then(|code| code.parse().ok());
        matches!(code, Some(4 | 5 | 10..=19 | 21_u32))
    }

    /// What it is set to.
    pub fn value(&self) -> &str {
        self.sequence.trim_end_matches('\x07').rsplit([';', '=']).next().unwrap_or_default()
    }
}

impl State {
    /// Takes any OSC.
    pub fn set_colours(&mut self, code: usize, rest: &str) {
        let index = |word: &str| word.parse::<u8>().ok().filter(|&it| code % 100 == 4 || it < 5);
        match code {
            4 | 5 => {
                let mut words = rest.split(';');
                while let (Some(word), Some(colour)) = (words.next(), words.next()) {
                    if let Some(name) = index(word).map(|index| format!("{code};{index}")) {
                        self.keep_colour(&name, &format!("{name};"), colour);
                    }
                }
            }
            10..=19 => {
                for (code, colour) in (code..20).zip(rest.split(';')) {
                    self.keep_colour(&code.to_string(), &format!("{code};"), colour);
                }
            }
            21 => {
                for pair in rest.split(';') {
                    self.set_kitty_colour(pair);
                }
            }
            104 | 105 if rest.is_empty() => {
                let start = format!("{};", code - 100);
                self.settings.retain(|setting| !setting.name.starts_with(&start));
            }
            104 | 105 => {
                for index in rest.split(';').filter_map(index) {
                    self.forget_setting(&format!("{};{index}", code - 100));
                }
            }
            110..=119 => self.forget_setting(&(code - 100).to_string()),
            1337 => self.set_iterm_colour(rest),
            30001 => self.push_colours(KITTY_STACK),
            30101 => self.pop_colours(),
            _ => {}
        }
    }

    fn set_kitty_colour(&mut self, pair: &str) {
        let (key, colour) = pair.split_once('=').map_or((pair, None), |(key, it)| (key, Some(it)));
        let name = match (key.parse::<u8>(), key) {
            (Ok(index), _) => Some(format!("4;{index}")),
            (_, "cursor_text" | "visual_bell") => Some(format!("21;{key}")),
            _ => named(KITTY_NAMES, key),
        };
        match (name, colour) {
            (Some(name), Some(colour)) => self.keep_colour(&name, &format!("21;{key}="), colour),
            (Some(name), None) => self.forget_setting(&name),
            (None, _) => {}
        }
    }

    fn set_iterm_colour(&mut self, body: &str) {
        let Some((key, colour)) = body.strip_prefix("SetColors=").and_then(|it| it.split_once('='))
        else {
            return;
        };
        let (first, hue) = key.strip_prefix("br_").map_or((0, key), |hue| (8, hue));
        let index = ITERM_PALETTE.iter().position(|&other| other == hue);
        if let Some(name) = index.map(|it| format!("4;{}", first + it)).or(named(ITERM_NAMES, key))
        {
            self.keep_colour(&name, &format!("1337;SetColors={key}="), colour);
        }
    }

    /// `start` is what stands before the colour in the body of its OSC.
    fn keep_colour(&mut self, name: &str, start: &str, colour: &str) {
        self.work += 4 * STEP;
        if colour == "?" || !(1..=64).contains(&colour.len()) || start.len() > 64 {
            return;
        }
        self.touched.palette = true;
        self.keep_setting(name, command(&format!("{start}{colour}")));
        let is_usual = name.parse().is_ok_and(|code| NAMED_COLOURS.contains(&code));
        if !is_usual && !name.starts_with("4;") {
            self.add_reset(OTHERS_RESET);
        }
    }

    pub fn push_colours(&mut self, [push, pop]: [&'static str; 2]) {
        self.work += 4 * STEP * self.settings.len();
        let colours = self.settings.iter().filter(|it| it.is_colour()).cloned().collect();
        self.add_reset(&(pop.repeat(PUSHED_STATES) + OTHERS_RESET));
        if self.rare().palettes.len() < PUSHED_STATES {
            self.rare_mut().palettes.push(Palette { push, colours });
        }
    }

    pub fn pop_colours(&mut self) {
        if let Some(palette) = self.rare.as_mut().and_then(|rare| rare.palettes.pop()) {
            self.work += 2 * STEP * self.settings.len();
            self.settings.retain(|setting| !setting.is_colour());
            self.settings.extend(palette.colours);
        }
    }

    /// The terminal has its own colours before and after.
    pub fn paint_pushed_colours(&self, out: &mut Vec<u8>) {
        for Palette { push, colours } in &self.rare().palettes {
            out.extend(colours.iter().flat_map(|colour| colour.sequence.bytes()));
            out.extend(push.bytes());
            out.extend(colours.iter().flat_map(|colour| reset_of(&colour.name).into_bytes()));
        }
    }
}

fn reset_of(name: &str) -> String {
    match name.split_once(';') {
        Some(("21", _)) => command(name),
        Some(_) => command(&format!("10{name}")),
        None => command(&format!("1{name}")),
    }
}

//! The progress bar (OSC 9;4) and the shape of the mouse pointer (OSC 22). They change often, and a
//! terminal has one of each, so a painted one follows them without being set up anew.

use super::emulator::Terminal;
use super::encode::command;
use super::state::State;
use crate::limits::{INDICATOR_BYTES, STACK_DEPTH};

const NO_PROGRESS: &str = "\x1b]9;4;0\x07";
/// Not every terminal takes no name for its default.
const USUAL_POINTER: &str = "\x1b]22;text\x07\x1b]22;\x07";
const POP_POINTER: &str = "\x1b]22;<\x07";

impl State {
    /// `value` is a state and a percentage.
    pub fn set_progress(&mut self, value: &str) {
        match value.split(';').next() {
            Some("" | "0") if self.rare.is_some() => self.rare_mut().progress = None,
            Some("1" | "2" | "3" | "4") if value.len() <= INDICATOR_BYTES => {
                self.add_reset(NO_PROGRESS);
                self.rare_mut().progress = Some(value.into());
            }
            _ => {}
        }
    }

    /// In kitty, `>` pushes shapes and `<` pops one.
    pub fn set_pointer(&mut self, value: &str) {
        if value.starts_with('?') || value.len() > INDICATOR_BYTES {
            return;
        }
        let rare = self.rare_mut();
        if value.starts_with('<') {
            rare.pointer = rare.earlier_pointers.pop().unwrap_or_default();
        } else if let Some(names) = value.strip_prefix('>') {
            for name in names.split(',') {
                if rare.earlier_pointers.len() == STACK_DEPTH {
                    rare.earlier_pointers.remove(0);
                }
                rare.earlier_pointers.push(std::mem::replace(&mut rare.pointer, shape(name)));
            }
            self.add_reset(&[&POP_POINTER.repeat(STACK_DEPTH), USUAL_POINTER].concat());
        } else {
            rare.pointer = shape(value);
        }
        if !self.rare().pointer.is_empty() {
            self.add_reset(USUAL_POINTER);
        }
    }

    pub fn paint_indicators(&self, out: &mut Vec<u8>) {
        let rare = self.rare();
        if let Some(progress) = &rare.progress {
            out.extend(command(&format!("9;4;{progress}")).bytes());
        }
        for (index, name) in rare.earlier_pointers.iter().chain([&rare.pointer]).enumerate() {
            if index > 0 || !name.is_empty() {
                let push = if index > 0 { ">" } else { "" };
                out.extend(command(&format!("22;{push}{name}")).bytes());
            }
        }
    }
}

fn shape(name: &str) -> String {
    name.trim_start_matches(['=', '<', '>', '?']).replace(',', "")
}

/// What a painted terminal has been sent of them.
#[derive(Default)]
pub struct Indicators {
    progress: Option<String>,
    pointer: String,
    /// They are reset only once they have been set, as some terminals take any OSC 9 for a message.
    has_had_progress: bool,
    has_had_pointer: bool,
}

impl Indicators {
    pub fn follow(&mut self, terminal: &Terminal, out: &mut Vec<u8>) {
        let rare = terminal.state.rare();
        if self.progress != rare.progress {
            self.progress.clone_from(&rare.progress);
            self.has_had_progress = true;
            out.extend(
                command(&format!("9;4;{}", rare.progress.as_deref().unwrap_or("0"))).bytes(),
            );
        }
        if self.pointer != rare.pointer {
            self.pointer.clone_from(&rare.pointer);
            self.has_had_pointer = true;
            match rare.pointer.as_str() {
                "" => out.extend(USUAL_POINTER.bytes()),
                name => out.extend(command(&format!("22;{name}")).bytes()),
            }
        }
    }

    /// What undoes all that it has been sent.
    pub fn resets(&self) -> String {
        let all = [(self.has_had_progress, NO_PROGRESS), (self.has_had_pointer, USUAL_POINTER)];
        all.into_iter().filter_map(|(is_due, reset)| is_due.then_some(reset)).collect()
    }
}

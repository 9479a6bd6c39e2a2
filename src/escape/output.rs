//! Where sequences start and end in what a program writes, as a terminal of the VT family sees it.
//!
//! ESC starts a sequence from any position, so a string's terminator (`ESC \`) is a sequence of its
//! own. Output is UTF-8, so no byte above 0x7f is a control.

use super::ascii::{BEL, CAN, ESC, SUB};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Position {
    #[default]
    Ground,
    Escape,
    /// As in `ESC ( B`, after the parenthesis.
    Intermediate,
    Csi,
    Osc,
    /// DCS, SOS, PM or APC, which BEL does not end.
    String,
}

/// What a byte is to the sequence around it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// Text or a control, outside any sequence.
    Text,
    /// ESC. It completes a string, and abandons any other sequence.
    Start,
    Inside,
    /// The last byte of a sequence, or the BEL after an OSC.
    End,
    /// A control that acts at once, after which the sequence goes on.
    Control,
    /// Skipped, and the sequence goes on.
    Ignored,
    /// CAN or SUB, which abandons the sequence.
    Cancel,
}

impl Position {
    /// The position after a byte, and that byte's role.
    pub fn step(self, byte: u8) -> (Self, Role) {
        use Position::*;
        match (self, byte) {
            (_, ESC) => (Escape, Role::Start),
            (Ground, _) => (Ground, Role::Text),
            (_, CAN | SUB) => (Ground, Role::Cancel),
            (Osc, BEL) => (Ground, Role::End),
            (Osc | String, 0x20..) => (self, Role::Inside),
            (Osc | String, _) | (_, 0x7f..) => (self, Role::Ignored),
            (_, ..0x20) => (self, Role::Control),
            (Escape, b'[') | (Csi, ..0x40) => (Csi, Role::Inside),
            (Escape, b']') => (Osc, Role::Inside),
            (Escape, b'P' | b'X' | b'^' | b'_') => (String, Role::Inside),
            (Escape | Intermediate, ..0x30) => (Intermediate, Role::Inside),
            _ => (Ground, Role::End),
        }
    }

    pub fn is_in_string(self) -> bool {
        matches!(self, Self::Osc | Self::String)
    }

    /// How many of these bytes only go on with a string, so that an image need not be stepped
    /// through. 0 outside a string.
    pub fn string_run(self, bytes: &[u8]) -> usize {
        if !self.is_in_string() {
            return 0;
        }
        bytes.iter().position(|&byte| byte < 0x20).unwrap_or(bytes.len())
    }
}

#[cfg(test)]
mod tests {
    use super::Role::*;
    use super::*;

    fn roles(bytes: &[u8]) -> Vec<Role> {
        let (mut position, mut roles) = (Position::Ground, Vec::new());
        for &byte in bytes {
            let (next, role) = position.step(byte);
            position = next;
            roles.push(role);
        }
        roles
    }

    #[test]
    fn a_sequence_goes_on_past_controls_until_it_ends_or_is_cancelled() {
        assert_eq!(roles(b"\x1b[\r\x7fmx"), [Start, Inside, Control, Ignored, End, Text]);
        assert_eq!(roles(b"\x1b([x"), [Start, Inside, End, Text]);
        assert_eq!(roles(b"\x1b[\x18m"), [Start, Inside, Cancel, Text]);
    }

    #[test]
    fn a_bell_ends_an_osc_and_no_other_string() {
        assert_eq!(roles(b"\x1b]a\x07x"), [Start, Inside, Inside, End, Text]);
        assert_eq!(roles(b"\x1bP\x07a\x1b\\"), [Start, Inside, Ignored, Inside, Start, End]);
    }

    #[test]
    fn a_run_is_what_stepping_would_keep_in_the_string() {
        for position in [Position::Osc, Position::String] {
            for byte in 0..=u8::MAX {
                let stays = position.step(byte) == (position, Inside);
                assert_eq!(position.string_run(&[byte]), usize::from(stays), "{byte}");
            }
        }
    }
}

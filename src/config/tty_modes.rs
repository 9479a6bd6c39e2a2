//! A terminal's settings, as `stty` shows them. The numbers are the system's own, since both ends of
//! the socket are on one machine.

use std::io;
use std::os::fd::AsFd;

use serde::{Deserialize, Serialize};
use termios::Termios;

use crate::sys::tty;

/// Without the speed and the framing, which belong to the line.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TtyModes {
    input: u64,
    output: u64,
    local: u64,
    /// The special characters.
    keys: Vec<u8>,
}

#[allow(clippy::unnecessary_cast)] // The flags' type differs between systems.
impl TtyModes {
    pub fn of(modes: &Termios) -> Self {
        Self {
            input: modes.c_iflag as u64,
            output: modes.c_oflag as u64,
            local: modes.c_lflag as u64,
            keys: modes.c_cc.to_vec(),
        }
    }

    fn over(&self, mut modes: Termios) -> Termios {
        modes.c_iflag = self.input as _;
        modes.c_oflag = self.output as _;
        modes.c_lflag = self.local as _;
        for (place, &key) in modes.c_cc.iter_mut().zip(&self.keys) {
            *place = key;
        }
        modes
    }

    /// Gives them to a new PTY, as far as they are the user's choice.
    pub fn pass_on(&self, pty: impl AsFd) -> io::Result<()> {
        let fresh = tty::modes(&pty)?;
        tty::set_modes(&pty, &tty::inherit(fresh, &self.over(fresh)))
    }

    /// Gives them back to a terminal that a client made raw, unless a shell has set its own since.
    pub fn restore(&self, terminal: impl AsFd) -> io::Result<()> {
        let present = tty::modes(&terminal)?;
        let cooked = self.over(present);
        if Self::of(&present) == Self::of(&tty::raw(cooked)) {
            tty::set_modes(&terminal, &cooked)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use termios::{ECHO, ICANON, IXON, VERASE, VINTR};

    use super::*;
    use crate::sys::pty;

    /// What a new PTY has, if its caller's differed from a new one by `change`.
    fn passed_on(change: impl FnOnce(&mut Termios)) -> Termios {
        let (_master, slave) = pty::open(80, 24).unwrap();
        let mut caller = tty::modes(&slave).unwrap();
        change(&mut caller);
        TtyModes::of(&caller).pass_on(&slave).unwrap();
        tty::modes(&slave).unwrap()
    }

    #[test]
    fn a_new_pty_takes_the_keys_and_flags_of_a_cooked_terminal() {
        let modes = passed_on(|caller| {
            caller.c_cc[VERASE] = 8;
            caller.c_iflag &= !IXON;
        });
        assert_eq!((modes.c_cc[VERASE], modes.c_iflag & IXON), (8, 0));
    }

    #[test]
    fn it_takes_only_the_keys_of_one_that_a_line_editor_has_set_up() {
        let modes = passed_on(|caller| {
            caller.c_lflag &= !(ICANON | ECHO);
            caller.c_cc[VERASE] = 8;
            caller.c_cc[VINTR] = nix::libc::_POSIX_VDISABLE;
        });
        assert_eq!(modes.c_lflag & (ICANON | ECHO), ICANON | ECHO);
        assert_eq!((modes.c_cc[VERASE], modes.c_cc[VINTR]), (8, 3));
    }

    #[test]
    fn only_the_client_s_own_raw_mode_is_undone() {
        let (_master, slave) = pty::open(80, 24).unwrap();
        let cooked = tty::modes(&slave).unwrap();
        let mut editing = cooked;
        editing.c_lflag &= !(ICANON | ECHO);
        for (found, left) in [(tty::raw(cooked), cooked), (editing, editing)] {
            tty::set_modes(&slave, &found).unwrap();
            TtyModes::of(&cooked).restore(&slave).unwrap();
            assert_eq!(TtyModes::of(&tty::modes(&slave).unwrap()), TtyModes::of(&left));
        }
    }
}

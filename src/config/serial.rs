//! How a serial line is set: its speed, and options in the words of `stty`.

use nix::libc::{self, tcflag_t};

use crate::error::{Error, Result};
use crate::sys::serial::Modes;
use crate::text;

pub const DEFAULT_BAUD: u32 = 115_200;
pub const BAUD_FORMS: &str = "bits a second as a whole number, such as 9600";
pub const OPTION_FORMS: &str = "a frame such as 7E1, cs5 to cs8, or parenb, parodd, cstopb, \
    crtscts, hupcl, ixon, ixoff or istrip, which a '-' in front turns off";

const SIZES: [(&str, tcflag_t); 4] =
    [("5", libc::CS5), ("6", libc::CS6), ("7", libc::CS7), ("8", libc::CS8)];
const CONTROL_FLAGS: [(&str, tcflag_t); 5] = [
    ("parenb", libc::PARENB),
    ("parodd", libc::PARODD),
    ("cstopb", libc::CSTOPB),
    ("crtscts", libc::CRTSCTS),
    ("hupcl", libc::HUPCL),
];
const INPUT_FLAGS: [(&str, tcflag_t); 3] =
    [("ixon", libc::IXON), ("ixoff", libc::IXOFF), ("istrip", libc::ISTRIP)];

/// A speed of 0 would hang the line up.
pub fn parse_baud(text: &str) -> Option<u32> {
    text.parse().ok().filter(|&baud| baud > 0)
}

/// Options are set apart as screen allows.
pub fn words(options: &str) -> impl Iterator<Item = &str> {
    options.split([',', ' ', '\t', ':', ';']).filter(|word| !word.is_empty())
}

/// 8N1 with no flow control, and then the options in their order.
pub fn modes(baud: u32, options: &str) -> Result<Modes> {
    let control = libc::CS8 | libc::CREAD | libc::CLOCAL;
    let mut modes = Modes { baud, input: libc::IGNBRK | libc::IGNPAR, control };
    for word in words(options) {
        apply(&word.to_ascii_lowercase(), &mut modes).ok_or_else(|| unknown(word))?;
    }
    Ok(modes)
}

fn unknown(word: &str) -> Error {
    let error = Error::usage(format!("a serial line has no option '{}'", text::cut(word, 40)));
    match parse_baud(word) {
        Some(_) => error.next("give the speed as baud"),
        None => error.next(format!("give {OPTION_FORMS}")),
    }
}

fn apply(word: &str, modes: &mut Modes) -> Option<()> {
    let name = word.strip_prefix('-').unwrap_or(word);
    let switch =
        |flags: tcflag_t, flag: tcflag_t| if name == word { flags | flag } else { flags & !flag };
    if let Some(flag) = find(&INPUT_FLAGS, name) {
        modes.input = switch(modes.input, flag);
    } else if let Some(flag) = find(&CONTROL_FLAGS, name) {
        modes.control = switch(modes.control, flag);
    } else if let Some(bits) = word.strip_prefix("cs") {
        modes.control = modes.control & !libc::CSIZE | find(&SIZES, bits)?;
    } else {
        let framing = libc::CSIZE | libc::PARENB | libc::PARODD | libc::CSTOPB;
        modes.control = modes.control & !framing | frame(word)?;
    }
    Some(())
}

/// Data bits, parity and stop bits, as in `8n1`.
fn frame(word: &str) -> Option<tcflag_t> {
    let parities = [("n", 0), ("e", libc::PARENB), ("o", libc::PARENB | libc::PARODD)];
    let size = find(&SIZES, word.get(..1)?)?;
    let parity = find(&parities, word.get(1..2)?)?;
    let stop = find(&[("1", 0), ("2", libc::CSTOPB)], word.get(2..)?)?;
    Some(size | parity | stop)
}

fn find(flags: &[(&str, tcflag_t)], name: &str) -> Option<tcflag_t> {
    flags.iter().find(|(other, _)| *other == name).map(|(_, flag)| *flag)
}

#[cfg(test)]
mod tests {
    use nix::libc::{CLOCAL, CREAD, CRTSCTS, CS5, CS7, CS8, CSTOPB, PARENB, PARODD};

    use super::*;

    /// A PTY keeps neither a size nor a parity, so no test with one could show these.
    #[test]
    fn options_apply_in_their_order() {
        for (options, control) in [
            ("", CS8),
            ("7E1", CS7 | PARENB),
            ("cs7, parenb parodd;cstopb", CS7 | PARENB | PARODD | CSTOPB),
            ("7o2,crtscts,8n1", CS8 | CRTSCTS),
            ("5e2,-parenb", CS5 | CSTOPB),
        ] {
            assert_eq!(modes(1, options).unwrap().control, control | CREAD | CLOCAL, "{options}");
        }
    }

    #[test]
    fn a_word_that_is_nearly_an_option_is_refused() {
        for word in ["cs9", "-cs8", "8n", "8n11", "-8n1", "--ixon", "é1", "-", "9600"] {
            assert!(modes(1, word).is_err(), "{word}");
        }
    }
}

//! XTGETTCAP: what the emulator can keep, in the words of terminfo. Keys, the clipboard and all
//! else that depends on the user's terminal are unknown to it.

/// A flag has no value.
const CAPABILITIES: [(&str, &str); 22] = [
    ("TN", "xterm-256color"),
    ("name", "xterm-256color"),
    ("Co", "256"),
    ("colors", "256"),
    ("RGB", "8"),
    ("Tc", ""),
    ("am", ""),
    ("bce", ""),
    ("setrgbf", "\x1b[38;2;%p1%d;%p2%d;%p3%dm"),
    ("setrgbb", "\x1b[48;2;%p1%d;%p2%d;%p3%dm"),
    ("sitm", "\x1b[3m"),
    ("ritm", "\x1b[23m"),
    ("smxx", "\x1b[9m"),
    ("rmxx", "\x1b[29m"),
    ("Smulx", "\x1b[4:%p1%dm"),
    ("Setulc", "\x1b[58:2::%p1%{65536}%/%d:%p1%{256}%/%{255}%&%d:%p1%{255}%&%dm"),
    ("Ss", "\x1b[%p1%d q"),
    ("Se", "\x1b[0 q"),
    ("BE", "\x1b[?2004h"),
    ("BD", "\x1b[?2004l"),
    ("indn", "\x1b[%p1%dS"),
    ("rin", "\x1b[%p1%dT"),
];

fn hexadecimal(text: &str) -> String {
    text.bytes().map(|byte| format!("{byte:02X}")).collect()
}

/// The body of the reply about one name, which is in hexadecimal. Nothing else is ever echoed.
pub fn describe(name: &[u8]) -> String {
    let name = str::from_utf8(name).ok().filter(|it| it.bytes().all(|it| it.is_ascii_hexdigit()));
    let name = name.unwrap_or_default();
    let is_named = |known: &str| {
        known.len() * 2 == name.len() && hexadecimal(known).eq_ignore_ascii_case(name)
    };
    match CAPABILITIES.iter().find(|(known, _)| is_named(known)) {
        Some((_, "")) => format!("1+r{name}"),
        Some((_, value)) => format!("1+r{name}={}", hexadecimal(value)),
        None => format!("0+r{name}"),
    }
}

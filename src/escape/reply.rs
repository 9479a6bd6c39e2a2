//! Reading a terminal's reply: the topic by which it is matched to its query, and any colour in it.
//!
//! A topic is the reply without its values, such as `[R`, `[?2026y` or `]4;1`. A terminal that
//! answers one query of a topic can be expected to answer them all.

pub const IDENTITY: &str = "[?c";
pub const BACKGROUND: &str = "]11";
pub const THEME: &str = "[?997n";
/// Not a reply, but what mode 2048 has a terminal send.
pub const SIZE_REPORT: &str = "[48t";

fn digits(text: &str) -> &str {
    &text[..text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len())]
}

/// The start of a string is enough.
pub fn topic(reply: &[u8]) -> String {
    let reply = String::from_utf8_lossy(reply);
    let Some((introducer, body)) = reply.split_at_checked(2) else { return String::new() };
    match introducer {
        "\x1b[" => {
            let values = body.trim_start_matches(['?', '>', '=']);
            let private = &body[..body.len() - values.len()];
            let action = body.chars().last().unwrap_or('[');
            let number = if "Smnty".contains(action) { digits(values) } else { "" };
            format!("[{private}{number}{action}")
        }
        "\x1b]" => match body.split_once(';') {
            Some((code @ ("4" | "5"), rest)) => format!("]{code};{}", digits(rest)),
            Some(("1337", rest)) => format!("]1337;{}", rest.split('=').next().unwrap_or("")),
            _ => format!("]{}", digits(body)),
        },
        "\x1bP" => "P".chars().chain(body[digits(body).len()..].chars().take(2)).collect(),
        _ => {
            // The terminal adds an id of its own to an image that was given only a number.
            let keys = || body.split([',', ';', 'G']);
            let find = |name| keys().find(|key| key.starts_with(name));
            format!("_G{}", find("I=").or(find("i=")).unwrap_or(""))
        }
    }
}

/// Whether every terminal answers the usual query of this topic.
pub fn is_universal(topic: &str) -> bool {
    matches!(topic, IDENTITY | "[R" | "[0n")
}

/// A string without the BEL or ST that ends it, and that end.
pub fn split_end(sequence: &str) -> (&str, &str) {
    let body = sequence.strip_suffix('\x07').or(sequence.strip_suffix("\x1b\\"));
    sequence.split_at(body.unwrap_or(sequence).len())
}

/// Red, green and blue in 16 bits each, from `rgb:r/g/b`, `rgba:r/g/b/a` or `#rgb`, with one to four
/// digits for each.
pub fn parse_colour(text: &str) -> Option<[u16; 3]> {
    let parts: Vec<&str> = match text.split_once([':', '#'])? {
        ("rgb" | "rgba", parts) => parts.split('/').take(3).collect(),
        ("", all) if all.len() % 3 == 0 => {
            let each = all.len() / 3;
            (0..3).filter_map(|at| all.get(at * each..(at + 1) * each)).collect()
        }
        _ => return None,
    };
    let scale = |part: &&str| {
        let value = u32::from_str_radix(part, 16).ok().filter(|_| part.len() <= 4)?;
        Some((value * 0xffff / ((1 << (4 * part.len())) - 1)) as u16)
    };
    parts.iter().map(scale).collect::<Option<Vec<_>>>()?.try_into().ok()
}

/// The colour in a whole reply to a question about one.
pub fn colour(reply: &[u8]) -> Option<[u16; 3]> {
    let (body, end) = split_end(str::from_utf8(reply).ok()?);
    parse_colour(body.rsplit(';').next().filter(|_| !end.is_empty())?)
}

/// What mode 2031 has a terminal send, from that itself or from a reply about the background.
pub fn theme_report(reply: &[u8]) -> Option<&'static str> {
    const REPORTS: [&str; 2] = ["\x1b[?997;1n", "\x1b[?997;2n"];
    let by_background = || {
        let [red, green, blue] = colour(reply)?.map(u32::from);
        let luma = (299 * red + 587 * green + 114 * blue) / 1000;
        Some(REPORTS[usize::from(luma >= 0x8000)])
    };
    REPORTS.into_iter().find(|report| report.as_bytes() == reply).or_else(by_background)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_topic_is_a_reply_without_its_values() {
        for (reply, expected) in [
            ("[12;1R", "[R"),
            ("[?12;1;1R", "[?R"),
            ("[?62;4c", IDENTITY),
            ("[>1;10;0c", "[>c"),
            ("[?2026;2$y", "[?2026y"),
            ("[?997;2n", THEME),
            ("[48;24;80;0;0t", SIZE_REPORT),
            ("]11;rgb:0/0/0\x07", BACKGROUND),
            ("]4;17;rgb", "]4;17"),
            ("P1$r0m\x1b\\", "P$r"),
            ("P>|tmux 3.6", "P>|"),
            ("_Gi=3,p=1;OK\x1b\\", "_Gi=3"),
            ("_Gi=1,I=7;OK\x1b\\", "_GI=7"),
        ] {
            assert_eq!(topic(format!("\x1b{reply}").as_bytes()), expected);
        }
    }

    #[test]
    fn colours_of_any_depth_are_read_and_tell_the_theme() {
        for text in ["rgb:f/00/8888", "rgba:ff/00/88/ff", "#f08", "#ff0088"] {
            assert_eq!(parse_colour(text), Some([0xffff, 0, 0x8888]), "{text}");
        }
        for text in ["red", "#", "#ff00", "rgb:1/2", "rgb:12345/0/0", "rgb://", "#éé11"] {
            assert_eq!(parse_colour(text), None, "{text}");
        }
        assert_eq!(theme_report(b"\x1b]11;rgb:fdfd/f6f6/e3e3\x07"), Some("\x1b[?997;2n"));
        assert_eq!(theme_report(b"\x1b]11;rgb:00/2b/ff\x1b\\"), Some("\x1b[?997;1n"));
        assert_eq!(theme_report(b"\x1b]11;rgb:ff/ff/f"), None);
    }
}

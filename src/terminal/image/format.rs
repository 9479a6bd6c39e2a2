//! The protocols for images, and finding out which of them a terminal has.

use crate::escape::reply::{self, IDENTITY};

const KITTY_TOPIC: &str = "_Gi=31";
const NAME_TOPIC: &str = "P>|";
const FEATURES_TOPIC: &str = "]1337;Capabilities";
/// iTerm2's protocol has had a query only since 2021, so most of these are known by their names.
const ITERM_TERMINALS: [&str; 7] =
    ["iTerm2", "WezTerm", "mintty", "Konsole", "mlterm", "Rio", "Warp"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Kitty = 1,
    Sixel = 2,
    Iterm = 4,
}

impl Format {
    /// That of a string that starts with these bytes, if it is an image or a part of one.
    pub fn of(string: &[u8]) -> Option<Self> {
        match string {
            [_, b'_', b'G', ..] => Some(Self::Kitty),
            [_, b'P', rest @ ..] => {
                let action = rest.iter().find(|byte| !matches!(byte, b'0'..=b'9' | b';'));
                (action == Some(&b'q')).then_some(Self::Sixel)
            }
            _ => {
                let rest = string.strip_prefix(b"\x1b]1337;")?;
                let names = ["File=", "MultipartFile=", "FilePart=", "FileEnd"];
                names.iter().any(|name| rest.starts_with(name.as_bytes())).then_some(Self::Iterm)
            }
        }
    }
}

/// A bit for each `Format`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Formats(pub u8);

impl Formats {
    pub fn has(self, format: Format) -> bool {
        self.0 & format as u8 != 0
    }

    pub fn with(self, format: Format) -> Self {
        Self(self.0 | format as u8)
    }

    pub fn without(self, others: Self) -> Self {
        Self(self.0 & !others.0)
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }
}

/// What a terminal is known to do with images.
#[derive(Clone, Copy, Default)]
pub struct Graphics {
    pub shows: Formats,
    pub asked: Formats,
    /// The width and height of a cell in pixels, if it has replied with them.
    pub cell: Option<(u16, u16)>,
}

impl Graphics {
    /// Takes any reply of the terminal's, whoever asked.
    pub fn overhear(&mut self, reply: &[u8]) {
        let (topic, text) = (reply::topic(reply), String::from_utf8_lossy(reply));
        let mut numbers = text.split([';', 'c', 't']).skip(1).map(|it| it.parse().unwrap_or(0));
        let format = match topic.as_str() {
            IDENTITY if numbers.any(|feature| feature == 4) => Format::Sixel,
            NAME_TOPIC if ITERM_TERMINALS.iter().any(|name| text.contains(name)) => Format::Iterm,
            FEATURES_TOPIC if text.contains('F') => Format::Iterm,
            _ if topic.starts_with("_G") && text.contains(";OK") => Format::Kitty,
            "[6t" => {
                if let (Some(height @ 1..), Some(width @ 1..)) = (numbers.next(), numbers.next()) {
                    self.cell = Some((width, height));
                }
                return;
            }
            _ => return,
        };
        self.shows = self.shows.with(format);
    }

    /// Those that it neither is known to show nor has been asked about.
    pub fn unknown(&self, formats: Formats) -> Formats {
        formats.without(self.shows).without(self.asked)
    }

    /// What to ask about these formats, each with the topic of its reply. All terminals answer the
    /// last. The cursor must be at the start of an empty row.
    pub fn queries(&mut self, formats: Formats) -> Vec<(&'static str, &'static str)> {
        let unknown = self.unknown(formats);
        if unknown.is_empty() {
            return Vec::new();
        }
        self.asked.0 |= unknown.0;
        let mut queries = vec![("[6t", "\x1b[16t")];
        if unknown.has(Format::Kitty) {
            // tmux takes the string for a title, and some terminals print it.
            let query = "\x1b[22;2t\x1b_Gi=31,s=1,v=1,a=q,t=d,f=24;AAAA\x1b\\\x1b[23;2t\r\x1b[K";
            queries.push((KITTY_TOPIC, query));
        }
        if unknown.has(Format::Iterm) {
            queries.push((NAME_TOPIC, "\x1b[>q"));
            queries.push((FEATURES_TOPIC, "\x1b]1337;Capabilities\x1b\\"));
        }
        queries.push((IDENTITY, "\x1b[c"));
        queries
    }
}

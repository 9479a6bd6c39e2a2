//! iTerm2's inline files: `OSC 1337 ; File = arguments : payload`, or the same in parts, as
//! `MultipartFile = arguments`, any number of `FilePart = payload`, and `FileEnd`.

use super::spot::Extent;

const START: usize = b"\x1b]1337;".len();
/// The arguments hold a file's name.
const HEAD_BYTES: usize = 4096;

#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    Whole,
    First,
    Middle,
    Last,
}

impl Part {
    pub fn of(string: &[u8]) -> Self {
        match string.get(START..).unwrap_or_default() {
            [b'M', ..] => Self::First,
            [_, _, _, _, b'P', ..] => Self::Middle,
            [_, _, _, _, b'E', ..] => Self::Last,
            _ => Self::Whole,
        }
    }
}

/// The string up to the end of its arguments.
pub fn head(string: &[u8]) -> &[u8] {
    let near = &string[..string.len().min(HEAD_BYTES)];
    let length = near.iter().skip(1).position(|&byte| byte == b':' || byte < b' ');
    &near[..length.map_or(near.len(), |length| length + 1)]
}

/// It ends in the string's terminator.
pub fn payload(string: &[u8]) -> &[u8] {
    let start = match Part::of(string) {
        Part::Whole => head(string).len() + 1,
        Part::Middle => START + "FilePart=".len(),
        Part::First | Part::Last => string.len(),
    };
    string.get(start..).unwrap_or_default()
}

pub struct Arguments<'a> {
    command: &'a str,
    list: &'a str,
}

impl<'a> Arguments<'a> {
    pub fn of(string: &'a [u8]) -> Self {
        let text = str::from_utf8(head(string)).unwrap_or_default();
        let (command, list) = text.split_once('=').unwrap_or_default();
        Self { command, list }
    }

    fn get(&self, name: &str) -> &'a str {
        self.list.split(';').find_map(|it| it.strip_prefix(name)?.strip_prefix('=')).unwrap_or("")
    }

    /// Any other file is a download, which must not be repeated.
    pub fn is_inline(&self) -> bool {
        self.get("inline") == "1"
    }

    pub fn moves_cursor(&self) -> bool {
        self.get("doNotMoveCursor") != "1"
    }

    /// In pixels; `None` for `auto`.
    fn length(&self, name: &str, cell: usize, cells: usize) -> Option<usize> {
        let text = self.get(name);
        let number = text.trim_end_matches(['p', 'x', '%']);
        let count = usize::from(number.parse::<u16>().ok()?);
        Some(match &text[number.len()..] {
            "px" => count,
            "%" => count.min(100) * cells * cell / 100,
            _ => count * cell,
        })
    }

    /// `screen` is in columns and rows.
    pub fn extent(
        &self,
        size: Option<(usize, usize)>,
        cell: (usize, usize),
        screen: (usize, usize),
    ) -> Extent {
        let (width, height) = size.unwrap_or(cell);
        let wide = self.length("width", cell.0, screen.0);
        let drawn = match (wide, self.length("height", cell.1, screen.1)) {
            (Some(wide), Some(tall)) => (wide, tall),
            (None, Some(tall)) => (tall * width / height, tall),
            (wide, None) => {
                let wide = wide.unwrap_or(width.min(screen.0 * cell.0));
                (wide, wide * height / width)
            }
        };
        Extent::of_pixels(drawn, cell)
    }

    /// A `head` that has the image fitted into these cells.
    pub fn fit(&self, Extent { cols, rows }: Extent) -> Vec<u8> {
        let is_size = |it: &str| it.starts_with("width=") || it.starts_with("height=");
        let others: Vec<&str> = self.list.split(';').filter(|it| !is_size(it)).collect();
        format!("{}=width={cols};height={rows};{}", self.command, others.join(";")).into()
    }
}

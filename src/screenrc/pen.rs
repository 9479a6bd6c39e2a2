//! Colours and attributes, as they are changed between `%{` and `}`.

/// In the order of their bits in the hexadecimal form, each with its SGR parameter.
const ATTRIBUTES: [(char, u8); 6] = [('d', 2), ('u', 4), ('b', 1), ('r', 7), ('s', 7), ('B', 5)];
const REVERSE: u8 = 0x08;
const STANDOUT: u8 = 0x10;
const COLOURS: &str = "krgybmcw";

#[derive(Clone, Copy, Default, PartialEq)]
struct Colour {
    /// `None` for the terminal's own.
    index: Option<u8>,
    is_bright: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Pen {
    attributes: u8,
    foreground: Colour,
    background: Colour,
}

fn bit(letter: char) -> Option<u8> {
    Some(1 << ATTRIBUTES.iter().position(|it| it.0 == letter)?)
}

impl Colour {
    fn changed(self, letter: char) -> Option<Self> {
        Some(match letter {
            '.' => self,
            'i' | 'I' => Self { is_bright: letter == 'I', ..self },
            'd' | '9' => Self::default(),
            '0'..='7' => Self { index: Some(letter as u8 - b'0'), is_bright: false },
            _ => Self {
                index: Some(COLOURS.find(letter.to_ascii_lowercase())? as u8),
                is_bright: letter.is_uppercase(),
            },
        })
    }

    fn parameter(self, first: u8) -> Option<u8> {
        Some(first + self.index? + if self.is_bright { 60 } else { 0 })
    }
}

impl Pen {
    /// What a line starts with.
    pub fn standout() -> Self {
        Self { attributes: STANDOUT, ..Self::default() }
    }

    /// `None` if the change cannot be read.
    pub fn changed(mut self, change: &str) -> Option<Self> {
        let starts_attributes = |c: char| "+-=!".contains(c) || c.is_ascii_digit();
        let (attributes, colours) = match change.split_once(' ') {
            Some((attributes, colours)) => (attributes, colours.trim_matches(' ')),
            None if change.starts_with(starts_attributes) => (change, ""),
            None => ("", change),
        };
        self.change_attributes(attributes)?;
        let is_reversed = self.attributes & (REVERSE | STANDOUT) != 0;
        let (background, foreground) = match colours.chars().collect::<Vec<_>>()[..] {
            [] => ('.', '.'),
            [colour] if is_reversed => (colour, '.'),
            [colour] => ('.', colour),
            ['.', background, foreground] if is_reversed => (foreground, background),
            [background, foreground] | ['.', background, foreground] => (background, foreground),
            _ => return None,
        };
        self.background = self.background.changed(background)?;
        self.foreground = self.foreground.changed(foreground)?;
        Some(self)
    }

    fn change_attributes(&mut self, change: &str) -> Option<()> {
        let set = change.strip_prefix(['+', '-', '=', '!']).unwrap_or(change);
        let is_number = set.starts_with(|c: char| c.is_ascii_digit());
        let bits = if is_number {
            u8::from_str_radix(set, 16).ok()?
        } else {
            set.chars().try_fold(0_u8, |bits, letter| Some(bits | bit(letter)?))?
        };
        match change.chars().next() {
            Some('-') => self.attributes &= !bits,
            Some('!') => self.attributes ^= bits,
            Some('+') | None => self.attributes |= bits,
            Some(_) => {
                self.attributes = bits;
                // To screen, brightness is one more attribute.
                self.foreground.is_bright = false;
                self.background.is_bright = false;
            }
        }
        Some(())
    }

    /// As it is shown, after `attrcolor`.
    pub fn coloured(self, changes: &[(char, String)]) -> Self {
        let has = |letter| bit(letter).is_some_and(|bit| self.attributes & bit != 0);
        let changes = changes.iter().filter(|(letter, _)| has(*letter));
        changes.fold(self, |pen, (_, change)| pen.changed(change).unwrap_or(pen))
    }

    pub fn sequence(self) -> String {
        let is_set = |&(bit, _): &(usize, _)| self.attributes & 1 << bit != 0;
        let attributes = ATTRIBUTES.iter().enumerate().filter(is_set).map(|(_, it)| it.1);
        let colours = [self.foreground.parameter(30), self.background.parameter(40)];
        let parameters = attributes.chain(colours.into_iter().flatten());
        parameters.fold("\x1b[0".to_owned(), |start, it| format!("{start};{it}")) + "m"
    }
}

//! Mouse reports, in each of the encodings that a program can ask for.

const MOTION: u32 = 32;
const WHEEL: u32 = 64;
/// In the low two bits: no button is down, or in the older encodings, one has been let go.
const NO_BUTTON: u32 = 3;

/// From the fewest reports to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tracking {
    Presses,
    Clicks,
    Drags,
    Moves,
}

impl Tracking {
    pub const ALL: [Self; 4] = [Self::Presses, Self::Clicks, Self::Drags, Self::Moves];

    pub fn mode(self) -> u16 {
        [9, 1000, 1002, 1003][self as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Encoding {
    Bytes,
    Utf8,
    Sgr,
    Urxvt,
    /// As `Sgr`, with positions in pixels.
    Pixels,
}

impl Encoding {
    /// In the order in which terminals prefer them.
    pub const MODES: [(u16, Self); 4] =
        [(1016, Self::Pixels), (1006, Self::Sgr), (1015, Self::Urxvt), (1005, Self::Utf8)];
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Mouse {
    /// The button, with the bits for modifiers, motion and the wheel.
    code: u32,
    is_release: bool,
    /// From 0.
    pub col: usize,
    pub row: usize,
}

impl Mouse {
    /// Reads a whole report in any encoding but `Utf8`.
    pub fn parse(report: &[u8]) -> Option<Self> {
        let numbers = |values: &[u8]| -> Option<[u32; 3]> {
            let numbers = str::from_utf8(values).ok()?.split(';').map(|it| it.parse().ok());
            numbers.collect::<Option<Vec<u32>>>()?.try_into().ok()
        };
        let is_old_release = |code: u32| code & (WHEEL | MOTION | NO_BUTTON) == NO_BUTTON;
        let ([code, x, y], is_release) = match report.strip_prefix(b"\x1b[")? {
            &[b'M', code, x, y] => {
                let values = [code, x, y].map(|byte| byte.wrapping_sub(32).into());
                (values, is_old_release(values[0]))
            }
            [b'<', values @ .., end @ (b'M' | b'm')] => (numbers(values)?, *end == b'm'),
            [values @ .., b'M'] => {
                let [code, x, y] = numbers(values)?;
                let code = code.checked_sub(32)?;
                ([code, x, y], is_old_release(code))
            }
            _ => return None,
        };
        let [col, row] = [x, y].map(|place| place.saturating_sub(1) as usize);
        (code < 256 && x.max(y) <= u16::MAX.into()).then_some(Self { code, is_release, col, row })
    }

    /// A button has gone down, and will come up again.
    pub fn is_press(self) -> bool {
        !self.is_release && self.code & (MOTION | WHEEL) == 0
    }

    pub fn is_release(self) -> bool {
        self.is_release
    }

    /// It belongs to an earlier press: a drag, or the release.
    pub fn follows_press(self) -> bool {
        self.is_release || self.code & MOTION != 0 && self.code & NO_BUTTON != NO_BUTTON
    }

    pub fn is_wanted_by(self, tracking: Tracking) -> bool {
        let least = match (self.code & MOTION != 0, self.follows_press()) {
            (true, false) => Tracking::Moves,
            (true, true) => Tracking::Drags,
            (false, true) => Tracking::Clicks,
            (false, false) => Tracking::Presses,
        };
        tracking >= least
    }

    /// Empty if the encoding has no room for its position.
    pub fn encode(self, encoding: Encoding) -> Vec<u8> {
        let (x, y) = (self.col as u32 + 1, self.row as u32 + 1);
        let old_code = if self.is_release { self.code | NO_BUTTON } else { self.code };
        let old = [old_code, x, y].map(|value| value + 32).into_iter();
        let report = match encoding {
            Encoding::Sgr | Encoding::Pixels => {
                let end = if self.is_release { 'm' } else { 'M' };
                Some(format!("<{};{x};{y}{end}", self.code).into_bytes())
            }
            Encoding::Urxvt => Some(format!("{};{x};{y}M", old_code + 32).into_bytes()),
            Encoding::Utf8 => {
                let text: Option<String> = old.map(char::from_u32).collect();
                text.map(|text| format!("M{text}").into_bytes())
            }
            Encoding::Bytes => {
                let bytes: Option<Vec<u8>> = old.map(|value| value.try_into().ok()).collect();
                bytes.map(|bytes| [b"M", &bytes[..]].concat())
            }
        };
        report.map(|report| [b"\x1b[", &report[..]].concat()).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_report_goes_from_any_encoding_to_any() {
        let forms: [(&[u8], Encoding); 3] = [
            (b"\x1b[<18;5;100M", Encoding::Sgr),
            (b"\x1b[50;5;100M", Encoding::Urxvt),
            (b"\x1b[M2%\x84", Encoding::Bytes),
        ];
        for (report, _) in forms {
            let mouse = Mouse::parse(report).unwrap();
            assert_eq!((mouse.col, mouse.row, mouse.is_press()), (4, 99, true));
            assert!(forms.iter().all(|&(other, encoding)| mouse.encode(encoding) == other));
            assert_eq!(mouse.encode(Encoding::Utf8), "\x1b[M2%\u{84}".as_bytes());
        }
        let release = Mouse::parse(b"\x1b[<0;300;1m").unwrap();
        assert_eq!(release.encode(Encoding::Urxvt), b"\x1b[35;300;1M");
        assert_eq!(release.encode(Encoding::Bytes), b"");
    }

    #[test]
    fn a_program_gets_only_the_reports_that_it_asked_for() {
        let wanted = |report: &[u8]| {
            let mouse = Mouse::parse(report).unwrap();
            Tracking::ALL.into_iter().find(|&tracking| mouse.is_wanted_by(tracking))
        };
        let reports: [&[u8]; 4] =
            [b"\x1b[<64;1;1M", b"\x1b[M#!!", b"\x1b[<32;1;1M", b"\x1b[<35;1;1M"];
        assert_eq!(reports.map(wanted), Tracking::ALL.map(Some));
    }
}

//! Seeded output of every kind that the emulator knows.

pub struct Dice(pub u64);

impl Dice {
    pub fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        ((mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb) >> 33) as usize % bound
    }

    pub fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.below(choices.len())]
    }

    /// Each `#` in a template becomes a small number, and each `&` a `#`.
    pub fn fill(&mut self, template: &str, out: &mut Vec<u8>) {
        for byte in template.bytes() {
            match byte {
                b'#' if !out.ends_with(b"\x1b") => out.extend(self.below(14).to_string().bytes()),
                b'&' => out.push(b'#'),
                _ => out.push(byte),
            }
        }
    }
}

pub const TEXT: &[&str] = &[
    "a",
    "word ",
    "lqqk_`~",
    "a longer run of plain text, ",
    "  ",
    "é",
    "да нет",
    "\r\n",
    "\r\n",
    "\r",
];
pub const WIDE: &[&str] =
    &["日本語", "漢", "🦀", "e\u{301}", "👩\u{200d}💻", "❤\u{fe0f}", "🇳🇿", "👍🏽", "x\u{323}\u{302}"];
pub const STYLES: &[&str] = &[
    "\x1b[m",
    "\x1b[0m",
    "\x1b[1m",
    "\x1b[2;3m",
    "\x1b[4m",
    "\x1b[4:3m",
    "\x1b[7m",
    "\x1b[9;8m",
    "\x1b[22;24m",
    "\x1b[27;29;23m",
    "\x1b[31m",
    "\x1b[92m",
    "\x1b[44m",
    "\x1b[105m",
    "\x1b[39;49m",
    "\x1b[38;5;#m",
    "\x1b[48;5;2#m",
    "\x1b[38;2;#;#;#m",
    "\x1b[48:2::#:#:#m",
    "\x1b[58;5;#m",
    "\x1b[58:2::#:#:#m",
    "\x1b[59m",
    "\x1b]8;;http://x/#;y\x1b\\",
    "\x1b]8;id=#;http://z\x07",
    "\x1b]8;;\x1b\\",
    "\x1b(0",
    "\x1b(B",
    "\x1b)0",
];
pub const MOVES: &[&str] = &["\x1b[#;#H", "\x1b[H", "\x1b[#C", "\x1b[#D", "\x1b[#G", "\x1b[#d"];
pub const MODES: &[&str] = &[
    "\x1b[?1h",
    "\x1b[?1l",
    "\x1b[?25l",
    "\x1b[?25h",
    "\x1b[?1000h",
    "\x1b[?1002;1006h",
    "\x1b[?1003h",
    "\x1b[?1000;1002;1003l",
    "\x1b[?1005h",
    "\x1b[?1004h",
    "\x1b[?2004h",
    "\x1b[?2004l",
    "\x1b=",
    "\x1b>",
    "\x1b[>#u",
    "\x1b[<u",
    "\x1b]2;title #\x07",
    "\x1b[22t",
    "\x1b[23t",
    "\x1b[3 q",
    "\x1b]4;#;rgb:1/2/3\x07",
    "\x1b]104\x07",
    "\x1b[?1049h",
    "\x1b[?1049l",
    "\x1b[>4;2m",
];
pub const EDITS: &[&str] = &[
    "\x1b[K", "\x1b[1K", "\x1b[2K", "\x1b[J", "\x1b[2J", "\x1b[#X", "\x1b[#@", "\x1b[#S",
    "\x1b[#T", "\x1bM", "\x1bD", "\x1bE", "\n", "\x08", "\x1b[4h", "\x1b[4l",
];
/// What Alacritty lacks or does its own way.
const THE_REST: &[&str] = &[
    "\x1b[#A",
    "\x1b[#B",
    "\x1b[#E",
    "\x1b[#F",
    "\x1b[#L",
    "\x1b[#M",
    "\x1b[#P",
    "\x1b[1J",
    "\t",
    "\x1b[#I",
    "\x1b[#Z",
    "\x1bH",
    "\x1b[g",
    "\x1b[3g",
    "\x1b[?5W",
    "\x1b[#b",
    "\x1b[###b",
    "\x1b7",
    "\x1b8",
    "\x1b[s",
    "\x1b[u",
    "\x1b[#;#r",
    "\x1b[r",
    "\x1b[?6h",
    "\x1b[?6l",
    "\x1b[?7l",
    "\x1b[?7h",
    "\x1b[?69h",
    "\x1b[?69l",
    "\x1b[#;#s",
    "\x1b[?47h",
    "\x1b[?1047l",
    "\x1b[?1048h",
    "\x1b[20h",
    "\x1b[20l",
    "\x1b[!p",
    "\x1bc",
    "\x1b#8",
    "\x0e",
    "\x0f",
    "\x1b*0",
    "\x1bN",
    "\x1bn",
    "\x1b6",
    "\x1b9",
    "\x1b[# @",
    "\x1b[# A",
    "\x1b[#'}",
    "\x1b[#'~",
    "\x1b[#;#;#;#$z",
    "\x1b[88;#;#;#;#$x",
    "\x1b[#;#;#;#;1;#;#$v",
    "\x1b[21;53;5m",
    "\x1b[=#;#u",
    "\x1b[?45h",
    "\x1b[?1000s",
    "\x1b[?1000r",
    "\x1b[?12l",
    "\x1b[3J",
    "\u{301}",
    "\x1b[6n",
    "\x1b[?2026h",
    "\x07",
    "\x1b_Gf=32;AAAA\x1b\\",
    "\x1b]11;red\x1b\\",
    "\x1b[1\r;2H",
    "\x1b[3\x18",
    "\u{9b}",
    "\x7f",
    "\x1b]133;A\x07",
    "\x1b]133;B\x1b\\",
    "\x1b]133;D;#\x07",
    "\x1b[?2027h",
    "\x1b[?2027h",
    "\x1b[?2027l",
    "\u{fe0f}",
    "\u{200d}",
    "🏽",
    "🇿",
    "\x1b[1\"q",
    "\x1b[1\"q",
    "\x1b[\"q",
    "\x1bV",
    "\x1bW",
    "\x1b[?J",
    "\x1b[?1J",
    "\x1b[?2J",
    "\x1b[?K",
    "\x1b[?2K",
    "\x1b[#;#;#;#${",
    "\x1b[#;#;#;#;1;4;41$r",
    "\x1b[#;#;#;#;7$t",
    "\x1b[2*x",
    "\x1b[?1045h",
    "\x1b[?41h",
    "\x1b[##D",
    "\x1b[?6;7;69;1049s",
    "\x1b[?6;7;69;1049r",
    "\x1b[?s",
    "\x1b[?r",
    "\x1b[&{",
    "\x1b[1;30&{",
    "\x1b[&}",
    "\x1b[&P",
    "\x1b]30001\x07",
    "\x1b]30101\x07",
    "\x1b]21;#=red;cursor_text=blue;background\x07",
    "\x1b]5;1;red\x07",
    "\x1b]1337;SetColors=bg=fff\x07",
    "\x1b]1337;SetUserVar=v#=MQ==\x07",
    "\x1b]1337;CursorShape=1\x07",
    "\x1b]6;1;bg;red;brightness;#\x07",
    "\x1b]9;4;1;#\x07",
    "\x1b]9;4;0\x07",
    "\x1b]22;wait\x07",
    "\x1b]22;>text,help\x07",
    "\x1b]22;<\x07",
    "\x1b[>1;#m",
    "\x1b[>1s",
    "\x1b[?1007;1036;9001h",
    "\x1b[?1007l",
    "\x1b#3",
    "\x1b#5",
    "\x1b#6",
];

/// Output with nothing left out, broken bytes included.
pub fn any(dice: &mut Dice, pieces: usize) -> Vec<u8> {
    let mut out = Vec::new();
    for _ in 0..pieces {
        let kinds = [TEXT, TEXT, TEXT, WIDE, STYLES, MOVES, MODES, EDITS, THE_REST, THE_REST];
        match kinds.get(dice.below(kinds.len() * 4 + 1) / 4) {
            Some(kind) => {
                let template = dice.pick(kind);
                dice.fill(template, &mut out);
            }
            None => out.extend([0x80 + dice.below(128) as u8, 0x80 + dice.below(128) as u8, b'.']),
        }
    }
    out
}

//! With a status line, the rows above it and the scrollback are as they would be without.

use super::tests::SlowLink;
use super::*;
use crate::terminal::compare::{history, rows_of};
use crate::terminal::tests::oracle::{scrollback, seen};
use crate::terminal::tests::output::{self, Dice, EDITS, MODES, MOVES, STYLES, TEXT};
use crate::terminal::tests::properties::seeds;
use crate::terminal::{Budget, Watch};

/// No output has this letter, and no two random bytes make it.
const LINES: [&str; 2] = ["\x1b[7mᚠᚠ\x1b[0m", "ᚠ ᚠ"];
const DIVIDER: &str = "Ю\r\n";

struct Bench {
    program: Terminal,
    view: View,
    link: SlowLink,
    line: &'static str,
    status_rows: usize,
}

impl Bench {
    fn new(cols: usize, rows: usize, divider: Option<&str>) -> Self {
        Self::with_status_rows(1, cols, rows, divider)
    }

    fn with_status_rows(
        status_rows: usize,
        cols: usize,
        rows: usize,
        divider: Option<&str>,
    ) -> Self {
        let mut link = SlowLink { queue: Vec::new(), room: usize::MAX, received: Vec::new() };
        let start = Start { status_rows, divider: divider.map(String::from), ..Start::default() };
        let view = View::new(&mut link, [cols as u16, rows as u16, 0, 0], start, 0);
        let mut bench = Self {
            program: Terminal::new(cols, rows, 100_000),
            view,
            link,
            line: LINES[0],
            status_rows,
        };
        bench.settle();
        bench
    }

    fn settle(&mut self) {
        let lines = vec![self.line; self.status_rows].join("\n");
        let scene = Scene {
            terminal: &self.program,
            revision: 0,
            may_be_live: true,
            last_row: Some(&lines),
            is_notice: false,
        };
        while self.view.advance(&mut self.link, &scene, 0).is_some() {}
        assert!(self.view.is_live());
    }

    /// As a harness does, in pieces of any length, with changes of the line between them.
    fn print(&mut self, mut bytes: &[u8], dice: &mut Dice) {
        while !bytes.is_empty() {
            self.view.join(&mut self.link, &self.program);
            self.program.set_watch(self.view.watch());
            let piece = &bytes[..bytes.len().min(1 + dice.below(60))];
            let fed = self.program.feed_within(piece, &mut Budget::of_turn());
            let spill = self.program.take_spill();
            self.program.set_watch(Watch::default());
            self.view.pass(&mut self.link, &self.program, &bytes[..fed], spill, 0);
            bytes = &bytes[fed..];
            if dice.below(3) == 0 || !self.view.is_live() {
                self.line = dice.pick(&LINES);
                self.settle();
            }
        }
        self.settle();
    }

    fn user_s_terminal(&self) -> Terminal {
        let (cols, rows) = self.program.size();
        let mut terminal = Terminal::new(cols, rows + self.status_rows, 100_000);
        terminal.feed(&self.link.received);
        terminal
    }
}

#[test]
fn no_output_can_reach_the_line_or_move_it() {
    for mut dice in seeds(3000) {
        let (cols, rows) = (4 + dice.below(20), 2 + dice.below(8));
        let mut bench = Bench::with_status_rows(1 + cols % 2, cols, rows, None);
        let bytes = [&output::any(&mut dice, 60)[..], b"\x18."].concat();
        bench.print(&bytes, &mut dice);
        let user = bench.user_s_terminal();
        let story = format!(
            "{:?} {}\nsent {}",
            user.size(),
            bytes.escape_ascii(),
            bench.link.received.escape_ascii()
        );
        let mut rows = rows_of(&user);
        let lines = rows.split_off(bench.program.size().1);
        assert!(lines.iter().all(|line| line.contains('ᚠ')), "{story}");
        assert_eq!(
            (rows, user.cursor()),
            (rows_of(&bench.program), bench.program.cursor()),
            "{story}"
        );
        // How much of a long repeat is kept depends on the height.
        let repeats = bytes.windows(2).any(|two| two[0].is_ascii_digit() && two[1] == b'b');
        assert!(!history(&user).contains('ᚠ'), "{story}");
        assert!(repeats || history(&user) == history(&bench.program), "{story}");
    }
}

#[test]
fn alacritty_shows_the_same_above_the_line_and_keeps_the_same_scrollback() {
    const MARGINS: &[&str] = &[
        "\x1b[r",
        "\x1b[1;3r\n\n\nx\n\x1b[1;99r",
        "\x1b7\x1b[#;#H\x1b8",
        "\x1b[999;999H",
        "\x1bc",
    ];
    for mut dice in seeds(1000) {
        let (cols, rows) = (16 + dice.below(20), 3 + dice.below(8));
        let mut bytes = Vec::new();
        for _ in 0..50 {
            let kind = [TEXT, TEXT, STYLES, MOVES, MODES, EDITS, MARGINS][dice.below(7)];
            // It keeps a pending wrap where xterm drops it, which a move settles.
            if kind == EDITS || kind == MODES {
                bytes.extend(b"\x1b[D");
            }
            let template = dice.pick(kind);
            dice.fill(template, &mut bytes);
        }
        let mut bench = Bench::new(cols, rows, None);
        bench.print(&bytes, &mut dice);
        let sent = &bench.link.received;
        let story = format!("{cols}x{rows} {}\nsent {}", bytes.escape_ascii(), sent.escape_ascii());
        let (mut through, direct) = (seen(cols, rows + 1, sent), seen(cols, rows, &bytes));
        let line: Vec<String> = through.drain(cols * rows..cols * (rows + 1)).collect();
        assert!(line[0].contains('ᚠ'), "{story}");
        for (through, direct) in through.iter().zip(&direct) {
            assert_eq!(through, direct, "{story}");
        }
        assert_eq!(scrollback(cols, rows + 1, sent), scrollback(cols, rows, &bytes), "{story}");
    }
}

#[test]
fn the_line_is_erased_before_anything_at_which_tmux_copies_the_screen_into_its_scrollback() {
    for clearing in ["\x1b[2J", "\x1b[J", "\x1bc", "\x1b[?3l", "\x1b[?40;3h"] {
        let mut bench = Bench::new(10, 3, None);
        bench.link.received.clear();
        bench.program.set_watch(bench.view.watch());
        bench.program.feed(clearing.as_bytes());
        let spill = bench.program.take_spill();
        bench.view.pass(&mut bench.link, &bench.program, clearing.as_bytes(), spill, 0);
        let sent = String::from_utf8_lossy(&bench.link.queue);
        assert!(sent.split_once(clearing).unwrap().0.contains("\x1b[4;1H\x1b[2K"), "{sent:?}");
    }
}

#[test]
fn a_kitty_image_is_never_placed_over_the_line_and_left_there() {
    let image = |keys: &str| format!("\x1b_Ga=T,s=1,v=1,c=2,{keys};AAAA\x1b\\");
    // What is sent first, or `None` if the screen is painted again.
    for (row, pieces, first) in [
        (3, vec![image("r=3")], Some("")),
        (4, vec![image("r=3")], Some("\x1bD\x1bD\x1b[2A")),
        (4, image("r=3").split_inclusive(';').map(String::from).collect(), None),
        (4, vec![image("r=3,m=1") + &image("m=0")], None),
        (1, vec![image("r=6")], None),
        (5, vec![image("r=3,C=1")], Some("")),
        (5, vec![image("r=3,C=1"), "\n".into()], None),
    ] {
        let mut bench = Bench::new(10, 5, None);
        bench.program.feed(format!("\x1b[{row}H").as_bytes());
        bench.program.set_watch(bench.view.watch());
        bench.link.received.clear();
        for piece in &pieces {
            bench.program.feed(piece.as_bytes());
            let spill = bench.program.take_spill();
            bench.view.pass(&mut bench.link, &bench.program, piece.as_bytes(), spill, 0);
        }
        bench.link.flush();
        let sent = bench.view.is_live().then(|| String::from_utf8_lossy(&bench.link.received));
        assert_eq!(sent, first.map(|first| (first.to_owned() + &pieces[0]).into()), "{pieces:?}");
    }
}

#[test]
fn a_restore_of_our_own_save_brings_the_program_no_character_set() {
    let mut bench = Bench::new(10, 3, None);
    bench.print(b"\x1b*0\x1b[r\x1b8\x1bnq", &mut Dice(0));
    assert_eq!(rows_of(&bench.user_s_terminal())[0].trim_end(), "q");
}

#[test]
fn a_repaint_leaves_no_row_with_the_size_of_the_one_before() {
    let mut bench = Bench::new(10, 4, None);
    bench.print(b"\x1b#6a\r\n\x1b#6b\r\n\x1b#6c", &mut Dice(0));
    bench.view.demote(&mut bench.link, &bench.program);
    bench.program.feed(b"\x1b[2J\x1b[3Jplain");
    bench.settle();
    let mut screen = Vec::new();
    bench.user_s_terminal().save_screen(&mut screen);
    assert!(!String::from_utf8_lossy(&screen).contains("\x1b#6"));
}

#[test]
fn a_divider_comes_just_before_the_first_line_that_scrolls_and_not_otherwise() {
    for mut dice in seeds(300) {
        let mut bench = Bench::new(4 + dice.below(20), 2 + dice.below(8), Some(DIVIDER));
        let mut bytes = Vec::new();
        for _ in 0..dice.below(20) {
            let template = dice.pick(&["word ", "да нет", "\r\n", "\r\n", "\x1b[2J", "\x1b[S"]);
            dice.fill(template, &mut bytes);
        }
        bench.print(&bytes, &mut dice);
        let divider = if bench.program.top_line() > 0 { "Ю" } else { "" };
        let expected = divider.to_owned() + &history(&bench.program);
        assert_eq!(history(&bench.user_s_terminal()), expected, "{}", bytes.escape_ascii());
    }
}

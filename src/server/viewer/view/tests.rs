//! A view between a program's emulator and a second one, which stands for the user's terminal.

use super::*;

const SIZE: [u16; 4] = [20, 4, 0, 0];
const NOTICE: &str = "hello";

/// Takes `room` bytes, and then nothing until it is given more.
pub struct SlowLink {
    pub queue: Vec<u8>,
    pub room: usize,
    pub received: Vec<u8>,
}

impl Link for SlowLink {
    fn queued(&self) -> usize {
        self.queue.len()
    }

    fn queue(&mut self) -> &mut Vec<u8> {
        &mut self.queue
    }

    fn send(&mut self, bytes: &[u8]) {
        self.queue.extend_from_slice(bytes);
        self.flush();
    }

    fn flush(&mut self) {
        let taken = self.room.min(self.queue.len());
        self.room -= taken;
        self.received.extend(self.queue.drain(..taken));
    }

    fn discard(&mut self, _: u64) {
        self.queue.clear();
    }
}

struct Bench {
    program: Terminal,
    revision: u64,
    view: View,
    link: SlowLink,
    may_be_live: bool,
    message: Option<&'static str>,
    now: u64,
}

impl Bench {
    fn attached_after(output: &str) -> Self {
        let mut program = Terminal::new(20, 4, 100_000);
        program.feed(output.as_bytes());
        let mut link = SlowLink { queue: Vec::new(), room: usize::MAX, received: Vec::new() };
        let view = View::new(&mut link, SIZE, Start::default(), 0);
        let mut bench =
            Self { program, revision: 0, view, link, may_be_live: true, message: None, now: 0 };
        bench.settle();
        bench
    }

    fn advance(&mut self) -> Option<u64> {
        let Self { revision, may_be_live, message, .. } = *self;
        let row = message.map(|message| crate::session::message_row(message, 20));
        let scene = Scene {
            terminal: &self.program,
            revision,
            may_be_live,
            last_row: row.as_deref(),
            is_notice: message == Some(NOTICE),
        };
        self.view.advance(&mut self.link, &scene, self.now)
    }

    /// Gives it every turn that it asks for.
    fn settle(&mut self) {
        for _ in 0..1000 {
            let Some(at) = self.advance() else { return };
            self.now = self.now.max(at);
        }
        panic!("the view never rests");
    }

    fn print(&mut self, output: &str) {
        self.view.join(&mut self.link, &self.program);
        self.program.feed(output.as_bytes());
        let spill = self.program.take_spill();
        self.view.pass(&mut self.link, &self.program, output.as_bytes(), spill, self.now);
        self.revision += 1;
    }

    fn user_s_terminal(&self) -> Terminal {
        let mut terminal = Terminal::new(20, 4, 100_000);
        terminal.feed(&self.link.received);
        terminal
    }

    /// The user's scrollback and screen.
    fn seen(&self) -> String {
        let terminal = self.user_s_terminal();
        let mut text = Vec::new();
        crate::terminal::Transcript::new(&terminal, usize::MAX, false).read(
            &terminal,
            1 << 30,
            &mut text,
        );
        String::from_utf8(text).unwrap()
    }
}

fn numbers(range: std::ops::Range<usize>, end: &str) -> String {
    range.map(|number| format!("line {number}{end}")).collect()
}

#[test]
fn it_replays_history_and_then_passes_bytes_unchanged_even_inside_a_sequence() {
    let mut bench = Bench::attached_after(&(numbers(0..10, "\r\n") + "\x1b[3"));
    assert_eq!((bench.view.is_live(), bench.seen()), (true, numbers(0..10, "\n")));
    bench.link.received.clear();
    bench.print("1mred\x1b]1337;x\x07");
    assert_eq!(bench.link.received, b"\x1b[31mred\x1b]1337;x\x07");
}

#[test]
fn a_stalled_terminal_holds_the_program_for_a_moment_and_then_gets_each_line_once() {
    let mut bench = Bench::attached_after("");
    bench.link.room = 0;
    bench.print(&numbers(0..10_000, "\r\n"));
    assert_eq!((bench.advance(), bench.view.holds_program()), (Some(HOLD_MS), true));
    bench.settle();
    assert!(!bench.view.holds_program() && !bench.view.is_live());

    let queued = bench.link.queued();
    bench.print(&numbers(10_000..20_000, "\r\n"));
    assert_eq!((bench.advance(), bench.link.queued()), (None, queued));
    bench.link.room = usize::MAX;
    bench.settle();
    assert!(bench.view.is_live() && bench.seen() == numbers(0..20_000, "\n"));
}

#[test]
fn ctrl_c_skips_what_has_not_reached_the_terminal() {
    let mut bench = Bench::attached_after("");
    bench.link.room = 0;
    bench.print(&numbers(0..1000, "\r\n"));
    bench.view.typed(&bench.link, true, bench.now);
    bench.settle();
    bench.link.room = usize::MAX;
    bench.settle();
    let seen = bench.seen();
    assert!(
        seen.contains("997 lines skipped") && seen.ends_with(&numbers(997..1000, "\n")),
        "{seen}"
    );
    assert!(!seen.contains("line 996"), "{seen}");
}

#[test]
fn a_terminal_that_is_behind_gets_the_answer_to_ctrl_c_in_its_one_paint() {
    let mut bench = Bench::attached_after("");
    bench.link.room = 0;
    bench.print(&numbers(0..10_000, "\r\n"));
    bench.settle();
    assert!(!bench.view.is_live());
    bench.view.typed(&bench.link, true, bench.now);
    assert_eq!((bench.advance(), bench.link.queued()), (Some(bench.now + ANSWER_MS), 0));
    bench.print("late\r\n^C");
    bench.link.room = usize::MAX;
    bench.settle();
    assert_eq!(
        bench.seen().trim_start(),
        "[harness: 9998 lines skipped]\nline 9998\nline 9999\nlate\n^C\n"
    );
}

#[test]
fn a_terminal_that_leaves_a_query_open_is_painted_until_it_types() {
    let mut bench = Bench::attached_after("");
    bench.view.fall_silent();
    bench.settle();
    assert!(bench.view.is_painted());
    bench.view.typed(&bench.link, false, bench.now);
    bench.settle();
    assert!(bench.view.is_live());
}

#[test]
fn a_message_is_text_on_the_last_row_and_leaves_no_trace() {
    for may_be_live in [true, false] {
        let mut bench = Bench::attached_after("a\r\nb\r\nc\r\nd");
        bench.may_be_live = may_be_live;
        bench.message = Some("no\x1b[2J");
        bench.settle();
        assert_eq!(bench.seen(), "a\nb\nc\n no\\e[2J\n");
        bench.message = None;
        bench.settle();
        assert_eq!(bench.seen(), "a\nb\nc\nd\n");
        assert_eq!(
            (bench.view.is_live(), bench.user_s_terminal().cursor()),
            (may_be_live, (3, 1, true))
        );
    }
}

#[test]
fn a_notice_does_not_hide_the_cursor_s_row() {
    let mut bench = Bench::attached_after("a\r\nb\r\nc\r\nd");
    bench.message = Some(NOTICE);
    bench.settle();
    assert_eq!(
        (bench.seen().as_str(), bench.user_s_terminal().cursor()),
        (" hello\nb\nc\nd\n", (3, 1, true))
    );
    let Parting { undo, .. } = bench.view.leave(&mut bench.link, &bench.program, bench.now);
    bench.link.send(&undo);
    assert_eq!(bench.seen(), "a\nb\nc\nd\n");
}

#[test]
fn leaving_takes_a_message_away_and_undoes_the_program_s_modes() {
    let mut bench = Bench::attached_after("\x1b[?2004ha");
    bench.message = Some("remove?");
    bench.settle();
    let Parting { undo, park, .. } = bench.view.leave(&mut bench.link, &bench.program, bench.now);
    bench.link.send(&[undo, park].concat());
    let terminal = bench.user_s_terminal();
    assert_eq!((bench.seen().as_str(), terminal.cursor()), ("a\n", (1, 0, true)));
    assert!(!terminal.input_modes().bracketed_paste);
}

#[test]
fn a_message_does_not_wait_behind_a_backlog() {
    for is_behind in [false, true] {
        let mut bench = Bench::attached_after("");
        bench.link.room = 0;
        bench.print(&numbers(0..10_000, "\r\n"));
        if is_behind {
            bench.settle();
        }
        bench.view.hurry(&bench.link);
        bench.message = Some("sure?");
        bench.advance();
        bench.link.room = 2000;
        bench.settle();
        assert!(bench.seen().contains("sure?"), "{}", bench.seen());
    }
}

#[test]
fn the_largest_screen_is_painted_over_many_turns_and_begun_again_if_it_changes() {
    for may_be_live in [true, false] {
        let mut program = Terminal::new(2000, 1000, 0);
        program.feed(b"\x1b[88$x");
        let mut link = SlowLink { queue: Vec::new(), room: usize::MAX, received: Vec::new() };
        let mut view = View::new(&mut link, [2000, 1000, 0, 0], Start::default(), 0);
        let (mut turns, mut now) = (0, 0);
        loop {
            if turns == 2 {
                assert_eq!(view.holds_program(), may_be_live);
                program.feed(b"changed");
            }
            let revision = u64::from(turns >= 2);
            let scene = Scene {
                terminal: &program,
                revision,
                may_be_live,
                last_row: None,
                is_notice: false,
            };
            let Some(next) = view.advance(&mut link, &scene, now) else { break };
            now = now.max(next);
            turns += 1;
        }
        let mut user = Terminal::new(2000, 1000, 0);
        user.feed(&link.received);
        assert!(turns > 4 && user.capture(false) == program.capture(false), "{turns} turns");
        assert_eq!((view.is_live(), view.holds_program()), (may_be_live, false));
    }
}

//! Single behaviours, each with the value that xterm gives.

use super::super::compare::{assert_same, like, painted};
use super::super::{
    Budget, CatchUp, Event, SavedCatchUp, SavedTranscript, Search, Signal, Terminal, Transcript,
};
use crate::limits::{CLUSTER_BYTES, HISTORY_BYTES, LINK_BYTES, MAX_COLS, MAX_ROWS};

pub fn after(cols: usize, rows: usize, output: &str) -> Terminal {
    let mut terminal = Terminal::new(cols, rows, 1000);
    terminal.feed(output.as_bytes());
    terminal
}

fn last_lines(terminal: &Terminal, lines: usize) -> String {
    let (mut transcript, mut out) = (Transcript::new(terminal, lines, false), Vec::new());
    while !transcript.read(terminal, 100, &mut out) {}
    String::from_utf8(out).unwrap()
}

pub fn logs(terminal: &Terminal) -> String {
    last_lines(terminal, usize::MAX)
}

#[test]
fn sequences_do_what_xterm_does() {
    for (output, screen) in [
        ("abcdefgh\x1b[1mi", "abcdefgh\ni"),
        ("abcdefgh\x1b[Ki", "abcdefgh\ni"),
        ("\x1b[?7labcdefghij", "abcdefgj"),
        ("abc\x1b[2G\x1b[4hXY", "aXYbc"),
        ("abcdef\x1b[2G\x1b[2P", "adef"),
        ("ab\x1b[3b", "abbbb"),
        ("\x1b[3g\x1b[4G\x1bH\r\tx\ty", "   x   y"),
        ("\x1b)0\x0eq\x0fq\x1b*0\x1bNxx", "─q│x"),
        ("\x1b[2;3r\x1b[?6ha\x1b[9Hb", "\na\nb"),
        ("1\r\n2\r\n3\x1b[2;3r\x1b[3H\n", "1\n3"),
        ("1\r\n2\r\n3\x1b[2H\x1b[L", "1\n\n2"),
        ("abcd\r\nefgh\x1b[?69h\x1b[2;3s\x1b[S", "afgd\ne  h"),
        ("\x1b[?69h\x1b[2;3s\x1b[1;2Habcd", " ab\n cd"),
        ("abcd\r\nefgh\x1b[1;1;1;2;1;2;3$v\x1b[1;1;1;1$z", " bcd\nefab"),
        ("日本語\x1b[2Gx", " x本語"),
        ("abcdefg日", "abcdefg\n日"),
        ("under\x1b[?1049hover\x1b[?1049l!", "under!"),
        ("\x1b[2;2H\x1b7\x1b[H\x1b8x", "\n x"),
        ("\x1b[4h\x1b(0ab\x1b[!p\rq", "q␉"),
        ("gone\x1bcx", "x"),
        ("\x1bPz\u{271c}hidden\x1b\\x", "x"),
    ] {
        assert_eq!(after(8, 3, output).capture(false), format!("{screen}\n"), "{output:?}");
    }
}

#[test]
fn rows_that_leave_a_region_at_the_top_enter_history_until_it_is_cleared() {
    let numbers: String = (1..=300).map(|n| format!("{n}\r\n")).collect();
    let mut terminal = after(20, 24, &format!("\x1b[1;10r\x1b[10H{numbers}"));
    assert_eq!(logs(&terminal).trim(), numbers.replace('\r', "").trim());
    terminal.feed(b"\x1b[3J");
    assert_eq!(logs(&terminal).lines().next(), Some("292"));
}

#[test]
fn the_last_lines_are_counted_after_joining() {
    let terminal = after(4, 2, "one\r\nsecond line\r\nthird line\r\n");
    assert_eq!(last_lines(&terminal, 2), "second line\nthird line\n");
    assert_eq!(last_lines(&terminal, 0), "");
}

#[test]
fn history_keeps_exactly_its_number_of_rows() {
    let terminal = after(20, 1, &(0..9000).map(|n| format!("{n}\r\n")).collect::<String>());
    assert_eq!(logs(&terminal), (8000..9000).map(|n| format!("{n}\n")).collect::<String>());
}

#[test]
fn a_wide_character_at_the_edge_survives_any_size() {
    let mut terminal = after(8, 2, "abcdef日");
    terminal.resize(7, 2);
    terminal.feed(b"\x1b[K");
    assert_eq!(logs(&terminal), "abcdef日\n");
    for (asked, given) in [((0, 0), (2, 1)), ((1, 1), (2, 1)), ((9999, 9999), (MAX_COLS, MAX_ROWS))]
    {
        terminal.resize(asked.0, asked.1);
        assert_eq!((terminal.size(), logs(&terminal)), (given, "abcdef日\n".into()));
    }
}

#[test]
fn only_bells_and_notifications_call_for_attention() {
    for (output, calls) in [
        ("\x07", true),
        ("\x1b]9;done\x07", true),
        ("\x1b]99;;done\x1b\\", true),
        ("\x1b]777;notify;a;b\x07", true),
        ("\x1b]2;title\x07", false),
        ("\x1b]9;4;1;50\x07", false),
    ] {
        let events = after(8, 2, output).take_events();
        let called = events.iter().any(|it| matches!(it, Event::Bell | Event::Notification(_)));
        assert_eq!(called, calls, "{output:?}");
    }
}

#[test]
fn a_flood_is_a_few_signals_and_one_event_of_each_other_kind() {
    let mut terminal = after(8, 2, &"\x07\x1b]2;a\x07\x1b]9;done\x07".repeat(1000));
    let events = terminal.take_events();
    assert_eq!(events[..16], vec![Event::Signal(Signal::Title("a".into())); 16]);
    assert_eq!(events[16..], [Event::Bell, Event::Notification("done".into()), Event::Title]);
    assert_eq!(terminal.take_events(), []);
}

#[test]
fn a_pop_and_a_reset_report_the_title_and_a_load_does_not() {
    let mut terminal = after(8, 2, "\x1b[22t\x1b]2;a\x07");
    let mut bytes = Vec::new();
    let saved = terminal.save_screen(&mut bytes);
    assert_eq!(Terminal::load(&saved, &bytes).unwrap().take_events(), []);
    terminal.take_events();
    for output in ["\x1b[23t", "\x1bc"] {
        terminal.feed(output.as_bytes());
        assert_eq!(terminal.take_events().last(), Some(&Event::Title), "{output:?}");
    }
}

#[test]
fn a_saved_screen_loads_without_history_and_a_note_can_say_so() {
    let original = after(8, 2, "one\r\ntwo\r\nthree\r\n\x1b[?2004hfour");
    let mut bytes = Vec::new();
    let saved = original.save_screen(&mut bytes);
    let mut loaded = Terminal::load(&saved, &bytes).unwrap();
    assert_eq!((loaded.first_line(), loaded.top_line()), (2, 2));
    assert!(loaded.input_modes().bracketed_paste);

    loaded.add_history_note("history was lost");
    assert_eq!(logs(&loaded), "history was lost\nthree\nfour\n");
    assert_eq!((loaded.capture(true), loaded.cursor()), (original.capture(true), (1, 4, true)));
    assert!(painted(&loaded).starts_with(b"\x1b[2mhistory was lost\x1b[0m\r\n"));
    assert_eq!(find(&loaded, "lost"), None);
}

#[test]
fn a_terminal_with_painted_history_is_loaded_in_pieces() {
    let original = after(200, 3, &format!("\x1b[31m{}\r\n", "日本".repeat(70)).repeat(400));
    let line = format!("\x1b[31m{}\x0b{}\x1b[0m\n", "日本".repeat(50), "日本".repeat(20));
    let mut bytes = line.repeat(399).into_bytes();
    let history_bytes = bytes.len();
    let mut saved = serde_json::to_value(original.save_screen(&mut bytes)).unwrap();
    saved["history_bytes"] = history_bytes.into();
    saved["first_line"] = 0.into();
    let (saved, length) = (serde_json::from_value(saved).unwrap(), bytes.len() as u64);
    assert!(Terminal::load_from(&saved, &bytes[..bytes.len() - 1], length).is_err());

    bytes.extend(b"next");
    let mut input = std::io::BufReader::with_capacity(7, &bytes[..]);
    assert_same(&original, &Terminal::load_from(&saved, &mut input, length).unwrap(), b"");
    assert_eq!(std::io::read_to_string(input).unwrap(), "next");
}

#[test]
fn saved_readers_keep_their_released_form() {
    let json = r#"{"line":7,"stream":{"width":80,"col":3,"tinted":true}}"#;
    let catch_up = CatchUp::from(serde_json::from_str::<SavedCatchUp>(json).unwrap());
    assert_eq!(serde_json::to_string(&SavedCatchUp::from(catch_up)).unwrap(), json);

    let json = r#"{"line":7,"end":9,"ansi":true,"begun":[97],"missed":2}"#;
    let transcript = Transcript::from(serde_json::from_str::<SavedTranscript>(json).unwrap());
    assert_eq!(serde_json::to_string(&SavedTranscript::from(transcript)).unwrap(), json);
}

#[test]
fn excess_is_cut_and_the_text_around_it_stays() {
    let mut terminal = after(20, 2, &format!("\x1b]2;{}\x07a", "t".repeat(100_000)));
    assert_eq!((terminal.title(), terminal.capture(false).as_str()), (None, "a\n"));
    terminal.feed("\u{301}".repeat(1000).as_bytes());
    assert_eq!(terminal.capture(false).trim_end().len(), CLUSTER_BYTES - 1);

    let mut terminal = Terminal::new(200, 50, 1000);
    let path = "p".repeat(2000);
    for n in 0..30_000 {
        terminal.feed(format!("\x1b]8;;http://{n}/{path}\x07x").as_bytes());
    }
    assert!(terminal.state.link_bytes.get() <= LINK_BYTES);
    assert_eq!(terminal.capture(false).matches('x').count(), 200 * 50);
}

#[test]
fn history_is_bounded_in_bytes() {
    let mut terminal = Terminal::new(2000, 1, 10_000);
    terminal.feed("─".repeat(2000 * 2000).as_bytes());
    let kept = terminal.top_line() - terminal.first_line();
    assert!((1000..HISTORY_BYTES as u64 / 5900).contains(&kept), "{kept}");
}

/// The first line that has a word in its new text.
fn find(terminal: &Terminal, word: &str) -> Option<String> {
    let mut found = None;
    let mut look = |line: &[u8], fresh: std::ops::Range<usize>, _: &mut Budget| {
        let line = str::from_utf8(line).unwrap();
        found = line[fresh].contains(word).then(|| line.to_owned());
        found.is_none()
    };
    terminal.search(&mut Search::default(), 1, &mut Budget::of_turn(), &mut look);
    found
}

#[test]
fn a_search_is_shown_a_line_again_only_if_it_has_changed() {
    let mut terminal = Terminal::new(10, 3, 100);
    let mut search = Search::default();
    let pieces = ["a\r\nb\r\nc", "\r\nd\r\ne", "\x1b[2;1HD\x1b[3;2H\r\n\n\nf"];
    let mut shown = Vec::new();
    for (piece, revision) in pieces.into_iter().zip(1..) {
        terminal.feed(piece.as_bytes());
        let mut look = |line: &[u8], _, _: &mut Budget| {
            shown.extend_from_slice(line);
            true
        };
        terminal.search(&mut search, revision, &mut Budget::of_turn(), &mut look);
        shown.push(b' ');
    }
    assert_eq!(str::from_utf8(&shown).unwrap(), "abc de cDf ");
}

#[test]
fn a_search_sees_only_what_was_written_after_the_mark() {
    let mut terminal = after(10, 2, "old\r\nolder\r\n$ ");
    terminal.mark();
    terminal.feed(b"new and wrapped\r\n\r\n\r\nend");
    assert_eq!(find(&terminal, "and wrapped"), Some("$ new and wrapped".into()));
    assert_eq!(find(&terminal, "end"), Some("end".into()));
    assert_eq!((find(&terminal, "old"), find(&terminal, "$")), (None, None));
}

#[track_caller]
fn assert_paints(original: &Terminal) {
    let (mut copy, bytes) = (like(original), painted(original));
    copy.feed(&bytes);
    assert_same(original, &copy, &bytes);
}

#[test]
fn painting_a_saved_cursor_keeps_rows_of_one_wide_character_wrapped() {
    assert_paints(&after(2, 5, "ab\x1b7日本語"));
}

#[test]
fn a_repeat_after_a_blank_is_the_same_in_a_painted_terminal() {
    let mut original = after(3, 1, "abc\x1b7\n");
    let mut copy = like(&original);
    copy.feed(&painted(&original));
    for terminal in [&mut original, &mut copy] {
        terminal.feed(b"\x1b[2bx");
    }
    assert_same(&original, &copy, b"");
}

#[test]
fn a_notification_has_its_text() {
    for (output, text) in [
        ("9;all done", "all done"),
        ("777;notify;make;it failed; twice", "make: it failed; twice"),
        ("99;i=1:d=0;make\x07\x1b]99;i=1:p=body:e=1;aXQgZmFpbGVk", "make: it failed"),
    ] {
        let events = after(8, 2, &format!("\x1b]{output}\x07")).take_events();
        assert_eq!(events, [Event::Notification(text.into())]);
    }
}

#[test]
fn the_record_that_tells_most_leads() {
    let many: Vec<String> = (0..128).map(|id| format!("idle:id={id}")).collect();
    for (reports, leading) in [
        ("working blocked:id=a/b done", Some("a/b")),
        ("done working:id=a", Some("")),
        ("idle error:id=a working:id=b", Some("b")),
        ("idle blocked:id=a/b blocked:id=ab clear:id=ab clear:id=a", Some("")),
        ("idle blocked:id=ab clear:id=a", Some("ab")),
        ("done done:id=a clear", None),
        ("working:id=a done:id=b blocked \x1b]133;A", Some("b")),
        ("done \x1bc", None),
        (&format!("blocked {}", many[1..].join(" ")), Some("")),
        (&format!("blocked {}", many.join(" ")), Some("127")),
    ] {
        let output: String =
            reports.split(' ').map(|it| format!("\x1b]7501;state={it}\x07")).collect();
        let record = after(8, 2, &output).records().leading();
        assert_eq!(record.as_ref().map(|it| it.id.as_str()), leading, "{reports:?}");
    }
}

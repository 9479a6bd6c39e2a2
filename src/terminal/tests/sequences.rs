//! The less common sequences: what each does, and how it is answered, restored and undone.

use super::super::compare::{handed_over, new_stash, painted};
use super::super::{Event, Mirror, Terminal};
use super::examples::{after, logs};
use crate::limits::{RESET_BYTES, RESIZED_ROWS};

/// `<` and `>` enclose protected text, and `(` and `)` a guarded area.
fn protected(output: &str) -> String {
    let output = output.replace('<', "\x1b[1\"q").replace('>', "\x1b[0\"q");
    output.replace('(', "\x1bV").replace(')', "\x1bW")
}

fn text(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes).unwrap()
}

fn undo(terminal: &Terminal) -> String {
    let mut out = Vec::new();
    terminal.undo().write(&mut out);
    text(out)
}

fn replies(output: &str) -> String {
    let events = after(8, 3, output).take_events().into_iter();
    events
        .filter_map(|it| if let Event::Reply(reply) = it { Some(reply.text) } else { None })
        .collect()
}

#[test]
fn each_erase_spares_the_cells_that_xterm_s_does() {
    for (output, screen) in [
        ("a<b>c\x1b[?2K", " b"),
        ("a<b>c\x1b[2Kx", "   x"),
        ("a<b\x1b[mc>d\r\ne<f>\x1b[H\x1b[?J", " bc\n f"),
        ("ab\r\nc<d>ef\x1b[3G\x1b[?1J", "\n d f"),
        ("ab\r\ncd\x1b[?2Jx", "\n  x"),
        ("a<日>b\x1b[3G\x1b[?K", "a日"),
        ("a<b>c\r\nd<e>f\x1b[1;1;2;2${", " bc\n ef"),
        ("a<b>c\x1b[1;1;1;2$z", "  c"),
        ("a(b)c\x1b[2J", " b"),
        ("a(b)cd\r\x1b[3X", " b d"),
        ("a(b)c\x1b[?2K", " b"),
        ("a(b)c\x1b[1;1;1;2${", "  c"),
        ("<\x1b7>\x1b8a>b\x1b[?2K", "a"),
        ("<\x1b[!pa\x1b[?2Kx", " x"),
    ] {
        let terminal = after(8, 3, &protected(output));
        assert_eq!(terminal.capture(true), format!("{screen}\n"), "{output:?}");
    }
}

#[test]
fn the_cursor_wraps_back_as_in_xterm() {
    for (output, place) in [
        ("\x1b[?45habcdefghij\x1b[3D", (0, 7)),
        ("\x1b[?45h\r\nabcdefghij\x1b[99D", (1, 0)),
        ("\x1b[?45habcdefgh\x08", (0, 7)),
        ("abcdefgh\x08", (0, 6)),
        ("\x1b[?45h\x1b[?7l\n\x08", (1, 0)),
        ("\x1b[?1045h\n\x08", (0, 7)),
        ("\x1b[?1045h\x1b[1;2r\x08", (1, 7)),
        ("\x1b[?1045h\x1b[?69h\x1b[3;5s\x1b[3;3H\x1b[4D", (0, 4)),
        ("\x1b[?1045h\x1b[!p\n\x08", (1, 0)),
        ("\x1b[?41habcdefgh\t", (1, 7)),
    ] {
        let (row, col, _) = after(8, 3, output).cursor();
        assert_eq!((row, col), place, "{output:?}");
    }
}

#[test]
fn saved_modes_and_pens_come_back_also_after_an_upgrade() {
    for (before, more, screen) in [
        ("\x1b[?7s\x1b[?7l", "\x1b[?7rabcdefghi", "abcdefgh\ni"),
        ("\x1b[?7l\x1b[?7s\x1b[?7h", "\x1b[?7rabcdefghi", "abcdefgi"),
        ("under\x1b[?1049s\x1b[?1049hover", "\x1b[?1049r!", "under!"),
        ("\x1b[2;3r\x1b[?6h\x1b[?6s\x1b[?6l", "\x1b[?6rx", "\nx"),
        ("\x1b[?s\x1b[?7l", "\x1b[?rabcdefghi", "abcdefgh\ni"),
        ("\x1b[31m\x1b[#{\x1b[1;32m", "\x1b[#}x", "\x1b[31mx\x1b[0m"),
        ("\x1b[31m\x1b[30#{\x1b[1;32m", "\x1b[#}x", "\x1b[1;31mx\x1b[0m"),
    ] {
        let mut terminal = handed_over(&after(8, 3, before), &new_stash());
        terminal.feed(more.as_bytes());
        assert_eq!(terminal.capture(true), format!("{screen}\n"), "{before:?}");
    }
}

#[test]
fn a_rectangle_s_style_is_changed_and_reversed() {
    for (edit, screen) in [
        ("\x1b[2*x\x1b[1;2;2;2;1$r", "a\x1b[1mb\x1b[0mc\nd\x1b[1me\x1b[0mf"),
        ("\x1b[1;3;2;1;31$r", "ab\x1b[31mc\x1b[0m\n\x1b[31md\x1b[0mef"),
        ("\x1b[1;1;1;2;7$r\x1b[1;2;1;3;7$t", "\x1b[7ma\x1b[0mb\x1b[7mc\x1b[0m\ndef"),
    ] {
        let terminal = after(3, 2, &format!("abc\r\ndef{edit}"));
        assert_eq!(terminal.capture(true), format!("{screen}\n"), "{edit:?}");
    }
}

#[test]
fn kitty_s_sized_text_is_kept_in_its_columns_but_a_probe_finds_no_sizes() {
    assert_eq!(after(8, 2, "\x1b]66;s=2;ab\x07c\x1b]66;w=2;d\x07e").capture(false), "ab  cd e\n");
    assert_eq!(replies("\x1b]66;w=2; \x07\x1b[6n"), "\x1b[1;1R");
}

#[test]
fn what_is_modelled_is_reported_and_nothing_else_is_claimed() {
    for (output, expected) in [
        ("\x1b[?2027$p\x1b[?2027h\x1b[?2027$p", "\x1b[?2027;2$y\x1b[?2027;1$y"),
        ("\x1b[?1045h\x1b[?1045$p", "\x1b[?1045;1$y"),
        ("\x1b=\x1b[?66$p", "\x1b[?66;1$y"),
        ("\x1b[?4;9001h\x1b[?4$p\x1b[?9001$p", "\x1b[?4;0$y\x1b[?9001;0$y"),
        ("\x1b[?1034;7727h\x1b[?1034$p\x1b[?7727$p", "\x1b[?1034;0$y\x1b[?7727;0$y"),
        ("\x1b[?2031$p\x1b[?2048$p", "\x1b[?2031;2$y\x1b[?2048;2$y"),
        ("\x1b[4h\x1b[64;1\"p\x1b[4$p", "\x1b[4;2$y"),
        ("\x1b[2h\x1b[2$p\x1b[1h\x1b[1$p", "\x1b[2;0$y\x1b[1;4$y"),
        ("\x1b[1\"q\x1bP$q\"q\x1b\\\x1bP$qm\x1b\\", "\x1bP1$r1\"q\x1b\\\x1bP1$r0m\x1b\\"),
        ("\x1b[2*x\x1bP$q*x\x1b\\", "\x1bP1$r2*x\x1b\\"),
        ("\x1bP$q*|\x1b\\\x1bP$q$|\x1b\\", "\x1bP1$r3*|\x1b\\\x1bP1$r8$|\x1b\\"),
        ("\x1b[>4;2m\x1bP$q>4m\x1b\\\x1bP$qz\x1b\\", "\x1bP1$r>4;2m\x1b\\\x1bP0$r\x1b\\"),
        ("\x1b[?15n\x1b[?63;7n", "\x1b[?13n\x1bP7!~0000\x1b\\"),
        ("\x1bP+q436f;5463\x1b\\", "\x1bP1+r436f=323536\x1b\\\x1bP1+r5463\x1b\\"),
        ("\x1bP+q4D73;ls -l\x1b\\", "\x1bP0+r4D73\x1b\\\x1bP0+r\x1b\\"),
    ] {
        assert_eq!(replies(output), expected, "{output:?}");
    }
}

#[test]
fn a_setting_is_painted_again_and_undone_also_after_an_upgrade() {
    for (setting, reset) in [
        ("\x1b]9;4;1;35\x07", "\x1b]9;4;0\x07"),
        ("\x1b]22;wait\x07", "\x1b]22;\x07"),
        ("\x1b]22;>wait\x07", "\x1b]22;<\x07"),
        ("\x1b[?1007h", "\x1b[?1007l\x1b[?1007r"),
        ("\x1b[?1007l", "\x1b[?1007h\x1b[?1007r"),
        ("\x1b[?1036h", "\x1b[?1036l"),
        ("\x1b[?9001h", "\x1b[?9001l"),
        ("\x1b[?8l", "\x1b[?8h"),
        ("\x1b[>1;2m", "\x1b[>1m"),
        ("\x1b[>1s", "\x1b[>0s"),
        ("\x1b]5;0;red\x07", "\x1b]105\x07"),
        ("\x1b]13;red\x07", "\x1b]113\x07"),
        ("\x1b]21;background=red\x07", "\x1b]111\x07"),
        ("\x1b]1337;SetColors=br_red=f00\x07", "\x1b]104\x07"),
        ("\x1b]11;red\x07\x1b]30001\x07", "\x1b]30101\x07"),
        ("\x1b]1337;SetUserVar=in_editor=MQ==\x07", "\x1b]1337;SetUserVar=in_editor=\x07"),
        ("\x1b]1337;SetBadgeFormat=aGk=\x07", "\x1b]1337;SetBadgeFormat=\x07"),
        ("\x1b]50;CursorShape=1\x07", "\x1b[0 q"),
        ("\x1b[1\"q", "\x1b[0\"q"),
    ] {
        let terminal = handed_over(&after(8, 3, setting), &new_stash());
        assert!(text(painted(&terminal)).contains(setting), "{setting:?}");
        assert!(undo(&terminal).contains(reset), "{setting:?}");
        assert!(!undo(&after(8, 3, "")).contains(reset), "{setting:?}");
    }
}

#[test]
fn what_would_block_a_terminal_is_undone_first_and_not_painted() {
    for (setting, reset) in [
        ("\x1b[2h", "\x1b[2l"),
        ("\x1b[5i", "\x1b[4i"),
        ("\x1b[?2l", "\x1b<"),
        ("\x1b%@", "\x1b%G"),
        ("\x1b[?38h", "\x1b\x03"),
        ("\x1b[61\"p", "\x1b[65;1\"p"),
        ("\x1bP1;1|17/41\x1b\\", "\x1bP0;1|\x1b\\"),
    ] {
        let terminal = after(8, 3, setting);
        assert!(!text(painted(&terminal)).contains(setting), "{setting:?}");
        assert!(undo(&terminal).starts_with(reset), "{setting:?}");
    }
}

#[test]
fn a_terminal_that_saves_modes_gets_the_user_s_own_back() {
    for choice in ["\x1b[?1007h", "\x1b[?1007l"] {
        let (mut user, mut bytes) = (after(8, 3, choice), Vec::new());
        let before = user.state.modes.get(1007);
        after(8, 3, "").undo().write_first(&mut bytes);
        bytes.extend(b"\x1b[?1007h\x1b[?1007l\x1b[?1007h");
        after(8, 3, "\x1b[?1007h").undo().write(&mut bytes);
        user.feed(&bytes);
        assert_eq!(user.state.modes.get(1007), before);
    }
}

#[test]
fn a_mirror_follows_progress_without_being_set_up_anew() {
    let (mut terminal, mut mirror) = (after(8, 3, "text"), Mirror::default());
    mirror.update(&terminal, 8, 3, &mut Vec::new());
    for report in ["\x1b]9;4;1;35\x07", "\x1b]9;4;1;36\x07", "\x1b]9;4;0\x07"] {
        let mut out = Vec::new();
        terminal.feed(report.as_bytes());
        mirror.update(&terminal, 8, 3, &mut out);
        assert_eq!(text(out), format!("{report}\x1b[1;5H\x1b[?25h"));
    }
}

#[test]
fn variables_without_end_take_bounded_room() {
    let flood: String = (0..5000).map(|n| format!("\x1b]1337;SetUserVar=v{n}=MQ==\x07")).collect();
    let terminal = after(8, 3, &flood);
    assert!(undo(&terminal).len() < 2 * RESET_BYTES && painted(&terminal).len() < 2 * RESET_BYTES);
}

#[test]
fn a_small_screen_that_comes_and_goes_costs_a_full_history_no_line() {
    let lines = |count| (0..count).map(|n| format!("{n:0199}\r\n")).collect::<String>();
    let mut terminal = after(200, 50, &lines(1100));
    let (before, first) = (logs(&terminal), terminal.first_line());
    for (cols, rows) in [(40, 20), (2, 1), (200, 1), (40, 20)] {
        terminal.resize(cols, rows);
        terminal = handed_over(&terminal, &new_stash());
        assert!(logs(&terminal) == before, "at {cols}x{rows}");
        terminal.resize(200, 50);
        assert!(logs(&terminal) == before && terminal.first_line() == first, "after {cols}x{rows}");
    }

    // The room is only lent.
    terminal.resize(2, 1);
    terminal.feed("x\r\n".repeat(RESIZED_ROWS).as_bytes());
    assert_eq!(terminal.top_line() - terminal.first_line(), 1000);
}

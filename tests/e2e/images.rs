//! Images come back on a return and on a move, in a terminal that says that it shows them.

use crate::support::{Host, Terminal};

const SIXEL: &str = "\x1bPq#1;2;0;0;100#1!30~-!30~-!30~-!30~-!30~\x1b\\";
const KITTY: &str = "\x1b_Ga=T,i=5,s=1,v=1,c=4,r=2,m=1;S0lU\x1b\\\x1b_Gm=0;VFk=\x1b\\";
const ITERM: &str = "\x1b]1337;File=inline=1;width=4;height=2:SVRFUk0=\x07";
const CLEAR: &str = "\x1b_Ga=d,d=A,q=2\x1b\\";
/// What a terminal with all three says.
const CAPABLE: &str = "\x1b_Gi=31;OK\x1b\\\x1bP>|WezTerm 1\x1b\\\x1b[?62;4c";

/// Starts a harness that prints this, and then records its input.
fn show(host: &Host, name: &str, place: &[&str], output: &str) {
    host.write(name, format!("{output}\r\nEND of {name}"));
    let script = format!("stty raw -echo; cat {name}; exec cat >{name}-input");
    host.start(&[place, &["--name", name, "sh", "-c", &script]].concat());
    host.wait_for_text(name, "END");
}

fn all_three() -> String {
    format!("top\r\n{SIXEL}{KITTY}\r\n{ITERM}")
}

/// Attaches, and gives these replies to what it is asked once the text is there.
fn come(host: &Host, name: &str, replies: &str) -> Terminal {
    let mut terminal = host.terminal(80, 24, &["attach", name]);
    terminal.answers = false;
    terminal.wait_for_text("END");
    assert_eq!((terminal.count_raw("\x1b[c"), counts(&terminal)), (1, [0; 3]));
    terminal.send(replies);
    terminal
}

fn counts(terminal: &Terminal) -> [usize; 3] {
    [SIXEL, ";S0lU", ITERM].map(|image| terminal.count_raw(image))
}

/// A key comes through behind the replies, of which the program has seen nothing.
#[track_caller]
fn settle(host: &Host, terminal: &mut Terminal, name: &str) {
    let input = format!("{name}-input");
    let expected = host.read(&input) + ".";
    terminal.send(".");
    terminal.wait_until("the key", |_| host.read(&input).len() >= expected.len());
    assert_eq!(host.read(&input), ".".repeat(expected.len()));
    terminal.wait_until_live(host, name);
    terminal.drain();
}

#[test]
fn a_terminal_gets_the_images_that_it_can_show_in_their_places() {
    let host = Host::new();
    show(&host, "pad", &[], &all_three());
    host.ok(&["daemon", "upgrade"]);
    for (replies, expected) in [
        ("\x1bP>|XTerm(379)\x1b\\\x1b[?62;22c", [0, 0, 0]),
        ("\x1b[?62;4;22c", [1, 0, 0]),
        ("\x1b_Gi=31;OK\x1b\\\x1b[?62c", [0, 1, 0]),
        ("\x1b]1337;Capabilities=T3CwFSy\x07\x1b[?62c", [0, 0, 1]),
        (CAPABLE, [1, 1, 1]),
    ] {
        let mut terminal = come(&host, "pad", replies);
        settle(&host, &mut terminal, "pad");
        assert_eq!(counts(&terminal), expected, "{replies:?}");
        let placed = [
            format!("\x1b[2;1H{SIXEL}"),
            "\x1b[4;1H\x1b_Ga=T,i=5,s=1,v=1,m=1,c=4,r=2,C=1,q=2;S0lU\x1b\\\x1b_Gm=0,q=2;VFk="
                .into(),
            format!("\x1b[6;1H{ITERM}"),
        ];
        assert_eq!(placed.map(|bytes| terminal.count_raw(&bytes)), expected);
        assert_eq!(terminal.lines(), ["top", "END of pad"]);
        assert_eq!(terminal.screen().cursor, (7, 10));
        terminal.detach();
        assert_eq!(terminal.count_raw(CLEAR), 0);
    }
}

#[test]
fn a_move_takes_the_images_away_and_a_move_back_brings_them() {
    let host = Host::new();
    show(&host, "one", &[], &all_three());
    show(&host, "two", &["--in", "one"], "");
    let mut terminal = come(&host, "one:0", CAPABLE);
    settle(&host, &mut terminal, "one");
    terminal.send("\x02n");
    terminal.wait_for_text("END of two");
    assert_eq!((counts(&terminal), terminal.count_raw(CLEAR)), ([1; 3], 1));
    host.ok(&["daemon", "upgrade"]);
    terminal.send("\x02n");
    settle(&host, &mut terminal, "one");
    assert_eq!((counts(&terminal), terminal.count_raw("\x1b[c")), ([2; 3], 1));
}

#[test]
fn nothing_is_asked_or_sent_for_images_that_have_left_the_screen() {
    let host = Host::new();
    let anonymous = all_three().replace("i=5,", "");
    show(&host, "pad", &[], &(anonymous + &"\r\nline".repeat(30)));
    let mut terminal = host.attach("pad");
    settle(&host, &mut terminal, "pad");
    assert_eq!((counts(&terminal), terminal.count_raw("\x1b[c")), ([0; 3], 0));
}

#[test]
fn placeholders_come_back_with_their_image() {
    let host = Host::new();
    let image = "\x1b_Ga=T,U=1,i=42,s=1,v=1,c=2,r=1,q=2;AAAA\x1b\\";
    let cells = "\u{10eeee}\u{305}\u{305}\u{10eeee}\u{305}\u{30d}";
    show(&host, "pad", &[], &format!("{image}\x1b[38;5;42m{cells}\x1b[m"));
    let mut terminal = come(&host, "pad", "\x1b_Gi=31;OK\x1b\\\x1b[?62c");
    settle(&host, &mut terminal, "pad");
    assert_eq!(terminal.count_raw("\x1b_Ga=T,i=42,s=1,v=1,q=2,U=1,c=2,r=1;AAAA\x1b\\"), 1);
    assert_eq!(terminal.screen().rows[0], cells);
    assert_eq!(format!("{:?}", terminal.cell(0, 1).fg), "Indexed(42)");
}

#[test]
fn the_size_of_a_cell_reaches_the_program_and_outlasts_the_viewer() {
    let host = Host::new();
    show(&host, "pad", &[], &format!("{SIXEL}\x1b[?2048h"));
    let mut terminal = come(&host, "pad", "\x1b[6;30;15t\x1b[?62c");
    let reports = "\x1b[48;24;80;0;0t\x1b[48;24;80;720;1200t";
    host.wait_for_file("pad-input", reports);
    terminal.detach();
    host.write("pad", format!("\x1b[H{SIXEL}\x1b[6n\x1b[16t"));
    host.ok(&["restart", "pad"]);
    host.wait_for_file("pad-input", "\x1b[1;1R\x1b[6;30;15t");
}

#[test]
fn a_program_that_has_been_acknowledged_is_not_left_waiting_with_no_viewer() {
    let host = Host::new();
    let image = "\x1b_Gi=5,s=1,v=1;AAAA\x1b\\";
    show(&host, "pad", &[], &format!("{image}\x1b[5n"));
    host.wait_for_file("pad-input", "\x1b[0n");
    let mut terminal = come(&host, "pad", "\x1b[?62c");
    terminal.wait_until_live(&host, "pad");
    terminal.send("\x1b_Gi=5;OK\x1b\\");
    host.wait_for_file("pad-input", "\x1b[0n\x1b_Gi=5;OK\x1b\\");
    terminal.detach();
    host.write("pad", format!("{image}\x1b_Ga=p,p=2,i=6\x1b\\\x1b_Ga=p,i=5,q=1\x1b\\"));
    host.ok(&["restart", "pad"]);
    host.wait_for_file("pad-input", "\x1b_Gi=5;OK\x1b\\\x1b_Gi=6,p=2;ENOENT:no such image\x1b\\");
}

#[test]
fn the_server_keeps_the_newest_images_of_all_harnesses() {
    let host = Host::new();
    host.write("large", format!("\x1b_Ga=T,s=1,v=1;{}\x1b\\END", "A".repeat(15 << 20)));
    let names: Vec<String> = (0..9)
        .map(|_| {
            let name = host.start(&["sh", "-c", "cat large; exec cat"]);
            host.wait_for_text(&name, "END");
            name
        })
        .collect();
    for (name, queries) in [(&names[0], 0), (&names[1], 1)] {
        let mut terminal = host.attach(name);
        terminal.wait_for_text("END");
        assert_eq!(terminal.count_raw("\x1b[c"), queries);
    }
}

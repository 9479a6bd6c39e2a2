//! What a program is told of its viewers: focus, size, theme and colours. And replies that come late,
//! never, or after a move.

use rand::{RngExt, SeedableRng, rngs::SmallRng};

use crate::support::{Host, Terminal, recorder};

/// Records its input, and prints each file that is named to it through the gate `say`.
const SPEAKER: &str = "stty raw -echo; cat </dev/tty >input & printf 'READY\\r\\n'
    while read name; do cat \"$name\"; done <>say";

fn speaker(host: &Host) -> Terminal {
    host.gate("say");
    host.pad(SPEAKER);
    let mut terminal = host.attach("pad");
    terminal.wait_for_text("READY");
    terminal
}

/// Has the speaker print this, and then a word, which it returns.
fn say(host: &Host, output: &str) -> String {
    let word = format!("said-{}", std::fs::read_dir(&host.home).unwrap().count());
    std::fs::write(host.home.join(&word), format!("{output}\r\n{word}\r\n")).unwrap();
    let gate = host.home.join("say");
    let line = format!("{word}\n");
    crate::support::Task::start(|| std::fs::write(gate, line)).finish("the speaker").unwrap();
    word
}

/// Waits for the input to be just this, and makes sure that no more is on its way.
#[track_caller]
fn assert_input(host: &Host, terminal: &mut Terminal, expected: &str) {
    terminal.wait_until("the input", |_| host.read("input").len() >= expected.len());
    terminal.drain();
    terminal.send(".");
    terminal.wait_until("the key", |_| host.read("input").ends_with('.'));
    assert_eq!(host.read("input"), format!("{expected}."));
}

#[test]
fn a_program_hears_of_its_first_viewer_and_of_its_last() {
    let host = Host::new();
    host.recording_pad(r"\033[?1004h");
    host.wait_for_file("input", "\x1b[O");
    let mut first = host.attach("pad");
    host.wait_for_file("input", "\x1b[O\x1b[I");
    // As some terminals do whenever the mode is set.
    first.send("\x1b[Ia");
    host.wait_for_file("input", "\x1b[O\x1b[Ia");
    let mut second = host.attach("pad");
    let _watcher = host.viewer(80, 24, &["--ro", "pad"]);
    first.detach();
    second.send("b\x1b[O\x1b[I");
    host.wait_for_file("input", "\x1b[O\x1b[Iab\x1b[O\x1b[I");
    second.hang_up();
    host.wait_for_file("input", "\x1b[O\x1b[Iab\x1b[O\x1b[I\x1b[O");
}

#[test]
fn each_size_is_reported_once_whether_or_not_the_terminal_does_it() {
    let host = Host::new();
    host.recording_pad(r"\033[?2048h");
    let mut terminal = host.viewer(100, 30, &["pad"]);
    terminal.wait_for_text("READY");
    terminal.send("\x1b[48;30;100;0;0t");
    terminal.resize(90, 20);
    terminal.send("\x1b[48;20;90;0;0t");
    let reports = "\x1b[48;24;80;0;0t\x1b[48;30;100;0;0t\x1b[48;20;90;0;0t";
    assert_input(&host, &mut terminal, reports);
}

#[test]
fn a_return_tells_the_theme_once() {
    let (theme, light) = ("\x1b[?997;2n", "\x1b]11;rgb:ffff/ffff/eeee\x1b\\");
    for replies in [theme.to_owned(), light.to_owned(), format!("{theme}{light}")] {
        let host = Host::new();
        host.recording_pad(r"\033[?2031h");
        let mut terminal = host.terminal(80, 24, &["attach", "pad"]);
        terminal.answers = false;
        terminal.wait_for_text("READY");
        assert_eq!(terminal.count_raw("\x1b[?996n"), 1);
        terminal.send(replies + "\x1b[?62c");
        assert_input(&host, &mut terminal, theme);
    }
}

#[test]
fn with_no_viewer_a_colour_is_what_a_real_terminal_has_said() {
    let host = Host::new();
    let mut terminal = speaker(&host);
    // The first of these is the program's own, which says nothing of the terminal.
    say(&host, "\x1b]10;#fff\x07\x1b]10;?\x07\x1b]11;?\x07");
    let colour = "rgb:1212/3434/5656";
    assert_input(&host, &mut terminal, &format!("\x1b]10;{colour}\x07\x1b]11;{colour}\x07"));
    terminal.detach();
    host.ok(&["daemon", "upgrade"]);
    let asks = r"\033]10;?;?\033\\\033[?996n\033]4;1;#f00;1;?;2;?\007\033[5n";
    host.start(&["sh", "-c", &recorder(asks).replace("input", "other")]);
    let answers =
        format!("\x1b]11;{colour}\x1b\\\x1b[?997;1n\x1b]4;1;rgb:ffff/0000/0000\x07\x1b[0n");
    host.wait_for_file("other", &answers);
}

#[test]
fn a_query_that_the_terminal_ignores_costs_no_later_reply() {
    let host = Host::new();
    let mut terminal = speaker(&host);
    terminal.answers = false;
    terminal.wait_for_text(&say(&host, "\x1bZ"));
    host.wait_for_file("input", "\x1b[?62;22c");
    terminal.withheld.clear();
    terminal.answers = true;
    say(&host, "\x1b]11;?\x07\x1b[c");
    assert_input(&host, &mut terminal, "\x1b[?62;22c\x1b]11;rgb:1212/3434/5656\x07\x1b[?6c");
}

#[test]
fn a_query_before_a_flood_is_answered_once_after_a_stall_or_a_key() {
    let flood = "a line of the flood\r\n".repeat(20_000);
    for (query, answer) in [("\x1b[?2026$p", "\x1b[?2026;2$y"), ("\x1b[6n", "\x1b[2;1R")] {
        for key in ["", "\x03"] {
            let host = Host::new();
            let mut terminal = speaker(&host);
            let word = say(&host, &format!("{query}{flood}"));
            host.wait_for_text("pad", &word);
            host.wait_for_file("input", answer);
            terminal.send(key);
            terminal.wait_for_text(&word);
            terminal.wait_until_live(&host, "pad");
            say(&host, "\x1b[5n");
            assert_input(&host, &mut terminal, &format!("{answer}{key}\x1b[0n"));
        }
    }
}

#[test]
fn a_reply_finds_its_window_after_a_move() {
    let host = Host::new();
    let mut terminal = speaker(&host);
    host.start(&["--in", "pad", "sh", "-c", &recorder("OTHER").replace("input", "other")]);
    terminal.wait_for_last_row("1");
    terminal.wait_until_live(&host, "pad");
    terminal.answers = false;
    terminal.wait_for_text(&say(&host, "\x1b]11;?\x07"));
    terminal.send("\x02n");
    terminal.wait_for_text("OTHERREADY");
    let late = std::mem::take(&mut terminal.withheld);
    terminal.send(late + "x");
    host.wait_for_file("other", "x");
    host.wait_for_file("input", "\x1b]11;rgb:1212/3434/5656\x07");
}

/// `viewer/queries/tests.rs` has many more seeds, on a model.
#[test]
fn each_query_gets_exactly_one_answer_whatever_its_viewers_do() {
    let seeds =
        std::env::var("HARNESS_TEST_SEEDS").map_or(4, |it| it.parse::<u64>().unwrap() / 500);
    for seed in 0..seeds {
        let (host, mut random) = (Host::new(), SmallRng::seed_from_u64(seed));
        let mut terminals = vec![speaker(&host)];
        host.start(&["--in", "pad", "sh", "-c", &recorder("").replace("input", "other")]);
        let mut expected = String::new();
        for step in 1..60 {
            let at = random.random_range(0..terminals.len());
            match random.random_range(0..12) {
                0..4 => {
                    let flood = "a line of the flood\r\n".repeat([0, 0, 500, 8000][step % 4]);
                    let mode = 7000 + step;
                    say(&host, &format!("\x1b[?{mode}$p\x1b[2;{step}H\x1b[6n{flood}"));
                    expected += &format!("\x1b[?{mode};0$y\x1b[2;{step}R");
                }
                4..7 => drop(terminals[at].read(random.random_range(1..100_000))),
                7 => terminals[at].send(if random.random() { "\x03" } else { "k" }),
                8 => terminals[at].send("\x02n"),
                9 => terminals[at].answers ^= true,
                10 => terminals.push(host.terminal(80, 24, &["attach", "pad"])),
                _ => terminals[at] = host.terminal(80, 24, &["attach", "pad"]),
            }
        }
        let answers = |file| host.read(file).replace(['\x03', 'k', '.'], "");
        let began = std::time::Instant::now();
        let mut all_read = || {
            for terminal in &mut terminals {
                terminal.answers = true;
                terminal.drain();
            }
            answers("input").len() >= expected.len()
                || began.elapsed() > crate::support::DEADLINE / 2
        };
        crate::support::eventually("the answers", &mut all_read);
        all_read();
        host.ok(&["send", "pad", "."]);
        crate::support::eventually("the dot", || host.read("input").contains('.'));
        assert_eq!((answers("input"), answers("other")), (expected, String::new()), "seed {seed}");
    }
}

#[test]
fn what_the_terminal_has_yet_to_send_at_a_detach_does_not_land_in_the_shell() {
    for (output, keys, late) in
        [("\x1b[>3u", "\x1b[98;5u\x1b[98;5:3ud", "\x1b[100;1:3u"), ("\x1b[5n", "\x02d", "\x1b[0n")]
    {
        let host = Host::new();
        host.gate("say");
        host.pad(SPEAKER);
        let script = format!("{} attach pad; {}", crate::support::BINARY, recorder("SHELL"));
        let mut terminal = host.shell_terminal(80, 24, &script.replace("input", "shell"));
        terminal.wait_for_text("READY");
        terminal.answers = false;
        terminal.wait_for_text(&say(&host, output));
        terminal.send(keys);
        // By this time a detach that did not wait is over.
        host.info("pad");
        terminal.send(late);
        terminal.wait_for_text("SHELL");
        terminal.send(".");
        host.wait_for_file("shell", ".");
    }
}

#[test]
fn run_warns_of_a_locale_that_is_not_utf_8() {
    let host = Host::new();
    for (variable, locale, warns) in [
        ("LANG", "de_DE.ISO-8859-1", true),
        ("LC_ALL", "ja_JP.eucJP", true),
        ("LC_CTYPE", "de_DE.utf8@euro", false),
        ("LC_CTYPE", "UTF-8", false),
        ("LANG", "C", false),
    ] {
        let output = host.command(&["run", "-d", "true"]).env(variable, locale).output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success());
        assert_eq!(said.contains("only UTF-8 is kept"), warns, "{locale}: {said}");
    }
}

//! `.screenrc`, screen's commands and keys, and its status lines. Each scenario states its result
//! once, and holds for a link named `screen` and for GNU screen itself.

use alacritty_terminal::term::cell::Flags;
use alacritty_terminal::vte::ansi::{Color, NamedColor};

use crate::screen::{Rig, with_each_screen};
use crate::support::{Terminal, eventually, is_alive};

pub const THREE: &str = "screen -t aa 0 cat\nscreen -t bb 1 cat\nscreen -t cc 5 cat\nselect 1\n";

with_each_screen!(by_the_name:
    a_file_opens_windows_with_the_settings_above_them,
    scripts_open_rename_and_end_windows,
    scripts_use_the_session_s_variables_and_the_start_of_a_title,
    scripts_put_messages_and_lines_on_the_terminal,
    a_command_inside_a_session_opens_a_window,
    keys_bindings_and_the_prompt_move_between_windows,
    formats_fill_the_last_row,
    backticks_show_their_last_line,
    a_file_lays_out_regions_with_captions,
    a_split_has_the_usual_captions,
    a_log_is_turned_on_and_off,
    what_is_read_into_the_buffer_is_written_back,
    a_nohup_job_outlives_quit,
);

pub fn write_rc(rig: &Rig, lines: &str) {
    let quiet = "startup_message off\ndeflogin off\nmsgwait 0\nmsgminwait 0\n";
    rig.host.write(".screenrc", format!("{quiet}{lines}"));
}

#[track_caller]
pub fn wait_for_answer(rig: &Rig, query: &str, expected: &str) {
    let line = format!("-S s {query}");
    eventually(&format!("{expected:?} from {line}"), || rig.run(&line).stdout == expected);
}

#[track_caller]
pub fn wait_for_bar(terminal: &mut Terminal, expected: &str) {
    terminal.wait_for(expected, |screen| screen.last_row().trim_end() == expected);
}

fn a_file_opens_windows_with_the_settings_above_them(rig: &Rig) {
    rig.host.write("sub/more", "setenv C \"$A-${B}\" # a comment\n");
    let tell = r#"sh -c 'echo "$A|$B|$C|$WINDOW|${STY#*.}|$TERM|${PWD##*/}" >$HOME/$0; cat'"#;
    let lines = format!(
        "term vt220\nsetenv A 'x $y'\nsetenv B a#b\nsource sub/more\nchdir sub\n\
         screen -t one 3 {tell} first\neval 'unsetenv B' 'chdir /usr'\nscreen -t two 3 {tell} second\n\
         shelltitle '$ |own'\nscreen\n"
    );
    write_rc(rig, &lines);
    rig.expect(0, "-dmS s sleep 99");
    rig.wait_for_file("first", "x $y|a#b|x $y-a#b|3|s|vt220|sub\n");
    rig.wait_for_file("second", "x $y||x $y-a#b|4|s|vt220|usr\n");
    wait_for_answer(rig, "-Q windows", "0 own  1 own  3 one  4 two");
    rig.wait_for_sessions(&["s (Detached)"]);
}

fn scripts_use_the_session_s_variables_and_the_start_of_a_title(rig: &Rig) {
    write_rc(rig, "zombie kr\n");
    rig.start("-dmS s -t server -h 70", "ready; head -n 1 >>out");
    rig.expect(0, "-S s -X screen -t other cat");
    wait_for_answer(rig, "-Q windows '%n:%t;'", "0:server;1:other;");
    let info = rig.run("-S s -p 0 -Q info").stdout;
    assert!(info.starts_with("(1,1)/(80,24)+70 ") && info.ends_with(" 0(server)"), "{info}");
    rig.expect(0, "-S s -X setenv WHO me");
    rig.expect(0, r"-S s -p ser -X stuff '$WHO\n'");
    wait_for_answer(rig, "-Q windows", "0Z server  1 other");
    rig.expect(0, "-S s -p 0 -X stuff r");
    wait_for_answer(rig, "-Q windows", "0 server  1 other");
    rig.expect(0, r"-S s -p 0 -X stuff 'again\n'");
    rig.wait_for_file("out", "me\nagain\n");
}

fn scripts_put_messages_and_lines_on_the_terminal(rig: &Rig) {
    write_rc(rig, "msgwait 5\n");
    let mut terminal = rig.terminal("-S s cat");
    rig.wait_for_sessions(&["s (Attached)"]);
    rig.expect(0, "-S s -X colon 'title new^M'");
    wait_for_answer(rig, "-Q title", "new");
    for (command, text) in [("echo", "built"), ("wall", "closing")] {
        rig.expect(0, &format!("-S s -X {command} {text}"));
        terminal.wait_for_text(text);
    }
}

fn scripts_open_rename_and_end_windows(rig: &Rig) {
    rig.expect(0, "-dmS s -t main cat");
    rig.expect(0, "-S s -X setenv WHO me");
    rig.expect(0, r"-S s -X screen -t job 4 sh -c 'echo \$WHO >out; cat >>out'");
    rig.wait_for_file("out", "me\n");
    wait_for_answer(rig, "-Q title", "job");
    rig.expect(0, r"-S s -p job -X stuff 'a\n'");
    rig.expect(0, r"-S s -X at 'jo#' stuff 'b\n'");
    rig.host.write("text", "c\n");
    rig.expect(0, "-S s -X readreg p text");
    rig.expect(0, "-S s -p 4 -X paste p");
    rig.wait_for_file("out", "me\na\nb\nc\n");
    rig.expect(0, "-S s -p 4 -X title work");
    rig.expect(0, "-S s -p work -X number 0");
    wait_for_answer(rig, "-Q windows", "0 work  4 main");
    rig.expect(0, "-S s -p main -X kill");
    wait_for_answer(rig, "-Q windows", "0 work");
    rig.expect(0, "-S s -X sessionname t");
    rig.wait_for_sessions(&["t (Detached)"]);
}

fn a_command_inside_a_session_opens_a_window(rig: &Rig) {
    let inner = r#"sh -c 'echo $WINDOW $STY >~/inner; cat'"#;
    let outer = format!("echo 1 $STY >outer; \"$SCREEN\" -t new {inner}; cat");
    rig.host.script("outer.sh", &outer);
    rig.expect(0, "-dmS s -t old ./outer.sh");
    wait_for_answer(rig, "-Q windows", "0 old  1 new");
    let outer = rig.host.read("outer");
    rig.wait_for_file("inner", &outer);
    assert!(rig.run("-ls").stdout.contains(&format!("\t{}\t", outer[2..].trim())), "{outer}");
}

fn keys_bindings_and_the_prompt_move_between_windows(rig: &Rig) {
    let bindings = "escape ^Tt\nbind j select 5\nbind ^G eval 'select 0' 'title zz'\n\
                    bindkey \"^[[1;5D\" prev\nhardstatus alwayslastline '%Lw'\n";
    write_rc(rig, &format!("{bindings}{THREE}"));
    let mut terminal = rig.terminal("-S s");
    for (keys, bar) in [
        ("", "0 aa  1* bb  5- cc"),
        ("\x14\x14", "0 aa  1- bb  5* cc"),
        ("\x14n", "0* aa  1 bb  5- cc"),
        ("\x141", "0- aa  1* bb  5 cc"),
        ("\x14j", "0 aa  1- bb  5* cc"),
        ("\x1b[1;5D", "0 aa  1* bb  5- cc"),
        ("\x14\x07", "0* zz  1- bb  5 cc"),
        ("\x14:screen -t 'd d' cat\r", "0- zz  1 bb  2* d d  5 cc"),
        ("\x14:bind g select bb\r\x14g", "0 zz  1* bb  2- d d  5 cc"),
        ("\x14c", "0 zz  1- bb  2 d d  3* sh  5 cc"),
    ] {
        terminal.send(keys);
        wait_for_bar(&mut terminal, bar);
    }
    terminal.send("\x14d");
    assert_eq!(terminal.exit_code(), 0);
    let mut terminal = rig.terminal("-r s");
    terminal.wait_for_last_row("3* sh");
    terminal.send("\x14:quit\r");
    assert_eq!(terminal.exit_code(), 0);
    rig.wait_for_sessions(&[]);
}

fn formats_fill_the_last_row(rig: &Rig) {
    write_rc(rig, &format!("hardstatus alwayslastline start\n{THREE}"));
    let mut terminal = rig.terminal("-S s");
    wait_for_bar(&mut terminal, "start");
    let gap = |cells| " ".repeat(cells);
    for (format, bar) in [
        ("%w|%W", "0 aa  1* bb  5 cc|0 aa  5 cc".to_owned()),
        ("%-Lw[%n%f %t]%+Lw", "0 aa  [1 bb]  5- cc".into()),
        ("%3n %S 100%%", "  1 s 100%".into()),
        ("a%=b%=c", format!("a{}b{}c", gap(38), gap(39))),
        ("a%25=b%+05=c%-3=d", format!("a{}b{}c{}d", gap(19), gap(4), gap(51))),
        ("abcdefghijkl%50L>mnopqrstuvwxyz%012=X", "...jklmno...X".into()),
        ("%?a%h%:b%?|%?a%n%:b%?|%?(%u)%?|", "b|a1||".into()),
        ("%{= kG}a%{+b r}b%{-}c%{-}d%{y}e%{= R}%{b .}f", "abcdef".into()),
    ] {
        rig.expect(0, &format!("-S s -X hardstatus string '{format}'"));
        wait_for_bar(&mut terminal, &bar);
    }
    use NamedColor::*;
    for (col, foreground, background, flags) in [
        (0, BrightGreen, Black, Flags::empty()),
        (1, Red, Black, Flags::BOLD),
        (2, BrightGreen, Black, Flags::empty()),
        (3, Foreground, Background, Flags::INVERSE),
        (4, Foreground, Yellow, Flags::INVERSE),
        (5, Red, Yellow, Flags::BOLD),
    ] {
        let cell = terminal.cell(23, col);
        let expected = (Color::Named(foreground), Color::Named(background), flags);
        assert_eq!((cell.fg, cell.bg, cell.flags), expected, "column {col}");
    }
}

fn backticks_show_their_last_line(rig: &Rig) {
    rig.host.write("value", "one\ntwo\n");
    rig.host.script("follow", "echo $$ >follower; echo early; echo late; exec sleep 99");
    let lines = "backtick 1 1 1 cat value\nbacktick 2 0 0 ./follow\n";
    write_rc(rig, &format!("{lines}hardstatus alwayslastline '%1`|%2`'\n"));
    let mut terminal = rig.terminal("-S s cat");
    wait_for_bar(&mut terminal, "two|late");
    rig.host.write("value", "three\n");
    wait_for_bar(&mut terminal, "three|late");
}

fn a_file_lays_out_regions_with_captions(rig: &Rig) {
    let lines = "caption string '%n %t%?%F here%?'\nscreen -t top cat\nsplit\nfocus\n\
                 screen -t low cat\n";
    write_rc(rig, lines);
    let mut terminal = rig.terminal("-S s");
    terminal.wait_for("two captions", |it| it.rows[11] == "0 top" && it.rows[23] == "1 low here");
    terminal.send("\x01\t\x01:resize 5\r");
    terminal.wait_for("a smaller top", |it| it.rows[4] == "0 top here" && it.rows[23] == "1 low");
    terminal.send("\x01Q");
    terminal.wait_for("no caption", |it| !it.contains("top") && !it.contains("low"));
}

fn a_split_has_the_usual_captions(rig: &Rig) {
    write_rc(rig, &format!("{THREE}select nothing\nsplit\nfocus\nselect 5\n"));
    let mut terminal = rig.terminal("-S s");
    terminal.wait_for("captions", |it| it.rows[11] == "   1 bb" && it.rows[23] == "   5 cc");
}

fn a_log_is_turned_on_and_off(rig: &Rig) {
    rig.expect(0, "-dmS s -t job sh -c 'stty -echo; echo >ready; exec cat'");
    rig.wait_for_file("ready", "\n");
    let say = |word: &str| {
        rig.expect(0, &format!(r"-S s -X stuff '{word}\n'"));
        eventually(word, || {
            rig.run("-S s -X hardcopy copy").code == 0 && rig.host.read("copy").contains(word)
        });
    };
    say("before");
    for (file, word) in [("%S-%t.%n", "first"), ("other", "second")] {
        rig.expect(0, &format!("-S s -X logfile {file}"));
        rig.expect(0, "-S s -X log on");
        say(word);
        rig.expect(0, "-S s -X log off");
        say(&format!("after-{word}"));
    }
    rig.wait_for_file("s-job.0", "first\r\n");
    rig.wait_for_file("other", "second\r\n");
}

fn what_is_read_into_the_buffer_is_written_back(rig: &Rig) {
    rig.host.write("in", "some text\n");
    rig.expect(0, "-dmS s sh -c 'cat >pasted'");
    for command in ["readbuf in", "writebuf out", "paste ."] {
        rig.expect(0, &format!("-S s -p 0 -X {command}"));
    }
    rig.wait_for_file("out", "some text\n");
    rig.wait_for_file("pasted", "some text\n");
}

fn a_nohup_job_outlives_quit(rig: &Rig) {
    // It ends by itself when its folder goes.
    rig.host.script("job", "echo >up; while [ -e job -a ! -e go ]; do sleep 0.1; done; echo >done");
    rig.expect(0, "-dmS s sh -c 'nohup ./job >/dev/null 2>&1 & cat'");
    rig.wait_for_file("up", "\n");
    rig.expect(0, "-S s -X quit");
    rig.wait_for_sessions(&[]);
    rig.host.write("go", "");
    rig.wait_for_file("done", "\n");
}

#[test]
fn scrollback_shortens_a_window_s_history() {
    let rig = Rig::link();
    rig.expect(0, "-dmS s sh -c 'read go; seq 5000; cat'");
    rig.expect(0, r"-S s -X eval 'scrollback 0' 'stuff \\n'");
    eventually("the output", || rig.host.ok(&["capture", "s"]).contains("5000"));
    rig.expect(0, "-S s -X hardcopy -h all");
    assert!(!rig.host.read("all").contains("4900"));
}

#[test]
fn what_is_lacking_is_named_once_and_stops_nothing() {
    let rig = Rig::link();
    let lines = "nethack on\nidle 9 blanker\nidle 5 blanker\nmultiuser on\nshelltitel x\nsource .screenrc\n\
                 bind 'x\nchdir nowhere\nscreen nosuchprogram\nscreen -t kept cat\n";
    rig.host.write(".screenrc", lines);
    let outcome = rig.run("-dmS s");
    let told = [
        ".screenrc:2: screen's `idle 9 blanker` is not offered",
        ".screenrc:4: screen's `multiuser on` is not offered",
        ".screenrc:5: screen has no command 'shelltitel'",
        ".screenrc:6: `source` leads to",
        ".screenrc:7: a quote is not closed",
        ".screenrc:8: `chdir` finds no folder",
    ];
    assert_eq!((outcome.code, outcome.stderr.lines().count()), (0, told.len() + 1), "{outcome:?}");
    let report = rig.host.ok(&["doctor"]);
    for words in told {
        assert!(outcome.stderr.contains(words) && report.contains(words), "{words}\n{report}");
    }
    wait_for_answer(&rig, "-Q windows", "0 kept");
    rig.run("-c rc -dmS a cat").assert_failed(1, "cannot read rc");
}

#[test]
fn a_no_break_space_is_named_and_a_window_that_has_ended_is_not() {
    let rig = Rig::link();
    let windows =
        "screen -t kept cat\nscreen -t brief true\nscreen cat\nscreen cat\nselect brief\n";
    rig.host.write(".screenrc", format!("vbell\u{a0}off\n{windows}"));
    let told = rig.run("-dmS s").stderr;
    assert!(told.contains("no-break space") && told.lines().count() == 1, "{told}");
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let rig = Rig::link();
    let text = "escape \x14t\nscreen -t caf\u{e9} cat\n";
    let utf16 = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [
        format!("\u{feff}{}", text.replace('\n', "\r\n")).into_bytes(),
        text.replace('\n', "\r").into_bytes(),
        text.chars().map(|c| c as u8).collect(),
        utf16,
    ] {
        rig.host.write("saved", bytes);
        assert_eq!(
            crate::support::Outcome::of(rig.command("-dmS s").env("SCREENRC", "saved")).assert_ok(),
            ""
        );
        wait_for_answer(&rig, "-Q windows", "0 caf\u{e9}");
        rig.expect(0, "-S s -X quit");
    }
}

#[test]
fn a_profile_outlives_an_upgrade_and_the_loop_and_a_backtick_ends_with_its_viewer() {
    let rig = Rig::link();
    rig.host.script("hang", "echo $$ >pid; exec sleep 99");
    let lines = "escape ^Tt\nbacktick 1 0 0 yes\nbacktick 2 1 1 ./hang\n";
    write_rc(&rig, &format!("{lines}hardstatus alwayslastline '%n%2`'\n{THREE}"));
    rig.expect(0, "-dmS s");
    rig.host.ok(&["daemon", "upgrade"]);
    rig.host.kill_loop();
    let mut terminal = rig.terminal("-r s");
    wait_for_bar(&mut terminal, "1");
    terminal.send("\x14n");
    wait_for_bar(&mut terminal, "5");
    eventually("the backtick", || rig.host.read("pid").ends_with('\n'));
    terminal.send("\x14d");
    assert_eq!(terminal.exit_code(), 0);
    eventually("its end", || !is_alive(rig.host.read("pid").trim().parse().unwrap()));
}

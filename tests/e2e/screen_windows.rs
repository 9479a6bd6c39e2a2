//! What screen's users do in a session: two rows of status, classes of keys, watching windows,
//! layouts, files from keys, and copy mode.

use alacritty_terminal::term::cell::Flags;

use crate::screen::{Rig, with_each_screen};
use crate::screenrc::{THREE, wait_for_answer, wait_for_bar, write_rc};
use crate::support::{Terminal, eventually};

const LIST: &str = "hardstatus alwayslastline '%Lw'\n";

with_each_screen!(by_the_name:
    a_caption_and_a_hardstatus_take_two_rows,
    a_hardstatus_can_be_on_top,
    an_odd_cell_goes_to_the_second_region,
    the_usual_keys_make_two_regions_of_two_windows,
    classes_and_plain_keys_are_bound,
    hidden_windows_are_watched,
    a_program_sets_its_title,
    a_title_follows_the_commands_after_a_marked_prompt,
    screen_s_own_terminal_type_works,
    a_zombie_waits_for_a_key,
    layouts_are_made_and_chosen,
    keys_use_files,
    a_window_that_a_key_opens_is_logged,
    copy_mode_has_screen_s_keys,
    a_key_asks_before_it_quits,
    without_autodetach_a_hangup_ends_the_session,
);

fn start(rig: &Rig, lines: &str, program: &str) -> Terminal {
    write_rc(rig, lines);
    rig.terminal(&format!("-S s {program}"))
}

#[track_caller]
fn type_and_see(terminal: &mut Terminal, steps: &[(&str, &str)]) {
    for (keys, bar) in steps {
        terminal.send(keys);
        wait_for_bar(terminal, bar);
    }
}

fn a_caption_and_a_hardstatus_take_two_rows(rig: &Rig) {
    let lines = "caption always '%t [%h]'\ndefhstatus \"no ^En\"\n";
    let program = "-t job sh -c 'read go; seq 50; stty size; cat'";
    let mut terminal = start(rig, &format!("{lines}{LIST}"), program);
    wait_for_bar(&mut terminal, "0* job");
    terminal.send("\r");
    terminal.wait_for("both", |it| it.rows[20..] == ["22 80", "", "job [no 0]", "0* job"]);
    assert_eq!([22, 23].map(|row| terminal.cell(row, 0).flags), [Flags::INVERSE, Flags::empty()]);
    terminal.send("\x01C");
    terminal.wait_for("no output", |it| it.rows[..22].concat().is_empty() && it.contains("job ["));
    terminal.send("\x01:hardstatus ignore\r");
    terminal.wait_for("the caption alone", |it| it.rows[22..] == ["", "job [no 0]"]);
}

fn a_hardstatus_can_be_on_top(rig: &Rig) {
    let lines = "hardstatus alwaysfirstline top\ncaption always low\n";
    let mut terminal = start(rig, lines, "sh -c 'read go; stty size; cat'");
    wait_for_bar(&mut terminal, "low");
    terminal.send("go\r");
    terminal.wait_for("the rows", |it| it.rows[..3] == ["top", "go", "22 80"]);
}

fn an_odd_cell_goes_to_the_second_region(rig: &Rig) {
    let regions = "split -v\nfocus\nselect 0\nsplit\nfocus\nselect 5\n";
    let mut terminal = start(rig, &format!("caption string %t\n{LIST}{THREE}{regions}"), "");
    let (upper, lower) = (format!("{:40}aa", ""), format!("{:40}cc", "bb"));
    terminal.wait_for("captions", |it| it.rows[10] == upper && it.rows[22] == lower);
    assert_eq!(terminal.cell(3, 39).flags, Flags::INVERSE);
}

fn the_usual_keys_make_two_regions_of_two_windows(rig: &Rig) {
    let mut terminal = start(rig, "caption always '%n %t'\n", "cat");
    type_and_see(&mut terminal, &[("", "0 cat"), ("\x01S\x01\t\x01c", "1 sh")]);
    terminal.send("\x01:msgwait 9\r\x01w");
    terminal.wait_for("the list", |it| it.last_row().starts_with('0') && it.contains("1* sh"));
    assert!(!terminal.screen().contains("2"));
}

fn classes_and_plain_keys_are_bound(rig: &Rig) {
    let lines = "bind g command -c go\nbind -c go j eval next 'command -c go'\nbindkey ^O prev\n\
                 bindkey ^[[5D select 0\nbindkey ^T command\nbindkey ! stuff bang\n";
    let mut terminal = start(rig, &format!("{lines}hardstatus alwayslastline %t\n{THREE}"), "");
    let steps = [("", "bb"), ("\x01gj", "cc"), ("jj", "bb"), ("x\x0f", "aa"), ("\x145", "cc")];
    type_and_see(&mut terminal, &steps);
    terminal.send("j!\x1b[D");
    terminal.wait_for("typing", |it| it.rows[0] == "jbang^[[D");
    type_and_see(&mut terminal, &[("\x1b[5D", "aa")]);
}

fn hidden_windows_are_watched(rig: &Rig) {
    let mut terminal = start(rig, &format!("{LIST}{THREE}"), "");
    type_and_see(
        &mut terminal,
        &[("", "0 aa  1* bb  5- cc"), ("\x01M\x010", "0* aa  1- bb  5 cc")],
    );
    rig.expect(0, "-S s -p 5 -X stuff x");
    rig.expect(0, "-S s -p 1 -X stuff x");
    wait_for_answer(rig, "-Q windows", "0* aa  1-@ bb  5 cc");
    type_and_see(&mut terminal, &[("\x01l", "0* aa  1-@ bb  5 cc")]);
    assert_eq!(terminal.cell(23, 7).flags, Flags::BOLD);
    type_and_see(&mut terminal, &[("\x011", "0- aa  1* bb  5 cc")]);
    rig.expect(0, "-S s -X eval 'msgwait 9' 'bell_msg ding-%t'");
    rig.expect(0, r"-S s -p 5 -X stuff '\007\n'");
    terminal.wait_for_last_row("ding-cc");
    terminal.send("\x015\x01:silence 1\r\x010");
    terminal.wait_for_last_row("Window 5: silence for 1 seconds");
}

fn a_program_sets_its_title(rig: &Rig) {
    rig.host.script("job", r#"while read title; do printf '<\033k%s\033\\>\n' "$title"; done"#);
    let mut terminal = start(rig, LIST, "./job");
    type_and_see(
        &mut terminal,
        &[("", "0* job"), ("one\r", "0* one"), ("\x01A\x15mine\r", "0* mine")],
    );
    type_and_see(&mut terminal, &[("two\r", "0* two")]);
    terminal.wait_for("no title", |it| it.rows[..4] == ["one", "<>", "two", "<>"]);
    wait_for_answer(rig, "-Q title", "two");
    rig.wait_for_sessions(&["s (Attached)"]);
}

fn a_title_follows_the_commands_after_a_marked_prompt(rig: &Rig) {
    let lines = "shell sh\nshelltitle '% |idle'\nsetenv PS1 '\x1bk\x1b\\% '\n";
    let mut terminal = start(rig, &format!("{lines}{LIST}"), "");
    terminal.wait_for("a prompt", |it| it.rows[0] == "%");
    type_and_see(&mut terminal, &[("", "0* idle"), ("cat\r", "0* cat"), ("\x04", "0* idle")]);
}

fn screen_s_own_terminal_type_works(rig: &Rig) {
    rig.host.script("job", r"printf '\033[3m%s\033[23m\n' $TERM; exec cat");
    let mut terminal = start(rig, "term screen-256color\n", "./job");
    terminal.wait_for("the type", |it| it.rows[0] == "screen-256color");
    assert_eq!(terminal.cell(0, 0).flags, Flags::INVERSE);
    terminal.send("\x1bOH");
    terminal.wait_for("Home", |it| it.rows[1] == "^[[1~");
}

fn a_zombie_waits_for_a_key(rig: &Rig) {
    let job = "sh -c 'echo run >>runs; read go'";
    let mut terminal =
        start(rig, &format!("zombie kr\n{LIST}screen -t a {job}\nscreen -t b {job}\n"), "");
    type_and_see(&mut terminal, &[("", "0- a  1* b"), ("\r", "0- a  1*Z b"), ("r", "0- a  1* b")]);
    rig.wait_for_file("runs", "run\nrun\nrun\n");
    type_and_see(&mut terminal, &[("\r", "0- a  1*Z b"), ("\x01n", "0* a  1-Z b")]);
    type_and_see(&mut terminal, &[("\r", "0*Z a  1-Z b"), ("k", "1*Z b")]);
    terminal.wait_for("the note", |it| it.contains("=== Command "));
    rig.detach(&mut terminal);
    rig.wait_for_sessions(&["s (Detached)"]);
    let mut terminal = rig.terminal("-r s");
    type_and_see(&mut terminal, &[("", "1*Z b")]);
    terminal.send("k");
    assert_eq!(terminal.exit_code(), 0);
    rig.wait_for_sessions(&[]);
}

fn layouts_are_made_and_chosen(rig: &Rig) {
    let layouts = "layout autosave on\nlayout new one\nselect 0\nlayout new two\nselect 1\nsplit\n\
                   focus\nselect 5\nlayout attach one\nlayout select one\n";
    let mut terminal = start(rig, &format!("caption always %t\n{THREE}{layouts}"), "");
    for (keys, middle, last) in [
        ("", "", "aa"),
        ("\x01:layout next\r", "bb", "cc"),
        ("\x010\x01:layout select 0\r", "", "aa"),
        ("\x01:layout prev\r", "bb", "aa"),
    ] {
        terminal.send(keys);
        terminal.wait_for(keys, |it| it.rows[11] == middle && it.rows[23] == last);
    }
}

fn keys_use_files(rig: &Rig) {
    rig.host.write("buffer", "text\n");
    rig.host.write("more", "setenv T new\ntitle $T\n");
    let lines = "bufferfile buffer\nbind P eval readbuf 'paste .'\nbind R source more\n";
    let mut terminal = start(rig, &format!("{lines}{LIST}"), "cat");
    type_and_see(&mut terminal, &[("", "0* cat"), ("\x01R", "0* new"), ("\x01H", "0*(L) new")]);
    terminal.send("\x01P");
    terminal.wait_for("the paste", |it| it.rows[..2] == ["text", "text"]);
    type_and_see(&mut terminal, &[("\x01H\x01l", "0* new")]);
    rig.wait_for_file("screenlog.0", "text\r\ntext\r\n");
    terminal.send("\x01h\x01:writebuf out\r\x01:hardcopy -h all\r");
    rig.wait_for_file("hardcopy.0", &format!("text\ntext{}", "\n".repeat(22)));
    rig.wait_for_file("out", "text\n");
    eventually("the history", || rig.host.read("all").trim() == "text\ntext");
}

fn a_window_that_a_key_opens_is_logged(rig: &Rig) {
    let lines =
        "deflog on\nlogfile %t.log\nlogfile flush 1\nbind e screen -t e sh -c 'echo hi; cat'\n";
    let mut terminal = start(rig, &format!("{lines}{LIST}"), "cat");
    type_and_see(&mut terminal, &[("", "0*(L) cat"), ("\x01e", "0-(L) cat  1*(L) e")]);
    rig.wait_for_file("e.log", "hi\r\n");
}

fn copy_mode_has_screen_s_keys(rig: &Rig) {
    let program = r#"sh -c 'printf "one two.x three\n  four five\nsix\n"; cat'"#;
    let mut terminal = start(rig, "markkeys k=p\nbind u eval copy 'stuff ppp'\n", program);
    for (keys, copied) in [
        ("[ppY", "four five"),
        ("[HwW", "two.x"),
        ("[p pp ", "one two.x three\n  four five\ns"),
        ("[pp^ e\r", "four"),
        ("[?five\r $hh ", "fi"),
        ("[gy$b ", "one two.x t"),
        ("uW", "one"),
    ] {
        terminal.wait_for("the window", |it| it.rows[2] == "six" && it.rows[23].is_empty());
        terminal.send(format!("\x01{keys}"));
        eventually(keys, || {
            rig.run("-S s -X writebuf out").code == 0 && rig.host.read("out") == copied
        });
    }
}

fn a_key_asks_before_it_quits(rig: &Rig) {
    let mut terminal = start(rig, &format!("{LIST}{THREE}"), "");
    type_and_see(
        &mut terminal,
        &[("", "0 aa  1* bb  5- cc"), ("\x01\\n\x010", "0* aa  1- bb  5 cc")],
    );
    terminal.send("\x01\\y");
    assert_eq!(terminal.exit_code(), 0);
    rig.wait_for_sessions(&[]);
}

fn without_autodetach_a_hangup_ends_the_session(rig: &Rig) {
    let mut terminal = start(rig, &format!("autodetach off\n{LIST}"), "cat");
    wait_for_bar(&mut terminal, "0* cat");
    rig.detach(&mut terminal);
    let mut terminal = rig.terminal("-r s");
    wait_for_bar(&mut terminal, "0* cat");
    terminal.hang_up();
    rig.wait_for_sessions(&[]);
}

#[test]
fn a_file_that_fails_is_told_of_and_holds_nothing_up() {
    let rig = Rig::link();
    rig.host.write("again", "source again\n");
    let mut terminal = start(&rig, &format!("logfile no/such\n{LIST}"), "cat");
    wait_for_bar(&mut terminal, "0* cat");
    for (keys, told) in
        [("\x01H", "cannot open the log"), ("\x01:source again\r", "too many commands")]
    {
        terminal.send(keys);
        terminal.wait_for_last_row(told);
    }
    terminal.send("x\r");
    terminal.wait_for("output", |it| it.rows[..2] == ["x", "x"]);
}

#[test]
fn rows_layouts_and_zombies_outlive_an_upgrade() {
    let rig = Rig::link();
    let lines = "zombie kr\ncaption always %t\nlayout save one\nlayout new two\nselect 0\n";
    let mut terminal = start(&rig, &format!("{LIST}{THREE}{lines}"), "");
    type_and_see(&mut terminal, &[("", "0* aa  1 bb  5- cc"), ("\x04", "0*Z aa  1 bb  5- cc")]);
    rig.host.ok(&["daemon", "upgrade"]);
    terminal.send("\x01:layout select one\r");
    terminal.wait_for("both rows", |it| it.rows[22..] == ["bb", "0-Z aa  1* bb  5 cc"]);
}

#[test]
fn a_command_for_a_window_that_is_not_there_is_refused_and_does_nothing() {
    let rig = Rig::link();
    rig.start("-dmS web2", "ready; cat");
    for (line, words) in [
        ("-S web2 -p 1 -X quit", "web2 has no window '1'"),
        ("-S web2 -p s -X kill", "web2 has no window 's'"),
        ("-S web2 -X eval quit 'select 1'", "web2 has no window '1'"),
    ] {
        rig.run(line).assert_failed(1, words);
    }
    rig.wait_for_sessions(&["web2 (Detached)"]);
}

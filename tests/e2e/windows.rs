//! A viewer among the windows of a session: the keys, the prompts, and the ends of programs.

use crate::support::Host;

#[test]
fn keys_go_among_windows_and_brackets_among_sessions() {
    let host = Host::new();
    let [one, two, _] = host.session(["one", "two", "three"]);
    host.session(["lone"]);
    let mut terminal = host.attach(&one);
    for (keys, label) in [
        ("\x02n", "two"),
        ("\x02n", "three"),
        ("\x02n", "one"),
        ("\x02p", "three"),
        ("\x021", "two"),
        ("\x02)", "lone"),
        ("\x02n", "two"),
        ("\x02(", "lone"),
        ("\x020", "two"),
        ("\x02:window one:2\r", "three"),
        ("\x02l", "two"),
        ("\x020", "one"),
    ] {
        terminal.expect_in(keys, label);
    }
    host.ok(&["rm", &two]);
    terminal.expect_in("\x022", "three");
    terminal.send("\x021");
    terminal.wait_for_last_row("there is no window 1");
}

#[test]
fn a_new_window_takes_the_lowest_number_and_the_folder_of_the_foreground() {
    let host = Host::new();
    host.write("deep/marker", "down here\n");
    let [one, two, _] = host.session(["one", "two", "three"]);
    host.ok(&["rm", &two]);
    let mut terminal = host.attach(&one);
    terminal.expect_in("!cd deep\r", "one");
    terminal.send("\x02ccat marker; stty size\r");
    terminal.wait_for_text("down here");
    terminal.wait_for_text("23 80");
    let info = host.info("one:1");
    assert_eq!((&info["session"], &info["viewers"]), (&one.into(), &1.into()));
}

#[test]
fn the_end_of_a_program_leads_to_the_window_before_and_the_last_ends_the_attach() {
    let host = Host::new();
    let [one, two, three] = host.session(["one", "two", "three"]);
    let mut terminal = host.attach(&one);
    terminal.expect_in("\x022", "three");
    terminal.send("!echo last words; exit 3\r");
    terminal.wait_for_last_row(&format!("2 three ({three}) exited with status 3"));
    terminal.expect_in("", "one");
    terminal.wait_for_last_row("2 three (exit 3)");
    assert!(terminal.lines().contains(&"last words".into()));
    host.ok(&["rm", &one]);
    terminal.wait_for_last_row("was removed");
    terminal.expect_in("", "two");
    terminal.send("!exit 5\r");
    assert_eq!(terminal.exit_code(), 5);
    terminal.assert_restored();
    assert!(terminal.screen().contains(&format!("{two} exited with status 5")));
}

#[test]
fn one_harness_of_a_project_ends_its_attach_unless_the_session_was_asked_for() {
    let host = Host::new();
    let harness = |name| {
        format!(
            "[harness.{name}]\nargs = ['-c', 'echo I am {name}; read x; exit 4']\nrestart = 'no'\n"
        )
    };
    host.write(
        "harness.toml",
        format!("[project]\nname = 'p'\n{}", ["a", "b", "c"].map(harness).concat()),
    );
    host.ok(&["up"]);
    let mut terminal = host.attach("p/b");
    terminal.wait_for_last_row("0 a  1 b*  2 c");
    terminal.send("\r");
    assert_eq!(terminal.exit_code(), 4);

    let mut terminal = host.terminal(80, 24, &["attach", "p"]);
    terminal.wait_for_line("I am a");
    terminal.send("\r");
    terminal.wait_for_line("I am c");
}

#[test]
fn an_attach_to_a_session_returns_to_the_last_window_even_without_the_first() {
    let host = Host::new();
    let [one, ..] = host.session(["one", "two", "three"]);
    let mut terminal = host.attach(&one);
    terminal.expect_in("\x022", "three");
    terminal.detach();
    for (name, label) in [("one", "three"), (&one[..], "three"), ("one:0", "one"), ("two", "two")] {
        let mut terminal = host.terminal(80, 24, &["attach", name]);
        terminal.wait_for_last_row(&format!("{label}*"));
        terminal.detach();
    }
    host.ok(&["rm", &one]);
    host.terminal(80, 24, &["attach", &one]).wait_for_last_row("1 two*  2 three");
}

#[test]
fn a_prompt_renames_runs_commands_and_names_mistakes() {
    let host = Host::new();
    let [one, _] = host.session(["one", "two"]);
    let mut terminal = host.attach(&one);
    terminal.send("\x02,дx\x7fом");
    terminal.wait_for_last_row("rename the window: дом");
    terminal.send("\x1b[200~ \n1\x1b[201~\r\x02$it's ours\r");
    terminal.wait_for_last_row("it's ours │ 0 дом 1*");
    assert_eq!(host.info("дом 1")["session_label"], "it's ours");
    terminal.expect_in("\x02,nothing\x03", "one");
    terminal.send("\x02:spilt\r");
    terminal.wait_for_last_row("there is no command 'spilt'; did you mean `split`?");
    terminal.send("\x02:new sh -c 'echo \"a  b\"; cat'\r");
    terminal.wait_for_line("a  b");
    terminal.send("\x02:new no-such-program\r");
    terminal.wait_for_last_row("cannot run 'no-such-program'");
    terminal.send("\x02j");
    terminal.wait_for_last_row("Ctrl-b j is not bound; Ctrl-b ? lists the keys");
    assert!(!host.logs(&one).contains("nothing"));
}

#[test]
fn a_viewer_that_only_watches_can_move_and_split_but_changes_nothing() {
    let host = Host::new();
    let [one, _] = host.session(["one", "two"]);
    let mut terminal = host.viewer(80, 24, &["--ro", &one]);
    terminal.send("\x02%");
    terminal.wait_for("both", |it| it.contains("I am one") && it.contains("I am two"));
    for keys in ["\x02-", "\x02,", "\x02c", "\x02:rename x\r"] {
        terminal.send(keys);
        terminal.wait_for_last_row("read-only");
        terminal.send("x");
        terminal.wait_for_last_row("two*");
    }
    assert_eq!(host.names().len(), 2);
}

#[test]
fn an_attach_inside_a_harness_moves_its_viewer_and_returns_the_status() {
    let host = Host::new();
    let [outer] = host.session(["outer"]);
    let [other] = host.session(["other"]);
    let mut terminal = host.attach(&outer);
    terminal
        .type_line("!harness run --name inner sh -c 'stty size; read x; exit 7'; echo status $?");
    terminal.wait_for_line("24 80");
    assert_eq!([&outer, "inner"].map(|name| host.info(name)["viewers"].clone()), [0, 1]);
    host.kill_loop();
    terminal.send("\r");
    terminal.wait_for_line("status 7");

    terminal.type_line("!harness attach other; echo back with $?");
    terminal.wait_until("the move", |_| host.info(&other)["viewers"] == 1);
    terminal.expect_in("", "other");
    terminal.send("\x02l");
    terminal.wait_for_line("back with 0");

    terminal.type_line("!harness attach other; echo left with $?");
    terminal.wait_until("the move", |_| host.info(&other)["viewers"] == 1);
    terminal.detach();
    host.wait_for_text(&outer, "left with 0");
}

#[test]
fn a_dropped_link_leaves_an_inner_command_waiting_for_its_program() {
    let host = Host::new();
    let [outer] = host.session(["outer"]);
    let [other] = host.session(["other"]);
    let mut terminal = host.attach(&outer);
    terminal.type_line("!harness attach other; echo status $?");
    terminal.wait_for_line("I am other");
    terminal.hang_up();
    host.wait_for_field(&other, "viewers", 0);
    host.ok(&["send", "--enter", &other, "!exit 9"]);
    host.wait_for_text(&outer, "status 9");
}

#[test]
fn with_no_status_line_a_move_names_the_window_for_a_moment() {
    let host = Host::new();
    let [one] = host.session(["one"]);
    let [two] = host.session(["two"]);
    let mut terminal = host.attach(&one);
    terminal.send("\x02n");
    terminal.wait_for_last_row(&two);
    terminal.wait_for("it to go", |it| it.last_row().is_empty() && it.has_line("I am two"));
    terminal.wait_until_live(&host, &two);
}

#[test]
fn a_divider_names_each_run_of_lines_in_the_scrollback_and_nothing_else() {
    let host = Host::new();
    let [one, two] = host.session(["one", "two"]);
    let mut terminal = host.attach(&one);
    for (keys, label, range) in
        [("", "one", "100 199"), ("\x02n\x02n\x02n", "two", "200 299"), ("\x02n", "one", "300 399")]
    {
        terminal.expect_in(keys, label);
        terminal.expect_in(&format!("!seq {range}\r"), label);
    }
    terminal.expect_in("\x02n", "two");
    terminal.detach();
    let lines = terminal.lines();
    let dividers = [format!("── 0 one ({one}) ──"), format!("── 1 two ({two}) ──")];
    let mut owner = 0;
    for line in &lines {
        owner = dividers.iter().position(|divider| divider == line).unwrap_or(owner);
        if let Ok(number) = line.parse::<usize>() {
            assert_eq!(owner, usize::from(number / 100 == 2), "{number} in {lines:?}");
        }
    }
    assert_eq!(lines.iter().filter(|line| dividers.contains(line)).count(), 3, "{lines:?}");
    assert!(
        (100..370).all(|n| lines.iter().filter(|it| **it == n.to_string()).count() == 1),
        "{lines:?}"
    );
}

#[test]
fn a_move_tells_programs_of_the_focus_and_leaves_the_last_one_s_key_reports_behind() {
    let host = Host::new();
    let [one, two] = host.session(["one", "two"]);
    for (name, modes) in [(&one, r"\033[>11u"), (&two, "")] {
        let line =
            format!(r"!stty raw -echo; printf '\033[?1004h{modes}ready-%s' 1; exec cat >{name}");
        host.ok(&["send", "--enter", name, &line]);
        host.wait_for_text(name, "ready-1");
    }
    let mut terminal = host.attach(&one);
    terminal.send("\x1b[98;5u\x1b[110u\x1b[57442;1:3u\x1b[1;1:3Ax\x02n");
    terminal.wait_until("the moves", |_| host.read(&one) == "\x1b[O\x1b[I\x1b[O\x1b[I");
    host.wait_for_file(&two, "\x1b[O\x1b[Ix\x1b[O");
}

#[test]
fn a_label_cannot_pass_for_a_window_s_number() {
    let host = Host::new();
    let [one, two] = host.session(["one", "two"]);
    host.run(&["rename", &two, "one:0"]).assert_failed(2, "SESSION:N");
    host.ok(&["rename", &two, "  "]);
    assert_eq!(
        (&host.info("one:0")["name"], host.info(&two)["label"].is_null()),
        (&one.into(), true)
    );
}

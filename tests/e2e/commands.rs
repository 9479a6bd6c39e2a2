//! The server runs a viewer's commands, and the client sleeps through them.

use nix::sys::signal::Signal;

use crate::hopping::expect_in;
use crate::picker::echoer;
use crate::support::{Host, Wire, signal};

#[test]
fn moves_shells_notices_and_removals_need_no_client() {
    let host = Host::new();
    let [one, two] = ["one", "two"].map(|slug| echoer(&host, slug));
    let mut terminal = host.attach(&one);
    signal(terminal.pid(), Signal::SIGSTOP);
    expect_in(&mut terminal, "\x02n", "two");
    terminal.send("\x02cecho $((6 * 7)); read x; exit\r");
    terminal.wait_for_text("42");
    terminal.type_line("");
    terminal.wait_until("the return", |_| host.info(&two)["viewers"] == 1);
    terminal.send("\x029");
    terminal.wait_for_text("no harness at 9");
    expect_in(&mut terminal, "\x02ky", "one");
    terminal.wait_until("the removal", |_| host.names() == [one.clone()]);
    terminal.send("\x02d");
    terminal.wait_until("the detach", |_| host.info(&one)["viewers"] == 0);
}

#[test]
fn a_move_is_told_to_subscribers_as_a_detach_and_an_attach() {
    let host = Host::new();
    let [one, two] = ["one", "two"].map(|slug| echoer(&host, slug));
    let mut terminal = host.attach(&one);
    let mut wire = Wire::greeted(&host, &["events"]);
    expect_in(&mut terminal, "\x02n", "two");
    let events = [(); 2].map(|()| wire.receive().unwrap().1.to_string());
    assert_eq!(
        events,
        [
            format!(r#"{{"kind":"viewer_detached","name":"{one}","viewers":0}}"#),
            format!(r#"{{"kind":"viewer_attached","name":"{two}","viewers":1}}"#),
        ]
    );
}

#[test]
fn a_move_undoes_the_modes_and_the_title_of_the_harness_that_is_left() {
    let host = Host::new();
    host.pad(r"printf '\033]2;mine\007\033[?1049h\033[?1002h\033[>1uready'; cat");
    host.wait_for_text("pad", "ready");
    let two = echoer(&host, "two");
    let mut terminal = host.attach(&two);
    terminal.wait_for_line("I am two");
    let before = (terminal.mode(), terminal.title.clone());
    terminal.send("\x020");
    terminal.wait_until("its title", |it| it.title.as_deref() == Some("mine"));
    expect_in(&mut terminal, "\x02l", "two");
    assert_eq!((terminal.mode(), terminal.title.clone()), before);
    terminal.detach();
    terminal.assert_restored();
}

#[test]
fn the_way_back_and_an_open_question_outlast_a_page_and_an_upgrade() {
    let host = Host::new();
    let [one, _, three] = ["one", "two", "three"].map(|slug| echoer(&host, slug));
    let mut terminal = host.attach(&one);
    expect_in(&mut terminal, "\x02n\x02n", "three");
    terminal.send("\x02?");
    terminal.wait_for_text("this page");
    expect_in(&mut terminal, "q\x020\x02l", "three");
    terminal.send("\x02k");
    terminal.wait_for_text(&format!("remove {three}? (y/n)"));
    host.ok(&["daemon", "upgrade"]);
    expect_in(&mut terminal, "y", "one");
    expect_in(&mut terminal, "\x02l", "two");
}

#[test]
fn an_answer_never_reaches_or_removes_the_harness_that_comes_next() {
    let host = Host::new();
    let [one, two] = ["one", "two"].map(|slug| echoer(&host, slug));
    let mut terminal = host.attach(&one);
    terminal.send("\x02k");
    terminal.wait_for_text("(y/n)");
    host.ok(&["rm", &one]);
    expect_in(&mut terminal, "y", "two");
    assert_eq!(host.names(), [two]);
}

#[test]
fn a_detach_during_a_notice_leaves_no_trace_of_it() {
    let host = Host::new();
    let mut terminal = host.attach(&echoer(&host, "one"));
    terminal.send("\x02n");
    terminal.wait_for_text("no other harness");
    terminal.detach();
    terminal.assert_restored();
    let lines = terminal.lines().join("\n");
    assert!(lines.contains("I am one") && !lines.contains("no other harness"), "{lines}");
}

#[test]
fn a_burst_of_commands_loses_none() {
    let host = Host::new();
    let names = ["one", "two", "three"].map(|slug| echoer(&host, slug));
    let mut terminal = host.attach(&names[0]);
    expect_in(&mut terminal, &"\x02n".repeat(3 * 500 + 2), "three");
    terminal.detach();
    terminal.assert_restored();
}

#[test]
fn a_harness_that_starts_again_during_the_question_keeps_its_viewer() {
    let host = Host::new();
    let name = echoer(&host, "one");
    let mut terminal = host.attach(&name);
    terminal.send("\x02k");
    terminal.wait_for_text("(y/n)");
    host.ok(&["stop", &name]);
    host.ok(&["start", &name]);
    expect_in(&mut terminal, "n", "one");
}

#[test]
fn keys_after_a_removal_count_without_the_removed() {
    let host = Host::new();
    let names = ["aa", "bb", "cc"].map(|slug| echoer(&host, slug));
    expect_in(&mut host.attach(&names[0]), "\x02ky\x021", "cc");
}

#[test]
fn no_command_keeps_a_viewer_that_has_removed_the_last_harness() {
    let host = Host::new();
    host.pad("trap '' HUP; echo READY; exec cat");
    let mut terminal = host.attach("pad");
    terminal.wait_for_line("READY");
    terminal.send("\x02ky\x02n");
    terminal.wait_for_text("was removed");
    assert_eq!(terminal.exit_code(), 0);
}

#[test]
fn a_click_during_the_question_goes_nowhere() {
    let host = Host::new();
    host.recording_pad(r"\033[?1000h\033[?1006h");
    let mut terminal = host.attach("pad");
    terminal.send("\x02k");
    terminal.wait_for_text("(y/n)");
    terminal.send("\x1b[<0;3;3Mnafter");
    host.wait_for_file("input", "after");
}

#[test]
fn the_digit_of_the_harness_that_is_shown_redraws_it() {
    let host = Host::new();
    let mut terminal = host.attach(&echoer(&host, "one"));
    terminal.wait_for_text("I am one");
    terminal.send("\x020");
    terminal.wait_until("a second painting", |terminal| terminal.count_raw("I am one") == 2);
}

//! What scripts read of screen's output, word for word, with a link and with GNU screen itself.

use crate::screen::Rig;

/// With each row of a listing as `ROW`.
#[track_caller]
fn said(rig: &Rig, line: &str) -> (i32, String) {
    let outcome = rig.run(line);
    assert_eq!(outcome.stderr, "");
    let lines = outcome.stdout.lines().map(|it| if it.starts_with('\t') { "ROW" } else { it });
    (outcome.code, lines.collect::<Vec<_>>().join("|"))
}

fn refusals_and_names_are_screen_s(rig: &Rig) {
    let refused = |line, words: &str| assert_eq!(said(rig, line), (1, words.into()), "{line}");
    refused("-S a -X quit", "No screen session found.");
    refused("-d a", "There is no screen to be detached matching a.");
    refused("-r a", "Must be connected to a terminal.");
    refused("-S a cat", "Must be connected to a terminal.");
    rig.terminal("-r a").wait_for_line("There is no screen to be resumed matching a.");
    rig.terminal("-x").wait_for_line("There is no screen to be attached.");

    rig.start("-dmS a", "ready; cat");
    refused("-d", "There is a screen on:|ROW|There is no screen to be detached.");
    assert_eq!(said(rig, "-ls a more").0, 0);
    let full_name = rig.rows()[0][0].clone();
    let mut viewer = rig.terminal("-r a");
    rig.wait_for_sessions(&["a (Attached)"]);
    viewer.send("\x01d");
    viewer.wait_for_line(&format!("[detached from {full_name}]"));
    rig.wait_for_sessions(&["a (Detached)"]);
    let mut viewer = rig.terminal("-r -U a");
    rig.wait_for_sessions(&["a (Attached)"]);
    assert_eq!(said(rig, "-d a"), (0, format!("[{full_name} detached.]|")));

    viewer.wait_for_line(&format!("[remote detached from {full_name}]"));
    rig.terminal("-S b true").wait_for_line("[screen is terminating]");

    rig.start("-dm", "ready; cat");
    let several = "There are several suitable screens on:|ROW|ROW|Use -S to specify a session.";
    refused("-X stuff x", several);
    let host = nix::unistd::gethostname().unwrap().into_string().unwrap();
    let unnamed = format!(".{} (Detached)", host.split('.').next().unwrap());
    rig.wait_for_sessions(&[&unnamed, "a (Detached)"]);
    for line in ["-v", "--version"] {
        assert!(said(rig, line).1.starts_with("Screen version 4."));
    }
    assert_eq!(rig.run("-help").code, 0);
}

#[test]
fn through_a_link() {
    refusals_and_names_are_screen_s(&Rig::link());
}

#[test]
fn the_verb_keeps_our_words_and_its_errors_on_stderr() {
    let rig = Rig::harness();
    for line in ["screen -S a -X quit", "screen -r a", "screen -d a"] {
        let outcome = rig.run(line);
        outcome.assert_failed(1, "no screen session found matching 'a'");
        assert_eq!(outcome.stdout, "");
    }
    rig.expect(0, "screen -dm cat");
    rig.expect(0, "screen -S cat -Q select .");
    assert!(rig.run("screen -v").stdout.starts_with("harness "));
}

#[test]
#[ignore = "needs screen"]
fn with_gnu_screen() {
    refusals_and_names_are_screen_s(&Rig::gnu());
}

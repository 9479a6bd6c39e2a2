//! Each query gets one answer, from the live terminal or else from the emulator.

use crate::support::{Host, Terminal, recorder};

/// A recorder that asks once its gate is opened.
fn asker(host: &Host, queries: &str) {
    host.gate("go");
    host.pad(&format!("stty raw -echo; printf WAITING; read x < go; {}", recorder(queries)));
    host.wait_for_text("pad", "WAITING");
}

fn live(host: &Host) -> Terminal {
    let mut terminal = host.attach("pad");
    terminal.wait_for_text("WAITING");
    terminal
}

#[test]
fn with_no_viewer_the_emulator_answers_and_nothing_is_asked_again() {
    let host = Host::new();
    host.recording_pad(
        r"\033[3;7H\033[6n\033[c\033[>c\033[?u\033[?2026$p\033[18t\033]11;?\007\033[>q",
    );
    let version = env!("CARGO_PKG_VERSION");
    let answers = format!(
        "\x1b[3;7R\x1b[?62;22c\x1b[>1;10;0c\x1b[?0u\x1b[?2026;2$y\x1b[8;24;80t\x1bP>|harness {version}\x1b\\"
    );
    host.wait_for_file("input", &answers);
    let mut terminal = host.attach("pad");
    terminal.wait_for_text("READY");
    terminal.send(".");
    host.wait_for_file("input", &(answers + "."));
}

#[test]
fn of_two_viewers_only_the_live_one_answers() {
    let host = Host::new();
    asker(&host, r"\033[6n\033[c\033[?u");
    let (mut painted, mut terminal) = (live(&host), live(&host));
    host.open_gate("go");
    terminal.wait_for_text("READY");
    painted.wait_for_text("READY");
    host.wait_for_file("input", "\x1b[1;8R\x1b[?6c\x1b[?0u");
    painted.send("\x1b[9;9R.");
    host.wait_for_file("input", "\x1b[1;8R\x1b[?6c\x1b[?0u.");
}

#[test]
fn a_reply_in_pieces_is_one_answer() {
    let host = Host::new();
    asker(&host, r"\033[6n");
    let mut terminal = live(&host);
    terminal.answers = false;
    host.open_gate("go");
    terminal.wait_for_text("READY");
    let mut sent = String::new();
    for piece in ["\x1b", "[4", ";4R"] {
        terminal.send(piece);
        sent += piece;
        host.wait_for_file("input", &sent);
    }
    // Leaving would have the emulator answer whatever it took to be still open.
    terminal.detach();
    host.ok(&["send", "pad", "."]);
    host.wait_for_file("input", "\x1b[4;4R.");
}

#[test]
fn a_dead_link_s_query_is_answered_once_by_the_emulator() {
    for typed_first in [false, true] {
        let host = Host::new();
        asker(&host, r"\033[?u\033[6n");
        let mut terminal = live(&host);
        terminal.answers = false;
        host.open_gate("go");
        host.wait_for_file("input", "\x1b[?0u\x1b[1;8R");
        assert_eq!(host.info("pad")["attached"][0]["live"], false);
        terminal.wait_for_text("READY");
        let late = std::mem::take(&mut terminal.withheld);
        if typed_first {
            terminal.send("a");
            terminal.wait_until("being live", |_| host.info("pad")["attached"][0]["live"] == true);
        }
        terminal.send(late + if typed_first { "b" } else { "ab" });
        host.wait_for_file("input", "\x1b[?0u\x1b[1;8Rab");
    }
}

#[test]
fn a_query_that_a_leaving_viewer_had_is_still_answered() {
    let host = Host::new();
    asker(&host, r"\033[5n");
    let mut terminal = live(&host);
    terminal.answers = false;
    host.open_gate("go");
    terminal.wait_for_text("READY");
    terminal.hang_up();
    host.wait_for_file("input", "\x1b[0n");
}

#[test]
fn the_real_terminal_answers_the_first_thing_that_run_prints() {
    let host = Host::new();
    let mut terminal = host.terminal(80, 24, &["run", "sh", "-c", &recorder(r"\033]11;?\007")]);
    terminal.wait_for_text("READY");
    host.wait_for_file("input", "\x1b]11;rgb:1212/3434/5656\x07");
}

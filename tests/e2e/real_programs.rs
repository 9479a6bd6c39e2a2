//! Real programs, left and returned to.

use crate::support::{Host, Terminal};

/// Detaches, and checks that a fresh terminal comes to show the same, colours included.
#[track_caller]
fn leave_and_return(host: &Host, mut first: Terminal, name: &str) -> Terminal {
    host.ok(&["wait", "--idle", "300ms", name]);
    first.drain();
    let look = |terminal: &Terminal| {
        let cells = (0..24 * 80)
            .map(|at| terminal.cell(at / 80, at % 80))
            .filter(|cell| cell.c != ' ' && cell.c != '\t');
        (
            terminal.screen(),
            terminal.mode(),
            cells.map(|cell| (cell.fg, cell.bg)).collect::<Vec<_>>(),
        )
    };
    let before = look(&first);
    first.detach();
    let mut second = host.attach(name);
    second.wait_until("the same screen", |terminal| look(terminal) == before);
    second
}

#[test]
#[ignore = "needs htop"]
fn htop_survives_a_detach_a_dropped_link_and_another_size() {
    let host = Host::new();
    let mut first = host.terminal(80, 24, &["run", "htop"]);
    first.wait_for("htop", |screen| screen.rows[23].contains("Quit"));
    first.detach();
    first.assert_restored();
    let mut second = host.attach("htop");
    second.wait_for("htop", |screen| screen.rows[23].contains("Quit"));
    second.hang_up();
    let mut third = host.viewer(120, 40, &["htop"]);
    third.wait_for("htop at the new size", |screen| {
        screen.rows[39].contains("Quit") && screen.contains("Load average")
    });
    third.send("q");
    assert_eq!(third.exit_code(), 0);
    third.assert_restored();
}

#[test]
#[ignore = "needs vim"]
fn vim_comes_back_and_so_does_what_was_under_it() {
    let host = Host::new();
    host.write("a.c", "int main(void) {\n\treturn 0; /* 日本語 */\n}\n");
    let mut terminal = host.terminal(
        80,
        24,
        &["run", "--name", "pad", "sh", "-c", "echo UNDER; vim -u NONE -N -c 'syntax on' a.c; cat"],
    );
    terminal.wait_for_text("return 0");
    let mut terminal = leave_and_return(&host, terminal, "pad");
    terminal.type_line(":q");
    terminal.wait_for("the shell's screen", |screen| {
        screen.rows[0] == "UNDER" && !screen.contains("return")
    });
}

#[test]
#[ignore = "needs less"]
fn less_comes_back_with_its_search() {
    let host = Host::new();
    let mut terminal =
        host.terminal(80, 24, &["run", "--name", "pad", "sh", "-c", "seq 500 | less"]);
    terminal.wait_for_line("23");
    terminal.type_line("/30.");
    terminal.wait_for_line("310");
    let mut terminal = leave_and_return(&host, terminal, "pad");
    terminal.send("\x1bOA");
    terminal.wait_for("a line up", |screen| screen.rows[0] == "299");
}

#[test]
#[ignore = "needs bash"]
fn bash_goes_on_editing_a_wrapped_line() {
    let host = Host::new();
    let mut terminal = host.terminal(80, 24, &["run", "--name", "pad", "bash", "--norc"]);
    terminal.wait_until("a prompt", |terminal| {
        terminal.mode().contains(alacritty_terminal::term::TermMode::BRACKETED_PASTE)
    });
    let word = "w".repeat(150);
    terminal.send(format!("cho {word}."));
    terminal.wait_for_text("w.");
    let mut terminal = leave_and_return(&host, terminal, "pad");
    terminal.type_line("\x01e");
    let expected = format!("{word}.");
    terminal.wait_until("the output", |terminal| terminal.lines().contains(&expected));
    assert!(terminal.lines()[0].ends_with(&format!(" echo {expected}")));
}

#[test]
#[ignore = "needs tmux"]
fn tmux_runs_inside() {
    let host = Host::new();
    // By default tmux takes keys that come together for a paste.
    host.write("tmux.conf", "set -g assume-paste-time 0\nset -g status-right ''\nset -g automatic-rename off\nset -s exit-unattached on\n");
    let tmux = ["run", "--name", "pad", "tmux", "-S", "tmux", "-f", "tmux.conf", "new", "cat"];
    let mut terminal = host.terminal(80, 24, &tmux);
    terminal.wait_for_text("[0]");
    terminal.send("\x02\x02%");
    terminal.wait_for_text("│");
    let mut terminal = leave_and_return(&host, terminal, "pad");
    terminal.type_line("tmux kill-server");
    terminal.exit_code();
    terminal.assert_restored();
}

//! What `list`, `describe` and the picker say of sessions, and of what runs where.

use crate::sessions::work;
use crate::support::{Host, Screen, Terminal};

fn row_of<'a>(screen: &'a Screen, name: &str) -> &'a str {
    screen.rows.iter().find(|row| row.contains(name)).map_or("", String::as_str)
}

#[track_caller]
fn wait_for_row(terminal: &mut Terminal, name: &str, words: &[&str]) {
    let has_all = |screen: &Screen| words.iter().all(|word| row_of(screen, name).contains(word));
    terminal.wait_for(&format!("{words:?} beside {name}"), has_all);
}

/// Has a shell run `sleep` in a folder under the home.
fn sleep_in(host: &Host, shell: &str, folder: &str) {
    host.write(&format!("{folder}/file"), "");
    host.ok(&["send", "--enter", shell, &format!("cd {folder}; sleep 600")]);
    host.wait_for_field(shell, "foreground", "sleep");
}

fn table(host: &Host) -> Vec<Vec<String>> {
    let words = |line: &str| line.split_whitespace().map(String::from).collect();
    host.ok(&["ls"]).lines().map(words).collect()
}

#[test]
fn a_lone_shell_says_what_it_runs_and_where() {
    let host = Host::new();
    let shell = host.start(&["sh"]);
    sleep_in(&host, &shell, "src");
    host.wait_for_field(&shell, "activity", "working");
    let rows = table(&host);
    assert_eq!(rows[0], ["NAME", "STATE", "AGE", "VIEWERS", "ACTIVITY", "FOLDER", "COMMAND"]);
    assert_eq!(rows[1][..2], [&shell, "running"]);
    assert_eq!(rows[1][3..5], ["0", "working"]);
    assert_eq!(rows[1][6..], ["~/src", "sleep", "(sh)"]);
    let described = host.ok(&["describe", &shell]);
    let cwd = format!("cwd:         {}/src", host.home.display());
    for line in [&format!("session:     {shell}"), "window:      0", "foreground:  sleep", &cwd] {
        assert!(described.lines().any(|it| it == line), "{line}: {described}");
    }
}

#[test]
fn the_table_goes_by_session_and_the_json_keeps_its_order() {
    let host = Host::new();
    let [first, second, third] = work(&host);
    let lone = host.pad("cat");
    host.ok(&["rm", &second]);
    let late = host.start(&["--in", "work", "cat"]);
    host.ok(&["rename", &late, "\x1b[2Jlog"]);
    let rows: Vec<String> =
        table(&host).iter().map(|row| format!("{} {}", row[0], row[4])).collect();
    let expected = [
        ("NAME", "WINDOW"),
        (&first, "work:0"),
        (&late, "work:1"),
        (&third, "work:2"),
        (&lone, "-"),
    ];
    assert_eq!(rows, expected.map(|(name, window)| format!("{name} {window}")));
    assert!(host.ok(&["ls"]).contains(r"work:1 \e[2Jlog"));
    assert_eq!(host.names(), [first, third, lone, late]);
}

#[test]
fn long_names_labels_and_folders_fit_80_columns() {
    let host = Host::new();
    let shell = host.start(&["sh"]);
    let long = host.start(&["--in", &shell, "--name", &"n".repeat(24), "cat"]);
    host.ok(&["rename", "--session", &shell, &"日本語".repeat(20)]);
    sleep_in(&host, &shell, &format!("{}last", "deep/".repeat(20)));
    let mut listed = host.terminal(80, 24, &["ls"]);
    assert_eq!(listed.exit_code(), 0);
    assert_eq!(listed.screen().cursor, (3, 0), "{:?}", listed.screen());
    assert!(row_of(&listed.screen(), &long).contains("…:1"), "{:?}", listed.screen());
    for mut terminal in [listed, host.terminal(80, 24, &[])] {
        wait_for_row(&mut terminal, &shell, &["…:0", "/last", "sleep (sh)"]);
    }
}

#[test]
fn the_picker_follows_filters_and_renames() {
    let host = Host::new();
    let first = host.start(&["--name", "work", "cat"]);
    let lone = host.pad("cat");
    let shell = host.start(&["--in", "work", "sh"]);
    let mut terminal = host.terminal(80, 24, &[]);
    wait_for_row(&mut terminal, &shell, &["  1  ", "work:1"]);
    sleep_in(&host, &shell, "src");
    wait_for_row(&mut terminal, &shell, &["~/src", "sleep (sh)"]);
    for filter in ["work:1", "sleep", "~/src"] {
        terminal.send(format!("/\x15{filter}\t"));
        terminal.wait_for("one row", |it| {
            it.contains(&format!("/{filter}  Esc")) && it.contains(&format!("{shell} (1/1)"))
        });
        assert!(!terminal.screen().contains(&lone));
    }
    terminal.send(",never\x03,my editor\r$site\r");
    wait_for_row(&mut terminal, &shell, &["site:1 my editor"]);
    assert_eq!(host.info(&first)["session_label"], "site");

    let mut watcher = host.terminal(80, 24, &["attach", "--ro"]);
    watcher.wait_for_text("q quit");
    watcher.send(",");
    watcher.wait_for_text("read-only");
}

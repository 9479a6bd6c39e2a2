//! Completion, in each real shell and at the interface that their scripts use.

use crate::support::{Host, Terminal};

/// What is offered for the last word of a line: its kind, and then the words.
fn offers(host: &Host, line: &str) -> Vec<String> {
    let words: Vec<&str> = line.split(' ').collect();
    let answer = host.ok(&[&["completions", "--line", "--"], &words[..]].concat());
    answer.lines().map(|line| line.split('\t').next().unwrap().into()).collect()
}

#[test]
fn every_verb_and_flag_of_the_table_is_offered() {
    let host = Host::new();
    for verb in host.json(&["help"])["verbs"].as_array().unwrap() {
        let name = verb["name"].as_str().unwrap();
        let last = name.rsplit(' ').next().unwrap();
        assert!(offers(&host, name).contains(&last.into()), "{name}");
        let flags = offers(&host, &format!("{name} --"));
        for flag in verb["flags"].as_array().unwrap() {
            assert!(flags.contains(&format!("--{}", flag["name"].as_str().unwrap())), "{flag}");
        }
    }
    assert_eq!(offers(&host, "attach "), ["words"]);
    assert!(!host.socket().exists());
}

#[test]
fn the_place_in_the_line_decides_what_is_offered() {
    let host = Host::new();
    let near = host.start(&["--name", "Near", "cat"]);
    let far = host.start(&["--socket", "other.sock", "--name", "far", "cat"]);
    for (line, expected) in [
        ("a ", &["words", &near][..]),
        ("logs -n 5 ne", &["words", &near]),
        ("--socket ~/other.sock rm ", &["words", &far]),
        ("rm --socket = other.sock ", &["words", &far]),
        ("--host elsewhere rm ", &["words"]),
        (&format!("rm {near} "), &["words"]),
        ("send near ", &["words"]),
        ("-d -r ", &["words", "Near"]),
        ("run --kind=co", &["words", "--kind=codex"]),
        ("run --log ", &["files"]),
        ("run -d ", &["commands"]),
        ("run vim --", &["files"]),
        ("help al", &["words", "all"]),
        ("help daemon st", &["words", "status", "stop", "stdio"]),
    ] {
        assert_eq!(offers(&host, line), expected, "{line}");
    }
    host.run(&["completions", "csh"]).assert_failed(2, "bash, zsh or fish");
}

#[test]
fn what_is_stored_is_offered_with_no_server_and_starts_none() {
    let host = Host::new();
    let kept = host.start(&["--keep", "--name", "work", "cat"]);
    host.write("shop/harness.toml", "[harness.api]\nargs = ['cat']\n");
    host.shell("cd shop && harness up").assert_ok();
    host.ok(&["daemon", "stop", "--force"]);
    for (line, expected) in [
        ("attach wo", &["words", &kept][..]),
        ("keep --undo wo", &["words", &kept]),
        ("run --in wo", &["words", "work"]),
        ("start sh", &["words", "shop/api", "shop"]),
        ("down ", &["words", "shop"]),
    ] {
        assert_eq!(offers(&host, line), expected, "{line}");
    }
    assert!(!host.has_server());
}

/// Loads the script in an interactive shell, and presses Tab.
fn assert_completes(host: &Host, shell: &str, load: &str) {
    let name = host.start(&["--name", "website", "cat"]);
    host.write("shop/harness.toml", "[harness.api]\nargs = ['cat']\n");
    host.shell("cd shop && harness up").assert_ok();
    let member = host.names().pop().unwrap();
    host.write("notes.txt", "");
    host.start(&["--name", "work", "cat"]);
    host.write(".config/harness/harness.toml", "[settings]\nhosts = ['box', 'me@pi']\n");
    let mut terminal: Terminal = host.shell_terminal(120, 50, &format!("exec {shell}"));
    terminal.wait_until("the prompt", |terminal| terminal.is_raw());
    terminal.type_line(&format!("{load}; echo LOAD''ED"));
    terminal.wait_for_text("LOADED");
    for (typed, completed) in [
        ("desc", "describe".to_owned()),
        ("daemon upg", "daemon upgrade".into()),
        ("attach --detach-o", "attach --detach-others".into()),
        ("attach webs", format!("attach {name}")),
        ("stop shop/", format!("stop {member}")),
        ("down sh", "down shop".into()),
        ("run --kind=cod", "run --kind=codex".into()),
        ("run --log note", "run --log notes.txt".into()),
        ("run --log=note", "run --log=notes.txt".into()),
        ("attach make@b", "attach make@box".into()),
        ("attach make@me@", "attach make@me@pi".into()),
        ("--host me@", "--host me@pi".into()),
        ("--host=me@p", "--host=me@pi".into()),
        ("--host=b", "--host=box".into()),
        ("attach work:", "attach work:0".into()),
        ("run --name=a@b:c --kind cl", "run --name=a@b:c --kind claude".into()),
        ("run printen", "run printenv".into()),
    ] {
        terminal.wait_until("the prompt", |terminal| terminal.is_raw());
        terminal.send(format!("\x15harness {typed}\t"));
        terminal.wait_for_text(&format!("harness {completed}"));
    }
}

#[test]
#[ignore = "needs bash"]
fn bash_completes() {
    assert_completes(&Host::new(), "bash --norc", r#"eval "$(harness completions bash)""#);
}

#[test]
#[ignore = "needs zsh"]
fn zsh_completes() {
    let load = r#"autoload compinit; compinit -u; eval "$(harness completions zsh)""#;
    assert_completes(&Host::new(), "zsh -f", load);
}

#[test]
#[ignore = "needs zsh"]
fn zsh_completes_from_an_installed_file() {
    let host = Host::new();
    host.write("functions/_harness", host.ok(&["completions", "zsh"]));
    assert_completes(&host, "zsh -f", "fpath+=~/functions; autoload compinit; compinit -u");
}

#[test]
#[ignore = "needs fish"]
fn fish_completes() {
    // A suggestion would show the text without Tab having put it there.
    let load = "set fish_autosuggestion_enabled 0; harness completions fish | source";
    assert_completes(&Host::new(), "fish --no-config", load);
}

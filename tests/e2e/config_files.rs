//! `harness.toml` and `env_file` as people save them, and the environment of a durable harness.

use crate::support::Host;

/// The same text, saved by different editors.
fn savings(text: &str) -> Vec<Vec<u8>> {
    let crlf = text.replace('\n', "\r\n");
    let utf16 = format!("\u{feff}{crlf}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let others = [
        text.into(),
        text.trim_end().into(),
        format!("\u{feff}{text}"),
        text.replace('\n', "\r"),
        crlf,
    ];
    others.into_iter().map(String::into_bytes).chain([utf16]).collect()
}

#[test]
fn both_files_are_read_however_they_were_saved() {
    let toml = "# café\n\n[harness.web]  # the one\nargs = [\n  \"-c\",\n  '''echo \"é [$A] [$B] [$C] [$D]\"\ncat''',\n]\nenv_file = '.env'\n";
    let env = "A=plain # why\n\n# a comment\nexport B=\"two words\"\n  C = '$é #x'\nD=日本\n";
    for (toml, env) in savings(toml).into_iter().zip(savings(env)) {
        let host = Host::new();
        host.write("harness.toml", toml);
        host.write(".env", env);
        host.ok(&["up"]);
        assert_eq!(
            host.wait_for_text("home/web", r"\[.*\[.*\[.*\[.*\]"),
            "é [plain] [two words] [$é #x] [日本]"
        );
    }
}

#[test]
fn a_mistake_names_the_file_the_line_and_the_nearest_key_and_changes_nothing() {
    let host = Host::new();
    host.write("harness.toml", "[harness.web]\nargs = ['cat']");
    host.ok(&["up"]);
    let pid = host.pid("home/web");
    for (line, words) in [
        ("restrat = 'no'", "unknown key 'restrat'; the nearest is 'restart'"),
        ("enabled = 'yes'", "wrong type for 'enabled'"),
        ("restart_delay = '1s'", "wrong type for 'restart_delay'"),
        ("restart_delay = -1", "restart_delay is out of range"),
        ("restart = 'on-falure'", "restart cannot be 'on-falure'"),
        ("stop_signal = 'TREM'", "stop_signal cannot be 'TREM'"),
        ("harness = 'gemini'", "harness cannot be 'gemini'"),
        ("export workdir = 'x'", ""),
        ("workdir = “site”", ""),
        ("args = ['twice']", ""),
        ("[harnes.other]", "unknown key 'harnes'; the nearest is 'harness'"),
        ("[harness.empty]", "there is no command"),
        ("[harness.'a/b']", "'a/b' cannot name a harness"),
        ("[settings]", "[settings] belongs in the global file"),
    ] {
        host.write("harness.toml", format!("[harness.other_web]\nargs = ['cat']\n{line}\n"));
        host.run(&["up"])
            .assert_failed(1, &format!("{}/harness.toml:3: {words}", host.home.display()));
    }
    assert_eq!(host.error_code(&["up"]), "invalid_project");
    assert_eq!((host.names(), host.pid("home/web")), (vec!["home/web".into()], pid));
}

#[test]
fn a_bad_setting_or_a_missing_named_file_is_an_error() {
    let host = Host::new();
    host.write("mine.toml", "[settings]\nprefix = 'Ctrl'");
    host.run(&["--config", "mine.toml", "run", "cat"])
        .assert_failed(2, "mine.toml:2: bad value for 'prefix'");
    host.run(&["--config", "none.toml", "run", "cat"]).assert_failed(2, "none.toml");
    host.run(&["up"]).assert_failed(1, "no harness.toml");
}

#[test]
fn the_environment_is_the_short_set_and_then_the_file_read_at_each_start() {
    let host = Host::new();
    host.shell("STARTER=1 PATH=$PATH:/of/starter harness run -d cat").assert_ok();
    let show = "echo ${STARTER-no} ${UPPER-no} ${PATH##*:} $HOME $SHELL $LANG $SECRET $PWD.; cat";
    host.write(
        "harness.toml",
        format!("[harness.web]\nargs = ['-c', '{show}']\nenv_file = '~/.env'\nworkdir = '~'"),
    );
    host.write(".env", "SECRET=hunter2");
    host.shell("UPPER=1 PATH=$PATH:/of/up harness up").assert_ok();
    let line =
        |secret| format!("no no /of/up {0} /bin/sh C.UTF-8 {secret} {0}.", host.home.display());
    assert_eq!(host.wait_for_text("home/web", r"^no.*\.$"), line("hunter2"));
    assert!(!std::fs::read_to_string(host.state_file()).unwrap().contains("hunter2"));

    host.write(".env", "SECRET=changed");
    host.kill_server();
    host.start(&["cat"]);
    assert_eq!(host.wait_for_text("home/web", r"^no.*\.$"), line("changed"));
    host.write(".env", "A=1\nmy hunter3\n");
    let outcome = host.run(&["restart", "home/web"]);
    outcome.assert_failed(1, ".env:2: expected NAME=value");
    assert!(!outcome.stderr.contains("hunter3"));
}

//! `exec`, in each shell, with a prompt of two lines and vi's keys where it has them.

use serde_json::json;

use crate::support::{Background, Host, Outcome, eventually};

struct Shell {
    host: Host,
    command: &'static str,
}

impl Shell {
    fn start(command: &'static str) -> Self {
        let host = Host::new();
        host.write(".shrc", "PS1='top\n$ '");
        host.write(".bashrc", r"set -o vi; PS1='\[\e[32m\]top$(true)\[\e[m\]\n$ '");
        host.write(".zshrc", r"bindkey -v; PROMPT=$'%F{red}top%f\n$ '; RPROMPT=right");
        let fish = "set fish_greeting; fish_vi_key_bindings; function fish_mode_prompt; end
            function fish_prompt; echo top; echo '$ '; end
            function fish_right_prompt; echo right; end";
        host.write(".config/fish/config.fish", fish);
        // Or fish would make them, from every manual page.
        host.write(".local/share/fish/generated_completions/none.fish", "");
        let words: Vec<&str> = command.split(' ').collect();
        let env = format!("ENV={}", host.home.join(".shrc").display());
        host.start(&[&["--name", "pad", "env", &env], &words[..]].concat());
        Self { host, command }
    }

    fn pick(&self, posix: &'static str, fish: &'static str) -> &'static str {
        if self.command == "fish" { fish } else { posix }
    }

    fn exec(&self, line: &str) -> Outcome {
        self.host.run(&["exec", "pad", line])
    }

    #[track_caller]
    fn expect(&self, line: &str, code: i32, output: &str) {
        let outcome = self.exec(line);
        assert_eq!(
            (outcome.code, &*outcome.stdout, &*outcome.stderr),
            (code, output, ""),
            "{line}"
        );
    }

    /// Returns once it has printed a line.
    fn begin(&self, line: &str) -> Background {
        let mut running = Background::start(self.host.command(&["exec", "pad", line]));
        running.read_line();
        running
    }
}

fn lines_give_their_output_and_status_and_leave_their_state(shell: &Shell) {
    shell.expect("echo one; echo two >&2; printf three", 0, "one\ntwo\nthree");
    shell.expect("sh -c 'exit 7'", 7, "");
    shell.expect(shell.pick("echo $?", "echo $status"), 0, "7\n");
    shell.expect(
        shell.pick("cd /; V=1; f() { pwd; }", "cd /; set V 1; function f; pwd; end"),
        0,
        "",
    );
    shell.expect("echo $V \"it's\" 'a!b' !! # it's\nf", 0, "1 it's a!b !!\n/\n");
    shell.expect(r"printf '\033[1m%s\033[m\tb\rc\n' 'a\z'", 0, "a\\z\tb\rc\n");
    shell.expect(shell.pick("IFS=1; (exit 215)", "sh -c 'exit 215'"), 215, "");
    shell.expect(shell.pick(r#"echo "$?"; unset IFS"#, "echo $status"), 0, "215\n");
    shell.expect("", 0, "");
    shell.expect("test -t 0 && test -t 1 && test -t 2", 0, "");
    for mistake in ["echo 'open", "fi; end )", "no-such-command"] {
        assert_ne!(shell.exec(mistake).code, 0, "{mistake}");
    }
    let long = "x".repeat(20_000);
    shell.expect(&format!("echo {long}"), 0, &format!("{long}\n"));
    let numbers: String = (1..=60_000).map(|number| format!("{number}\n")).collect();
    assert!(shell.exec("seq 60000").stdout == numbers);
    assert_eq!(shell.exec("sleep 99 &").code, 0);

    shell.expect("echo tidy", 0, "tidy\n");
    eventually("the line at the prompt", || {
        shell.host.ok(&["capture", "pad"]).contains("top\n$ echo tidy\ntidy\n")
    });
}

fn what_is_half_typed_is_never_run(shell: &Shell) {
    shell.expect("true", 0, "");
    for keys in [&[][..], &["--key", "Esc"], &["--key", "C-v"], &["--key", "\\", "--enter"]] {
        shell.host.ok(&[&["send", "pad", "touch typed "], keys].concat());
        shell.expect("echo clean", 0, "clean\n");
    }
    assert!(!shell.host.home.join("typed").exists());
}

fn a_busy_shell_is_refused_and_an_interrupted_line_returns(shell: &Shell) {
    let host = &shell.host;
    let mut running = shell.begin("sh -c 'echo begun; exec cat'; echo more");
    shell.exec("touch second").assert_failed(1, "cat is in the foreground");
    host.ok(&["send", "--key", "C-c", "pad"]);
    assert_eq!(running.read_rest().trim_end(), "^C");
    assert_eq!(running.exit_code(), 130);

    // The caller is cut off, and the line goes on.
    drop(shell.begin("echo begun; read answer"));
    assert_eq!(host.error_code(&["exec", "pad", "touch second"]), "busy");
    host.ok(&["send", "--enter", "pad", "yes"]);
    shell.expect("echo $answer", 0, "yes\n");
    assert!(!host.home.join("second").exists());
}

fn exit_leaves_the_innermost_shell(shell: &Shell) {
    shell.expect("export V=outer", 0, "");
    shell.host.ok(&["send", "--enter", "pad", &format!("env V=inner {}", shell.command)]);
    eventually("the inner shell", || shell.exec("echo $V").stdout == "inner\n");
    shell.expect("echo bye; exit 5", 5, "bye\n");
    shell.expect("echo $V; exit 3", 3, "outer\n");
    assert_eq!(shell.host.error_code(&["exec", "pad", "true"]), "not_running");
}

macro_rules! in_each_shell {
    ($($(#[$needs:meta])* $name:ident: $command:literal,)*) => {$(
        #[test]
        $(#[$needs])*
        fn $name() {
            lines_give_their_output_and_status_and_leave_their_state(&Shell::start($command));
            what_is_half_typed_is_never_run(&Shell::start($command));
            a_busy_shell_is_refused_and_an_interrupted_line_returns(&Shell::start($command));
            exit_leaves_the_innermost_shell(&Shell::start($command));
        }
    )*};
}

in_each_shell! {
    in_sh: "sh",
    #[ignore = "needs busybox"] in_busybox: "busybox sh",
    #[ignore = "needs bash"] in_bash: "bash",
    #[ignore = "needs bash"] in_bash_with_no_editor: "bash --noediting",
    #[ignore = "needs zsh"] in_zsh: "zsh",
    #[ignore = "needs fish"] in_fish: "fish",
}

#[test]
fn several_at_once_each_get_their_own_output() {
    let shell = Shell::start("sh");
    shell.expect("true", 0, "");
    let start = |it| Background::start(shell.host.command(&["exec", "pad", &format!("echo {it}")]));
    for (number, running) in [0, 1, 2, 3].map(start).into_iter().enumerate() {
        assert_eq!(running.finish().assert_ok(), format!("{number}\n"));
    }
}

#[test]
fn flags_give_json_escapes_a_timeout_and_a_line_from_stdin() {
    let shell = Shell::start("sh");
    let host = &shell.host;
    let outcome = host.run(&["exec", "--json", "pad", "echo hi; false"]);
    let name = &host.info("pad")["name"];
    assert_eq!(
        outcome.json(),
        json!({"name": name, "code": 1, "output": "hi\n", "truncated": false})
    );
    assert_eq!(outcome.code, 1);
    assert_eq!(host.ok(&["exec", "--ansi", "pad", r"printf '\033[1mA\n'"]), "\x1b[1mA\n");
    let lines = format!("wc -l <<END\n{}END", "text\n".repeat(50_000));
    assert_eq!(host.run_with_input(&["exec", "pad", "-"], lines.as_bytes()).stdout, "50000\n");
    host.run_with_input(&["exec", "pad", "-"], b"a\0").assert_failed(2, "NUL");
    host.run(&["exec", "--timeout", "300ms", "pad", "cat"]).assert_failed(124, "timed out");
    let files = std::fs::read_dir(host.private_root()).unwrap().flatten();
    assert_eq!(files.filter(|it| it.file_name().to_string_lossy().contains(".exec")).count(), 0);
}

#[test]
fn a_program_that_is_no_interactive_shell_gets_no_input() {
    let host = Host::new();
    host.pad("read line; touch read");
    host.run(&["exec", "pad", "true"]).assert_failed(1, "sh is in the foreground");
    assert!(!host.home.join("read").exists());
}

#[test]
fn a_line_outlives_an_upgrade_and_a_slow_reader_holds_it() {
    let shell = Shell::start("sh");
    let mut running = shell.begin("seq 400000; touch done; (exit 9)");
    shell.host.ok(&["wait", "--idle", "200ms", "pad"]);
    shell.host.ok(&["daemon", "upgrade"]);
    assert!(!shell.host.home.join("done").exists());
    assert!(running.read_rest() == (2..=400_000).map(|it| format!("{it}\n")).collect::<String>());
    assert_eq!(running.exit_code(), 9);
}

//! After a new login: the SSH agent follows the user, and a bare environment is enough.

use std::fs;
use std::os::unix::net::UnixListener;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::{Background, Host, Outcome, Terminal, eventually};

/// A socket that stands for an agent.
fn agent(host: &Host, name: &str) -> PathBuf {
    let path = host.root.join(name);
    UnixListener::bind(&path).unwrap();
    path
}

/// A viewer of `pad` from a login that has this agent.
fn log_in(host: &Host, agent: Option<&Path>, flags: &[&str]) -> Terminal {
    let mut command = host.command(&[&["attach", "pad"], flags].concat());
    command.envs(agent.map(|agent| ("SSH_AUTH_SOCK", agent)));
    let mut terminal = Terminal::open(80, 24, command);
    terminal.wait_for_text("link");
    terminal
}

/// Starts `pad`, which then runs a shell. Returns its `SSH_AUTH_SOCK`.
fn start_pad(host: &Host, agent: Option<&Path>) -> PathBuf {
    let script = r#"echo "link $SSH_AUTH_SOCK"; exec sh"#;
    let mut command = host.command(&["run", "-d", "--name", "pad", "sh", "-c", script]);
    Outcome::of(command.envs(agent.map(|agent| ("SSH_AUTH_SOCK", agent)))).assert_ok();
    host.wait_for_text("pad", "^link .+").trim_start_matches("link ").into()
}

#[test]
fn the_link_follows_the_latest_viewer_that_has_an_agent() {
    let host = Host::new();
    let [first, second, third] = ["first", "second", "third"].map(|name| agent(&host, name));
    let link = start_pad(&host, Some(&first));
    let target = || fs::read_link(&link).unwrap();
    assert_eq!(target(), first);

    let mut older = log_in(&host, Some(&second), &[]);
    assert_eq!(target(), second);
    let _without = log_in(&host, None, &[]);
    let _watcher = log_in(&host, Some(&first), &["--ro"]);
    assert_eq!(target(), second);

    let mut newer = log_in(&host, Some(&third), &[]);
    assert_eq!(target(), third);
    older.send(" ");
    eventually("the link to follow the typing", || target() == second);
    older.hang_up();
    eventually("the link to fall back", || target() == third);

    newer.detach();
    assert_eq!(target(), third);

    let mut leaving = [&first, &second].map(|agent| log_in(&host, Some(agent), &[]));
    host.ok(&["rm", "pad"]);
    leaving.iter_mut().for_each(|terminal| _ = terminal.exit_code());
    assert!(link.symlink_metadata().is_err());
}

#[test]
fn a_program_that_started_without_an_agent_gets_one_later() {
    let host = Host::new();
    let (link, agent) = (start_pad(&host, None), agent(&host, "agent"));
    assert!(!link.exists());
    let _viewer = log_in(&host, Some(&agent), &[]);
    assert_eq!(link.canonicalize().unwrap(), agent);
}

#[test]
fn an_agent_that_is_dead_or_leads_back_to_the_link_does_not_replace_a_good_one() {
    let host = Host::new();
    let good = agent(&host, "good");
    let link = start_pad(&host, Some(&good));
    let roundabout = host.root.join("roundabout");
    std::os::unix::fs::symlink(&link, &roundabout).unwrap();
    for bad in [&link, &roundabout, &host.root.join("gone")] {
        log_in(&host, Some(bad), &[]).detach();
        assert_eq!(link.canonicalize().ok().as_ref(), Some(&good), "after {bad:?}");
    }
}

#[test]
fn the_link_passes_over_a_viewer_whose_agent_has_gone() {
    let host = Host::new();
    let [lasting, brief] = ["lasting", "brief"].map(|name| agent(&host, name));
    let link = start_pad(&host, None);
    let _viewers = [log_in(&host, Some(&lasting), &[]), log_in(&host, Some(&brief), &[])];
    fs::remove_file(brief).unwrap();
    let _latest = log_in(&host, None, &[]);
    assert_eq!(fs::read_link(link).unwrap(), lasting);
}

#[test]
#[ignore = "needs ssh-agent"]
fn a_program_reaches_the_real_agent_of_each_new_login() {
    let host = Host::new();
    start_pad(&host, None);
    for login in ["monday", "tuesday"] {
        let socket = host.root.join(login);
        let mut command = host.program("ssh-agent");
        command.arg("-Da").arg(&socket);
        let mut agent = Background::start(command);
        agent.read_line();
        let add = format!(
            "ssh-keygen -q -t ed25519 -N '' -C key-of-{login} -f {login} && ssh-add {login}"
        );
        Outcome::of(host.program("sh").args(["-c", &add]).env("SSH_AUTH_SOCK", &socket))
            .assert_ok();

        let mut terminal = log_in(&host, Some(&socket), &[]);
        terminal.type_line("ssh-add -l | cut -d ' ' -f 3");
        terminal.wait_for_text(&format!("key-of-{login}"));
        terminal.hang_up();
    }
}

/// Starts a shell, leaves it, and finds it again. `harness` makes a command with these arguments.
fn assert_main_job(harness: &dyn Fn(&[&str]) -> Command) {
    let mut first = Terminal::open(80, 24, harness(&["run", "--name", "pad"]));
    first.wait_until("raw mode", |terminal| terminal.is_raw());
    first.type_line(r#"echo; echo "é $((6 * 7)) ${TERM:+term} ${LANG##*.}""#);
    first.wait_for_line("é 42 term UTF-8");
    first.detach();
    first.assert_restored();

    let mut second = Terminal::open(80, 24, harness(&["attach"]));
    second.wait_for_line("é 42 term UTF-8");
    second.type_line("exit 3");
    assert_eq!(second.exit_code(), 3);
    second.assert_restored();
    Outcome::of(&mut harness(&["rm", "pad"])).assert_ok();
}

#[test]
fn no_home_term_locale_or_path_is_needed() {
    let host = Host::new();
    assert_main_job(&|args| {
        let mut command = host.command(args);
        // Without HOME, these would lead to the real user's files.
        let private = ["HARNESS_TMPDIR", "XDG_STATE_HOME", "XDG_CONFIG_HOME"];
        command.env_clear().envs(private.map(|name| (name, &host.root))).env("SHELL", "/bin/sh");
        command
    });
}

#[test]
fn an_unknown_term_and_a_home_that_is_not_there_do_no_harm() {
    let host = Host::new();
    assert_main_job(&|args| {
        let mut command = host.command(args);
        command.env("TERM", "xterm-nosuch").env("HOME", "/dev/null/home").env_remove("LANG");
        command
    });
}

mod as_root {
    use std::os::unix::fs::PermissionsExt;
    use std::os::unix::process::CommandExt;

    use super::*;
    use crate::support::{BINARY, bare_command};

    const UID: u32 = 61_234;

    /// A user with no passwd entry and no variables, on terminals that belong to root.
    struct Stranger(Host);

    impl Stranger {
        fn new() -> Self {
            assert!(!fs::read_to_string("/etc/passwd").unwrap().contains(&format!(":{UID}:")));
            let host = Host::new();
            fs::set_permissions(&host.root, fs::Permissions::from_mode(0o1777)).unwrap();
            // The build folder may be closed to others.
            Outcome::of(host.program("cp").arg(BINARY).arg(&host.root)).assert_ok();
            Self(host)
        }

        fn command(&self, program: &Path, args: &[&str]) -> Command {
            let mut command = bare_command(program);
            command.args(args).uid(UID).gid(UID).current_dir(&self.0.root);
            command.env("HARNESS_TMPDIR", &self.0.root);
            command
        }

        fn harness(&self, args: &[&str]) -> Command {
            self.command(&self.0.root.join("harness"), args)
        }
    }

    impl Drop for Stranger {
        fn drop(&mut self) {
            Outcome::discard(&mut self.harness(&["daemon", "stop", "--force"]));
        }
    }

    #[test]
    #[ignore = "needs root"]
    fn a_uid_with_no_passwd_entry_works_on_a_tty_of_another_user() {
        let stranger = Stranger::new();
        assert_main_job(&|args| stranger.harness(args));
    }

    #[test]
    #[ignore = "needs root"]
    fn under_su_the_shell_gets_a_blocking_tty_back() {
        let stranger = Stranger::new();
        let script =
            r#"./harness run sh -c 'echo ready; cat'; echo back; read -r word; echo "read $word""#;
        let mut command = stranger.command("/bin/sh".as_ref(), &["-c", script]);
        // su without a login keeps the first user's variables.
        command.env("HOME", &stranger.0.home).env("SSH_AUTH_SOCK", stranger.0.home.join("agent"));
        let mut terminal = Terminal::open(80, 24, command);
        terminal.wait_for_line("ready");
        terminal.send("\x02d");
        terminal.wait_for_line("back");
        let flags = fs::read_to_string(format!("/proc/{}/fdinfo/0", terminal.pid())).unwrap();
        let flags = flags.lines().find_map(|line| line.strip_prefix("flags:")).unwrap().trim();
        assert_eq!(i32::from_str_radix(flags, 8).unwrap() & nix::libc::O_NONBLOCK, 0);
        terminal.type_line("this");
        terminal.wait_for_line("read this");
    }

    #[test]
    #[ignore = "needs root"]
    fn no_terminfo_is_needed() {
        let host = Host::new();
        let hide = r#"for folder in /etc /lib /usr/share /usr/lib /usr/local/share; do
            [ ! -d $folder/terminfo ] || mount -t tmpfs none $folder/terminfo || exit
        done; exec harness "$@""#;
        assert_main_job(&|args| {
            let mut command = host.program("unshare");
            command.args(["--mount", "sh", "-c", hide, "sh"]).args(args).env_remove("TERM");
            command
        });
    }
}

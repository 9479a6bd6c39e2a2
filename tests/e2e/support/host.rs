//! A private machine for one test: its own socket, home and temporary folder.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::Value;

use super::{BINARY, Background, Outcome, bare_command, eventually};

pub struct Host {
    /// Holds everything else; it is `HARNESS_TMPDIR`.
    pub root: PathBuf,
    /// `HOME`, and where commands start.
    pub home: PathBuf,
    /// The `harness` that commands run.
    pub client: PathBuf,
    /// The binary that must serve, if the client is not to start its own.
    server: Option<PathBuf>,
    server_process: OnceLock<Background>,
}

impl Host {
    /// `scripts/check-release` puts a released binary on one side, by one of two variables.
    pub fn new() -> Self {
        let chosen = |variable| std::env::var_os(variable).map(PathBuf::from);
        match (chosen("HARNESS_TEST_CLIENT"), chosen("HARNESS_TEST_SERVER")) {
            (Some(client), _) => Self::with_binaries(&client, Some(BINARY.as_ref())),
            (None, server) => Self::with_binaries(BINARY.as_ref(), server.as_deref()),
        }
    }

    /// With a `server`, that one is started before the first command, and the test fails if
    /// another binary is serving at its end.
    pub fn with_binaries(client: &Path, server: Option<&Path>) -> Self {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let name = format!("ht{}-{}", std::process::id(), COUNT.fetch_add(1, Ordering::Relaxed));
        // Not `temp_dir`, which can be too long for a socket.
        let root = Path::new("/tmp").canonicalize().unwrap().join(name);
        let home = root.join("home");
        _ = fs::remove_dir_all(&root);
        fs::DirBuilder::new().recursive(true).mode(0o700).create(&home).unwrap();
        let server = server.map(|server| server.canonicalize().unwrap());
        Self { root, home, client: client.into(), server, server_process: OnceLock::new() }
    }

    /// Any program, in this host's environment. `harness` is on its `PATH`.
    pub fn program(&self, program: impl AsRef<OsStr>) -> Command {
        if let Some(server) = &self.server {
            // As late as this, so that it finds the config files that the test has written.
            self.server_process.get_or_init(|| self.start_server(server));
        }
        self.in_environment(program)
    }

    /// In the foreground, since a server that a client starts leaves as soon as it has nothing.
    fn start_server(&self, server: &Path) -> Background {
        let mut command = self.in_environment(server);
        command.arg("daemon");
        let process = Background::start(command);
        eventually("the server to listen", || self.server_binary().is_some());
        assert_eq!(self.server_binary().unwrap(), server);
        process
    }

    /// The file that the server is running, if there is a server. Linux only.
    pub fn server_binary(&self) -> Option<PathBuf> {
        let mut command = self.in_environment(&self.client);
        let status = Outcome::of(command.args(["--json", "daemon", "status"])).json();
        fs::read_link(format!("/proc/{}/exe", status["pid"].as_i64()?)).ok()
    }

    fn in_environment(&self, program: impl AsRef<OsStr>) -> Command {
        let folder = self.client.parent().unwrap().display();
        let mut command = bare_command(program);
        command.current_dir(&self.home);
        command.env("PATH", format!("{folder}:{}", std::env::var("PATH").unwrap()));
        command.env("HOME", &self.home).env("HARNESS_TMPDIR", &self.root).env("TMPDIR", &self.root);
        command.envs([("TERM", "xterm-256color"), ("LANG", "C.UTF-8"), ("SHELL", "/bin/sh")]);
        command.env("PS1", "$ ");
        command
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.program(&self.client);
        command.args(args);
        command
    }

    #[track_caller]
    pub fn run(&self, args: &[&str]) -> Outcome {
        Outcome::of(&mut self.command(args))
    }

    #[track_caller]
    pub fn run_with_input(&self, args: &[&str], input: &[u8]) -> Outcome {
        let mut process = Background::piped(self.command(args).stdin(Stdio::piped()));
        process.write(input);
        process.close_stdin();
        process.finish()
    }

    #[track_caller]
    pub fn shell(&self, script: &str) -> Outcome {
        Outcome::of(self.program("sh").args(["-c", script]))
    }

    /// The stdout of a command that must succeed.
    #[track_caller]
    pub fn ok(&self, args: &[&str]) -> String {
        self.run(args).assert_ok()
    }

    #[track_caller]
    pub fn json(&self, args: &[&str]) -> Value {
        serde_json::from_str(&self.ok(&[&["--json"], args].concat())).unwrap()
    }

    /// The code of a command that must fail.
    #[track_caller]
    pub fn error_code(&self, args: &[&str]) -> String {
        let outcome = self.run(&[&["--json"], args].concat());
        assert_ne!(outcome.code, 0, "{outcome:?}");
        outcome.json()["error"]["code"].as_str().unwrap().to_owned()
    }

    /// Writes a file under the home, making its folders.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.home.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }

    /// Writes an executable shell script under the home.
    pub fn script(&self, name: &str, body: &str) -> PathBuf {
        let source = self.write(&format!("{name}.source"), format!("#!/bin/sh\n{body}\n"));
        let path = self.home.join(name);
        // Copied by a child: a file that any of our forks holds open for writing cannot be run.
        Outcome::of(self.program("cp").args([&source, &path])).assert_ok();
        fs::remove_file(source).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        path
    }

    /// A file under the home; empty if there is none.
    pub fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.home.join(name)).unwrap_or_default()).into_owned()
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        let is_checked = self.server.is_some() && !std::thread::panicking();
        let last_server = if is_checked { self.server_binary() } else { None };
        self.stop_servers();
        let logs = self.server_logs();
        _ = fs::remove_dir_all(&self.root);
        assert!(std::thread::panicking() || !logs.contains("panic"), "a contained panic: {logs}");
        assert!(last_server.is_none() || last_server == self.server, "{last_server:?} took over");
    }
}

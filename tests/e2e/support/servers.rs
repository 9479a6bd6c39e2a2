//! A host's server and harnesses, and the means to steer their programs.

use std::fs;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, geteuid};
use serde_json::Value;

use super::{Background, Host, Outcome, Task, eventually};

pub fn signal(pid: i32, signal: Signal) {
    kill(Pid::from_raw(pid), signal).unwrap();
}

/// A zombie is not alive.
pub fn is_alive(pid: i32) -> bool {
    let is_zombie =
        fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| stat.contains(") Z "));
    kill(Pid::from_raw(pid), None).is_ok() && !is_zombie
}

fn entries(folder: &Path) -> impl Iterator<Item = fs::DirEntry> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}

impl Host {
    /// What the manual calls ROOT.
    pub fn private_root(&self) -> PathBuf {
        self.root.join(format!("harness-{}", geteuid()))
    }

    pub fn socket(&self) -> PathBuf {
        self.private_root().join("default.sock")
    }

    pub fn state_file(&self) -> PathBuf {
        self.home.join(".local/state/harness/state.json")
    }

    /// `run -d` with these arguments. Returns the name.
    #[track_caller]
    pub fn start(&self, args: &[&str]) -> String {
        self.ok(&[&["run", "-d"], args].concat()).trim().to_owned()
    }

    /// Starts a shell line as the scratchpad `pad`.
    #[track_caller]
    pub fn pad(&self, script: &str) -> String {
        self.start(&["--name", "pad", "sh", "-c", script])
    }

    #[track_caller]
    pub fn info(&self, name: &str) -> Value {
        self.json(&["describe", name])
    }

    #[track_caller]
    pub fn pid(&self, name: &str) -> i32 {
        self.info(name)["pid"].as_i64().unwrap() as i32
    }

    #[track_caller]
    pub fn names(&self) -> Vec<String> {
        let infos = self.json(&["list"]);
        infos.as_array().unwrap().iter().map(|info| info["name"].as_str().unwrap().into()).collect()
    }

    #[track_caller]
    pub fn logs(&self, name: &str) -> String {
        self.ok(&["logs", "--lines", "all", name])
    }

    /// Waits for a line that matches, and returns it.
    #[track_caller]
    pub fn wait_for_text(&self, name: &str, regex: &str) -> String {
        let outcome = self.run(&["wait", "--timeout", "30s", "--for", regex, name]);
        assert_eq!(outcome.code, 0, "{outcome:?}\n{}", self.run(&["logs", name]).stdout);
        outcome.stdout.trim_end().to_owned()
    }

    #[track_caller]
    pub fn wait_for_exit(&self, name: &str) -> i32 {
        self.run(&["wait", "--timeout", "30s", name]).code
    }

    #[track_caller]
    pub fn wait_for_field(&self, name: &str, field: &str, value: impl Into<Value>) {
        let value = value.into();
        eventually(&format!("{field} of {name} to be {value}"), || self.info(name)[field] == value);
    }

    #[track_caller]
    pub fn server_pid(&self) -> i32 {
        self.json(&["daemon", "status"])["pid"].as_i64().unwrap() as i32
    }

    /// The process that does the work. A released server is only one.
    #[track_caller]
    pub fn loop_pid(&self) -> i32 {
        let status = self.json(&["daemon", "status"]);
        status["loop_pid"].as_i64().or(status["pid"].as_i64()).unwrap() as i32
    }

    #[track_caller]
    pub fn kill_server(&self) {
        let (pid, loop_pid) = (self.server_pid(), self.loop_pid());
        signal(pid, Signal::SIGKILL);
        eventually("the server to die", || !is_alive(pid) && !is_alive(loop_pid));
    }

    #[track_caller]
    pub fn kill_loop(&self) {
        let pid = self.loop_pid();
        signal(pid, Signal::SIGKILL);
        eventually("the loop to die", || !is_alive(pid));
    }

    /// Starts a server in the foreground, by a command that ends in `harness daemon`.
    #[track_caller]
    pub fn serve(&self, command: Command) -> Background {
        let server = Background::start(command);
        eventually("the server to listen", || self.run(&["daemon", "status"]).code == 0);
        server
    }

    /// Those on sockets in the usual folders, which only this test can have started.
    pub(super) fn stop_servers(&self) {
        let found = [&self.root, &self.home, &self.private_root()].map(|folder| entries(folder));
        let is_socket = |entry: &fs::DirEntry| entry.file_type().is_ok_and(|kind| kind.is_socket());
        for socket in found.into_iter().flatten().filter(is_socket).map(|entry| entry.path()) {
            if socket.extension().is_some_and(|extension| extension == "sock") {
                let socket = socket.to_str().unwrap();
                Outcome::discard(&mut self.command(&[
                    "--socket",
                    socket,
                    "stop",
                    "--all",
                    "--timeout",
                    "0",
                ]));
                Outcome::discard(
                    &mut self.command(&["--socket", socket, "daemon", "stop", "--force"]),
                );
            }
        }
    }

    pub fn server_logs(&self) -> String {
        let logs = entries(&self.private_root()).map(|entry| entry.path());
        let logs = logs.filter(|path| path.extension().is_some_and(|extension| extension == "log"));
        logs.filter_map(|path| fs::read_to_string(path).ok()).collect()
    }
}

/// Shell lines for a program that writes `output`, and then keeps all its input in the file `input`.
pub fn recorder(output: &str) -> String {
    format!("stty raw -echo; printf '{output}'; printf 'READY\\r\\n'; exec cat > input")
}

impl Host {
    /// Starts a recorder as `pad`, and waits until it is listening.
    #[track_caller]
    pub fn recording_pad(&self, output: &str) {
        self.pad(&recorder(output));
        self.wait_for_text("pad", "READY");
    }

    /// Waits for a file under the home to hold exactly this.
    #[track_caller]
    pub fn wait_for_file(&self, name: &str, contents: &str) {
        let began = std::time::Instant::now();
        eventually(name, || self.read(name) == contents || began.elapsed() > super::DEADLINE / 2);
        assert_eq!(self.read(name), contents);
    }

    /// A FIFO under the home. A program waits at it with `read x < NAME`.
    pub fn gate(&self, name: &str) {
        nix::unistd::mkfifo(&self.home.join(name), nix::sys::stat::Mode::S_IRWXU).unwrap();
    }

    #[track_caller]
    pub fn open_gate(&self, name: &str) {
        let path = self.home.join(name);
        let opening = Task::start(|| fs::write(path, "\n"));
        opening.finish(&format!("a program to come to the gate {name}")).unwrap();
    }

    /// The highest use of memory so far by either process of the server, in KiB.
    pub fn server_peak_kib(&self) -> usize {
        let peak = |pid: i32| {
            let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
            let line = status.lines().find(|line| line.starts_with("VmHWM")).unwrap();
            line.split_whitespace().nth(1).unwrap().parse::<usize>().unwrap()
        };
        peak(self.server_pid()).max(peak(self.loop_pid()))
    }
}

//! The files of kept sessions, and a machine that loses its power.

use std::fs;
use std::path::PathBuf;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::{Host, eventually, is_alive};

impl Host {
    pub fn kept_folder(&self) -> PathBuf {
        self.state_file().with_file_name("kept")
    }

    pub fn kept_files(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.kept_folder()).into_iter().flatten();
        let mut files: Vec<PathBuf> = entries.map(|entry| entry.unwrap().path()).collect();
        files.sort();
        files
    }

    /// Whether these bytes are anywhere in the files. Rows are stored as plain UTF-8.
    pub fn has_stored(&self, text: &str) -> bool {
        let mut files = self.kept_files().into_iter().filter_map(|path| fs::read(path).ok());
        files.any(|bytes| memchr::memmem::find(&bytes, text.as_bytes()).is_some())
    }

    /// Until a save with this text is whole: `keep` is answered after the one that is under way.
    #[track_caller]
    pub fn wait_until_stored(&self, name: &str, text: &str) {
        eventually(&format!("{text:?} to be stored"), || self.has_stored(text));
        self.ok(&["keep", name]);
    }

    /// Kills the server and its programs, the loop first, so that nothing more is written.
    #[track_caller]
    pub fn cut_power(&self) {
        let infos = self.json(&["list"]);
        let programs = infos.as_array().unwrap().iter().filter_map(|info| info["pid"].as_i64());
        let mut pids = vec![self.loop_pid(), self.server_pid()];
        pids.extend(programs.map(|pid| pid as i32));
        for signal in [Signal::SIGSTOP, Signal::SIGKILL] {
            for &pid in &pids {
                _ = kill(Pid::from_raw(pid), signal);
            }
        }
        eventually("all to die", || !pids.iter().any(|&pid| is_alive(pid)));
    }

    pub fn has_server(&self) -> bool {
        self.run(&["daemon", "status"]).code == 0
    }
}

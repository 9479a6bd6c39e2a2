//! The user's machine among several others, each behind a real sshd.

use std::process::Command;

use super::{Background, Host, Outcome, Sshd, Terminal};

pub struct Network {
    pub near: Host,
    hosts: Vec<String>,
}

pub struct Far {
    pub sshd: Sshd,
    pub host: Host,
    /// Holds the key and the ssh config that lead there.
    _keys: Host,
}

impl Network {
    pub fn new() -> Self {
        let near = Host::new();
        let ssh = near.shell("command -v ssh || true").assert_ok();
        // A name that is in no `Host` line leads nowhere.
        near.write("ssh_config", "Host *\nProxyCommand false\n");
        let script = format!(
            "for word; do if [ -x ~/mocks/\"$word\" ] 2>/dev/null && [ -f ~/mocks/\"$word\" ]; then\n\
             [ \"$1\" = -G ] || exec ~/mocks/\"$word\"; exit; fi; done\n\
             exec {} -F ~/ssh_config \"$@\"",
            ssh.trim()
        );
        near.script("bin/ssh", &script);
        Self { near, hosts: Vec::new() }
    }

    /// Starts a machine, and puts it in the `hosts` setting.
    pub fn add(&mut self, name: &str) -> Far {
        self.add_with(name, "")
    }

    /// `options` go into its sshd's config.
    pub fn add_with(&mut self, name: &str, options: &str) -> Far {
        let (keys, host) = (Host::new(), Host::new());
        let sshd = Sshd::with_server_options(&keys, &host, "ProxyCommand none", options);
        let own = keys.read("ssh_config").replace("Host *\n", "");
        let others = self.near.read("ssh_config");
        self.near.write("ssh_config", format!("Host {name}\n{own}{others}"));
        self.list(name);
        Far { sshd, host, _keys: keys }
    }

    /// A machine for which this script takes the place of ssh.
    pub fn add_mock(&mut self, name: &str, script: &str) {
        self.near.script(&format!("mocks/{name}"), script);
        self.list(name);
    }

    fn list(&mut self, name: &str) {
        self.hosts.push(name.into());
        let settings = format!("[settings]\nhosts = {:?}\n", self.hosts);
        self.near.write(".config/harness/harness.toml", settings);
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.near.command(args);
        let path = format!("{}/bin:{}", self.near.home.display(), std::env::var("PATH").unwrap());
        command.env("PATH", path);
        command
    }

    #[track_caller]
    pub fn run(&self, args: &[&str]) -> Outcome {
        Outcome::of(&mut self.command(args))
    }

    pub fn background(&self, args: &[&str]) -> Background {
        Background::start(self.command(args))
    }

    pub fn terminal(&self, args: &[&str]) -> Terminal {
        Terminal::open(100, 30, self.command(args))
    }

    /// The host, the name and the state of each entry of the one list; `-` for null.
    #[track_caller]
    pub fn rows(&self) -> Vec<String> {
        let listed = self.run(&["--json", "ls", "--all-hosts", "--timeout", "5m"]).json();
        let row = |entry: &serde_json::Value| {
            assert!(entry.get("host").is_some(), "{entry}");
            ["host", "name", "state"].map(|key| entry[key].as_str().unwrap_or("-")).join(" ")
        };
        listed.as_array().unwrap().iter().map(row).collect()
    }
}

//! A real sshd on loopback, behind a link that a test can cut.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::path::Path;
use std::sync::{Arc, Mutex};

use super::{BINARY, Background, Host, connect_to_port, eventually};

#[derive(Clone, Copy)]
pub enum Fault {
    Kill,
    Freeze,
}

#[derive(Default)]
struct Link {
    /// It comes when so many more bytes have gone to the near host.
    fault: Option<(usize, Fault)>,
    is_down: bool,
    /// How many connections have been tried.
    calls: usize,
    /// Connections up to this one carry nothing, and do not close.
    silent_up_to: usize,
    ends: Vec<TcpStream>,
    is_over: bool,
}

impl Link {
    fn close(&mut self) {
        self.ends.drain(..).for_each(|end| _ = end.shutdown(Shutdown::Both));
    }

    /// Counts bytes on their way to the near host. Returns whether they get there.
    fn lets_through(&mut self, count: usize) -> bool {
        let Some((left, fault)) = self.fault.take() else { return true };
        match (left.checked_sub(count), fault) {
            (Some(left), _) => self.fault = Some((left, fault)),
            (None, Fault::Kill) => self.close(),
            (None, Fault::Freeze) => self.silent_up_to = self.calls,
        }
        self.fault.is_some()
    }
}

/// Serves `far`. For the `ssh` in the near host's `bin`, that is `box`.
pub struct Sshd {
    link: Arc<Mutex<Link>>,
    link_port: u16,
    _process: Background,
}

fn listen() -> (TcpListener, u16) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    (listener, port)
}

impl Sshd {
    /// `options` go into the near host's ssh config.
    pub fn start(near: &Host, far: &Host, options: &str) -> Self {
        Self::with_server_options(near, far, options, "")
    }

    /// `first` goes into sshd's config, where it beats the usual lines.
    pub fn with_server_options(near: &Host, far: &Host, options: &str, first: &str) -> Self {
        for (host, key) in [(near, "key"), (far, "host_key")] {
            host.shell(&format!("ssh-keygen -q -t ed25519 -N '' -f {key}")).assert_ok();
        }
        if nix::unistd::geteuid().is_root() {
            // sshd insists on this empty folder, which its service makes at boot.
            _ = std::fs::create_dir("/run/sshd");
        }
        let port = listen().1;
        let (near_home, home, root) = (near.home.display(), far.home.display(), far.root.display());
        let binaries = Path::new(BINARY).parent().unwrap().display();
        let config = format!(
            "{first}\nListenAddress 127.0.0.1:{port}\nHostKey {home}/host_key\nPidFile none\nUsePAM no\n\
             AuthorizedKeysFile {near_home}/key.pub\nStrictModes no\nPermitUserRC no\n\
             AuthenticationMethods publickey\n\
             SetEnv HOME={home} HARNESS_TMPDIR={root} PATH={binaries}:/usr/bin:/bin\n"
        );
        let sshd = far.shell("PATH=$PATH:/usr/sbin:/sbin command -v sshd").assert_ok();
        let mut command = far.program(sshd.trim());
        // The log's path is whole, since sshd opens it again from `/` for each connection.
        command.args(["-D", "-E"]).arg(far.home.join("sshd.log"));
        command.arg("-f").arg(far.write("sshd_config", config));
        let process = Background::start(command);
        eventually("sshd to listen", || far.read("sshd.log").contains("Server listening"));

        let (listener, link_port) = listen();
        let link = Arc::<Mutex<Link>>::default();
        let shared = link.clone();
        std::thread::spawn(move || accept(&listener, port, &shared));

        near.write("known_hosts", format!("box {}", far.read("host_key.pub")));
        near.write(
            "ssh_config",
            format!(
                "{options}\nHost *\nHostName 127.0.0.1\nPort {link_port}\nHostKeyAlias box\n\
                 IdentityFile {near_home}/key\nIdentitiesOnly yes\nStrictHostKeyChecking yes\n\
                 UserKnownHostsFile {near_home}/known_hosts\n"
            ),
        );
        let ssh = near.shell("command -v ssh").assert_ok();
        near.script("bin/ssh", &format!("exec {} -F {near_home}/ssh_config \"$@\"", ssh.trim()));
        Self { link, link_port, _process: process }
    }

    /// Closes every connection, and each new one until `mend`.
    pub fn cut(&self) {
        let mut link = self.link.lock().unwrap();
        link.is_down = true;
        link.close();
    }

    pub fn mend(&self) {
        self.link.lock().unwrap().is_down = false;
    }

    /// The present connections carry nothing more, and neither end is told.
    pub fn silence(&self) {
        let mut link = self.link.lock().unwrap();
        link.silent_up_to = link.calls;
    }

    /// The connections of that moment fail, and later ones work.
    pub fn fail_after(&self, bytes: usize, fault: Fault) {
        self.link.lock().unwrap().fault = Some((bytes, fault));
    }

    pub fn has_failed(&self) -> bool {
        self.link.lock().unwrap().fault.is_none()
    }

    pub fn calls(&self) -> usize {
        self.link.lock().unwrap().calls
    }
}

fn accept(listener: &TcpListener, port: u16, shared: &Arc<Mutex<Link>>) {
    for near in listener.incoming().flatten() {
        let mut link = shared.lock().unwrap();
        link.calls += 1;
        if link.is_over {
            return;
        } else if link.is_down {
            continue;
        }
        let far = connect_to_port(port).unwrap();
        for (from, to, is_counted) in [(&near, &far, false), (&far, &near, true)] {
            let (from, to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
            let (shared, call) = (shared.clone(), link.calls);
            let passes = move |count| {
                let mut link = shared.lock().unwrap();
                link.silent_up_to < call && (!is_counted || link.lets_through(count))
            };
            std::thread::spawn(move || carry(from, to, &passes));
        }
        link.ends.extend([near, far]);
    }
}

fn carry(mut from: TcpStream, mut to: TcpStream, passes: &dyn Fn(usize) -> bool) {
    let mut buffer = [0; 16 * 1024];
    while let Ok(count @ 1..) = from.read(&mut buffer) {
        if passes(count) && to.write_all(&buffer[..count]).is_err() {
            break;
        }
    }
    if passes(0) {
        _ = to.shutdown(Shutdown::Write);
    }
}

impl Drop for Sshd {
    fn drop(&mut self) {
        self.cut();
        self.link.lock().unwrap().is_over = true;
        // Wakes the thread that accepts, so that it ends.
        _ = connect_to_port(self.link_port);
    }
}

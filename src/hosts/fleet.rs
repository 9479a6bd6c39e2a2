//! All the hosts, asked at once and waited for on one descriptor.

use std::io::Read;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::sync::Arc;

use super::host::{Host, Purpose};
use super::link::Route;
use crate::cmdline::Args;
use crate::error::{Code, Context, Result};
use crate::protocol::Info;
use crate::sys::{clock, fd};

/// A caller that is this long past the deadline was busy elsewhere, as in an attach. That time does
/// not count against the hosts.
const AWAY_MS: u64 = 1000;

/// Its descriptor can be read when `advance` has something to take.
pub struct Fleet {
    pub hosts: Vec<Host>,
    /// The two ends of a socket. A link's thread writes a byte to `waker` for each message.
    wakeups: UnixStream,
    waker: Arc<UnixStream>,
    advanced_at: u64,
    has_news: bool,
}

impl Fleet {
    /// None is reached before the first `advance`.
    pub fn new(hosts: &[String], purpose: Purpose) -> Result<Self> {
        let pair = UnixStream::pair().and_then(|(wakeups, waker)| {
            wakeups.set_nonblocking(true)?;
            waker.set_nonblocking(true)?;
            Ok((wakeups, waker))
        });
        let (wakeups, waker) =
            pair.or_next(Code::Internal, || "cannot make a socket".into(), "close some files")?;
        let hosts = hosts.iter().map(|host| Host::new(Route::Ssh(host.clone()), purpose)).collect();
        Ok(Self { hosts, wakeups, waker: waker.into(), advanced_at: 0, has_news: true })
    }

    /// This machine comes first. It has a link like any host, so a server that hangs here delays no other.
    pub fn with_this_machine(args: &Args, hosts: &[String], purpose: Purpose) -> Result<Self> {
        let flag = |name| Some([format!("--{name}").into(), args.value(name)?.to_owned()]);
        let flags = ["socket", "config"].into_iter().filter_map(flag).flatten().collect();
        let mut fleet = Self::new(hosts, purpose)?;
        fleet.hosts.insert(0, Host::new(Route::Here(flags), purpose));
        Ok(fleet)
    }

    pub fn host(&mut self, name: &str) -> Option<&mut Host> {
        self.hosts.iter_mut().find(|host| host.name() == Some(name))
    }

    /// When `advance` has something to do even if nothing arrives.
    pub fn deadline(&self) -> Option<u64> {
        self.hosts.iter().filter_map(|host| host.deadline(self.advanced_at)).min()
    }

    pub fn advance(&mut self) {
        let now = clock::monotonic_ms();
        let was_away = self.deadline().is_some_and(|at| now > at.max(self.advanced_at) + AWAY_MS);
        // Any bytes that are left only bring the next turn forward.
        _ = self.wakeups.read(&mut [0; 4096]);
        for host in &mut self.hosts {
            if was_away {
                host.restart_wait(now);
            }
            self.has_news |= host.advance(&self.waker, now);
        }
        self.advanced_at = now;
    }

    /// Whether the rows may have changed since this was last asked.
    pub fn take_news(&mut self) -> bool {
        std::mem::take(&mut self.has_news)
    }

    pub fn rows(&self) -> Vec<Info> {
        self.hosts.iter().flat_map(Host::rows).collect()
    }

    /// Sleeps until there may be something to take, at the latest until `until`, and takes it.
    pub fn wait(&mut self, until: Option<u64>) {
        let deadline = self.deadline().into_iter().chain(until).min();
        let left = deadline.map(|at| at.saturating_sub(clock::monotonic_ms()));
        fd::wait_readable(&[self.as_fd()], left.map(|ms| ms.min(i32::MAX as u64) as u32));
        self.advance();
    }
}

impl AsFd for Fleet {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.wakeups.as_fd()
    }
}

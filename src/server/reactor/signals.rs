//! The loop's signals. The server's are the keeper's, which passes them on.

use std::io;

use mio::Interest;
use nix::sys::signal::SigSet;
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGTERM, SIGXFSZ};

use super::poller::Reactor;
use super::task::Port;

pub struct Signals(signal_hook_mio::v1_0::Signals);

impl Signals {
    pub fn watch(reactor: &Reactor) -> io::Result<Self> {
        // A terminal or a service manager signals both processes, and that must count once.
        // SIGXFSZ is caught so that a file size limit is an error from `write`.
        let mut signals =
            signal_hook_mio::v1_0::Signals::new([SIGCHLD, SIGTERM, SIGINT, SIGHUP, SIGXFSZ])?;
        reactor.registry().register(&mut signals, Port::Signals.token(), Interest::READABLE)?;
        // An upgrade blocks them until this point.
        SigSet::all().thread_unblock()?;
        Ok(Self(signals))
    }

    /// Whether a child has changed since the last call.
    pub fn take_child(&mut self) -> bool {
        self.0.pending().filter(|&signal| signal == SIGCHLD).count() > 0
    }
}

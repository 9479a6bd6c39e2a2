//! The signals that the server acts on.

use std::io;

use mio::Interest;
use nix::sys::signal::SigSet;
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGTERM, SIGXFSZ};

use super::poller::Reactor;
use super::task::Port;

pub enum Signal {
    ChildEnded,
    Stop,
    Reload,
}

pub struct Signals(signal_hook_mio::v1_0::Signals);

impl Signals {
    pub fn watch(reactor: &Reactor) -> io::Result<Self> {
        // SIGXFSZ is caught so that a file size limit is an error from `write`.
        let mut signals =
            signal_hook_mio::v1_0::Signals::new([SIGCHLD, SIGTERM, SIGINT, SIGHUP, SIGXFSZ])?;
        reactor.registry().register(&mut signals, Port::Signals.token(), Interest::READABLE)?;
        // An upgrade blocks them until this point.
        SigSet::all().thread_unblock()?;
        Ok(Self(signals))
    }

    pub fn take(&mut self) -> impl Iterator<Item = Signal> + use<> {
        self.0.pending().filter_map(|signal| match signal {
            SIGCHLD => Some(Signal::ChildEnded),
            SIGTERM | SIGINT => Some(Signal::Stop),
            SIGHUP => Some(Signal::Reload),
            _ => None,
        })
    }
}

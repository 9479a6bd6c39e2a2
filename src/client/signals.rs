//! Signals that are caught, so that they can be waited for along with descriptors.

use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;

use signal_hook::iterator::backend::SignalDelivery;
use signal_hook::iterator::exfiltrator::SignalOnly;

use crate::error::{Code, Context, Result};
use crate::sys::process;

/// Its descriptor can be read when a signal is pending.
pub struct Signals(SignalDelivery<UnixStream, SignalOnly>);

impl Signals {
    pub fn watch(signals: impl IntoIterator<Item = i32>) -> Result<Self> {
        UnixStream::pair()
            .and_then(|(read, write)| SignalDelivery::with_pipe(read, write, SignalOnly, signals))
            .map(Self)
            .context(Code::Internal, || "cannot watch signals".into())
    }

    /// Those of `signals` that this process has not been told to ignore, as `nohup` does.
    pub fn heeded(signals: &[i32]) -> impl Iterator<Item = i32> {
        signals.iter().copied().filter(|&signal| !process::ignores(signal))
    }

    /// Takes the signals that have come.
    pub fn pending(&mut self) -> impl Iterator<Item = i32> {
        self.0.pending()
    }
}

impl AsFd for Signals {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.get_read().as_fd()
    }
}

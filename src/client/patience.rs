//! A timeout that holds even if the server does not keep it.

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use super::connection::server_silent;
use crate::error::{Code, Context, Error, Result};

/// How long after a timeout the server's own word of it may come.
const ANSWER_GRACE_MS: u64 = 500;

/// A server that is stopped can hold a client anywhere, even in `connect`, so a thread is held in
/// its place.
pub fn within<T: Send + 'static>(
    timeout_ms: Option<u64>,
    ask: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let Some(ms) = timeout_ms else { return ask() };
    let (sender, receiver) = mpsc::channel();
    // The send fails only once the time is up.
    let started = thread::Builder::new().spawn(move || _ = sender.send(ask()));
    started.or_next(Code::Internal, || "cannot keep the time".into(), "end some processes")?;
    let patience = Duration::from_millis(ms.saturating_add(ANSWER_GRACE_MS));
    receiver.recv_timeout(patience).unwrap_or_else(|_| {
        let Error { message, next, .. } = server_silent();
        Err(Error { next, ..Error::new(Code::Timeout, format!("timed out: {message}")) })
    })
}

//! The ways in which a run of `ssh` can end.

#[derive(Clone)]
pub enum Outcome {
    /// With this exit code.
    Finished(u8),
    /// ssh gave up before the order arrived, with these last words.
    Unreached(String),
    /// The same after it had arrived.
    Dropped(String),
    /// A shared connection has gone silent, and ssh has not noticed.
    Silent,
    /// The user has detached, and the far end has not answered.
    Left,
    /// No harness is there.
    Missing,
    /// The login may have no terminal, and nothing was run.
    NoTerminal,
    /// The login worked, but ended with this status before harness had the order.
    NotBegun(i32),
    /// This process was sent a signal.
    Signalled(i32),
}

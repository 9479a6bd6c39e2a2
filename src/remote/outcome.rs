//! The ways in which a run of `ssh` can end.

#[derive(Clone)]
pub enum Outcome {
    /// With this exit code.
    Finished(u8),
    /// ssh gave up before the order arrived, with these last words.
    Unreached(String),
    /// The same after it had arrived.
    Dropped(String),
    /// No harness is on this kind of machine.
    Missing(String),
    /// The login worked, but ended with this status before harness had the order.
    NotBegun(i32),
    /// This process was sent a signal.
    Signalled(i32),
}

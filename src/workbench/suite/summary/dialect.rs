//! The layouts of output that can be read.

/// Whose output it is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dialect {
    /// One run of pytest.
    Pytest,
    /// The same under `-qq`, where it prints no summary.
    SilentPytest,
    /// Any number of runs of pytest.
    Script,
    Cargo,
    /// Any number of runs of either.
    Any,
}

//! What a viewer is given to show.

use crate::server::reactor::ConnectionId;
use crate::terminal::Terminal;

/// A harness as a viewer sees it.
pub struct Shown<'a> {
    pub name: &'a str,
    pub terminal: &'a Terminal,
    pub revision: u64,
    /// The latest of its viewers that may type.
    pub writer: Option<ConnectionId>,
    /// Its program is not reading, and input is thrown away.
    pub is_discarding: bool,
}

/// One window, with what the viewer adds to it.
pub struct Scene<'a> {
    pub terminal: &'a Terminal,
    pub revision: u64,
    pub may_be_live: bool,
    /// The status line, or a message. One that covers a row of the window has it painted.
    pub last_row: Option<&'a str>,
    /// It only tells, so it can take the first row rather than hide the cursor's.
    pub is_notice: bool,
}

//! What a program is doing: working, blocked, idle, done or error. No I/O and no clock.
//!
//! Only a signal changes that. Quiet never does, since a program may be silent while it thinks and
//! may go on drawing while it is blocked.

mod allowance;
mod reading;
mod rules;
mod tracker;

pub use allowance::Allowance;
pub use reading::Reading;
pub use rules::{Rules, Sight};
pub use tracker::{Front, Job, Tracker};

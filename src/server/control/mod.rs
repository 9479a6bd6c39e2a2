//! The operations. Each answers at once, or leaves a job or a waiter that will.

mod daemon;
mod dispatch;
mod inspect;
mod keep;
mod lifecycle;
mod list;
mod scripts;
mod serve;
mod sessions;
mod shell;
mod stand_ins;

pub use daemon::{begin_stopping, stop_everything};
pub use serve::{accept, give_turn};

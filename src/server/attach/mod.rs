//! Where viewers meet harnesses: arriving, typing, commands, moving and leaving.

mod arrive;
mod commands;
mod depart;
mod lead;
mod nesting;
mod output;
mod travel;
mod typing;

pub use arrive::{attach, resume};
pub use depart::{detach, detach_all};
pub use lead::resize;
pub use output::refresh_all;
pub use typing::give_turn;

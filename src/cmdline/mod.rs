//! What every verb needs: its declaration, its parsed words, the way to its server, and its output.

mod context;
mod flag;
mod names;
pub mod output;
mod parse;
mod values;
mod verb;

pub use context::{Context, check_keys, is_interactive};
pub use flag::{Flag, GLOBAL_FLAGS};
pub use names::{Accepts, Here, connect_to, full_name, look_at};
pub use parse::parse;
pub use values::{lines_flag, time_flag};
pub use verb::{Args, MANY, Takes, Verb, Verbs};

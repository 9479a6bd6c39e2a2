//! The conversations of coding agents: which one a run is in, and the command that resumes it.
//!
//! `command.rs` reads and rewrites an agent's command line, with no I/O. A `Finder` reads the files
//! that the agent keeps, so it runs on a thread. Nothing here touches the agent's configuration.

mod agent;
mod claude;
mod codex;
mod command;
mod files;
mod finder;
mod flags;
mod gemini;
mod run;

pub use command::{Command, is_agent};
pub use finder::Finder;
pub use run::{Run, inherited_variables};

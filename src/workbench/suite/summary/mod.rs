//! Reads counts and failed lines out of a test runner's output. No I/O, and bounded memory.
//!
//! Tests print too, and some print what looks like a summary. So a line counts by where it stands
//! in the runner's own layout, not by its form alone. The input has no escape sequences.

mod cargo;
mod dialect;
mod parser;
mod pytest;
#[cfg(test)]
mod tests;
mod totals;
mod words;

pub use dialect::Dialect;
pub use parser::Parser;
pub use totals::{NONE_RAN, Summary};

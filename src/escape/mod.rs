//! The grammar of escape sequences, for every reader of them. It does no I/O.

pub mod ascii;
pub mod input;
pub mod key;
pub mod mouse;
pub mod output;
pub mod probe;
pub mod reply;
pub mod sieve;
pub mod status;
pub mod win32;

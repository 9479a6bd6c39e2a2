//! What the tests stand on: a private host, and terminals on it.

mod agents;
mod deadline;
#[allow(unsafe_code)]
#[path = "../../../src/sys/default_signals.rs"]
mod default_signals;
mod host;
mod kept;
mod network;
mod process;
#[allow(unsafe_code)]
#[path = "../../../src/sys/pty.rs"]
pub mod pty;
mod servers;
mod sshd;
mod terminal;
mod windows;
mod wire;

pub use agents::report;
pub use deadline::{DEADLINE, Task, connect_to_port, eventually, readable};
pub use host::Host;
pub use network::Network;
pub use process::{Background, Outcome, bare_command};
pub use servers::{is_alive, recorder, signal};
pub use sshd::{Fault, Sshd};
pub use terminal::{Screen, Terminal};
pub use wire::Wire;

pub const BINARY: &str = env!("CARGO_BIN_EXE_harness");

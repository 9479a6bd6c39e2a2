//! The operating system: PTYs, tty modes, sockets and processes. The only `unsafe` is here.

pub mod account;
pub mod clock;
pub mod fd;
pub mod process;
pub mod pty;
pub mod socket;
pub mod tree;
pub mod tty;

//! The operating system: PTYs, tty modes, sockets and processes. The only `unsafe` is here.

pub mod account;
pub mod clock;
pub mod fd;
pub mod folder_use;
pub mod foreground;
pub mod inspect;
pub mod load;
pub mod memory;
pub mod process;
pub mod pty;
pub mod random;
pub mod resources;
pub mod serial;
pub mod session;
pub mod sleeper;
pub mod socket;
pub mod spawn;
pub mod title;
pub mod tree;
pub mod tty;

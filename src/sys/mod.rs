//! The operating system: PTYs, tty modes, sockets and processes. The only `unsafe` is here.

pub mod account;
pub mod clock;
pub mod fd;
pub mod memory;
pub mod process;
pub mod pty;
pub mod socket;
pub mod spawn;
pub mod tree;
pub mod tty;

// The unwinder is linked in, so that no start pays for loading libgcc_s.
#[cfg(all(target_os = "linux", target_env = "gnu", not(target_feature = "crt-static")))]
#[link(name = "gcc_eh", kind = "static", modifiers = "-bundle")]
unsafe extern "C" {}

//! Names, and the life of a harness. No I/O and no clock.

pub mod lifecycle;
pub mod names;
pub mod shells;

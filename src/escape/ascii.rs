//! The control characters that start, end and cancel sequences.

pub const BEL: u8 = 0x07;
pub const CAN: u8 = 0x18;
pub const SUB: u8 = 0x1a;
pub const ESC: u8 = 0x1b;

//! The emulator alone: examples, seeded properties, and a comparison with Alacritty.

mod attached;
mod blocks;
mod examples;
pub mod oracle;
pub mod output;
pub mod properties;
mod speed;
mod work;

//! The emulator alone: examples, seeded properties, and a comparison with Alacritty.

mod blocks;
mod examples;
mod oracle;
mod output;
mod properties;
mod speed;
mod work;

//! The emulator alone: examples, seeded properties, and comparisons with Alacritty and tmux.

mod attached;
mod blocks;
mod clusters;
mod examples;
mod images;
pub mod oracle;
pub mod output;
pub mod properties;
mod sequences;
mod speed;
mod tmux;
mod work;

//! The emulator: bytes in, screen and history kept, bytes out. It does no I/O.

mod attached;
mod attaching;
mod block;
mod budget;
mod charset;
mod chunk;
mod columns;
#[cfg(any(test, fuzzing))]
pub mod compare;
mod control;
mod cursor;
mod edit;
mod emulator;
mod event;
mod fence;
mod glyph;
mod history;
mod huge;
mod mirror;
mod modes;
mod osc;
mod paint;
mod pane;
mod parser;
mod print;
mod query;
mod record;
mod reflow;
mod row;
mod saved;
mod search;
mod sequence;
mod state;
mod status;
mod status_records;
mod stream;
mod style;
#[cfg(test)]
pub mod tests;
mod transcript;
mod undo;
mod watch;

pub use block::{Extent, SavedHistory, Stash};
pub use budget::Budget;
pub use emulator::{InputModes, Terminal, clamp_size};
pub use event::{Event, Reply, Signal};
pub use fence::{Fence, write_row};
pub use mirror::{Mirror, first_row};
pub use paint::{CatchUp, ERASE_FROM_ROW, ERASE_IN_PLACE, ScreenPaint, go_to};
pub use pane::{Controls, Pane};
pub use saved::{Saved, SavedCatchUp, SavedTranscript};
pub use search::Search;
pub use status_records::Records;
pub use transcript::Transcript;
pub use undo::{INTERRUPT, Undo};
pub use watch::{Spill, Watch};

//! The reply to `capture`, which is the same from a server as from what is stored.

use crate::protocol::reply::{Captured, Cursor};
use crate::terminal::Terminal;

/// All but the text, which a server writes over several turns.
pub fn capture_without_text(name: &str, terminal: &Terminal, revision: u64) -> Captured {
    let (cols, rows) = terminal.size();
    let (row, col, visible) = terminal.cursor();
    Captured {
        name: name.into(),
        text: String::new(),
        cols,
        rows,
        cursor: Cursor { row, col, visible },
        title: terminal.title().map(String::from),
        alternate_screen: terminal.is_on_alternate(),
        revision,
    }
}

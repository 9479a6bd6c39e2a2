//! A viewer in a snapshot.

use serde::{Deserialize, Serialize};

use super::shared::Channel;
use crate::protocol::{Attach, Reason, Trail};
use crate::terminal::SavedCatchUp;

#[derive(Serialize, Deserialize)]
pub struct Viewer {
    pub connection: usize,
    /// The harness.
    pub shows: usize,
    /// Its `typed` holds the keys that have not been scanned yet.
    pub options: Attach,
    pub tty: Channel,
    /// Unix seconds.
    pub attached_at: u64,
    pub keys: Keys,
    pub view: View,
    pub trail: Trail,
    pub dialog: Option<Dialog>,
    pub ending: Option<Ending>,
}

#[derive(Serialize, Deserialize)]
pub struct Keys {
    pub state: KeyPosition,
    pub sequence: Vec<u8>,
    pub released: usize,
    pub armed: Option<Vec<u8>>,
    pub swallowed: Vec<u32>,
    /// Not in version 1.
    #[serde(default)]
    pub dropping: bool,
    pub last_read: u64,
    pub deadline: Option<u64>,
}

#[derive(Serialize, Deserialize)]
pub enum KeyPosition {
    Ground,
    Escape,
    Csi,
    Ss3,
    StringStart,
    String,
    StringEnd,
    Mouse(u8),
    Paste(u8),
}

#[derive(Serialize, Deserialize)]
pub struct View {
    /// Columns, rows, and the width and height in pixels.
    pub size: [u16; 4],
    pub mode: Mode,
    pub top_line: u64,
    pub wants_skip: bool,
    pub silent: bool,
    pub queries: Queries,
    pub answers: Vec<u8>,
}

#[derive(Serialize, Deserialize)]
pub enum Mode {
    Live {
        joining: bool,
        allowance: usize,
        waiting_since: Option<u64>,
        full_since: Option<u64>,
    },
    CatchingUp {
        replay: SavedCatchUp,
        behind_at: u64,
    },
    /// It is painted afresh.
    Painted,
}

#[derive(Serialize, Deserialize)]
pub struct Queries {
    /// Each with the time when it was asked.
    pub open: Vec<(Query, u64)>,
    pub late: usize,
    pub deadline: Option<u64>,
}

#[derive(Serialize, Deserialize)]
pub struct Query {
    /// The emulator's answer.
    pub text: String,
    pub certain: bool,
}

#[derive(Serialize, Deserialize)]
pub enum Dialog {
    Notice { text: String, until: u64 },
    ConfirmRemoval,
    Removing { until: u64 },
}

#[derive(Serialize, Deserialize)]
pub struct Ending {
    pub reason: Reason,
    pub code: Option<i32>,
    pub gone: bool,
    pub deadline: Option<u64>,
}

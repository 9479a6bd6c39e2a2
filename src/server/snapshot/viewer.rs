//! A viewer in a snapshot.

use serde::{Deserialize, Serialize};

use super::shared::Channel;
use crate::protocol::{Attach, Reason, Trail};
use crate::terminal::SavedCatchUp;

#[derive(Serialize, Deserialize)]
pub struct Viewer {
    pub connection: usize,
    /// The harness in focus.
    pub shows: usize,
    /// These six are absent from a server that had no regions.
    #[serde(default)]
    pub layout: Option<Layout>,
    /// Of the whole terminal.
    #[serde(default)]
    pub size: Option<[u16; 4]>,
    #[serde(default)]
    pub has_status: bool,
    #[serde(default)]
    pub has_second_status: bool,
    #[serde(default)]
    pub is_status_on_top: bool,
    /// The harnesses that await a reply, each with the answers that are to follow it. No longer
    /// written, since a `Fate` says it.
    #[serde(default)]
    pub relayed: Vec<(usize, Vec<u8>)>,
    #[serde(default)]
    pub detaches_by: Option<u64>,
    #[serde(default)]
    pub graphics: Graphics,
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

/// Each set of formats has 1 for kitty's, 2 for sixel and 4 for iTerm2's.
#[derive(Default, Serialize, Deserialize)]
pub struct Graphics {
    pub shows: u8,
    pub asked: u8,
    pub cell: Option<(u16, u16)>,
}

#[derive(Serialize, Deserialize)]
pub struct Layout {
    /// Each with its share. A split is followed by its parts, since JSON may not nest deeply.
    pub nodes: Vec<(usize, Node)>,
    pub focus: usize,
    pub zoomed: bool,
    /// Harnesses that have taken over a region, each with the one that it showed until then.
    pub covered: Vec<(usize, usize)>,
}

#[derive(Serialize, Deserialize)]
pub struct Shelf {
    /// Each with its number, its title, and whether it is saved when it is left.
    pub all: Vec<(Layout, u32, String, bool)>,
    pub current: Option<u32>,
}

#[derive(Serialize, Deserialize)]
pub enum Node {
    Region(usize),
    Split { side_by_side: bool, parts: usize },
}

#[derive(Serialize, Deserialize)]
pub struct Errand {
    pub client: usize,
    pub viewer: usize,
    pub from: usize,
    pub to: usize,
    pub name: String,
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
    Character(u8),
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
    #[serde(default)]
    pub divider: Option<String>,
    /// A set of formats, as in `Graphics`.
    #[serde(default)]
    pub lacks: u8,
    #[serde(default)]
    pub has_kitty_images: bool,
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

#[derive(Default, Serialize, Deserialize)]
pub struct Queries {
    /// Each with the time when it was asked.
    pub open: Vec<(Query, u64)>,
    /// These two come only from older servers, and `deadline` is not used.
    pub late: usize,
    pub deadline: Option<u64>,
}

#[derive(Serialize, Deserialize)]
pub struct Query {
    /// The emulator's answer.
    pub text: String,
    pub certain: bool,
    /// `None` for one that the harness in focus awaits, from a server that kept no others here.
    #[serde(default)]
    pub fate: Option<Fate>,
}

/// What is to become of a query's reply.
#[derive(Serialize, Deserialize)]
pub struct Fate {
    pub window: usize,
    pub role: QueryRole,
    pub topic: String,
    pub teaches: bool,
    pub held: Vec<u8>,
    pub span: (u64, u64),
}

#[derive(Serialize, Deserialize)]
pub enum QueryRole {
    Open,
    Fence,
    Theme,
    Dropped,
}

#[derive(Serialize, Deserialize)]
pub enum Dialog {
    Notice { text: String, until: u64 },
    ConfirmRemoval,
    ConfirmQuit,
    Command { before: String, after: String },
    Label { session: bool, before: String, after: String },
    Removing { until: u64 },
}

#[derive(Serialize, Deserialize)]
pub struct Ending {
    pub reason: Reason,
    pub code: Option<i32>,
    pub gone: bool,
    pub deadline: Option<u64>,
}

//! What is stored of a kept session, apart from its rows. A new field needs a default.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::config::bytes::Bytes;
use crate::config::definition::Definition;
use crate::config::state::Run;
use crate::protocol::{Conversation, Profile};
use crate::terminal::{Piece, Rows, Terminal};

/// Blocks of rows, by their keys.
pub type Blocks = HashMap<u64, Vec<u8>>;

const FIRST_KEY_APART: u64 = 1 << 63;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Session {
    pub name: String,
    pub label: Option<String>,
    /// What screen's commands have set, but for variables and copied text.
    pub profile: Option<Profile>,
    pub layout: Option<Layout>,
    pub windows: Vec<Window>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Window {
    pub name: String,
    pub number: u32,
    pub label: Option<String>,
    pub renamed_from: Option<String>,
    pub definition: Definition,
    /// `PATH` and the locale, each as `NAME=value`.
    pub variables: Vec<Bytes>,
    /// Where its shell was last.
    pub folder: Option<Bytes>,
    pub scratch_dir: Bytes,
    /// It was started with `--rm`.
    pub closes_at_exit: bool,
    /// Its last line asks for Enter.
    pub has_prompt: bool,
    /// Unix seconds.
    pub started_at: u64,
    pub run: Option<Run>,
    pub conversation: Option<Conversation>,
    pub picture: Picture,
}

/// The regions that were last shown.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Layout {
    /// Each with its share. A split is followed by its parts.
    pub nodes: Vec<(usize, Node)>,
    pub focus: String,
    pub zoomed: bool,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Node {
    Region(String),
    Split { side_by_side: bool, parts: usize },
}

/// A window's history and screen.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Picture {
    pub cols: usize,
    pub rows: usize,
    pub scrollback: usize,
    /// The numbers of the oldest row of history, and of the screen's first.
    pub first_line: u64,
    pub top_line: u64,
    pub history: Vec<Block>,
    pub screen: Block,
}

/// Rows in the form of `terminal/block.rs`: the key of their bytes, how many they are, and how many
/// of them end a line.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Block(pub u64, pub usize, pub usize);

impl From<Piece> for Block {
    fn from(Piece { key, rows, line_ends }: Piece) -> Self {
        Self(key, rows, line_ends)
    }
}

impl Block {
    fn take(self, blocks: &mut Blocks) -> (Piece, Vec<u8>) {
        let Self(key, rows, line_ends) = self;
        (Piece { key, rows, line_ends }, blocks.remove(&key).unwrap_or_default())
    }
}

impl Session {
    /// Those of all its blocks.
    pub fn keys(&self) -> impl Iterator<Item = u64> {
        self.windows.iter().flat_map(|window| window.picture.keys())
    }

    /// Gives its blocks keys that no terminal makes, since theirs may be another process's.
    pub fn set_keys_apart(&mut self, mut blocks: Blocks) -> Blocks {
        let pictures = self.windows.iter_mut().map(|window| &mut window.picture);
        let all = pictures.flat_map(|it| it.history.iter_mut().chain([&mut it.screen]));
        let rekeyed = all.zip(FIRST_KEY_APART..).map(|(block, key)| {
            let old = std::mem::replace(&mut block.0, key);
            (key, blocks.remove(&old).unwrap_or_default())
        });
        rekeyed.collect()
    }
}

impl Layout {
    pub fn windows(&self) -> impl Iterator<Item = &str> {
        self.nodes.iter().filter_map(|(_, node)| match node {
            Node::Region(name) => Some(name.as_str()),
            Node::Split { .. } => None,
        })
    }
}

impl Picture {
    pub fn keys(&self) -> impl Iterator<Item = u64> {
        self.history.iter().chain([&self.screen]).map(|block| block.0)
    }

    pub fn history_rows(&self) -> u64 {
        self.top_line.saturating_sub(self.first_line)
    }

    /// How many rows it shows.
    pub fn height(&self) -> u64 {
        self.history_rows() + self.screen.1 as u64
    }

    pub fn take_history(&self, blocks: &mut Blocks) -> Rows {
        let blocks = self.history.iter().map(|block| block.take(blocks)).collect();
        Rows { first_line: self.first_line, end: self.top_line, blocks }
    }

    pub fn take_terminal(&self, blocks: &mut Blocks) -> Terminal {
        let (history, screen) = (self.take_history(blocks), self.screen.take(blocks));
        Terminal::of_picture((self.cols, self.rows), self.scrollback, history, screen)
    }
}

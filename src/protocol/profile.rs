//! What screen's commands have set for a session. It is sent, and kept with each window.

use serde::{Deserialize, Serialize};

use crate::config::bytes::Bytes;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Profile {
    /// The number in `STY`: the stand-in's pid, or with none, that of the first window.
    pub pid: Option<i32>,

    /// These are for new windows.
    pub folder: Option<Bytes>,
    pub shell: Option<Bytes>,
    pub shell_title: Option<String>,
    pub term: Option<String>,
    pub scrollback: Option<usize>,
    /// Names, each with its value, or with none if it is unset.
    pub variables: Vec<(Bytes, Option<Bytes>)>,
    pub logs: bool,
    pub log_file: Option<String>,
    pub hardcopy_folder: Option<Bytes>,
    pub appends_hardcopies: bool,
    pub buffer_file: Option<Bytes>,
    pub monitors: bool,
    pub watches_silence: bool,
    pub silence_wait_s: Option<u32>,
    pub registers: Vec<(u8, Bytes)>,

    /// The names of the prefix, and of the key after it that sends it.
    pub escape: Option<(String, String)>,
    /// Each a key's name and a line of screen's, which is empty if the key is unbound.
    pub bindings: Vec<(String, String)>,
    /// The same for keys that need no prefix.
    pub direct_bindings: Vec<(String, String)>,
    /// The same by the class and the key.
    pub class_bindings: Vec<((String, String), String)>,
    /// Keys of copy mode, each with the usual key that it stands for.
    pub mark_keys: Vec<(char, char)>,

    /// What tells of a hidden window, as format strings, and for how long.
    pub activity_message: Option<String>,
    pub bell_message: Option<String>,
    pub message_wait_s: Option<u32>,
    /// A program cannot set its window's title.
    pub has_fixed_titles: bool,
    pub zombie: Option<Zombie>,
    pub quits_at_hangup: bool,

    pub has_hardstatus: bool,
    pub is_hardstatus_first: bool,
    pub hardstatus: Option<String>,
    /// What `%h` stands for in a window that has set no title.
    pub default_status: Option<String>,
    /// Even while there is one region.
    pub has_caption: bool,
    pub caption: Option<String>,
    /// The colours that both lines start with, as between `%{` and `}`.
    pub rendition: Option<String>,
    /// The same for a window in a list: by `bell`, `monitor` or `silence`.
    pub alert_renditions: Vec<(String, String)>,
    /// The letters of attributes, each with the change that comes with it.
    pub attribute_colours: Vec<(char, String)>,
    pub backticks: Vec<Backtick>,
}

/// A window stays when its program has ended, until one of two keys is typed in it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Zombie {
    pub destroy: char,
    pub resurrect: char,
    /// Only if the program has failed.
    pub needs_error: bool,
}

/// A program whose last line of output is part of a format string.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Backtick {
    pub id: u32,
    /// How long its output holds. If both are 0, it runs once and may go on writing.
    pub lifespan_s: u32,
    pub refresh_s: u32,
    pub argv: Vec<Bytes>,
}

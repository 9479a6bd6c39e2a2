//! How `list` and the picker say where a harness is, and what runs in it.

use std::collections::HashSet;
use std::path::PathBuf;

use crate::protocol::Info;
use crate::sys::account;
use crate::text;

/// The kernel cuts a command's name to this many bytes.
const COMMAND_NAME_BYTES: usize = 15;
/// A session's title gives way to a label only down to this.
const LEAST_SESSION_COLS: usize = 5;

#[derive(Default)]
pub struct Captions {
    /// As it is spelled, and with its links resolved, as they are in a `cwd`.
    homes: Vec<PathBuf>,
    /// The sessions that are more than the one harness that they are named after.
    shared: HashSet<String>,
}

impl Captions {
    pub fn new(infos: &[Info]) -> Self {
        let home = account::variable("HOME").filter(|home| home != "/").map(PathBuf::from);
        let resolved = home.as_ref().and_then(|home| home.canonicalize().ok());
        let joined = infos.iter().filter(|info| info.session_name() != info.name);
        Self {
            homes: home.into_iter().chain(resolved).collect(),
            shared: joined.map(|info| info.session.clone()).collect(),
        }
    }

    /// `SESSION:N` and its label. A lone program has just its label, if that adds to its name.
    pub fn window(&self, info: &Info, cols: usize) -> Option<String> {
        let label = info.telling_label();
        let has_own_title = info
            .session_label
            .as_deref()
            .is_some_and(|title| !info.is_named_after(title) && Some(title) != label);
        if !has_own_title && !self.shared.contains(&info.session) {
            return label.map(|label| text::cut(&text::inert(label), cols));
        }
        let label = label.filter(|&label| label != info.session_title());
        let label = label.map(|label| format!(" {}", text::inert(label))).unwrap_or_default();
        let number = format!(":{}", info.window);
        let room = cols.saturating_sub(number.len() + text::width(&label));
        let title = text::cut(&text::inert(info.session_title()), room.max(LEAST_SESSION_COLS));
        Some(text::cut(&(title + &number + &label), cols))
    }

    /// Where its foreground process is, or else where it starts. A cut keeps the end.
    pub fn folder(&self, info: &Info, cols: usize) -> String {
        let path = info.cwd.as_ref().unwrap_or(&info.workdir).path();
        let whole = match self.homes.iter().find_map(|home| path.strip_prefix(home).ok()) {
            Some(rest) if rest.as_os_str().is_empty() => "~".into(),
            Some(rest) => format!("~/{}", rest.display()),
            None => path.display().to_string(),
        };
        let backward: String = text::inert(&whole).chars().rev().collect();
        text::cut(&backward, cols).chars().rev().collect()
    }
}

/// What the HOST column says. No host's name can have brackets.
pub fn host_caption(host: Option<&str>) -> &str {
    host.unwrap_or("(here)")
}

/// Puts the foreground command first, as in `vim (bash)`, unless it is the program itself.
pub fn with_foreground(info: &Info, about: String) -> String {
    let program = info.command.first().and_then(|program| program.path().file_name());
    let program = program.unwrap_or_default().as_encoded_bytes();
    let program = String::from_utf8_lossy(&program[..program.len().min(COMMAND_NAME_BYTES)]);
    match &info.foreground {
        Some(foreground) if *foreground != program => format!("{foreground} ({about})"),
        _ => about,
    }
}

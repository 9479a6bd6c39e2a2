//! Which terminal type this host can describe to a program.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// The types that the emulator can stand in for, the best first.
pub const TERMS: [&str; 6] =
    ["xterm-256color", "screen-256color", "xterm", "screen", "linux", "vt100"];
const SYSTEM_FOLDERS: &str =
    "/etc/terminfo:/lib/terminfo:/usr/share/terminfo:/usr/lib/terminfo:/usr/local/share/terminfo";

/// The best of `TERMS` that a program with these variables would find an entry for.
pub fn best(variable: impl Fn(&str) -> Option<OsString>) -> Option<&'static str> {
    let own = variable("HOME").map(|home| Path::new(&home).join(".terminfo"));
    let lists = [variable("TERMINFO"), variable("TERMINFO_DIRS"), Some(SYSTEM_FOLDERS.into())];
    let folders: Vec<PathBuf> =
        lists.iter().flatten().flat_map(std::env::split_paths).chain(own).collect();
    TERMS.into_iter().find(|term| {
        // macOS names the folder by the first letter's code.
        let initials = [term[..1].to_owned(), format!("{:x}", term.as_bytes()[0])];
        initials
            .iter()
            .any(|initial| folders.iter().any(|folder| folder.join(initial).join(term).exists()))
    })
}

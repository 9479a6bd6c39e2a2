//! A panic ends the loop, whose state may be unsound, and the keeper starts another.

use super::storage::journal;
use crate::config::paths::Paths;

/// Only the place is logged, since a panic's message may quote a program's output. The same goes for
/// a core file, so this exits rather than aborts.
pub fn log_and_exit(paths: &Paths) {
    let paths = paths.clone();
    std::panic::set_hook(Box::new(move |panic| {
        let place = panic.location().map(ToString::to_string).unwrap_or_default();
        journal::write(&paths, &format!("panic at {place}"));
        std::process::exit(101);
    }));
}

//! Containing a panic, so that one fault does not end every program.

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::harness::Harness;
use super::hub::Hub;
use super::journal::Journal;
use crate::config::paths::Paths;
use crate::error::{Code, Error};

/// Only the place is logged, since a panic's message may quote a program's output.
pub fn log_panics(paths: &Paths) {
    let journal = Journal::new(paths);
    std::panic::set_hook(Box::new(move |panic| {
        let place = panic.location().map(ToString::to_string).unwrap_or_default();
        journal.write(&format!("panic at {place}"));
    }));
}

pub fn contain<T>(work: impl FnOnce() -> T) -> Option<T> {
    catch_unwind(AssertUnwindSafe(work)).ok()
}

/// After a panic the harness's emulator is replaced, being the part that may be unsound.
pub fn harness<T>(
    harness: &mut Harness,
    hub: &mut Hub,
    work: impl FnOnce(&mut Harness, &mut Hub) -> T,
) -> Option<T> {
    let outcome = contain(|| work(harness, hub));
    if outcome.is_none() {
        harness.console.replace_terminal(hub.now);
        // Not at once, in case the next turn fails too.
        hub.ready.retain(|&id| id != harness.console.id);
        hub.set_timer(harness.console.id, Some(hub.now + 100));
    }
    outcome
}

pub fn failure(hub: &Hub) -> Error {
    Error::new(Code::Internal, "the server hit a bug in this request, and goes on")
        .next(format!("report it, with {}", hub.paths.of_server("log").display()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::server::console::Console;
    use crate::server::harness::Provenance;
    use crate::terminal::Terminal;

    #[test]
    fn a_panic_is_logged_and_costs_only_the_screen() {
        let root = std::env::temp_dir().join(format!("harness-guard-{}", std::process::id()));
        let paths = Paths {
            socket: root.join("socket"),
            root: root.clone(),
            config: None,
            config_is_named: false,
        };
        let mut hub = Hub::new(mio::Poll::new().unwrap(), paths.clone(), 1024);
        let console = Console::new(1, "pad".into(), Terminal::new(20, 2, 10), hub.now);
        let mut pad = Harness::new(
            Provenance::Scratch,
            Default::default(),
            Default::default(),
            root.clone(),
            console,
        );
        pad.pid = Some(4321);
        pad.console.terminal.feed(b"before");

        let usual_hook = std::panic::take_hook();
        log_panics(&paths);
        let outcome: Option<()> = harness(&mut pad, &mut hub, |_, _| panic!("secret output"));
        std::panic::set_hook(usual_hook);

        pad.console.terminal.feed(b"after");
        assert_eq!((outcome, pad.pid, pad.console.terminal.size()), (None, Some(4321), (20, 2)));
        assert_eq!(pad.console.terminal.capture(false), "after\n");
        let log = std::fs::read_to_string(paths.of_server("log")).unwrap();
        std::fs::remove_dir_all(root).unwrap();
        assert!(log.contains("panic at src/server/guard.rs") && !log.contains("secret"), "{log}");
    }
}

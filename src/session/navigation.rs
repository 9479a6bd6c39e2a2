//! One terminal's way through the harnesses: where it has been, and where a command takes it.

use super::command::Target;
use crate::limits::VISITS;
use crate::protocol::{Info, RunState, Status, Trail, Visit};

/// A harness as a place to go to.
pub struct Window {
    pub name: String,
    pub status: Status,
}

impl Window {
    /// Whether it can be gone to. One that is on its way out would end the attach.
    fn is_open(&self) -> bool {
        matches!(self.status.state, RunState::Running | RunState::Restarting)
    }
}

impl From<&Info> for Window {
    fn from(info: &Info) -> Self {
        Self { name: info.name.clone(), status: info.status() }
    }
}

/// Several methods give a list of names. The caller goes to the first that it can, since one may
/// be refused for making a loop.
#[derive(Default)]
pub struct Navigation {
    trail: Trail,
}

impl Navigation {
    pub fn new(mut trail: Trail) -> Self {
        keep_latest(&mut trail.visits);
        keep_latest(&mut trail.shells);
        Self { trail }
    }

    pub fn trail(&self) -> &Trail {
        &self.trail
    }

    /// The terminal leaves a harness, and has its history before `line`.
    pub fn leave(&mut self, name: &str, line: u64) {
        self.trail.visits.retain(|visit| visit.name != name);
        self.trail.visits.push(Visit { name: name.into(), line });
        keep_latest(&mut self.trail.visits);
    }

    /// The row at which a harness's history goes on, if the terminal has been there.
    pub fn line_of(&self, name: &str) -> Option<u64> {
        self.trail.visits.iter().find(|visit| visit.name == name).map(|visit| visit.line)
    }

    pub fn add_shell(&mut self, name: &str) {
        self.trail.shells.push(name.into());
        keep_latest(&mut self.trail.shells);
    }

    /// Where a command leads, or else the notice that says why it leads nowhere.
    pub fn find(
        &self,
        target: Target,
        current: &str,
        windows: &[Window],
    ) -> Result<Vec<String>, String> {
        let no_other = "no other harness is running";
        let (names, otherwise) = match target {
            Target::Next => (following(current, windows), no_other),
            Target::Previous => (following(current, windows).into_iter().rev().collect(), no_other),
            Target::Last => {
                (self.earlier(current, windows), "no harness that you were in before is running")
            }
            Target::Place(place) => {
                return match windows.get(usize::from(place)) {
                    Some(window) if window.is_open() => Ok(vec![window.name.clone()]),
                    Some(Window { name, status }) => {
                        Err(format!("{name} is not running: {status}"))
                    }
                    None => Err(format!("the list has no harness at {place}")),
                };
            }
        };
        if names.is_empty() { Err(otherwise.into()) } else { Ok(names) }
    }

    /// Whether this terminal started the harness as a shell. When one ends, the stay goes on in
    /// an `earlier` harness; the end of any other program ends the stay.
    pub fn is_own_shell(&self, name: &str) -> bool {
        self.trail.shells.iter().any(|shell| shell == name)
    }

    /// The others that have been visited and are still open, the latest first.
    pub fn earlier(&self, current: &str, windows: &[Window]) -> Vec<String> {
        let is_open = |name: &str| windows.iter().any(|it| it.name == name && it.is_open());
        let names = self.trail.visits.iter().rev().map(|visit| &visit.name);
        names.filter(|name| *name != current && is_open(name)).cloned().collect()
    }

    /// Where to go when the user has removed the current harness.
    pub fn after_removal(&self, current: &str, windows: &[Window]) -> Vec<String> {
        [self.earlier(current, windows), following(current, windows)].concat()
    }
}

/// The others that are open, in the list's order from the current one on.
fn following(current: &str, windows: &[Window]) -> Vec<String> {
    let at = windows.iter().position(|window| window.name == current).unwrap_or(0);
    let around = windows[at..].iter().chain(&windows[..at]);
    around.filter(|it| it.is_open() && it.name != current).map(|it| it.name.clone()).collect()
}

fn keep_latest<T>(items: &mut Vec<T>) {
    items.drain(..items.len().saturating_sub(VISITS));
}

#[cfg(test)]
mod tests {
    use super::*;

    fn windows() -> Vec<Window> {
        use RunState::*;
        let window = |(name, state): (&str, RunState)| Window {
            name: name.into(),
            status: Status { state, last_exit_code: Some(4), ..Status::default() },
        };
        [("a", Running), ("b", Exited), ("c", Restarting), ("d", Running)].map(window).into()
    }

    fn find(navigation: &Navigation, target: Target, current: &str) -> String {
        navigation.find(target, current, &windows()).map_or_else(|why| why, |names| names.join(" "))
    }

    #[test]
    fn next_and_previous_go_round_and_pass_over_what_has_ended() {
        let navigation = Navigation::default();
        assert_eq!(find(&navigation, Target::Next, "c"), "d a");
        assert_eq!(find(&navigation, Target::Previous, "c"), "a d");
        assert_eq!(find(&navigation, Target::Place(3), "c"), "d");
        assert_eq!(find(&navigation, Target::Place(1), "c"), "b is not running: exited 4");
        assert_eq!(find(&navigation, Target::Place(4), "c"), "the list has no harness at 4");
    }

    #[test]
    fn the_way_back_is_the_latest_first_with_the_row_that_each_had_reached() {
        let mut navigation = Navigation::default();
        assert!(find(&navigation, Target::Last, "a").contains("in before"));
        for (name, line) in [("a", 1), ("d", 2), ("b", 3), ("a", 4), ("c", 5)] {
            navigation.leave(name, line);
        }
        assert_eq!(find(&navigation, Target::Last, "c"), "a d");
        assert_eq!((navigation.line_of("a"), navigation.line_of("e")), (Some(4), None));
        assert_eq!(navigation.after_removal("a", &windows()), ["c", "d", "c", "d"]);
    }

    #[test]
    fn the_oldest_visits_are_forgotten() {
        let mut navigation = Navigation::default();
        for number in 0..=VISITS {
            navigation.leave(&number.to_string(), 7);
        }
        assert_eq!((navigation.line_of("0"), navigation.line_of("1")), (None, Some(7)));
    }
}

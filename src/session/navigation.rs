//! One terminal's way through the harnesses: where it has been, and where a command takes it.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use super::command::Target;
use crate::limits::VISITS;
use crate::protocol::{Info, RunState, Status, Trail, Visit};

const NO_OTHER: &str = "no other harness is running";

/// A harness as a place to go to.
#[derive(Default)]
pub struct Window {
    pub name: String,
    pub status: Status,
    pub session: String,
    pub number: u32,
    /// It is the one that was last shown of its session.
    pub was_last: bool,
    /// The terminal has it in a region already.
    pub is_in_view: bool,
    /// How much it needs the user; 0 for not at all.
    pub urgency: u8,
}

/// Whether a window counts, in the status line and for the keys. One whose program has finished well
/// needs no more thought.
pub fn is_listed(status: &Status) -> bool {
    status.state != RunState::Exited || status.last_exit_code != Some(0)
}

impl Window {
    /// Whether it can be gone to. One that is on its way out would end the attach.
    fn is_open(&self) -> bool {
        matches!(self.status.state, RunState::Running | RunState::Restarting)
    }

    fn if_open(&self) -> Result<Vec<String>, String> {
        let Self { name, status, .. } = self;
        if self.is_open() {
            Ok(vec![name.clone()])
        } else {
            Err(format!("{name} is not running: {status}"))
        }
    }
}

/// Only a server that has no sessions leaves moves to the client.
impl From<&Info> for Window {
    fn from(info: &Info) -> Self {
        let (name, session) = (info.name.clone(), info.name.clone());
        Self { name, session, status: info.status(), ..Self::default() }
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

    /// The same from a region, where none of its lines have entered the scrollback. Returns the row.
    pub fn pass(&mut self, name: &str) -> u64 {
        let line = self.line_of(name).unwrap_or(0);
        self.leave(name, line);
        line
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
        target: &Target,
        current: &str,
        windows: &[Window],
    ) -> Result<Vec<String>, String> {
        let siblings = siblings(current, windows);
        let counted = siblings.iter().filter(|it| it.name == current || is_listed(&it.status));
        let has_several = counted.count() > 1;
        let (mut names, otherwise) = match target {
            Target::Next | Target::Previous if has_several => {
                let hidden = self::hidden(current, windows);
                let names = if hidden.is_empty() { following(current, &siblings) } else { hidden };
                (names, "no other window is running")
            }
            Target::Next | Target::Previous => (other_sessions(current, windows), NO_OTHER),
            Target::NextSession | Target::PreviousSession => {
                (other_sessions(current, windows), "no other session is running")
            }
            Target::Needy => (needy(current, windows), "no other harness needs you"),
            Target::Last => {
                (self.earlier(current, windows), "no harness that you were in before is running")
            }
            &Target::Number(number) if has_several => {
                let window = siblings.iter().find(|it| it.number == number);
                let window = window.ok_or_else(|| format!("there is no window {number}"))?;
                return window.if_open().map_err(|why| why + "; the picker shows or removes it");
            }
            &Target::Number(place) => {
                let entry = entries(current, windows).into_iter().nth(place as usize);
                return entry
                    .ok_or_else(|| format!("the list has no harness at {place}"))?
                    .if_open();
            }
            Target::Named(name) => {
                let window = windows.iter().find(|it| it.name == *name);
                return window.ok_or_else(|| format!("{name} is being removed"))?.if_open();
            }
        };
        if matches!(target, Target::Previous | Target::PreviousSession) {
            names.reverse();
        }
        if names.is_empty() { Err(otherwise.into()) } else { Ok(names) }
    }

    /// Whether this terminal started the harness, or was sent to it, from outside its session. When
    /// it ends, the stay goes on in an `earlier` harness.
    pub fn is_own_shell(&self, name: &str) -> bool {
        self.trail.shells.iter().any(|shell| shell == name)
    }

    /// Where to go when the current harness has ended. With nowhere, the stay ends.
    pub fn after_end(&self, current: &str, windows: &[Window]) -> Vec<String> {
        if self.trail.ends_with.as_deref() == Some(current) {
            return Vec::new();
        }
        let back =
            if self.is_own_shell(current) { self.earlier(current, windows) } else { Vec::new() };
        [back, self.within_session(current, windows)].concat()
    }

    /// The session's other windows: those that were shown before, and then by falling numbers.
    fn within_session(&self, current: &str, windows: &[Window]) -> Vec<String> {
        let mut names = following(current, &siblings(current, windows));
        let visits: HashMap<&str, usize> =
            self.trail.visits.iter().enumerate().map(|(at, it)| (&it.name[..], at)).collect();
        names.sort_by_key(|name| visits.get(&name[..]));
        names.reverse();
        names
    }

    /// Whether lines of this harness would follow another's in the terminal's scrollback.
    pub fn follows_another(&mut self, name: &str) -> bool {
        self.trail.in_scrollback.get_or_insert_with(|| name.into()) != name
    }

    pub fn note_in_scrollback(&mut self, name: &str) {
        self.trail.in_scrollback = Some(name.into());
    }

    /// The others that have been visited and are still open, the latest first.
    pub fn earlier(&self, current: &str, windows: &[Window]) -> Vec<String> {
        let open: HashSet<&str> =
            windows.iter().filter(|it| it.is_open()).map(|it| &it.name[..]).collect();
        let names = self.trail.visits.iter().rev().map(|visit| &visit.name);
        names.filter(|name| *name != current && open.contains(&name[..])).cloned().collect()
    }

    /// Where to go when the user has removed the current harness.
    pub fn after_removal(&self, current: &str, windows: &[Window]) -> Vec<String> {
        let within = self.within_session(current, windows);
        [within, self.earlier(current, windows), other_sessions(current, windows)].concat()
    }
}

/// The windows of the current one's session, by their numbers.
fn siblings<'a>(current: &str, windows: &'a [Window]) -> Vec<&'a Window> {
    let session = windows.iter().find(|it| it.name == current).map(|it| &it.session);
    let mut siblings: Vec<&Window> =
        windows.iter().filter(|it| Some(&it.session) == session).collect();
    siblings.sort_by_key(|window| window.number);
    siblings
}

/// The session's windows that run and have no region, from the current one on.
pub fn hidden(current: &str, windows: &[Window]) -> Vec<String> {
    let mut siblings = siblings(current, windows);
    siblings.retain(|it| it.name == current || !it.is_in_view);
    following(current, &siblings)
}

/// For each session, in the list's order, the window that a move to it would show.
fn entries<'a>(current: &str, windows: &'a [Window]) -> Vec<&'a Window> {
    let rank = |it: &Window| (it.name == current, it.is_open(), it.was_last, Reverse(it.number));
    let (mut entries, mut places) = (Vec::new(), HashMap::new());
    for window in windows {
        let at = *places.entry(&window.session).or_insert(entries.len());
        match entries.get_mut(at) {
            None => entries.push(window),
            Some(entry) if rank(window) > rank(entry) => *entry = window,
            Some(_) => {}
        }
    }
    entries
}

/// The most urgent first, and among equals, from the current one on.
fn needy(current: &str, windows: &[Window]) -> Vec<String> {
    let mut needy = open_after(current, &Vec::from_iter(windows));
    needy.retain(|window| window.urgency > 0);
    needy.sort_by_key(|window| Reverse(window.urgency));
    needy.into_iter().map(|window| window.name.clone()).collect()
}

fn other_sessions(current: &str, windows: &[Window]) -> Vec<String> {
    following(current, &entries(current, windows))
}

fn following(current: &str, windows: &[&Window]) -> Vec<String> {
    open_after(current, windows).into_iter().map(|window| window.name.clone()).collect()
}

/// The others that are open, in their order from the current one on.
fn open_after<'a>(current: &str, windows: &[&'a Window]) -> Vec<&'a Window> {
    let at = windows.iter().position(|window| window.name == current).unwrap_or(0);
    let around = windows[at..].iter().chain(&windows[..at]).copied();
    around.filter(|it| it.is_open() && it.name != current).collect()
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
            session: name.into(),
            ..Window::default()
        };
        [("a", Running), ("b", Exited), ("c", Restarting), ("d", Running)].map(window).into()
    }

    fn find(navigation: &Navigation, target: Target, current: &str) -> String {
        navigation
            .find(&target, current, &windows())
            .map_or_else(|why| why, |names| names.join(" "))
    }

    #[test]
    fn next_and_previous_go_round_and_pass_over_what_has_ended() {
        let navigation = Navigation::default();
        assert_eq!(find(&navigation, Target::Next, "c"), "d a");
        assert_eq!(find(&navigation, Target::Previous, "c"), "a d");
        assert_eq!(find(&navigation, Target::Number(3), "c"), "d");
        assert_eq!(find(&navigation, Target::Number(1), "c"), "b is not running: exited (exit 4)");
        assert_eq!(find(&navigation, Target::Number(4), "c"), "the list has no harness at 4");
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

    /// `a` alone, and `x0` to `x3`, of which `x1` has ended and `x3` was last shown.
    fn two_sessions() -> Vec<Window> {
        let mut windows = windows();
        windows.truncate(1);
        windows.extend([2, 0, 3, 1].map(|number| {
            let state = if number == 1 { RunState::Exited } else { RunState::Running };
            let status = Status { state, last_exit_code: Some(4), ..Status::default() };
            let (name, session) = (format!("x{number}"), "x".into());
            Window { name, status, session, number, was_last: number == 3, ..Window::default() }
        }));
        windows
    }

    #[test]
    fn keys_go_among_a_session_s_windows_or_among_sessions_where_it_has_one() {
        let find = |target, current| {
            let found = Navigation::default().find(&target, current, &two_sessions());
            found.map_or_else(|why| why, |names| names.join(" "))
        };
        assert_eq!(find(Target::Next, "x0"), "x2 x3");
        assert_eq!(find(Target::Previous, "x0"), "x3 x2");
        assert_eq!(find(Target::Number(2), "x0"), "x2");
        assert_eq!(find(Target::Number(5), "x0"), "there is no window 5");
        assert_eq!(find(Target::NextSession, "x0"), "a");
        assert_eq!(find(Target::Next, "a"), "x3");
        assert_eq!(find(Target::Number(1), "a"), "x3");
    }

    #[test]
    fn an_end_leads_to_the_window_before_and_never_out_of_the_session() {
        let mut navigation = Navigation::default();
        assert_eq!(navigation.after_end("x3", &two_sessions()), ["x2", "x0"]);
        navigation.leave("x0", 0);
        navigation.leave("a", 0);
        assert_eq!(navigation.after_end("x3", &two_sessions()), ["x0", "x2"]);
        assert_eq!(navigation.after_end("a", &two_sessions()), [""; 0]);
        navigation.trail.ends_with = Some("x3".into());
        assert_eq!(navigation.after_end("x3", &two_sessions()), [""; 0]);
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

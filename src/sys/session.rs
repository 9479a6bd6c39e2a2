//! Finding the processes of a session, and telling it from a later one with the same number.
//!
//! The kernel keeps a session's number from reuse for as long as the session has a member. So all
//! the members of a later session with that number started after ours was empty, and one member
//! that is older than a moment at which the number was ours proves that it still is.

use std::collections::BTreeMap;

use nix::unistd::{Pid, getsid};

use super::inspect;
pub use super::inspect::now;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Session {
    /// The pid of its leader.
    pub id: i32,
    /// When the leader started; `None` once it has ended.
    pub leader_start: Option<u64>,
    /// A moment at which the number was this session's.
    pub known_at: u64,
}

impl Session {
    /// The one that a program leads now.
    pub fn led_by(pid: i32) -> Self {
        Self { id: pid, leader_start: start_time(pid), known_at: now() }
    }

    /// The one whose leader has just been reaped.
    pub fn left_by(pid: i32) -> Self {
        Self { id: pid, leader_start: None, known_at: now() }
    }

    /// Whether a living process has its number.
    pub fn has_member(&self, pid: i32) -> bool {
        of(pid) == Some(self.id) && is_living(pid)
    }

    /// Whether the processes that have its number now are its own. If all are too young to prove
    /// that, one that inherited `mark`, a `NAME=value` of the program's, does. It can block.
    pub fn owns(&self, members: &[i32], mark: &[u8]) -> bool {
        // A program that could not start has the pid 0, which is also the session of the kernel.
        if self.id <= 1 {
            return false;
        }
        if members.contains(&self.id) {
            return self.leader_start.is_some() && self.leader_start == start_time(self.id);
        }
        members.iter().any(|&pid| start_time(pid).is_some_and(|start| start <= self.known_at))
            || members.iter().any(|&pid| has_variable(pid, mark))
    }
}

/// The living processes that have each of these session numbers.
pub fn members(sessions: impl IntoIterator<Item = i32>) -> BTreeMap<i32, Vec<i32>> {
    let mut found: BTreeMap<_, _> = sessions.into_iter().map(|id| (id, Vec::new())).collect();
    for pid in inspect::all_pids() {
        if let Some(members) = of(pid).and_then(|session| found.get_mut(&session))
            && is_living(pid)
        {
            members.push(pid);
        }
    }
    found
}

/// The number of the session that a process is in.
pub fn of(pid: i32) -> Option<i32> {
    getsid(Some(Pid::from_raw(pid))).ok().map(Pid::as_raw)
}

/// For a process that exists.
fn is_living(pid: i32) -> bool {
    inspect::status(pid).is_none_or(|it| !it.is_zombie)
}

pub fn epoch() -> &'static str {
    static EPOCH: std::sync::LazyLock<String> = std::sync::LazyLock::new(inspect::epoch);
    &EPOCH
}

fn has_variable(pid: i32, assignment: &[u8]) -> bool {
    inspect::variables(pid).iter().any(|it| it == assignment)
}

fn start_time(pid: i32) -> Option<u64> {
    Some(inspect::status(pid)?.started)
}

#[cfg(test)]
mod tests {
    use std::process::{Command, Stdio};

    use super::*;

    #[test]
    fn a_leader_is_known_by_its_start_time() {
        let pid = std::process::id() as i32;
        let ours = Session::led_by(pid);
        let start = ours.leader_start.unwrap();
        assert!(start <= ours.known_at && ours.owns(&[pid], b"A=b"));
        assert!(!Session { leader_start: Some(start - 1), ..ours }.owns(&[pid], b"A=b"));
        assert!(!Session::left_by(pid).owns(&[pid], b"A=b"));
    }

    #[test]
    fn without_a_leader_a_member_must_be_old_enough_or_marked() {
        let before = now();
        let mut command = Command::new("sh");
        command.args(["-c", "echo; read line"]).env("MARK", "ours");
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        // Its variables can be read once it runs.
        std::io::Read::read_exact(child.stdout.as_mut().unwrap(), &mut [0]).unwrap();
        let members = [child.id() as i32];
        let recent = Session::left_by(i32::MAX);
        let earlier = Session { known_at: before - 1, ..recent };
        assert!(recent.owns(&members, b"MARK=other") && !recent.owns(&[], b"MARK=ours"));
        assert!(!earlier.owns(&members, b"MARK=other"));
        assert!(earlier.owns(&members, b"MARK=ours"));
        child.wait().unwrap();
    }
}

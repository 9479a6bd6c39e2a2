//! Finding the processes of a session, and telling it from a later one with the same number.
//!
//! The kernel keeps a session's number from reuse for as long as the session has a member. So all
//! the members of a later session with that number started after ours was empty, and one member
//! that is older than a moment at which the number was ours proves that it still is.

use std::collections::BTreeMap;

use nix::unistd::{Pid, getsid};

use super::process;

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
    for pid in process::all_pids() {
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
    process::status_field(pid, 0).is_none_or(|state| state != "Z")
}

/// Names the span in which pids and start times can be compared: one boot, in one container.
pub fn epoch() -> &'static str {
    static EPOCH: std::sync::LazyLock<String> = std::sync::LazyLock::new(|| {
        // macOS has neither, and its start times are dates.
        let boot = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
        let pids = std::fs::read_link("/proc/self/ns/pid").unwrap_or_default();
        format!("{} {}", boot.trim(), pids.display())
    });
    &EPOCH
}

fn has_variable(pid: i32, assignment: &[u8]) -> bool {
    let variables = std::fs::read(format!("/proc/{pid}/environ"));
    variables.is_ok_and(|all| all.split(|&byte| byte == 0).any(|it| it == assignment))
}

/// In clock ticks since the boot.
#[cfg(target_os = "linux")]
fn start_time(pid: i32) -> Option<u64> {
    process::status_field(pid, 19)?.parse().ok()
}

/// The start time that a process would get now.
#[cfg(target_os = "linux")]
pub fn now() -> u64 {
    use nix::time::{ClockId, clock_gettime};

    // SAFETY: the call takes no pointer.
    let ticks_a_second = unsafe { nix::libc::sysconf(nix::libc::_SC_CLK_TCK) };
    let since_boot = clock_gettime(ClockId::CLOCK_BOOTTIME).map(std::time::Duration::from);
    (since_boot.unwrap_or_default().as_nanos() * ticks_a_second as u128 / 1_000_000_000) as u64
}

/// In microseconds since 1970.
#[cfg(target_os = "macos")]
fn start_time(pid: i32) -> Option<u64> {
    use nix::libc::{PROC_PIDTBSDINFO, proc_bsdinfo, proc_pidinfo};

    let size = size_of::<proc_bsdinfo>() as i32;
    // SAFETY: zeroes are a valid `proc_bsdinfo`, and the call writes at most `size` bytes.
    let (written, info) = unsafe {
        let mut info: proc_bsdinfo = std::mem::zeroed();
        (proc_pidinfo(pid, PROC_PIDTBSDINFO, 0, (&raw mut info).cast(), size), info)
    };
    (written == size).then(|| info.pbi_start_tvsec * 1_000_000 + info.pbi_start_tvusec)
}

#[cfg(target_os = "macos")]
pub fn now() -> u64 {
    std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as u64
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
        assert_eq!(earlier.owns(&members, b"MARK=ours"), cfg!(target_os = "linux"));
        child.wait().unwrap();
    }
}

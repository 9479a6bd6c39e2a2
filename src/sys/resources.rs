//! This process's resource limits, priority and groups, all of which a child inherits.

use nix::libc;
pub use nix::sys::resource::{RLIM_INFINITY as UNLIMITED, Resource};
use nix::sys::resource::{getrlimit, setrlimit};

/// Every limit, by the name that `prlimit` and `limits.conf` give it.
pub const LIMITS: &[(&str, Resource)] = &[
    ("as", Resource::RLIMIT_AS),
    ("core", Resource::RLIMIT_CORE),
    ("cpu", Resource::RLIMIT_CPU),
    ("data", Resource::RLIMIT_DATA),
    ("fsize", Resource::RLIMIT_FSIZE),
    ("nofile", Resource::RLIMIT_NOFILE),
    ("stack", Resource::RLIMIT_STACK),
    #[cfg(target_os = "linux")]
    ("locks", Resource::RLIMIT_LOCKS),
    #[cfg(target_os = "linux")]
    ("memlock", Resource::RLIMIT_MEMLOCK),
    #[cfg(target_os = "linux")]
    ("msgqueue", Resource::RLIMIT_MSGQUEUE),
    #[cfg(target_os = "linux")]
    ("nice", Resource::RLIMIT_NICE),
    #[cfg(target_os = "linux")]
    ("nproc", Resource::RLIMIT_NPROC),
    #[cfg(target_os = "linux")]
    ("rss", Resource::RLIMIT_RSS),
    #[cfg(target_os = "linux")]
    ("rtprio", Resource::RLIMIT_RTPRIO),
    #[cfg(target_os = "linux")]
    ("rttime", Resource::RLIMIT_RTTIME),
    #[cfg(target_os = "linux")]
    ("sigpending", Resource::RLIMIT_SIGPENDING),
];

/// The soft and the hard limit.
pub fn limit(resource: Resource) -> (u64, u64) {
    // It fails only for a resource that the kernel does not limit.
    getrlimit(resource).unwrap_or((UNLIMITED, UNLIMITED))
}

/// Sets a limit, or comes as near to it as this process may.
pub fn set_limit(resource: Resource, soft: u64, hard: u64) {
    if setrlimit(resource, soft.min(hard), hard).is_err() {
        let hard = hard.min(limit(resource).1);
        // What is refused even now is beyond the system's own bound, and the old limit stays.
        _ = setrlimit(resource, soft.min(hard), hard);
    }
}

/// Whether a child could be given this hard limit. Only trying tells, as root may lack the right.
pub fn can_give_limit(resource: Resource, wanted: u64) -> bool {
    let (soft, hard) = limit(resource);
    wanted <= hard
        || setrlimit(resource, soft, wanted).and_then(|()| setrlimit(resource, soft, hard)).is_ok()
}

/// From -20, the best priority, to 19.
pub fn niceness() -> i32 {
    // SAFETY: the call takes no pointer. It cannot fail for this process.
    unsafe { libc::getpriority(libc::PRIO_PROCESS, 0) }
}

/// Returns whether it was allowed.
pub fn set_niceness(niceness: i32) -> bool {
    // SAFETY: the call takes no pointer.
    unsafe { libc::setpriority(libc::PRIO_PROCESS, 0, niceness) == 0 }
}

/// Whether a child could be given this niceness.
pub fn can_give_niceness(wanted: i32) -> bool {
    let own = niceness();
    wanted >= own || set_niceness(wanted) && set_niceness(own)
}

/// The primary group, and then the others.
pub fn groups() -> Vec<u32> {
    // SAFETY: with a size of 0 the call only counts.
    let count = unsafe { libc::getgroups(0, std::ptr::null_mut()) }.max(0);
    let mut groups = vec![0; count as usize];
    // SAFETY: the call writes at most `count` numbers.
    let count = unsafe { libc::getgroups(count, groups.as_mut_ptr()) }.max(0);
    groups.truncate(count as usize);
    let primary = nix::unistd::getegid().as_raw();
    groups.retain(|&group| group != primary);
    groups.insert(0, primary);
    groups
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn asking_what_can_be_given_changes_nothing() {
        let state = || (limit(Resource::RLIMIT_NOFILE), niceness());
        let before = state();
        assert!(can_give_limit(Resource::RLIMIT_NOFILE, 64) && can_give_niceness(19));
        // Linux refuses this to root too.
        assert!(cfg!(target_os = "macos") || !can_give_limit(Resource::RLIMIT_NOFILE, UNLIMITED));
        can_give_niceness(-20);
        assert_eq!(state(), before);
    }

    #[test]
    fn the_groups_are_those_that_id_prints() {
        let printed = std::process::Command::new("id").arg("-G").output().unwrap().stdout;
        let printed = String::from_utf8(printed).unwrap();
        let numbers: Vec<u32> = printed.split_whitespace().map(|it| it.parse().unwrap()).collect();
        assert_eq!(groups()[0], numbers[0]);
        assert!(groups().iter().all(|group| numbers.contains(group)));
    }
}

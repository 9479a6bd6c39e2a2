//! Processes, as `/proc` shows them. Where that is not mounted, nothing is known.

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use nix::libc;
use nix::time::{ClockId, clock_gettime};

use super::status::Status;

/// Places among the fields of `stat` that follow the name.
const STARTED: usize = 19;
const IGNORED_SIGNALS: usize = 30;

fn read(pid: i32, file: &str) -> Option<Vec<u8>> {
    // These files tell no size, so `fs::read` would ask for one and then read in tiny pieces.
    let mut bytes = Vec::with_capacity(1024);
    File::open(format!("/proc/{pid}/{file}")).ok()?.take(u64::MAX).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}

fn read_text(pid: i32, file: &str) -> String {
    String::from_utf8_lossy(&read(pid, file).unwrap_or_default()).into()
}

fn fields(pid: i32) -> Option<String> {
    let stat = read(pid, "stat")?;
    Some(str::from_utf8(stat.rsplit(|&byte| byte == b')').next()?).ok()?.into())
}

pub fn status_field(pid: i32, index: usize) -> Option<u64> {
    fields(pid)?.split_ascii_whitespace().nth(index)?.parse().ok()
}

pub fn all_pids() -> Vec<i32> {
    let entries = fs::read_dir("/proc").into_iter().flatten();
    entries.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok()).collect()
}

pub fn status(pid: i32) -> Option<Status> {
    let fields = fields(pid)?;
    let fields: Vec<&str> = fields.split_ascii_whitespace().take(STARTED + 1).collect();
    Some(Status {
        started: fields.get(STARTED)?.parse().ok()?,
        is_zombie: fields[0] == "Z",
        parent: fields[1].parse().ok()?,
        group: fields[2].parse().ok()?,
    })
}

/// The start time that a process would get now: clock ticks since the boot.
pub fn now() -> u64 {
    // SAFETY: the call takes no pointer.
    let ticks_a_second = unsafe { libc::sysconf(libc::_SC_CLK_TCK) };
    let since_boot = clock_gettime(ClockId::CLOCK_BOOTTIME).map(std::time::Duration::from);
    (since_boot.unwrap_or_default().as_nanos() * ticks_a_second as u128 / 1_000_000_000) as u64
}

/// Names the span in which pids and start times can be compared: one boot, in one container.
pub fn epoch() -> String {
    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
    let pids = fs::read_link("/proc/self/ns/pid").unwrap_or_default();
    format!("{} {}", boot.trim(), pids.display())
}

pub fn name(pid: i32) -> Option<String> {
    Some(String::from_utf8_lossy(read(pid, "comm")?.strip_suffix(b"\n")?).into_owned())
}

/// Whether it waits for something, and not just for a processor.
pub fn is_asleep(pid: i32) -> bool {
    fields(pid).is_some_and(|fields| fields.starts_with(" S"))
}

/// Whether a shell controls jobs, for which it must ignore SIGTTOU.
pub fn controls_jobs(pid: i32) -> bool {
    status_field(pid, IGNORED_SIGNALS).is_some_and(|mask| mask & (1 << (libc::SIGTTOU - 1)) != 0)
}

pub fn folder(pid: i32) -> Option<PathBuf> {
    let folder = fs::read_link(format!("/proc/{pid}/cwd")).ok()?;
    (!folder.as_os_str().as_bytes().ends_with(b" (deleted)")).then_some(folder)
}

/// The oldest first.
pub fn children(pid: i32) -> Vec<i32> {
    let children = read_text(pid, &format!("task/{pid}/children"));
    children.split_ascii_whitespace().filter_map(|pid| pid.parse().ok()).collect()
}

fn words(pid: i32, file: &str) -> Vec<Vec<u8>> {
    let bytes = read(pid, file).unwrap_or_default();
    bytes.split(|&byte| byte == 0).filter(|word| !word.is_empty()).map(Vec::from).collect()
}

pub fn arguments(pid: i32) -> Vec<Vec<u8>> {
    words(pid, "cmdline")
}

/// Each is `NAME=value`.
pub fn variables(pid: i32) -> Vec<Vec<u8>> {
    words(pid, "environ")
}

pub fn open_files(pid: i32) -> Vec<PathBuf> {
    let entries = fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten();
    entries.filter_map(|entry| fs::read_link(entry.path()).ok()).collect()
}

/// The kernel's function in which it sleeps, and its call with the arguments. Either may be empty.
pub fn sleep_of(pid: i32) -> (String, String) {
    (read_text(pid, "wchan"), read_text(pid, "syscall"))
}

/// A line for each, as the kernel writes them.
pub fn control_groups(pid: i32) -> String {
    read_text(pid, "cgroup")
}

/// The very file that this process runs, even if its path leads to another by now.
pub fn own_binary() -> Option<File> {
    File::open("/proc/self/exe").ok()
}

/// A path by which another process can open one of this one's descriptors.
pub fn path_of_descriptor(number: i32) -> Option<PathBuf> {
    Some(format!("/proc/{}/fd/{number}", std::process::id()).into())
}

/// Whether a path with no links in it is in the folder of this process, or of one of its threads.
pub fn is_own_folder(path: &std::path::Path) -> bool {
    let pid = path.strip_prefix("/proc").ok().and_then(|rest| rest.iter().next());
    pid.is_some_and(|pid| std::path::Path::new("/proc/self/task").join(pid).exists())
}

//! What a sleeping process waits for, as far as Linux tells. Any of this can block.

use std::fs;
use std::path::PathBuf;

/// Parts of the names of the kernel's functions in which a shell waits for its children.
const NOT_READING: [&str; 4] = ["do_wait", "sigsuspend", "pipe", "sleep"];

/// False if it is known to wait for something else than its terminal. With `in_bulk`, also if it
/// polls or asks for one byte, as `read` does in dash and busybox; not every system shows that.
pub fn may_read_lines(pid: i32, in_bulk: bool) -> bool {
    let of = |file| fs::read_to_string(format!("/proc/{pid}/{file}")).unwrap_or_default();
    let place = of("wchan");
    let takes_little = || place.contains("poll") || of("syscall").split(' ').nth(3) == Some("0x1");
    !(NOT_READING.iter().any(|name| place.contains(name)) || in_bulk && takes_little())
}

pub fn has_argument(pid: i32, argument: &str) -> bool {
    let words = fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default();
    words.split(|&byte| byte == 0).any(|word| word == argument.as_bytes())
}

pub fn open_files(pid: i32) -> impl Iterator<Item = PathBuf> {
    let entries = fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten();
    entries.filter_map(|entry| fs::read_link(entry.path()).ok())
}

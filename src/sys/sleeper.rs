//! What a sleeping process waits for, as far as the system tells. This can block.

use super::inspect;

/// Parts of the names of the kernel's functions in which a shell waits for its children.
const NOT_READING: [&str; 4] = ["do_wait", "sigsuspend", "pipe", "sleep"];

/// False if it is known to wait for something else than its terminal. With `in_bulk`, also if it
/// polls or asks for one byte, as `read` does in dash and busybox; not every system shows that.
pub fn may_read_lines(pid: i32, in_bulk: bool) -> bool {
    let (place, call) = inspect::sleep_of(pid);
    let takes_little = || place.contains("poll") || call.split(' ').nth(3) == Some("0x1");
    !(NOT_READING.iter().any(|name| place.contains(name)) || in_bulk && takes_little())
}

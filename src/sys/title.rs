//! What `ps` shows of this process. Only on Linux can it be changed.

use std::ffi::OsString;

/// The words take the place of those that it was started with, and are cut to fit there. After a
/// failure, `ps` goes on showing the old ones.
#[cfg(target_os = "linux")]
pub fn set(name: &str, words: &[OsString]) {
    use std::ffi::CString;
    use std::fs::File;
    use std::os::unix::ffi::OsStringExt;
    use std::os::unix::fs::FileExt;

    const ARGUMENTS_START: usize = 45;
    const ARGUMENTS_END: usize = 46;

    if let Ok(name) = CString::new(name) {
        _ = nix::sys::prctl::set_name(&name);
    }
    let pid = std::process::id() as i32;
    let address = |field| super::inspect::status_field(pid, field);
    let (Some(start), Some(end)) = (address(ARGUMENTS_START), address(ARGUMENTS_END)) else {
        return;
    };
    let mut bytes = words.join("\0".as_ref()).into_vec();
    // The last byte stays a NUL, or the kernel would read on into the environment.
    bytes.resize(end.saturating_sub(start + 1) as usize, 0);
    let memory = File::options().write(true).open("/proc/self/mem");
    _ = memory.and_then(|memory| memory.write_all_at(&bytes, start));
}

#[cfg(not(target_os = "linux"))]
pub fn set(_name: &str, _words: &[OsString]) {}

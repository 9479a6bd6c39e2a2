//! Which folders living processes are using.

use std::path::PathBuf;

use super::process;

/// The working folder of each other process that we may look at, and its value of a variable.
/// Reading a process's variables can block while that waits for a disk.
pub fn folders_in_use(variable: &str) -> Vec<PathBuf> {
    let others = process::all_pids().into_iter().filter(|&pid| pid as u32 != std::process::id());
    others.flat_map(|pid| [working_folder(pid), value_of(pid, variable)]).flatten().collect()
}

fn value_of(pid: i32, variable: &str) -> Option<PathBuf> {
    use std::os::unix::ffi::OsStrExt;

    let variables = variables(pid)?;
    let mut entries = variables.split(|&byte| byte == 0);
    let value = entries.find_map(|it| it.strip_prefix(variable.as_bytes())?.strip_prefix(b"="))?;
    Some(std::ffi::OsStr::from_bytes(value).into())
}

#[cfg(target_os = "linux")]
fn working_folder(pid: i32) -> Option<PathBuf> {
    std::fs::read_link(format!("/proc/{pid}/cwd")).ok()
}

#[cfg(target_os = "linux")]
fn variables(pid: i32) -> Option<Vec<u8>> {
    std::fs::read(format!("/proc/{pid}/environ")).ok()
}

#[cfg(target_os = "macos")]
fn working_folder(pid: i32) -> Option<PathBuf> {
    use std::os::unix::ffi::OsStringExt;

    use nix::libc;

    // SAFETY: zero is a valid value for every field.
    let mut info: libc::proc_vnodepathinfo = unsafe { std::mem::zeroed() };
    let size = size_of_val(&info) as libc::c_int;
    let place = (&raw mut info).cast();
    // SAFETY: the call writes at most `size` bytes.
    let filled = unsafe { libc::proc_pidinfo(pid, libc::PROC_PIDVNODEPATHINFO, 0, place, size) };
    let path = info.pvi_cdir.vip_path.as_flattened().iter().map(|&byte| byte as u8);
    let path = path.take_while(|&byte| byte != 0).collect();
    (filled == size).then(|| std::ffi::OsString::from_vec(path).into())
}

/// With the arguments before them.
#[cfg(target_os = "macos")]
fn variables(pid: i32) -> Option<Vec<u8>> {
    use nix::libc;

    let mut name = [libc::CTL_KERN, libc::KERN_PROCARGS2, pid];
    let mut bytes = vec![0_u8; 1 << 20];
    let mut length = bytes.len();
    let place = bytes.as_mut_ptr().cast();
    // SAFETY: the name has three parts, and the call writes at most `length` bytes.
    let status =
        unsafe { libc::sysctl(name.as_mut_ptr(), 3, place, &mut length, std::ptr::null_mut(), 0) };
    bytes.truncate(length);
    (status == 0).then_some(bytes)
}

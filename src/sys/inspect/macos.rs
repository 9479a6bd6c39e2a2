//! Processes, as `libproc` and `sysctl` show them. `linux.rs` says what each function is for.

use std::ffi::OsString;
use std::fs::File;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use nix::libc::{self, c_char, c_int, c_void};

use super::status::Status;

const MOST_PIDS: usize = 1 << 17;
const MOST_CHILDREN: usize = 4096;
const MOST_DESCRIPTORS: usize = 1 << 14;
/// `ARG_MAX`.
const ARGUMENT_BYTES: usize = 1 << 20;
/// These two are in `sys/proc_info.h`, and not in the libc crate.
const PROC_PIDFDVNODEPATHINFO: c_int = 2;

#[repr(C)]
struct DescriptorWithPath {
    _file: [u64; 3],
    vnode: libc::vnode_info_path,
}

/// Has `call` fill a structure. It is given the place and the size, and returns what it wrote.
///
/// # Safety
/// Any bytes must be a valid `T`, and `call` must write no more than the size.
unsafe fn filled<T>(call: impl FnOnce(*mut c_void, c_int) -> c_int) -> Option<T> {
    // SAFETY: by the caller's word, zeroes are a valid `T`.
    let mut value: T = unsafe { std::mem::zeroed() };
    let size = size_of::<T>() as c_int;
    (call((&raw mut value).cast(), size) == size).then_some(value)
}

fn bsd_info(pid: i32) -> Option<libc::proc_bsdinfo> {
    // SAFETY: it is plain numbers, and the call keeps to the size. The 1 includes zombies.
    unsafe { filled(|at, size| libc::proc_pidinfo(pid, libc::PROC_PIDTBSDINFO, 1, at, size)) }
}

fn bytes_of(text: &[c_char]) -> Vec<u8> {
    text.iter().map(|&byte| byte as u8).take_while(|&byte| byte != 0).collect()
}

fn path_of(vnode: &libc::vnode_info_path) -> Option<PathBuf> {
    let path = bytes_of(vnode.vip_path.as_flattened());
    (!path.is_empty()).then(|| OsString::from_vec(path).into())
}

pub fn all_pids() -> Vec<i32> {
    let mut pids = vec![0; MOST_PIDS];
    let bytes = size_of_val(&pids[..]) as c_int;
    // SAFETY: the call writes at most `bytes` bytes.
    let count = unsafe { libc::proc_listallpids(pids.as_mut_ptr().cast(), bytes) };
    pids.truncate(count.max(0) as usize);
    pids
}

pub fn status(pid: i32) -> Option<Status> {
    let info = bsd_info(pid)?;
    Some(Status {
        is_zombie: info.pbi_status == libc::SZOMB,
        parent: info.pbi_ppid as i32,
        group: info.pbi_pgid as i32,
        started: info.pbi_start_tvsec * 1_000_000 + info.pbi_start_tvusec,
    })
}

/// The device of this process's controlling terminal.
pub fn controlling_device() -> Option<u64> {
    let device = bsd_info(std::process::id() as i32)?.e_tdev;
    (device != u32::MAX).then_some(device.into())
}

/// Microseconds since 1970.
pub fn now() -> u64 {
    std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as u64
}

/// Every process of a later boot is younger than any that was known, so one span does for all.
pub fn epoch() -> String {
    " ".into()
}

pub fn name(pid: i32) -> Option<String> {
    Some(String::from_utf8_lossy(&bytes_of(&bsd_info(pid)?.pbi_comm)).into_owned())
}

pub fn is_asleep(pid: i32) -> bool {
    // SAFETY: it is plain numbers, and the call keeps to the size.
    let task: Option<libc::proc_taskinfo> =
        unsafe { filled(|at, size| libc::proc_pidinfo(pid, libc::PROC_PIDTASKINFO, 0, at, size)) };
    task.is_some_and(|task| task.pti_numrunning == 0)
}

/// `libproc` does not tell which signals it ignores, so this goes by its having nothing to run.
pub fn controls_jobs(pid: i32) -> bool {
    let is_option =
        |word: &Vec<u8>| word.starts_with(b"--") || word.starts_with(b"-") && !word.contains(&b'c');
    arguments(pid).split_first().is_some_and(|(_, rest)| rest.iter().all(is_option))
}

pub fn folder(pid: i32) -> Option<PathBuf> {
    const FLAVOUR: c_int = libc::PROC_PIDVNODEPATHINFO;
    // SAFETY: it is plain numbers, and the call keeps to the size.
    let info: libc::proc_vnodepathinfo =
        unsafe { filled(|at, size| libc::proc_pidinfo(pid, FLAVOUR, 0, at, size)) }?;
    path_of(&info.pvi_cdir)
}

pub fn children(pid: i32) -> Vec<i32> {
    let mut pids = vec![0; MOST_CHILDREN];
    let bytes = size_of_val(&pids[..]) as c_int;
    // SAFETY: the call writes at most `bytes` bytes.
    unsafe { libc::proc_listchildpids(pid, pids.as_mut_ptr().cast(), bytes) };
    pids.retain(|&pid| pid > 0);
    pids.reverse();
    pids
}

/// The system gives a count of arguments, the program's path, the arguments and the variables.
fn arguments_and_variables(pid: i32) -> Option<[Vec<Vec<u8>>; 2]> {
    let mut name = [libc::CTL_KERN, libc::KERN_PROCARGS2, pid];
    let mut bytes = vec![0_u8; ARGUMENT_BYTES];
    let mut length = bytes.len();
    let place = bytes.as_mut_ptr().cast();
    // SAFETY: the name has three parts, and the call writes at most `length` bytes.
    let status =
        unsafe { libc::sysctl(name.as_mut_ptr(), 3, place, &mut length, std::ptr::null_mut(), 0) };
    let (count, rest) = bytes.get(..length).filter(|_| status == 0)?.split_first_chunk()?;
    let padded = rest.split(|&byte| byte == 0).skip(1);
    let mut words = padded.skip_while(|word| word.is_empty()).map(Vec::from);
    let arguments = words.by_ref().take(u32::from_ne_bytes(*count) as usize).collect();
    Some([arguments, words.take_while(|word| !word.is_empty()).collect()])
}

pub fn arguments(pid: i32) -> Vec<Vec<u8>> {
    arguments_and_variables(pid).map(|[arguments, _]| arguments).unwrap_or_default()
}

pub fn variables(pid: i32) -> Vec<Vec<u8>> {
    arguments_and_variables(pid).map(|[_, variables]| variables).unwrap_or_default()
}

pub fn open_files(pid: i32) -> Vec<PathBuf> {
    let mut open = vec![libc::proc_fdinfo { proc_fd: 0, proc_fdtype: 0 }; MOST_DESCRIPTORS];
    let (place, room) = (open.as_mut_ptr().cast(), size_of_val(&open[..]) as c_int);
    // SAFETY: the call writes at most `room` bytes.
    let written = unsafe { libc::proc_pidinfo(pid, libc::PROC_PIDLISTFDS, 0, place, room) };
    open.truncate(written.max(0) as usize / size_of::<libc::proc_fdinfo>());
    let path = |it: &libc::proc_fdinfo| {
        const FLAVOUR: c_int = PROC_PIDFDVNODEPATHINFO;
        // SAFETY: it is plain numbers, and the call keeps to the size. It fails for all but files.
        let info: DescriptorWithPath =
            unsafe { filled(|at, size| libc::proc_pidfdinfo(pid, it.proc_fd, FLAVOUR, at, size)) }?;
        path_of(&info.vnode)
    };
    open.iter().filter_map(path).collect()
}

/// The system does not tell.
pub fn sleep_of(_pid: i32) -> (String, String) {
    Default::default()
}

pub fn control_groups(_pid: i32) -> String {
    String::new()
}

/// The system cannot run a descriptor.
pub fn own_binary() -> Option<File> {
    None
}

/// No path leads into another process.
pub fn path_of_descriptor(_number: i32) -> Option<PathBuf> {
    None
}

pub fn is_own_folder(_path: &Path) -> bool {
    false
}

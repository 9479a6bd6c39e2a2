//! Removing a folder that a program has had the run of.

use std::ffi::{CStr, CString};
use std::os::fd::OwnedFd;
use std::path::Path;

use nix::dir::Dir;
use nix::fcntl::{AT_FDCWD, AtFlags, OFlag, openat, renameat};
use nix::sys::stat::{FchmodatFlags, Mode, SFlag, fchmodat, fstat, fstatat};
use nix::unistd::{UnlinkatFlags, unlinkat};

const FOLDER: OFlag = OFlag::O_DIRECTORY.union(OFlag::O_NOFOLLOW).union(OFlag::O_CLOEXEC);

/// Removes a tree of any depth. It follows no link and enters no other file system.
///
/// Folders below the second level are moved up to the top rather than entered, so the work needs
/// neither a long path nor a descriptor for each level.
pub fn remove(path: &Path) -> bool {
    let Ok(name) = CString::new(path.as_os_str().as_encoded_bytes()) else { return false };
    let Some(top) = enter(AT_FDCWD, &name) else {
        return unlinkat(AT_FDCWD, path, UnlinkatFlags::NoRemoveDir).is_ok();
    };
    let device = |folder: &OwnedFd| fstat(folder).ok().map(|status| status.st_dev);
    let (mut waiting, mut moved) = (remove_files(&top), 0_u64);
    while let Some(name) = waiting.pop() {
        let Some(folder) = enter(&top, &name).filter(|f| device(f) == device(&top)) else {
            continue;
        };
        for inner in remove_files(&folder) {
            // Moving a folder rewrites its `..`, so it must be writable.
            drop(enter(&folder, &inner));
            moved += 1;
            let raised =
                CString::new(format!(".{}-{moved}", std::process::id())).unwrap_or_default();
            if renameat(&folder, &*inner, &top, &*raised).is_ok() {
                waiting.push(raised);
            }
        }
        _ = unlinkat(&top, &*name, UnlinkatFlags::RemoveDir);
    }
    unlinkat(AT_FDCWD, path, UnlinkatFlags::RemoveDir).is_ok()
}

/// Opens a real folder, first making it ours to empty.
fn enter(parent: impl std::os::fd::AsFd, name: &CStr) -> Option<OwnedFd> {
    let status = fstatat(&parent, name, AtFlags::AT_SYMLINK_NOFOLLOW).ok()?;
    if SFlag::from_bits_truncate(status.st_mode) & SFlag::S_IFMT != SFlag::S_IFDIR {
        return None;
    }
    if status.st_mode & 0o700 != 0o700 {
        _ = fchmodat(&parent, name, Mode::S_IRWXU, FchmodatFlags::NoFollowSymlink);
    }
    openat(parent, name, FOLDER, Mode::empty()).ok()
}

/// Unlinks what can be unlinked; returns the names of the rest.
fn remove_files(folder: &OwnedFd) -> Vec<CString> {
    let Ok(mut listing) = Dir::openat(folder, c".", FOLDER, Mode::empty()) else { return vec![] };
    let names = listing.iter().map_while(Result::ok).map(|entry| entry.file_name().to_owned());
    let stays = |name: &CString| unlinkat(folder, &**name, UnlinkatFlags::NoRemoveDir).is_err();
    names.filter(|name| ![c".", c".."].contains(&&**name)).filter(stays).collect()
}

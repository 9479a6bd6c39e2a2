//! Making, replacing and checking files and folders that only their user may reach.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use crate::error::{Code, Context, Error, Result};
use crate::sys::account;
use crate::text;

pub fn make_folders(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Opens a file of our own for appending, making it if need be, and never through a link.
pub fn open_private(path: &Path) -> io::Result<File> {
    let flags = nix::libc::O_NOFOLLOW | nix::libc::O_NONBLOCK;
    let file =
        OpenOptions::new().append(true).create(true).mode(0o600).custom_flags(flags).open(path)?;
    match file.metadata()?.uid() == account::uid() {
        true => Ok(file),
        false => Err(io::Error::other(format!("{} belongs to another user", path.display()))),
    }
}

/// The extension of a file that is to replace another.
pub const DRAFT: &str = "new";

pub fn draft_of(path: &Path) -> PathBuf {
    let mut draft = path.as_os_str().to_owned();
    draft.push(format!(".{DRAFT}"));
    draft.into()
}

/// The old file stays whole until the new one, which `write` fills, is safely on disk.
pub fn replace_private<T>(
    path: &Path,
    write: impl FnOnce(&File) -> io::Result<T>,
) -> io::Result<T> {
    let (folder, draft) = (path.parent().unwrap_or(path), draft_of(path));
    if !folder.is_dir() {
        make_folders(folder)?;
        File::open(folder.parent().unwrap_or(folder))?.sync_all()?;
    }
    _ = fs::remove_file(&draft);
    let file = open_private(&draft)?;
    let written = write(&file).and_then(|outcome| {
        file.sync_all()?;
        fs::rename(&draft, path).map(|()| outcome)
    });
    let outcome = written.inspect_err(|_| _ = fs::remove_file(&draft))?;
    File::open(folder)?.sync_all().map(|()| outcome)
}

/// Makes a folder if it is missing, and refuses one that is not ours alone.
pub fn make_private(folder: &Path) -> Result<()> {
    if folder.symlink_metadata().is_err() {
        let failed = || format!("cannot make the folder {}", folder.display());
        let next = "make room there, or set HARNESS_TMPDIR to a folder that you can write to";
        make_folders(folder).or_next(Code::DaemonUnreachable, failed, next)?;
    }
    check_private(folder)
}

/// Refuses a folder that is not ours alone. One that is missing passes.
pub fn check_private(folder: &Path) -> Result<()> {
    let shown = folder.display();
    let next = "set HARNESS_TMPDIR to a folder of your own";
    let refuse = |message| Error::new(Code::DaemonUnreachable, message);
    let found = match folder.symlink_metadata() {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
        found => {
            found.or_next(Code::DaemonUnreachable, || format!("cannot inspect {shown}"), next)?
        }
    };
    if !found.is_dir() || found.uid() != account::uid() {
        return Err(refuse(format!("{shown} is not a folder that you own")).next(next));
    }
    if found.mode() & 0o077 != 0 {
        let quoted = text::shell_quote(&folder.to_string_lossy());
        let next = format!("run `chmod 700 {quoted}`");
        return Err(refuse(format!("other users can enter {shown}")).next(next));
    }
    Ok(())
}

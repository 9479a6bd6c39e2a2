//! The files of screen's `hardcopy`, `readbuf` and `writebuf`.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use nix::libc::{O_NOCTTY, O_NOFOLLOW, O_NONBLOCK};

use super::read_text;
use crate::error::{Code, Context, Result};
use crate::sys::account;

/// Anyone can make a file of this name, so it counts only if it is the user's own.
const EXCHANGE: &str = "/tmp/screen-exchange";

/// Where the text that was copied is written to and read from.
pub struct BufferFile(pub Option<PathBuf>);

pub fn explain_write<T>(outcome: io::Result<T>, path: &Path) -> Result<T> {
    let failed = || format!("cannot write {}", path.display());
    outcome.or_next(Code::BadRequest, failed, "give a file that you can write")
}

pub fn create_hardcopy(path: &Path, appends: bool) -> Result<File> {
    let mut options = File::options();
    options.write(true).create(true).append(appends).truncate(!appends).custom_flags(O_NOCTTY);
    explain_write(options.open(path), path)
}

fn check_own(found: fs::Metadata) -> io::Result<()> {
    let is_own = found.is_file() && found.uid() == account::uid() && found.nlink() == 1;
    if is_own { Ok(()) } else { Err(io::Error::other("it is not a plain file of your own")) }
}

impl BufferFile {
    pub fn path(&self) -> &Path {
        self.0.as_deref().unwrap_or(EXCHANGE.as_ref())
    }

    pub fn read(&self) -> Result<Vec<u8>> {
        let read = || {
            if self.0.is_none() {
                check_own(self.path().symlink_metadata()?)?;
            }
            read_text(self.path())
        };
        let failed = || format!("cannot read {}", self.path().display());
        read().or_next(Code::BadRequest, failed, "give another file")
    }

    /// A line of what was copied ends as Enter does, and in the file with a newline.
    pub fn write(&self, copied: &[u8]) -> Result<()> {
        let is_enter = |at: usize| copied[at] == b'\r' && copied.get(at + 1) != Some(&b'\n');
        let text: Vec<u8> =
            (0..copied.len()).map(|at| if is_enter(at) { b'\n' } else { copied[at] }).collect();
        explain_write(self.create().and_then(|mut file| file.write_all(&text)), self.path())
    }

    fn create(&self) -> io::Result<File> {
        let mut options = File::options();
        options.write(true).create(true);
        if let Some(path) = &self.0 {
            return options.truncate(true).custom_flags(O_NOCTTY).open(path);
        }
        let file = options.mode(0o600).custom_flags(O_NOFOLLOW | O_NONBLOCK).open(EXCHANGE)?;
        check_own(file.metadata()?)?;
        file.set_len(0).map(|()| file)
    }

    pub fn remove(&self) -> Result<()> {
        let failed = || format!("cannot remove {}", self.path().display());
        fs::remove_file(self.path()).or_next(Code::BadRequest, failed, "check `bufferfile`")
    }
}

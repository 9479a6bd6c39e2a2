//! Where the socket, the scratch folders, the config and the state are, and that they are private.

use std::ffi::OsStr;
use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::os::unix::net::SocketAddr;
use std::path::{Component, Path, PathBuf};

use crate::error::{Code, Context, Error, Result};
use crate::sys::{account, socket};
use crate::text;

#[derive(Clone, Debug)]
pub struct Paths {
    /// `harness-UID` in the temporary folder.
    pub root: PathBuf,
    pub socket: PathBuf,
    /// The global file, which need not exist unless the user named it.
    pub config: Option<PathBuf>,
    pub config_is_named: bool,
}

impl Paths {
    /// Takes the values of `--socket` and `--config`.
    pub fn new(socket: Option<&OsStr>, config: Option<&OsStr>) -> Result<Self> {
        let chosen = |flag: Option<&OsStr>, name| {
            flag.map(OsStr::to_owned).or_else(|| account::variable(name))
        };
        let temporary = account::variable("HARNESS_TMPDIR").unwrap_or_else(|| "/tmp".into());
        let root = absolute(temporary.as_ref())?.join(format!("harness-{}", account::uid()));
        let socket = match chosen(socket, "HARNESS_SOCKET") {
            Some(path) => absolute(path.as_ref())?,
            None => root.join("default.sock"),
        };
        let length = socket.as_os_str().len();
        if length > socket::PATH_BYTES {
            let shown = socket.display();
            let most = socket::PATH_BYTES;
            let message = format!("the socket path {shown} is too long: {length} bytes, of {most}");
            return Err(Error::new(Code::DaemonUnreachable, message)
                .next("set HARNESS_SOCKET or HARNESS_TMPDIR to a shorter path"));
        }
        let named =
            chosen(config, "HARNESS_CONFIG").map(|path| absolute(path.as_ref())).transpose()?;
        let config_is_named = named.is_some();
        let config = named.or_else(|| Some(config_home()?.join("harness/harness.toml")));
        Ok(Self { root, socket, config, config_is_named })
    }

    /// The folder in ROOT that holds this server's scratch folders. With an extension, its other files.
    pub fn of_server(&self, extension: &str) -> PathBuf {
        let digest = text::digest(self.socket.as_os_str().as_encoded_bytes(), 6);
        self.root.join(digest).with_extension(extension)
    }

    pub fn spare_address(&self) -> Option<SocketAddr> {
        socket::spare_address(|place| text::digest(place, 16), &self.socket)
    }

    pub fn make_root(&self) -> Result<()> {
        make_private(&self.root)
    }

    fn socket_folder(&self) -> &Path {
        self.socket.parent().unwrap_or(Path::new("/"))
    }

    /// Refuses a folder in which another user could have put a socket. One that is missing passes.
    pub fn check_socket_folder(&self) -> Result<()> {
        let folder = self.socket_folder();
        if folder == self.root {
            return check_private(folder);
        }
        let Ok(found) = folder.metadata() else { return Ok(()) };
        let open = found.mode() & 0o002 != 0 && found.mode() & 0o1000 == 0;
        if open || ![0, account::uid()].contains(&found.uid()) {
            let message = format!("other users can write to {}", folder.display());
            return Err(Error::new(Code::DaemonUnreachable, message)
                .next("set HARNESS_SOCKET to a path in a folder of your own, with mode 700"));
        }
        Ok(())
    }

    /// Opens what a server holds locked: ROOT for the usual socket, and else a file beside it.
    /// systemd-tmpfiles leaves a locked folder alone.
    pub fn open_lock(&self) -> Result<File> {
        let failed = || format!("cannot start a server on {}", self.socket.display());
        let next = "set HARNESS_SOCKET to a path in a folder that you can write to";
        if self.socket_folder() == self.root {
            self.make_root()?;
        }
        if self.socket == self.root.join("default.sock") {
            return File::open(&self.root).or_next(Code::DaemonUnreachable, failed, next);
        }
        let mut path = self.socket.clone().into_os_string();
        path.push(".lock");
        make_folders(self.socket_folder()).and_then(|()| open_private(path.as_ref())).or_next(
            Code::DaemonUnreachable,
            failed,
            next,
        )
    }
}

pub fn state_folder() -> Option<PathBuf> {
    Some(xdg("XDG_STATE_HOME", ".local/state")?.join("harness"))
}

pub fn config_home() -> Option<PathBuf> {
    xdg("XDG_CONFIG_HOME", ".config")
}

fn xdg(variable: &str, under_home: &str) -> Option<PathBuf> {
    let named = account::variable(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    let home = || account::variable("HOME").map(|home| Path::new(&home).join(under_home));
    named.or_else(home)
}

pub fn absolute(path: &Path) -> Result<PathBuf> {
    let failed = || format!("cannot resolve the path '{}'", path.display());
    std::path::absolute(path).or_next(Code::BadRequest, failed, "give a full path")
}

/// A folder's full path with its links kept, as the shell's `cd` and `pwd` would have it. Where
/// that is another folder than the kernel finds, which `..` after a link can cause, the real path.
pub fn logical(folder: &Path) -> Result<PathBuf> {
    let physical = absolute(folder)?;
    let here = account::variable("PWD").map(PathBuf::from).filter(|here| here.is_absolute());
    let mut logical = PathBuf::new();
    for part in here.map_or(physical.clone(), |here| here.join(folder)).components() {
        match part {
            Component::ParentDir => _ = logical.pop(),
            _ => logical.push(part),
        }
    }
    let real = physical.canonicalize().unwrap_or(physical);
    Ok(if logical.canonicalize().is_ok_and(|found| found == real) { logical } else { real })
}

/// A path from a file: `~` is the home folder, and the rest counts from `base`.
pub fn expand(path: &Path, base: &Path) -> PathBuf {
    let under_home = path.strip_prefix("~").ok().and_then(|rest| Some(account::home()?.join(rest)));
    under_home.unwrap_or_else(|| base.join(path)).components().collect()
}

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

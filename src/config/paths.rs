//! Where the socket, the scratch folders, the config and the state are.

mod private;

use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::SocketAddr;
use std::path::{Component, Path, PathBuf};

pub use self::private::{
    DRAFT, check_private, draft_of, make_folders, make_private, open_private, replace_private,
};
use super::bytes::Bytes;
use crate::error::{Code, Context, Error, Result};
use crate::sys::{account, socket};
use crate::text;

const USUAL_SOCKET: &str = "default.sock";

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
            None => root.join(USUAL_SOCKET),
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

    pub fn has_usual_socket(&self) -> bool {
        self.socket == self.root.join(USUAL_SOCKET)
    }

    /// The global file, if the user has named one.
    pub fn named_config(&self) -> Option<&Path> {
        self.config.as_deref().filter(|_| self.config_is_named)
    }

    /// A few hex digits that tell this server from those on other sockets.
    pub fn server_id(&self) -> String {
        text::digest(self.socket.as_os_str().as_encoded_bytes(), 6)
    }

    /// The folder in ROOT that holds this server's scratch folders. With an extension, its other files.
    pub fn of_server(&self, extension: &str) -> PathBuf {
        self.root.join(self.server_id()).with_extension(extension)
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
        if self.has_usual_socket() {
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

/// This process's `PATH`.
pub fn search_path() -> Option<Bytes> {
    account::variable("PATH").map(Bytes::of)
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

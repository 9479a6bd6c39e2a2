//! Waiting for room in a pipe or a terminal that a thread writes to.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::rc::Rc;
use std::sync::Arc;

use mio::unix::SourceFd;
use mio::{Interest, Registry};

use super::task::Port;

/// While it lasts, room in the file gives the port's task a turn.
pub struct RoomWatch {
    file: Arc<File>,
    registry: Rc<Registry>,
}

impl RoomWatch {
    pub(super) fn new(file: Arc<File>, port: Port, registry: Rc<Registry>) -> io::Result<Self> {
        registry.register(&mut SourceFd(&file.as_raw_fd()), port.token(), Interest::WRITABLE)?;
        Ok(Self { file, registry })
    }
}

impl Drop for RoomWatch {
    fn drop(&mut self) {
        // It is registered, and still open.
        _ = self.registry.deregister(&mut SourceFd(&self.file.as_raw_fd()));
    }
}

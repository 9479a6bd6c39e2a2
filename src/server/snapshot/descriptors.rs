//! Descriptors on their way across an `exec`. A snapshot holds only their numbers.

use std::collections::HashMap;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::os::unix::net::UnixDatagram;

use serde::{Deserialize, Serialize};

use crate::sys::fd;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Descriptor(RawFd);

/// Every descriptor that a snapshot names. These, and no others, are kept across the `exec`.
#[derive(Default, Serialize, Deserialize)]
pub struct Kept(Vec<RawFd>);

impl Kept {
    pub fn add(&mut self, fd: &impl AsRawFd) -> Descriptor {
        self.0.push(fd.as_raw_fd());
        Descriptor(fd.as_raw_fd())
    }

    pub fn numbers(&self) -> &[RawFd] {
        &self.0
    }
}

/// The kept descriptors in the new process, by the numbers that the snapshot has for them.
pub struct Inherited(HashMap<RawFd, OwnedFd>);

impl Inherited {
    pub fn claim(kept: &Kept) -> Self {
        Self(kept.0.iter().filter_map(|&number| Some((number, fd::inherited(number)?))).collect())
    }

    /// From the copies that the keeper has held, which are in the same order.
    pub fn of_copies(kept: &Kept, copies: Vec<OwnedFd>) -> Self {
        Self(kept.0.iter().copied().zip(copies).collect())
    }

    /// For a process that only tries a snapshot, and has not been given its descriptors.
    pub fn stand_ins(kept: &Kept) -> io::Result<Self> {
        let stand_in = |&number| Ok((number, UnixDatagram::unbound()?.into()));
        kept.0.iter().map(stand_in).collect::<io::Result<_>>().map(Self)
    }

    pub fn take(&mut self, Descriptor(number): Descriptor) -> io::Result<OwnedFd> {
        let missing = || io::Error::other(format!("descriptor {number} was not handed over"));
        self.0.remove(&number).ok_or_else(missing)
    }
}

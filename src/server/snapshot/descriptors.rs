//! What crosses an `exec` beside a snapshot's JSON: descriptors, of which that holds the numbers, and
//! bulky bytes, of which it holds the places.

use std::collections::HashMap;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::os::unix::net::UnixDatagram;
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::bulk::Bulk;
use crate::config::bytes::Bytes;
use crate::sys::fd;
use crate::terminal::{Extent, Stash};

/// So few bytes are not worth a write and a read of their own.
const INLINE_BYTES: usize = 256;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Descriptor(RawFd);

/// Every descriptor that a snapshot names. These, and no others, are kept across the `exec`.
#[derive(Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Kept {
    numbers: Vec<RawFd>,
    #[serde(skip)]
    pub bulk_goes: BulkGoes,
    /// Why some bytes could not be stashed, in which case the snapshot must not be used.
    #[serde(skip)]
    pub(super) failure: Option<io::Error>,
}

#[derive(Default)]
pub enum BulkGoes {
    #[default]
    Inline,
    To(Rc<dyn Stash>),
    /// For a snapshot that is only tried, or that drops its queues. Only the first few bytes stay,
    /// to show that there were some.
    Nowhere,
}

impl Kept {
    pub fn new(bulk_goes: BulkGoes) -> Self {
        Self { bulk_goes, ..Self::default() }
    }

    pub fn add(&mut self, fd: &impl AsRawFd) -> Descriptor {
        self.numbers.push(fd.as_raw_fd());
        Descriptor(fd.as_raw_fd())
    }

    pub fn numbers(&self) -> &[RawFd] {
        &self.numbers
    }

    /// The pieces, joined. On their way to a stash they are not copied.
    pub fn bulk(&mut self, pieces: &[&[u8]]) -> Bulk {
        let length = pieces.iter().map(|piece| piece.len()).sum();
        match &self.bulk_goes {
            BulkGoes::To(stash) if length > INLINE_BYTES => {
                // Each lands right behind the one before.
                let extents: io::Result<Vec<_>> = pieces.iter().map(|it| stash.put(it)).collect();
                match extents {
                    Ok(extents) => return Bulk::Raw(Extent { at: extents[0].at, length }),
                    Err(error) => self.failure = Some(error),
                }
                Bulk::default()
            }
            BulkGoes::Nowhere => {
                let start = pieces.iter().copied().flatten().copied().take(INLINE_BYTES);
                Bulk::Inline(Bytes(start.collect()))
            }
            BulkGoes::Inline | BulkGoes::To(_) => Bulk::Inline(Bytes(pieces.concat())),
        }
    }
}

/// The kept descriptors in the new process, by the numbers that the snapshot has for them.
pub struct Inherited {
    fds: HashMap<RawFd, OwnedFd>,
    /// The file's raw bytes, if it has any.
    pub stash: Option<Rc<dyn Stash>>,
}

impl Inherited {
    pub fn claim(kept: &Kept) -> Self {
        let claim = |&number| Some((number, fd::inherited(number)?));
        Self { fds: kept.numbers.iter().filter_map(claim).collect(), stash: None }
    }

    /// From the copies that the keeper has held, which are in the same order.
    pub fn of_copies(kept: &Kept, copies: Vec<OwnedFd>) -> Self {
        Self { fds: kept.numbers.iter().copied().zip(copies).collect(), stash: None }
    }

    /// For a process that only tries a snapshot, and has not been given its descriptors.
    pub fn stand_ins(kept: &Kept) -> io::Result<Self> {
        let stand_in = |_| UnixDatagram::unbound().map(OwnedFd::from);
        Ok(Self::of_copies(kept, kept.numbers.iter().map(stand_in).collect::<io::Result<_>>()?))
    }

    pub fn take(&mut self, Descriptor(number): Descriptor) -> io::Result<OwnedFd> {
        let missing = || io::Error::other(format!("descriptor {number} was not handed over"));
        self.fds.remove(&number).ok_or_else(missing)
    }

    pub fn bytes(&self, bulk: Bulk) -> io::Result<Vec<u8>> {
        match (bulk, &self.stash) {
            (Bulk::Inline(bytes), _) => Ok(bytes.0),
            (Bulk::Raw(extent), Some(stash)) => stash.take(extent),
            (Bulk::Raw(_), None) => Err(io::Error::other("raw bytes were not handed over")),
        }
    }
}

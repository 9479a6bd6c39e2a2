//! Keeping a long-lived process small, and memory that two processes share.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::ptr::NonNull;
use std::sync::atomic::AtomicUsize;

use nix::libc;

/// Gives memory that has been freed back to the system.
pub fn release_freed() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: the call takes no pointer, and touches only free memory.
    unsafe {
        libc::malloc_trim(0);
    }
}

/// glibc would give each thread a heap of its own, with 64 MiB of address space that is never freed.
pub fn share_one_heap() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: the call takes no pointer.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1);
    }
}

/// Numbers at the start of a file, which every process that has the file can read.
pub struct SharedCells<const N: usize>(NonNull<[AtomicUsize; N]>);

impl<const N: usize> SharedCells<N> {
    const BYTES: usize = size_of::<[AtomicUsize; N]>();

    /// The file must be one that nobody makes shorter.
    pub fn map(file: &File) -> io::Result<Self> {
        file.set_len(Self::BYTES as u64)?;
        let access = libc::PROT_READ | libc::PROT_WRITE;
        let anywhere = std::ptr::null_mut();
        // SAFETY: a new mapping, at an address of the system's choice, overlaps nothing.
        let start = unsafe {
            libc::mmap(anywhere, Self::BYTES, access, libc::MAP_SHARED, file.as_raw_fd(), 0)
        };
        let start = NonNull::new(start).filter(|start| start.as_ptr() != libc::MAP_FAILED);
        start.map(|start| Self(start.cast())).ok_or_else(io::Error::last_os_error)
    }

    pub fn get(&self) -> &[AtomicUsize; N] {
        // SAFETY: the page is mapped while `self` lives, is aligned, and any bytes are valid numbers.
        unsafe { self.0.as_ref() }
    }
}

impl<const N: usize> Drop for SharedCells<N> {
    fn drop(&mut self) {
        // SAFETY: this is the whole mapping, and no reference to it outlives `self`.
        unsafe { libc::munmap(self.0.as_ptr().cast(), Self::BYTES) };
    }
}

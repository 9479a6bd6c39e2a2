//! Keeping a long-lived process small.

/// Gives memory that has been freed back to the system.
pub fn release_freed() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: the call takes no pointer, and touches only free memory.
    unsafe {
        nix::libc::malloc_trim(0);
    }
}

/// glibc would give each thread a heap of its own, with 64 MiB of address space that is never freed.
pub fn share_one_heap() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: the call takes no pointer.
    unsafe {
        nix::libc::mallopt(nix::libc::M_ARENA_MAX, 1);
    }
}

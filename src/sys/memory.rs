//! Keeping a long-lived process small.

/// Gives memory that has been freed back to the system.
pub fn release_freed() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: the call takes no pointer, and touches only free memory.
    unsafe {
        nix::libc::malloc_trim(0);
    }
}

//! Keeping a long-lived process small.

/// Gives memory that has been freed back to the system.
pub fn release_freed() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: the call takes no pointer, and touches only free memory.
    unsafe {
        nix::libc::malloc_trim(0);
    }
}

/// Unmaps the code that has run so far, much of which only starts a process. What is still needed
/// comes back from the page cache as it is used.
pub fn release_start_up_code() {
    #[cfg(target_os = "linux")]
    for line in std::fs::read_to_string("/proc/self/maps").unwrap_or_default().lines() {
        let Some((start, end)) = clean_file_pages(line) else { continue };
        // SAFETY: these pages hold nothing but their file's bytes, so they come back the same.
        unsafe { nix::libc::madvise(start as *mut _, end - start, nix::libc::MADV_DONTNEED) };
    }
}

/// The range in a line of `/proc/self/maps`, if it is a file's code or its read-only head. Other
/// read-only ranges have been written to by the loader.
#[cfg(target_os = "linux")]
fn clean_file_pages(line: &str) -> Option<(usize, usize)> {
    let mut fields = line.split_ascii_whitespace();
    let [range, access, offset, _, inode] = [(); 5].map(|()| fields.next().unwrap_or("0"));
    let address = |hex| usize::from_str_radix(hex, 16).ok();
    let is_clean = inode != "0" && (access == "r-xp" || access == "r--p" && address(offset)? == 0);
    let (start, end) = range.split_once('-').filter(|_| is_clean)?;
    address(start).zip(address(end))
}

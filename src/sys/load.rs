//! How busy the machine is.

/// Over 1, 5 and 15 minutes; zeros if the system does not say.
pub fn averages() -> [f64; 3] {
    let mut averages = [0.0; 3];
    // SAFETY: the array has room for the three numbers that are asked for.
    unsafe { nix::libc::getloadavg(averages.as_mut_ptr(), 3) };
    averages
}

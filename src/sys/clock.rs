//! Time as plain numbers, which mean the same after an `exec`.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use nix::time::{ClockId, clock_gettime};

/// Milliseconds on a clock that never goes back.
pub fn monotonic_ms() -> u64 {
    clock_gettime(ClockId::CLOCK_MONOTONIC).map_or(0, |now| Duration::from(now).as_millis() as u64)
}

pub fn unix_s() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_secs())
}

pub fn unix_ms() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as u64)
}

pub fn unix_us() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_micros() as u64)
}

/// The year, the month from 0, the day, the weekday from Sunday, the hour, the minute and the second.
pub fn local() -> [u32; 7] {
    local_at(unix_s())
}

/// The same for any time.
pub fn local_at(unix_s: u64) -> [u32; 7] {
    // SAFETY: zeros are a valid `tm`, and both pointers are to values that outlive the call.
    let it = unsafe {
        let mut broken_down: nix::libc::tm = std::mem::zeroed();
        nix::libc::localtime_r(&(unix_s as _), &mut broken_down);
        broken_down
    };
    [it.tm_year + 1900, it.tm_mon, it.tm_mday, it.tm_wday, it.tm_hour, it.tm_min, it.tm_sec]
        .map(|part| part as u32)
}

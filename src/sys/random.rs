//! Numbers for names that should differ. Nothing depends on their being secret.

use rand::TryRng;

use super::clock;

pub fn number() -> u32 {
    rand::rngs::SysRng.try_next_u32().unwrap_or_else(|_| clock::monotonic_ms() as u32)
}

/// Of version 4.
pub fn uuid() -> String {
    let [a, b, c, d] = [(); 4].map(|()| number());
    let (version, variant) = (0x4000 | b & 0xfff, 0x8000 | c >> 18);
    format!("{a:08x}-{:04x}-{version:04x}-{variant:04x}-{:04x}{d:08x}", b >> 16, c & 0xffff)
}

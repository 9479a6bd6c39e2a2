//! Numbers for names that should differ. Nothing depends on their being secret.

use rand::TryRng;

use super::clock;

pub fn number() -> u32 {
    rand::rngs::SysRng.try_next_u32().unwrap_or_else(|_| clock::monotonic_ms() as u32)
}

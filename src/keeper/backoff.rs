//! How long to wait before starting another loop.

/// A loop that lives this long was not killed by what it was born with.
const STEADY_MS: u64 = 500;
const FREE_TRIES: u32 = 3;
const FIRST_PAUSE_MS: u64 = 100;
/// So that a new loop always comes within a second.
const LONGEST_PAUSE_MS: u64 = 800;

#[derive(Default)]
pub struct Backoff {
    short_lives: u32,
}

impl Backoff {
    pub fn pause_ms(&mut self, lived_ms: u64) -> u64 {
        self.short_lives =
            if lived_ms < STEADY_MS { self.short_lives.saturating_add(1) } else { 0 };
        match self.short_lives.checked_sub(FREE_TRIES) {
            Some(doublings) => LONGEST_PAUSE_MS.min(FIRST_PAUSE_MS << doublings.min(16)),
            None => 0,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_loop_that_keeps_dying_is_put_off() {
        let mut backoff = Backoff::default();
        let pauses = [9, 9, 9, 9, 9, 9, 9, STEADY_MS, 9].map(|lived| backoff.pause_ms(lived));
        assert_eq!(pauses, [0, 0, 100, 200, 400, 800, 800, 0, 0]);
    }
}

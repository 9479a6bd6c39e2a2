//! A limit on a rate, which lets a few through at once.

#[derive(Clone, Copy, Default)]
pub struct Allowance {
    /// When all that has been taken will have been earned back.
    full_at: u64,
}

impl Allowance {
    /// When the next may go, if `burst` may go at once and one more each `gap_ms`.
    pub fn next_at(self, (burst, gap_ms): (u64, u64)) -> u64 {
        self.full_at.saturating_sub((burst - 1) * gap_ms)
    }

    pub fn take(&mut self, (_, gap_ms): (u64, u64), now: u64) {
        self.full_at = self.full_at.max(now) + gap_ms;
    }

    pub fn is_full(self, now: u64) -> bool {
        now >= self.full_at
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn after_a_burst_they_go_one_at_a_time() {
        let (mut allowance, rate) = (Allowance::default(), (3, 100));
        let times = [0; 5].map(|_| {
            let now = allowance.next_at(rate).max(1000);
            allowance.take(rate, now);
            now
        });
        assert_eq!(times, [1000, 1000, 1000, 1100, 1200]);
        assert!(!allowance.is_full(1499) && allowance.is_full(1500));
    }
}

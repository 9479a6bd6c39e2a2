//! Limits in CPU time, which a busy machine does not use up.

use std::time::Duration;

use nix::time::ClockId;

/// The CPU time that the fuzzing thread has used.
pub fn used() -> Duration {
    ClockId::CLOCK_THREAD_CPUTIME_ID.now().expect("a clock of CPU time").into()
}

pub fn cost(work: impl FnOnce()) -> Duration {
    let before = used();
    work();
    used() - before
}

/// Fails if `measure` is over the limit three times running. Once is no finding: the first use of a
/// table or of fresh memory costs more, and so does a virtual machine that is paused.
#[track_caller]
pub fn assert_within(limit: Duration, mut measure: impl FnMut() -> Duration) {
    let mut least = Duration::MAX;
    for _ in 0..3 {
        least = least.min(measure());
        if least <= limit {
            return;
        }
    }
    panic!("a slow input: it took {least:?} of CPU, and the limit is {limit:?}");
}

use super::*;

struct Clocked {
    life: Lifecycle,
    policy: Policy,
    now: u64,
}

impl Clocked {
    fn running(restart: Restart) -> Self {
        let mut it = Self {
            life: Lifecycle::default(),
            policy: Policy { restart, delay_ms: 100, grace_ms: 3000 },
            now: 0,
        };
        assert_eq!(it.on(Event::Start), Some(Effect::Spawn));
        it
    }

    fn on(&mut self, event: Event) -> Option<Effect> {
        self.life.on(event, self.policy, self.now)
    }

    /// Crashes, and returns how long the restart was put off.
    fn crash(&mut self) -> Option<u64> {
        self.on(Event::Reaped(1));
        self.on(Event::SessionEmpty);
        let wait = self.life.deadline()? - self.now;
        self.now += wait - 1;
        assert_eq!(self.on(Event::Timer), None);
        self.now += 1;
        assert_eq!(self.on(Event::Timer), Some(Effect::Spawn));
        Some(wait)
    }
}

#[test]
fn the_policy_decides_what_follows_an_exit() {
    for (restart, code, state) in [
        (Restart::No, 1, RunState::Exited),
        (Restart::OnFailure, 0, RunState::Exited),
        (Restart::OnFailure, 137, RunState::Restarting),
        (Restart::Always, 0, RunState::Restarting),
    ] {
        let mut it = Clocked::running(restart);
        it.on(Event::Reaped(code));
        assert_eq!((it.life.state(), it.life.last_exit_code), (state, Some(code)));
    }
}

#[test]
fn flapping_backs_off_and_fails_until_someone_starts_it() {
    let mut it = Clocked::running(Restart::Always);
    let waits: Vec<u64> = std::iter::from_fn(|| it.crash()).collect();
    assert_eq!(waits, [100, 100, 1000, 2000, 4000, 8000, 16_000]);
    assert_eq!(
        (it.life.state(), it.life.restart_count, it.life.is_flapping(it.now)),
        (RunState::Failed, 7, true)
    );
    assert_eq!(it.on(Event::Start), Some(Effect::Spawn));
    assert_eq!((it.life.is_flapping(it.now), it.crash()), (false, Some(100)));
}

#[test]
fn exits_that_are_far_apart_are_not_flapping() {
    let mut it = Clocked::running(Restart::Always);
    for _ in 0..20 {
        it.now += 5000;
        assert_eq!(it.crash(), Some(100));
    }
}

#[test]
fn five_minutes_of_running_reset_the_count() {
    let mut it = Clocked::running(Restart::Always);
    (0..4).for_each(|_| _ = it.crash());
    it.now += STEADY_MS - 1;
    assert!(it.life.is_flapping(it.now));
    it.now += 1;
    assert_eq!((it.life.is_flapping(it.now), it.crash()), (false, Some(100)));
}

#[test]
fn what_was_stopped_stays_stopped_under_every_policy() {
    for restart in [Restart::No, Restart::OnFailure, Restart::Always] {
        let mut it = Clocked::running(restart);
        assert_eq!(it.on(Event::Stop { grace_ms: 10 }), Some(Effect::Terminate));
        assert_eq!(it.on(Event::Reaped(143)), Some(Effect::Sweep));
        assert_eq!(it.on(Event::SessionEmpty), None);
        assert_eq!((it.life.state(), it.life.deadline()), (RunState::Stopped, None));
    }
}

#[test]
fn a_restart_by_policy_waits_for_the_session_and_then_for_its_delay() {
    let mut it = Clocked::running(Restart::Always);
    assert_eq!(it.on(Event::Reaped(1)), Some(Effect::Sweep));
    it.now = 2000;
    assert_eq!((it.on(Event::Timer), it.life.treatment()), (None, Treatment::Terminate));
    assert_eq!((it.on(Event::SessionEmpty), it.life.deadline()), (None, Some(100)));
    assert_eq!((it.on(Event::Timer), it.life.recent_exits.len()), (Some(Effect::Spawn), 1));
}

#[test]
fn leftovers_are_killed_after_the_grace_and_then_given_up() {
    let mut it = Clocked::running(Restart::Always);
    it.on(Event::Reaped(1));
    it.now = 3000;
    assert_eq!((it.on(Event::Timer), it.life.treatment()), (Some(Effect::Kill), Treatment::Kill));
    it.now += KILL_PATIENCE_MS;
    assert_eq!((it.on(Event::Timer), it.life.state()), (None, RunState::Restarting));
    assert_eq!(it.on(Event::Timer), Some(Effect::Spawn));
}

#[test]
fn a_request_ends_leftovers_first() {
    for restart in [Restart::No, Restart::Always] {
        for (request, then) in [
            (Event::Stop { grace_ms: 10 }, None),
            (Event::Restart { grace_ms: 10 }, Some(Effect::Spawn)),
            (Event::Start, Some(Effect::Spawn)),
        ] {
            let mut it = Clocked::running(restart);
            it.on(Event::Reaped(1));
            assert_eq!(it.life.treatment() == Treatment::Spare, restart == Restart::No);
            assert_eq!(it.on(request), Some(Effect::Sweep));
            assert_eq!(it.life.treatment(), Treatment::Terminate);
            assert!(it.life.is_sweeping() && !it.life.is_at_rest());
            assert_eq!(it.on(Event::SessionEmpty), then);
            assert_eq!(it.life.is_at_rest(), then.is_none());
            assert_eq!(it.life.has_session(), then.is_some());
        }
    }
}

#[test]
fn a_request_comes_to_the_same_before_and_after_the_session_is_found_empty() {
    use Event::{SessionEmpty, Start, Stop};
    for restart in [Restart::No, Restart::Always] {
        for request in [Start, Stop { grace_ms: 0 }, Event::Restart { grace_ms: 5 }] {
            let outcomes = [[request, SessionEmpty], [SessionEmpty, request]].map(|events| {
                let mut it = Clocked::running(restart);
                it.on(Event::Reaped(1));
                for event in events {
                    it.on(event);
                }
                (it.life.phase, it.life.restart_count)
            });
            assert_eq!(outcomes[0], outcomes[1], "{request:?}");
        }
    }
}

#[test]
fn a_stop_kills_after_its_grace_and_then_gives_up() {
    let mut it = Clocked::running(Restart::No);
    it.on(Event::Restart { grace_ms: 500 });
    assert_eq!(it.on(Event::Stop { grace_ms: 9000 }), None);
    it.now = 500;
    assert_eq!(it.on(Event::Timer), Some(Effect::Kill));
    it.now += KILL_PATIENCE_MS;
    assert_eq!((it.on(Event::Timer), it.life.state()), (None, RunState::Stopped));
}

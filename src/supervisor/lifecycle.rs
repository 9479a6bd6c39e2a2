//! What each event means for a harness. The caller owns the clock and the processes.

use crate::config::definition::Restart;
use crate::protocol::RunState;

/// This many exits within the window make a harness flapping.
const FLAP_EXITS: usize = 3;
const FLAP_WINDOW_MS: u64 = 10_000;
const FIRST_BACKOFF_MS: u64 = 1000;
const BACKOFF_TRIES: u32 = 5;
/// After a run this long, the back-off starts from the beginning.
const STEADY_MS: u64 = 300_000;
/// How long a process may outlive SIGKILL before it is left behind. It may be another user's.
const KILL_PATIENCE_MS: u64 = 5000;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Phase {
    #[default]
    Stopped,
    Running,
    /// Lasts until the program and the rest of its session have gone.
    Stopping {
        deadline: u64,
        killed: bool,
        then_start: bool,
    },
    Exited,
    Restarting {
        at: u64,
    },
    Failed,
}

/// What a program that was not stopped may have left in its session. In `Phase::Stopping` it is
/// `None`, since that phase sees to the session itself. It is apart from the phase, so that the
/// states that clients see do not depend on whether the session has been looked at yet.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Leftovers {
    #[default]
    None,
    /// They live on until the next stop or start.
    Spared,
    /// Nothing starts, and no request is answered, until they have gone.
    Ending { deadline: u64, killed: bool, then: Then },
}

/// What follows the end of the leftovers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Then {
    /// What the phase says: rest, or a restart by policy.
    Nothing,
    Start,
    Restart,
}

/// What to do with the processes that are found in the session.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Treatment {
    Spare,
    Terminate,
    Kill,
}

#[derive(Clone, Copy, Debug)]
pub enum Event {
    Start,
    Stop {
        grace_ms: u64,
    },
    Restart {
        grace_ms: u64,
    },
    /// Only a reap ends a run: a live program may close its terminal.
    Reaped(i32),
    /// The status is 126 or 127. `asked` says that a user is waiting to hear.
    SpawnFailed {
        code: i32,
        asked: bool,
    },
    SessionEmpty,
    Timer,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Effect {
    Spawn,
    /// Send the stop signal.
    Terminate,
    /// Give what is left of the session its `treatment`, and report when it is empty.
    Sweep,
    Kill,
}

#[derive(Clone, Copy)]
pub struct Policy {
    pub restart: Restart,
    pub delay_ms: u64,
    /// For leftovers, when no request says.
    pub grace_ms: u64,
}

#[derive(Clone, Debug, Default)]
pub struct Lifecycle {
    pub phase: Phase,
    pub leftovers: Leftovers,
    pub last_exit_code: Option<i32>,
    pub restart_count: u64,
    pub started_ms: u64,
    pub recent_exits: Vec<u64>,
    /// Restarts made with a back-off; above 0 the harness is flapping.
    pub tries: u32,
}

impl Lifecycle {
    pub fn state(&self) -> RunState {
        match self.phase {
            Phase::Stopped => RunState::Stopped,
            Phase::Running => RunState::Running,
            Phase::Stopping { .. } => RunState::Stopping,
            Phase::Exited => RunState::Exited,
            Phase::Restarting { .. } => RunState::Restarting,
            Phase::Failed => RunState::Failed,
        }
    }

    pub fn is_running(&self) -> bool {
        self.phase == Phase::Running
    }

    pub fn is_stopping(&self) -> bool {
        matches!(self.phase, Phase::Stopping { .. })
    }

    /// Nothing runs, and nothing will until someone asks.
    pub fn is_at_rest(&self) -> bool {
        matches!(self.phase, Phase::Stopped | Phase::Exited | Phase::Failed) && !self.is_sweeping()
    }

    /// Whether a request is waiting for the end of the leftovers.
    pub fn is_sweeping(&self) -> bool {
        match (self.phase, self.leftovers) {
            (Phase::Restarting { .. }, Leftovers::Ending { then: Then::Nothing, .. }) => false,
            (_, leftovers) => matches!(leftovers, Leftovers::Ending { .. }),
        }
    }

    pub fn starts_after_sweep(&self) -> bool {
        matches!(self.leftovers, Leftovers::Ending { then: Then::Start | Then::Restart, .. })
    }

    pub fn is_flapping(&self, now: u64) -> bool {
        self.tries > 0 && !self.is_steady(now)
    }

    fn is_steady(&self, now: u64) -> bool {
        self.phase == Phase::Running && now.saturating_sub(self.started_ms) >= STEADY_MS
    }

    /// Whether the latest run's session may still have a member that concerns us.
    pub fn has_session(&self) -> bool {
        self.phase == Phase::Running || self.is_stopping() || self.leftovers != Leftovers::None
    }

    pub fn treatment(&self) -> Treatment {
        match (self.phase, self.leftovers) {
            (Phase::Stopping { killed, .. }, _) | (_, Leftovers::Ending { killed, .. }) => {
                if killed { Treatment::Kill } else { Treatment::Terminate }
            }
            _ => Treatment::Spare,
        }
    }

    /// When `Timer` is next due.
    pub fn deadline(&self) -> Option<u64> {
        if let Leftovers::Ending { deadline, .. } = self.leftovers {
            return Some(deadline);
        }
        match self.phase {
            Phase::Stopping { deadline: at, .. } | Phase::Restarting { at } => Some(at),
            _ => None,
        }
    }

    pub fn on(&mut self, event: Event, policy: Policy, now: u64) -> Option<Effect> {
        use {Effect::*, Phase::*};
        let due = self.deadline().is_some_and(|deadline| now >= deadline);
        if self.leftovers != Leftovers::None {
            return self.on_with_leftovers(event, due, policy, now);
        }
        let again = matches!(event, Event::Restart { .. });
        if let Event::Reaped(code) | Event::SpawnFailed { code, .. } = event {
            self.last_exit_code = Some(code);
        }
        let (phase, effect) = match (self.phase, event) {
            (Running, Event::Stop { grace_ms } | Event::Restart { grace_ms }) => {
                self.stop(now.saturating_add(grace_ms), again, now, Some(Terminate))
            }
            // The latest request decides what follows, and the shortest grace holds.
            (
                Stopping { deadline, killed: false, .. },
                Event::Stop { grace_ms } | Event::Restart { grace_ms },
            ) => self.stop(deadline.min(now.saturating_add(grace_ms)), again, now, None),
            (
                Stopping { deadline, killed, .. },
                Event::Start | Event::Stop { .. } | Event::Restart { .. },
            ) => {
                let then_start = !matches!(event, Event::Stop { .. });
                (Stopping { deadline, killed, then_start }, None)
            }
            (Stopping { .. }, Event::Reaped(_)) => (self.phase, Some(Sweep)),
            (Stopping { killed: false, then_start, .. }, Event::Timer) if due => {
                self.stop(now, then_start, now, None)
            }
            (Stopping { then_start, .. }, Event::SessionEmpty) => self.end_stop(then_start, now),
            (Stopping { then_start, .. }, Event::Timer) if due => self.end_stop(then_start, now),

            (Running, Event::SpawnFailed { asked: true, .. }) => (Failed, None),
            (Running, Event::SpawnFailed { code, .. }) => {
                (self.after_exit(code, policy, now), None)
            }
            (Running, Event::Reaped(code)) => {
                let phase = self.after_exit(code, policy, now);
                let deadline = now.saturating_add(policy.grace_ms);
                self.leftovers = match phase {
                    Restarting { .. } => {
                        Leftovers::Ending { deadline, killed: false, then: Then::Nothing }
                    }
                    _ => Leftovers::Spared,
                };
                (phase, Some(Sweep))
            }
            (Restarting { .. }, Event::Timer) if due => {
                self.restart_count += 1;
                self.started_ms = now;
                (Running, Some(Spawn))
            }
            (Restarting { .. } | Failed, Event::Stop { .. }) => {
                self.tries = 0;
                (Stopped, None)
            }
            (
                Stopped | Exited | Restarting { .. } | Failed,
                Event::Start | Event::Restart { .. },
            ) => self.start_afresh(again, now),
            // A repeated request or an early timer changes nothing.
            _ => (self.phase, None),
        };
        self.phase = phase;
        effect
    }

    /// No program runs, and none starts until the session is empty.
    fn on_with_leftovers(
        &mut self,
        event: Event,
        due: bool,
        policy: Policy,
        now: u64,
    ) -> Option<Effect> {
        let (deadline, killed, then) = match self.leftovers {
            Leftovers::Ending { deadline, killed, then } => (deadline, killed, then),
            Leftovers::None | Leftovers::Spared => (u64::MAX, false, Then::Nothing),
        };
        // As in any stop, the latest request decides what follows, and the shortest grace holds.
        let (grace_ms, then) = match event {
            Event::Stop { grace_ms } => {
                if self.phase != Phase::Exited {
                    self.phase = Phase::Stopped;
                    self.tries = 0;
                }
                (grace_ms, Then::Nothing)
            }
            Event::Restart { grace_ms } => (grace_ms, Then::Restart),
            Event::Start => (policy.grace_ms, Then::Start),
            Event::Timer if due && !killed => (0, then),
            Event::Timer if due => return self.end_leftovers(then, now),
            Event::SessionEmpty => return self.end_leftovers(then, now),
            Event::Timer | Event::Reaped(_) | Event::SpawnFailed { .. } => return None,
        };
        let grace_ends = deadline.min(now.saturating_add(grace_ms));
        let (deadline, killed, effect) = match killed {
            true => (deadline, true, None),
            false if grace_ends <= now => (now + KILL_PATIENCE_MS, true, Some(Effect::Kill)),
            false => (grace_ends, false, Some(Effect::Sweep)),
        };
        self.leftovers = Leftovers::Ending { deadline, killed, then };
        effect
    }

    fn end_leftovers(&mut self, then: Then, now: u64) -> Option<Effect> {
        self.leftovers = Leftovers::None;
        if then == Then::Nothing {
            return None;
        }
        let (phase, effect) = self.start_afresh(then == Then::Restart, now);
        self.phase = phase;
        effect
    }

    fn stop(
        &mut self,
        deadline: u64,
        then_start: bool,
        now: u64,
        gently: Option<Effect>,
    ) -> (Phase, Option<Effect>) {
        self.tries = 0;
        let killed = deadline <= now;
        let deadline = if killed { now + KILL_PATIENCE_MS } else { deadline };
        (
            Phase::Stopping { deadline, killed, then_start },
            if killed { Some(Effect::Kill) } else { gently },
        )
    }

    fn end_stop(&mut self, then_start: bool, now: u64) -> (Phase, Option<Effect>) {
        if then_start { self.start_afresh(true, now) } else { (Phase::Stopped, None) }
    }

    fn start_afresh(&mut self, counts: bool, now: u64) -> (Phase, Option<Effect>) {
        self.recent_exits.clear();
        self.tries = 0;
        self.started_ms = now;
        self.restart_count += u64::from(counts);
        (Phase::Running, Some(Effect::Spawn))
    }

    fn after_exit(&mut self, code: i32, policy: Policy, now: u64) -> Phase {
        if policy.restart == Restart::No || policy.restart == Restart::OnFailure && code == 0 {
            self.tries = 0;
            return Phase::Exited;
        }
        if self.is_steady(now) {
            self.tries = 0;
        }
        self.recent_exits.retain(|&at| now - at < FLAP_WINDOW_MS);
        self.recent_exits.push(now);
        if self.tries == 0 && self.recent_exits.len() < FLAP_EXITS {
            return Phase::Restarting { at: now + policy.delay_ms };
        }
        if self.tries == BACKOFF_TRIES {
            return Phase::Failed;
        }
        self.tries += 1;
        Phase::Restarting { at: now + policy.delay_ms.max(FIRST_BACKOFF_MS << (self.tries - 1)) }
    }
}

#[cfg(test)]
mod tests;

//! Whether a harness is ready for those that depend on it. Each run is looked at until it is, and
//! never afterwards. A timeout only tells whoever waits: the looks go on, further apart.

use super::probe::{Probe, Try};
use super::{Harness, Registration};
use crate::config::ready::Sign;
use crate::keeper::{Key, Run};
use crate::protocol::Change;
use crate::server::reactor::earliest;
use crate::server::services::Services;
use crate::supervisor::lifecycle::Phase;

impl Harness {
    /// With no `ready`, it is enough that its program has started.
    pub fn is_ready(&self) -> bool {
        let has_sign = self.definition.ready.is_some();
        let is_due_for_change = self.turn.holds_stop()
            || self.life.starts_after_sweep()
            || self.registration != Registration::Registered;
        match self.life.phase {
            _ if is_due_for_change || self.is_starting() => false,
            Phase::Running | Phase::Exited if has_sign => self.readiness.is_met,
            Phase::Running | Phase::Exited | Phase::Restarting { .. } => {
                !has_sign && self.failure.is_none()
            }
            _ => false,
        }
    }

    /// It has ended well, and others need not have it run again.
    pub(super) fn has_done_its_work(&self) -> bool {
        self.life.phase == Phase::Exited
            && self.is_ready()
            && (self.definition.ready.is_some() || self.life.last_exit_code == Some(0))
    }

    /// For a new run, or a new `ready`.
    pub(super) fn forget_sign(&mut self, services: &mut Services) {
        self.readiness.is_met = false;
        self.stop_looking(services);
    }

    /// For a run that has ended by itself.
    pub(super) fn judge_exit(&mut self, code: i32) {
        self.readiness.is_met = match self.definition.sign() {
            Some(&Sign::Exit(wanted)) => code == i32::from(wanted),
            // The line may have been among its last.
            _ => code == 0 && (self.readiness.is_met || self.console.has_ready_line()),
        };
    }

    /// Its part of a turn. Returns when to come back.
    pub(super) fn advance_readiness(
        &mut self,
        services: &mut Services,
        buffer: &mut [u8],
    ) -> Option<u64> {
        let timeout_ms = self.definition.ready.as_ref()?.timeout_ms();
        let now = services.now();
        let mut next_look = None;
        if !self.readiness.is_met && self.is_running() && self.console.source.is_some() {
            if self.readiness.deadline.is_none()
                && !self.readiness.is_overdue
                && timeout_ms.is_some()
            {
                self.readiness.deadline = timeout_ms.map(|ms| now + ms);
                services.keeper.mark(Key::Harness(self.id().0));
            }
            next_look = self.look_for_sign(services, buffer);
        }
        if self.readiness.is_met || !self.is_running() {
            self.stop_looking(services);
        }
        if self.readiness.is_met || self.life.is_at_rest() || self.life.is_stopping() {
            self.readiness.allow_more_time();
        }
        self.readiness.is_overdue |= self.readiness.deadline.take_if(|at| now >= *at).is_some();
        self.announce_readiness(services);
        earliest([next_look, self.readiness.deadline])
    }

    fn look_for_sign(&mut self, services: &mut Services, buffer: &mut [u8]) -> Option<u64> {
        let now = services.now();
        match self.definition.sign()? {
            Sign::Exit(_) => None,
            Sign::Log(regex) => {
                let has_more = self.console.look_for_ready_line(regex);
                self.readiness.is_met = self.console.has_ready_line();
                has_more.then_some(now)
            }
            _ if self.is_starting() => None,
            sign => {
                let taken = self.readiness.probe.take();
                let mut probe = taken.unwrap_or_else(|| Box::new(Probe::new(self.id(), now)));
                match probe.advance(self.readiness.is_overdue, services, buffer) {
                    Some(Try::Passed) => self.readiness.is_met = true,
                    // Waiting will hardly bring a command that is not there.
                    Some(Try::Impossible) => self.readiness.is_overdue = true,
                    Some(Try::Failed) | None => {}
                }
                if !self.readiness.is_met {
                    probe.try_if_due(sign, |services| self.describe_launch(services), services);
                }
                let due = probe.due(now).filter(|_| !self.readiness.is_met);
                self.readiness.probe = Some(probe);
                due
            }
        }
    }

    fn stop_looking(&mut self, services: &mut Services) {
        self.console.forget_ready_line();
        if let Some(mut probe) = self.readiness.probe.take() {
            probe.end_try(services);
        }
    }

    /// What the keeper knows of a probe's command.
    pub(super) fn hear_of_probe(&mut self, run: Run) {
        if let Some(probe) = &mut self.readiness.probe {
            probe.hear(run);
        }
    }

    pub(super) fn announce_readiness(&mut self, services: &mut Services) {
        if self.definition.ready.is_none() {
            return;
        }
        let (ready, overdue) = (self.is_ready(), self.readiness.is_overdue);
        if std::mem::replace(&mut self.readiness.announced, (ready, overdue)) != (ready, overdue) {
            self.turn.has_news = true;
            services.keeper.mark(Key::Harness(self.id().0));
            services.emit(self.name(), Change::ReadinessChanged { ready, overdue });
        }
    }

    /// Why it is overdue.
    pub(super) fn readiness_problem(&self) -> Option<String> {
        let ready = self.definition.ready.as_ref().filter(|_| self.readiness.is_overdue)?;
        let probe = self.readiness.probe.as_ref();
        if let Some(error) = probe.and_then(|probe| probe.failure.as_ref()) {
            return Some(format!("its check has failed: {}", error.message));
        }
        let seconds = ready.timeout_ms().unwrap_or(0) as f64 / 1e3;
        let said = probe.and_then(|probe| probe.said.as_ref()).map(|said| format!(" ({said})"));
        let awaited = ready.sign.awaited();
        Some(format!(
            "timed out after {seconds}s of waiting for {awaited}{}",
            said.unwrap_or_default()
        ))
    }
}

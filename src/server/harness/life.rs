//! A harness's turn, and carrying out what its lifecycle decides.

use super::process::Process;
use super::serial::Serial;
use super::source::Source;
use super::sweep::Sweep;
use super::{Harness, Registration, Starting};
use crate::config::state::Run;
use crate::keeper::Key;
use crate::protocol::{Change, Close, Reason, RunState};
use crate::server::alerts::News;
use crate::server::reactor::{Task, earliest};
use crate::server::services::Services;
use crate::server::viewer::Ending;
use crate::supervisor::lifecycle::{Effect, Event, Leftovers, Phase, Policy};

/// How long a viewer of a harness that is being removed has to take the last output.
const LAST_LOOK_MS: u64 = 1000;

impl Harness {
    pub(super) fn take_turn(&mut self, services: &mut Services, buffer: &mut [u8]) {
        self.advance_serial(services);
        if let Some(code) = self.console.take_exit(services, buffer) {
            services.emit(self.name(), Change::HarnessExited { code });
            self.start_again_if_refused(code, services);
            self.keep_as_zombie_if_wanted(code, services);
            self.console.end_activity(services);
            self.console.take_news();
            self.post(News::Exit(code), services);
            self.on(Event::Reaped(code), services);
            if self.hangs_up && self.life.is_stopping() {
                self.on(Event::SessionEmpty, services);
            }
        }
        self.advance_sweep(services, buffer);
        if self.life.deadline().is_some_and(|deadline| services.now() >= deadline) {
            self.on(Event::Timer, services);
        }
        self.launch_if_due(services);
        let task = Task::Harness(self.id());
        self.cleaner.take_if(|removal| removal.advance(task, services.reactor.workers()));
        self.agent.advance(&services.paths, &self.agent_link, task, services.reactor.workers());
        let console = self.console.take_turn(services, buffer);
        let look = self.follow_conversation(services);
        let window = self.advance_window(services);
        let readiness = self.advance_readiness(services, buffer);
        if let Some(news) = self.console.take_news() {
            self.post(news, services);
        }
        let sweep = self.sweep.as_ref().and_then(Sweep::due);
        let copy = self.screen_copy.advance(&mut self.console, services);
        let serial = self.console.serial().and_then(Serial::due);
        let kept = self.advance_kept(services);
        let next = earliest([
            console,
            look,
            window,
            kept,
            readiness,
            self.life.deadline(),
            sweep,
            copy,
            serial,
        ]);
        services.reactor.schedule(Task::Harness(self.id()), next);
    }

    pub fn on(&mut self, event: Event, services: &mut Services) {
        let now = services.now();
        let was_stopping = self.life.is_stopping();
        let policy = Policy {
            restart: self.definition.restart(),
            delay_ms: self.definition.restart_delay_ms(),
            grace_ms: self.grace_ms(),
        };
        self.spare_if_kept(event, now);
        let effect = self.life.on(event, policy, now);
        self.turn.take_event(event);
        if let (Event::Reaped(code), false) = (event, was_stopping) {
            self.judge_exit(code);
        }
        let has_ended =
            was_stopping || matches!(event, Event::Reaped(_) | Event::SpawnFailed { .. });
        if has_ended && !self.life.is_stopping() {
            // The keeper needs the last screen, since no program is left to redraw it for a new loop.
            services.keeper.mark(Key::Screen(self.id().0));
            self.starting = None;
            self.turn.end_start();
            if let Some(old) = self.outdated.take() {
                self.forget_conversation_of(&old, services);
            }
            self.console.end_run(self.life.last_exit_code, services);
        }
        if !self.life.has_session() || effect == Some(Effect::Spawn) {
            self.sweep = None;
        }
        services.keeper.mark(Key::Harness(self.id().0));
        services.reactor.wake(Task::Harness(self.id()));
        match effect {
            Some(Effect::Spawn) => {
                self.begin_kept_run();
                let asked = was_stopping || !matches!(event, Event::Timer);
                self.starting = Some(Starting { asked });
                let has_dependencies = self.dependencies().next().is_some();
                self.turn.begin_start(has_dependencies);
                self.forget_sign(services);
                if asked {
                    self.readiness.allow_more_time();
                }
                if self.is_scratch() {
                    self.launch_if_due(services);
                }
            }
            Some(effect) => self.wind_down(effect, services),
            None => {}
        }
        self.announce_state(services);
        self.announce_readiness(services);
        self.release_if_at_rest(services);
    }

    pub(super) fn announce_state(&mut self, services: &mut Services) {
        let to = match self.life.state() {
            RunState::Running if self.turn.waits_for().is_some() => RunState::Waiting,
            RunState::Running if self.is_starting() => return,
            state => state,
        };
        let from = std::mem::replace(&mut self.announced, to.clone());
        if from != to && self.is_announced() {
            services.emit(self.name(), Change::HarnessStateChanged { from, to });
        }
    }

    /// Carries out a step of a stop.
    fn wind_down(&mut self, effect: Effect, services: &mut Services) {
        if let Some(following) = &mut self.following {
            following.look_now();
        }
        let id = self.id();
        let signal = self.running_definition().stop_signal();
        let is_over = |source: &&mut Source| source.process().is_some_and(Process::is_over);
        let running = self.console.source.as_mut().filter(|source| !is_over(source));
        match (effect, running, &mut self.sweep) {
            (Effect::Terminate, Some(source), _) => {
                source.terminate(id, &signal, &mut services.keeper);
            }
            (Effect::Kill, Some(source), _) => source.kill(id, &mut services.keeper),
            (_, _, Some(sweep)) => sweep.look_soon(services.now()),
            // Its start had not reached the keeper, so there is nothing to stop.
            (_, _, None) => return self.on(Event::SessionEmpty, services),
        }
        if self.life.is_stopping() {
            // A program cannot end while its output stays unread.
            self.console.held_for = None;
            self.console.logs.hurry();
        }
    }

    fn advance_sweep(&mut self, services: &mut Services, buffer: &mut [u8]) {
        if !self.sweep.as_ref().is_some_and(Sweep::is_looking) {
            return;
        }
        let task = Task::Harness(self.id());
        let signal = self.running_definition().stop_signal();
        let treatment = self.life.treatment();
        if let Some(sweep) = &mut self.sweep
            && sweep.advance(treatment, &signal, &self.scratch_dir, task, &services.reactor)
            && self.console.drain(services, buffer)
        {
            self.sweep = None;
            self.on(Event::SessionEmpty, services);
        }
    }

    /// What a later server needs in order to find this run.
    pub fn stored_run(&self) -> Option<Run> {
        self.sweep.as_ref().map(Sweep::stored)
    }

    /// Takes what is left of an earlier server's run as its own, for the next start or stop to end.
    pub fn inherit_run(&mut self, run: &Run) {
        self.sweep = Sweep::of_stored(run);
        if self.sweep.is_some() {
            self.life.leftovers = Leftovers::Spared;
        }
    }

    /// With no run to come, viewers, readers and waiters are let go once they have seen it all.
    pub fn release_if_at_rest(&mut self, services: &mut Services) {
        if !self.life.is_at_rest() {
            return services.viewers.go_on(self.id());
        }
        let (reason, deadline) = match (self.registration, self.life.phase) {
            (Registration::Leaving, _) => (Reason::Removed, Some(services.now() + LAST_LOOK_MS)),
            (_, Phase::Stopped) => (Reason::Stopped, None),
            _ => (Reason::Exited, None),
        };
        let code = self.life.last_exit_code;
        let gone = self.registration != Registration::Registered || self.is_about_to_close();
        if !self.awaits_key() {
            services.viewers.end(self.id(), Ending { reason, code, gone, deadline });
        }
        let close = Close { code, gone, ..Close::because(reason) };
        services.end_errands(&close, |errand| errand.to == self.id());
        self.console.end_requests(code);
        if let Some(pid) = self.place.pid() {
            services.clients.ping_stand_in(pid);
        }
    }
}

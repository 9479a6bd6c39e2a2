//! What a harness tells of itself.

use super::serial::Serial;
use super::source::Source;
use super::{Harness, Owner};
use crate::config::bytes::Bytes;
use crate::config::ready::Sign;
use crate::protocol::{Info, Provenance, START_UNDER_WAY, Status};
use crate::server::services::Services;
use crate::sys::clock;
use crate::sys::foreground::Foreground;
use crate::text;

impl Harness {
    pub fn status(&self, now: u64) -> Status {
        Status {
            state: self.announced.clone(),
            suspended: self
                .console
                .source
                .as_ref()
                .and_then(Source::process)
                .is_some_and(|it| it.suspended),
            disconnected: self.console.serial().is_some_and(Serial::is_disconnected),
            last_exit_code: self.life.last_exit_code,
            attention: self.console.attention(),
            flapping: self.life.is_flapping(now),
            config_changed: self.outdated.is_some(),
            waits_for: self.turn.waits_for().map(String::from),
            ready: self.definition.ready.is_some().then(|| self.is_ready()),
        }
    }

    pub fn info(&self, services: &Services) -> Info {
        let now = services.now();
        let Status {
            state,
            last_exit_code,
            attention,
            flapping,
            config_changed,
            suspended,
            disconnected,
            waits_for,
            ready,
        } = self.status(now);
        let console = &self.console;
        let (cols, rows) = console.terminal.size();
        let failure = self.failure.as_ref().map(|error| error.message.clone());
        let foreground = self.foreground();
        Info {
            name: self.name().into(),
            state,
            provenance: match self.owner {
                Owner::Scratch if self.kept.is_some() => Provenance::Kept,
                Owner::Scratch => Provenance::Scratch,
                Owner::Config => Provenance::Config,
                Owner::Project(_) => Provenance::Project,
            },
            project: self.project().map(String::from),
            kind: self.running_definition().kind().into(),
            command: self.running_definition().argv(),
            workdir: Bytes::of(self.workdir()),
            pid: console.source.as_ref().and_then(|source| source.process()?.listed_pid()),
            last_exit_code,
            restart: self.definition.restart_name().into(),
            restart_count: self.life.restart_count,
            enabled: self.definition.is_enabled(),
            flapping,
            config_changed,
            cols,
            rows,
            viewers: services.viewers.of(self.id()).count(),
            title: console.terminal.title().map(String::from),
            attention,
            idle_s: console.quiet_ms(now) / 1000,
            started_at: self.started_at.map(text::timestamp),
            scratch_dir: Bytes::of(&self.scratch_dir),
            age_s: self.started_at.map(|at| clock::unix_s().saturating_sub(at)),
            description: self.definition.description.clone(),
            label: self.label.clone(),
            problem: ((self.is_starting() && waits_for.is_none()).then(|| START_UNDER_WAY.into()))
                .or(failure)
                .or_else(|| self.readiness_problem())
                .or_else(|| self.resuming_problem())
                .or_else(|| console.serial()?.problem())
                .or_else(|| self.kept.as_ref()?.problem.clone())
                .or_else(|| console.logs.problem(now)),
            suspended,
            disconnected,
            zombie: self.is_zombie(),
            session: self.place.session.clone(),
            session_label: self.place.session_label.clone(),
            session_pid: self.place.pid().filter(|&pid| services.clients.has_stand_in(pid)),
            window: self.place.number,
            cwd: foreground
                .and_then(Foreground::folder)
                .map(Bytes::of)
                .or_else(|| self.last_folder()),
            foreground: foreground.and_then(Foreground::name),
            conversation: self.conversation.clone(),
            activity: console.activity(now),
            depends_on: self.dependencies().collect(),
            waits_for,
            ready,
            ready_when: self.definition.sign().map(Sign::awaited),
            overdue: self.readiness.is_overdue,
            host: None,
        }
    }

    /// Of a program that is running.
    pub fn foreground(&self) -> Option<Foreground> {
        self.console.source.as_ref()?.foreground()
    }
}

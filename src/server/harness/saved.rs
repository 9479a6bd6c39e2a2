//! A harness and its lifecycle, to and from a snapshot.

use std::io;

use super::kept_window::KeptWindow;
use super::readiness::Readiness;
use super::sweep::Sweep;
use super::turn::Turn;
use super::{Console, Environment, Harness, Owner, Place, Registration, Starting};
use crate::config::bytes::Bytes;
use crate::server::clients::Caller;
use crate::server::reactor::Reactor;
use crate::server::snapshot::{self, Inherited, Kept};
use crate::server::storage::AgentChoice;
use crate::server::storage::folders::Removal;
use crate::supervisor::lifecycle::{Leftovers, Lifecycle, Phase, Then};
use crate::terminal::Terminal;

impl Harness {
    /// Without its emulator.
    pub(super) fn save(&self, kept: &mut Kept) -> snapshot::Harness {
        snapshot::Harness {
            owner: match &self.owner {
                Owner::Scratch => snapshot::Owner::Scratch,
                Owner::Config => snapshot::Owner::Config,
                Owner::Project(name) => snapshot::Owner::Project(name.clone()),
            },
            registration: match self.registration {
                Registration::Registered => snapshot::Registration::Registered,
                Registration::UntilExit => snapshot::Registration::UntilExit,
                Registration::Leaving => snapshot::Registration::Leaving,
                Registration::Gone => snapshot::Registration::Gone,
            },
            label: self.label.clone(),
            renamed_from: self.renamed_from.clone(),
            hangs_up: self.hangs_up,
            kept: self.kept.as_deref().map(KeptWindow::save),
            place: Some(self.place.save()),
            definition: self.definition.clone(),
            outdated: self.outdated.clone(),
            environment: self.environment.save(),
            scratch_dir: Bytes::of(&self.scratch_dir),
            agent_link: Bytes::of(&self.agent_link),
            stopped_by_user: self.stopped_by_user,
            life: save_life(&self.life),
            turn: self.turn.save(),
            readiness: self.readiness.save(),
            failure: self.failure.clone(),
            removing: self.cleaner.as_ref().map(|removal| Bytes::of(removal.path())),
            started_at: self.started_at,
            runs: self.runs,
            starting: self.starting.map(|Starting { asked }| snapshot::Starting {
                asked,
                announced: self.announced.clone(),
            }),
            callers: self.callers.iter().map(|(caller, reused)| (caller.save(), *reused)).collect(),
            console: self.console.save(kept),
            session: self.sweep.as_ref().map(Sweep::save),
            conversation: self.conversation.clone(),
            resuming: self.save_resuming(),
        }
    }

    pub(super) fn restore(
        saved: snapshot::Harness,
        terminal: Terminal,
        reactor: &Reactor,
        inherited: &mut Inherited,
    ) -> io::Result<Self> {
        let life = restore_life(saved.life);
        let restore_caller = |(caller, reused)| (Caller::restore(caller), reused);
        let sweep = saved.session.map(Sweep::restore).or_else(|| {
            let Some(snapshot::Source::Process(process)) = &saved.console.source else {
                return None;
            };
            Some(Sweep::restore_from(process))
        });
        let owner = match saved.owner {
            snapshot::Owner::Scratch => Owner::Scratch,
            snapshot::Owner::Config => Owner::Config,
            snapshot::Owner::Project(name) => Owner::Project(name),
        };
        let place = saved.place.map(Place::restore);
        let place = place.unwrap_or_else(|| Place {
            session_label: saved.label.clone(),
            ..Place::first_of(owner.project(), &saved.console.name)
        });
        let mut harness = Self {
            conversation: saved.conversation,
            following: None,
            was_refused: false,
            sweep,
            has_unstored_run: false,
            place,
            owner,
            registration: match saved.registration {
                snapshot::Registration::Registered => Registration::Registered,
                snapshot::Registration::UntilExit => Registration::UntilExit,
                snapshot::Registration::Leaving => Registration::Leaving,
                snapshot::Registration::Gone => Registration::Gone,
            },
            label: saved.label,
            renamed_from: saved.renamed_from,
            hangs_up: saved.hangs_up,
            kept: saved.kept.map(|it| KeptWindow::restore(it).into()),
            definition: saved.definition,
            outdated: saved.outdated,
            environment: Environment::restore(saved.environment),
            scratch_dir: saved.scratch_dir.path().into(),
            agent_link: saved.agent_link.path().into(),
            agent: AgentChoice::default(),
            stopped_by_user: saved.stopped_by_user,
            runs: saved.runs,
            starting: saved.starting.as_ref().map(|it| Starting { asked: it.asked }),
            announced: saved.starting.map_or(life.state(), |starting| starting.announced),
            callers: saved.callers.into_iter().map(restore_caller).collect(),
            screen_copy: Default::default(),
            life,
            turn: Turn::restore(saved.turn),
            readiness: Readiness::restore(saved.readiness),
            failure: saved.failure,
            stdin: None,
            cleaner: saved.removing.map(|aside| Removal::resume(aside.path())),
            started_at: saved.started_at,
            console: Console::restore(saved.console, terminal, reactor, inherited)?,
        };
        harness.restore_resuming(saved.resuming);
        Ok(harness)
    }
}

fn save_life(life: &Lifecycle) -> snapshot::Lifecycle {
    snapshot::Lifecycle {
        phase: match life.phase {
            Phase::Stopped => snapshot::Phase::Stopped,
            Phase::Running => snapshot::Phase::Running,
            Phase::Stopping { deadline, killed, then_start } => {
                snapshot::Phase::Stopping { deadline, killed, then_start }
            }
            Phase::Exited => snapshot::Phase::Exited,
            Phase::Restarting { at } => snapshot::Phase::Restarting { at },
            Phase::Failed => snapshot::Phase::Failed,
        },
        last_exit_code: life.last_exit_code,
        restart_count: life.restart_count,
        started_ms: life.started_ms,
        recent_exits: life.recent_exits.clone(),
        tries: life.tries,
        leftovers: match life.leftovers {
            Leftovers::None => None,
            Leftovers::Spared => Some(snapshot::Leftovers::Spared),
            Leftovers::Ending { deadline, killed, then } => {
                let then = match then {
                    Then::Nothing => snapshot::Then::Nothing,
                    Then::Start => snapshot::Then::Start,
                    Then::Restart => snapshot::Then::Restart,
                };
                Some(snapshot::Leftovers::Ending { deadline, killed, then })
            }
        },
    }
}

fn restore_life(saved: snapshot::Lifecycle) -> Lifecycle {
    Lifecycle {
        phase: match saved.phase {
            snapshot::Phase::Stopped => Phase::Stopped,
            snapshot::Phase::Running => Phase::Running,
            snapshot::Phase::Stopping { deadline, killed, then_start } => {
                Phase::Stopping { deadline, killed, then_start }
            }
            snapshot::Phase::Exited => Phase::Exited,
            snapshot::Phase::Restarting { at } => Phase::Restarting { at },
            snapshot::Phase::Failed => Phase::Failed,
        },
        last_exit_code: saved.last_exit_code,
        restart_count: saved.restart_count,
        started_ms: saved.started_ms,
        recent_exits: saved.recent_exits,
        tries: saved.tries,
        leftovers: match saved.leftovers {
            None => Leftovers::None,
            Some(snapshot::Leftovers::Spared) => Leftovers::Spared,
            Some(snapshot::Leftovers::Ending { deadline, killed, then }) => {
                let then = match then {
                    snapshot::Then::Nothing => Then::Nothing,
                    snapshot::Then::Start => Then::Start,
                    snapshot::Then::Restart => Then::Restart,
                };
                Leftovers::Ending { deadline, killed, then }
            }
        },
    }
}

//! Requests that are answered once some harnesses have settled and the state is saved.

use super::clients::Caller;
use super::harness::registry::{Harnesses, removed_meanwhile};
use super::harness::{Harness, Owner};
use super::reactor::{ConnectionId, HarnessId};
use super::services::Services;
use super::snapshot;
use super::storage::Store;
use crate::error::{Code, Error, Result};
use crate::limits::HARNESSES;
use crate::protocol::Reply;
use crate::protocol::reply::{Applied, Failure, Removed, Settled};

#[derive(Default)]
pub struct Jobs(Vec<Job>);

struct Job {
    caller: Caller,
    awaited: Vec<HarnessId>,
    answer: Answer,
    /// It may have changed the state, so its answer waits for that to be stored.
    is_stored: bool,
    /// The version of the state once its harnesses had settled.
    version: Option<u64>,
}

#[derive(Clone)]
pub enum Answer {
    /// The info of the one harness that is awaited, as it is by then.
    Info,
    /// With its name.
    Removed(String),
    Applied(Applied),
}

impl Jobs {
    pub fn add(
        &mut self,
        caller: &Caller,
        awaited: Vec<HarnessId>,
        answer: Answer,
        is_stored: bool,
    ) -> Result<()> {
        if self.0.len() >= 2 * HARNESSES {
            let message = "too many requests are waiting; this one goes ahead unwatched";
            return Err(Error::new(Code::BadRequest, message).next("see `harness list`"));
        }
        self.0.push(Job { caller: caller.clone(), awaited, answer, is_stored, version: None });
        Ok(())
    }

    pub fn forget(&mut self, connection: ConnectionId) {
        self.0.retain(|job| job.caller.connection != connection);
    }

    /// Answers those that are done.
    pub fn finish(&mut self, harnesses: &Harnesses, store: &Store, services: &mut Services) {
        let is_busy = |&id: &HarnessId| harnesses.get(id).is_some_and(Harness::is_busy);
        let is_done = |job: &mut Job| {
            // So that each of thousands is looked at once. The first may be needed for the answer.
            while job.awaited.len() > 1 && job.awaited.pop_if(|id| !is_busy(id)).is_some() {}
            !job.awaited.last().is_some_and(is_busy)
                && (!job.is_stored
                    || store.has_settled(*job.version.get_or_insert(store.version())))
        };
        for job in self.0.extract_if(.., is_done) {
            let warning = store.problem.clone();
            let outcome = match job.answer {
                Answer::Info => {
                    let harness = job.awaited.first().and_then(|&id| harnesses.get(id));
                    settled(harness, warning, services)
                }
                Answer::Removed(name) => Ok(Reply::Removed(Removed { name, warning })),
                Answer::Applied(applied) => Ok(Reply::Applied(Applied {
                    warning,
                    ..with_outcome(applied, harnesses, services)
                })),
            };
            services.clients.answer(&job.caller, outcome);
        }
    }

    pub fn save(&self) -> Vec<snapshot::Job> {
        let save = |job: &Job| snapshot::Job {
            caller: job.caller.save(),
            awaited: job.awaited.iter().map(|id| id.0).collect(),
            answer: match job.answer.clone() {
                Answer::Info => snapshot::Answer::Info,
                Answer::Removed(name) => snapshot::Answer::Removed(name),
                Answer::Applied(applied) => snapshot::Answer::Applied(applied),
            },
        };
        self.0.iter().map(save).collect()
    }

    pub fn restore(saved: Vec<snapshot::Job>) -> Self {
        let restore = |job: snapshot::Job| Job {
            caller: Caller::restore(job.caller),
            awaited: job.awaited.into_iter().map(HarnessId).collect(),
            answer: match job.answer {
                snapshot::Answer::Info => Answer::Info,
                snapshot::Answer::Removed(name) => Answer::Removed(name),
                snapshot::Answer::Applied(applied) => Answer::Applied(applied),
            },
            is_stored: true,
            version: None,
        };
        Self(saved.into_iter().map(restore).collect())
    }
}

/// Adds how the file's harnesses are, now that their starts are over.
fn with_outcome(applied: Applied, harnesses: &Harnesses, services: &Services) -> Applied {
    let owner = applied.name.clone().map_or(Owner::Config, Owner::Project);
    let kept = || harnesses.all().filter(|it| it.is_kept_by(&owner));
    let failure =
        |it: &Harness| Some(Failure { name: it.name().into(), error: it.start_failure()?.clone() });
    Applied {
        harnesses: kept().map(|harness| harness.info(services)).collect(),
        failures: kept().filter_map(failure).collect(),
        ..applied
    }
}

fn settled(
    harness: Option<&Harness>,
    warning: Option<String>,
    services: &Services,
) -> Result<Reply> {
    let harness = harness.ok_or_else(removed_meanwhile)?;
    if let Some(error) = harness.start_failure() {
        return Err(error.clone());
    }
    // Nothing is stored of a scratchpad, so a failure to store does not concern it.
    let warning = warning.filter(|_| !harness.is_scratch());
    Ok(Reply::Settled(Settled { info: harness.info(services), warning }))
}

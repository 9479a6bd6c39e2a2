//! Requests that are answered once some harnesses have settled and the state is saved.

use super::clients::Caller;
use super::durable::{Changes, Durable};
use super::harness::Harness;
use super::harness::registry::{Harnesses, removed_meanwhile};
use super::reactor::{ConnectionId, HarnessId, Task};
use super::report::Report;
use super::services::Services;
use super::snapshot;
use crate::error::{Code, Error, Result};
use crate::limits::HARNESSES;
use crate::protocol::Reply;
use crate::protocol::reply::{Applied, Removed, Settled};
use crate::terminal::Budget;

/// A small answer, with its write.
const ANSWER_WORK: usize = 20_000;
/// Each this many that wait add a millisecond to the pause between looks at them all. With none,
/// an `rm` of thousands would look at each in each of thousands of rounds.
const JOBS_A_MS: usize = 64;

#[derive(Default)]
pub struct Jobs {
    waiting: Vec<Job>,
    /// Who has asked for the file that is being applied.
    awaits_plan: Option<Caller>,
    /// A long answer that is being written. The others wait behind it.
    report: Option<Report>,
    next_look: u64,
    /// A round has passed without a look.
    owes_look: bool,
}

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
        self.check_room()?;
        self.waiting.push(Job {
            caller: caller.clone(),
            awaited,
            answer,
            is_stored,
            version: None,
        });
        Ok(())
    }

    fn check_room(&self) -> Result<()> {
        if self.waiting.len() >= 2 * HARNESSES {
            let message = "too many requests are waiting; this one goes ahead unwatched";
            return Err(Error::new(Code::BadRequest, message).next("see `harness list`"));
        }
        Ok(())
    }

    pub fn await_plan(&mut self, caller: &Caller) -> Result<()> {
        self.check_room()?;
        self.awaits_plan = Some(caller.clone());
        Ok(())
    }

    /// The plan has been carried out.
    pub fn take_changes(&mut self, Changes { report, awaited }: Changes) {
        if let Some(caller) = self.awaits_plan.take() {
            let answer = Answer::Applied(report);
            self.waiting.push(Job { caller, awaited, answer, is_stored: true, version: None });
        }
    }

    pub fn forget(&mut self, connection: ConnectionId) {
        self.waiting.retain(|job| job.caller.connection != connection);
        self.awaits_plan.take_if(|caller| caller.connection == connection);
        self.report.take_if(|report| report.caller.connection == connection);
    }

    /// When `advance` should next be called, if that is still to come.
    pub fn due(&self, now: u64) -> Option<u64> {
        (self.owes_look && self.next_look > now).then_some(self.next_look)
    }

    /// At the end of a round.
    pub fn advance(&mut self, harnesses: &Harnesses, durable: &Durable, services: &mut Services) {
        self.owes_look = true;
        // The keeper hears first, so that what a client is told outlives this loop.
        if services.now() >= self.next_look
            && !services.keeper.has_stale_harness()
            && self.finish(harnesses, durable, services)
        {
            self.owes_look = false;
            self.next_look = services.now() + (self.waiting.len() / JOBS_A_MS) as u64;
        }
    }

    /// Answers those that are done, as far as a turn's work goes. Returns whether that was all.
    pub fn finish(
        &mut self,
        harnesses: &Harnesses,
        durable: &Durable,
        services: &mut Services,
    ) -> bool {
        let is_busy = |&id: &HarnessId| harnesses.get(id).is_some_and(Harness::is_busy);
        let is_done = |job: &mut Job| {
            // So that each of thousands is looked at once. The first may be needed for the answer.
            while job.awaited.len() > 1 && job.awaited.pop_if(|id| !is_busy(id)).is_some() {}
            !job.awaited.last().is_some_and(is_busy)
                && (!job.is_stored
                    || durable.has_settled(*job.version.get_or_insert(durable.store.version())))
        };
        let budget = &mut Budget::of_turn();
        let mut done = self.waiting.extract_if(.., is_done);
        loop {
            self.report.take_if(|report| report.advance(harnesses, services, budget));
            if budget.is_spent() {
                services.reactor.wake(Task::Server);
                return false;
            }
            let Some(job) = done.next() else { return true };
            budget.spend(ANSWER_WORK);
            let warning = durable.problem().filter(|_| job.is_stored);
            let outcome = match job.answer {
                Answer::Info => {
                    let harness = job.awaited.first().and_then(|&id| harnesses.get(id));
                    settled(harness, warning, services)
                }
                Answer::Removed(name) => Ok(Reply::Removed(Removed { name, warning })),
                Answer::Applied(applied) => {
                    let applied = Applied { warning, ..applied };
                    self.report = Some(Report::new(job.caller, applied, harnesses));
                    continue;
                }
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
        self.report.iter().map(Report::save).chain(self.waiting.iter().map(save)).collect()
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
        Self { waiting: saved.into_iter().map(restore).collect(), ..Self::default() }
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
    Ok(Reply::Settled(Settled { info: harness.info(services), warning }))
}

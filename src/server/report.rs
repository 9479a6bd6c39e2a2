//! The answer to `up`, `down` or `reload`, which tells how each of the file's harnesses is now that
//! its start is over. It is written a few harnesses to a round.

use std::vec;

use serde::Serialize;

use super::clients::Caller;
use super::harness::Owner;
use super::harness::registry::Harnesses;
use super::reactor::HarnessId;
use super::services::Services;
use super::snapshot;
use crate::protocol::frame::{self, Kind};
use crate::protocol::reply::{Applied, Failure};
use crate::protocol::{Reply, payload};
use crate::terminal::Budget;

const ITEM_WORK: usize = 10_000;
const BYTE_WORK: usize = 10;

pub struct Report {
    pub caller: Caller,
    /// Without the two arrays below.
    applied: Applied,
    rest: vec::IntoIter<HarnessId>,
    /// The insides of JSON arrays.
    failures: Vec<u8>,
    infos: Vec<u8>,
}

impl Report {
    pub fn new(caller: Caller, applied: Applied, harnesses: &Harnesses) -> Self {
        let owner = applied.name.clone().map_or(Owner::Config, Owner::Project);
        let rest = harnesses.ids(|it| it.is_defined_by(&owner)).into_iter();
        Self { caller, applied, rest, failures: Vec::new(), infos: Vec::new() }
    }

    /// Returns whether it has been sent. If not, the budget is spent.
    pub fn advance(
        &mut self,
        harnesses: &Harnesses,
        services: &mut Services,
        budget: &mut Budget,
    ) -> bool {
        while !budget.is_spent() {
            let Some(id) = self.rest.next() else {
                self.send(services, budget);
                return true;
            };
            let Some(harness) = harnesses.get(id) else { continue };
            append(&harness.info(services), &mut self.infos, budget);
            if let Some(error) = harness.start_failure() {
                let failure = Failure { name: harness.name().into(), error: error.clone() };
                append(&failure, &mut self.failures, budget);
            }
        }
        false
    }

    fn send(&mut self, services: &mut Services, budget: &mut Budget) {
        let Caller { connection, id, op } = &self.caller;
        let reply = Reply::Applied(std::mem::take(&mut self.applied));
        let [start, rest] = payload::response_around(id, op, &reply, "failures");
        let [middle, end] = payload::split_at_field(rest, "harnesses");
        let whole = [&start[..], &self.failures, &middle, &self.infos, &end].concat();
        budget.spend(whole.len() * BYTE_WORK);
        services.clients.send(*connection, Kind::Response, &whole);
    }

    /// A successor writes it anew.
    pub fn save(&self) -> snapshot::Job {
        let answer = snapshot::Answer::Applied(self.applied.clone());
        snapshot::Job { caller: self.caller.save(), awaited: Vec::new(), answer }
    }
}

fn append(item: &impl Serialize, array: &mut Vec<u8>, budget: &mut Budget) {
    // By way of a `Value`, which sorts the keys as in the rest of the response.
    let json = frame::to_json(&serde_json::json!(item));
    budget.spend(ITEM_WORK + json.len() * BYTE_WORK);
    if !array.is_empty() {
        array.push(b',');
    }
    array.extend(json);
}

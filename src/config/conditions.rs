//! What a program inherits besides its variables: limits, priority, groups and tty settings.

use std::collections::BTreeMap;
use std::io::{stderr, stdin, stdout};

use serde::{Deserialize, Serialize};

use super::tty_modes::TtyModes;
use crate::sys::resources::{self, LIMITS, Resource, UNLIMITED};
use crate::sys::{account, tty};

/// A warning names no more groups than this.
const NAMED_GROUPS: usize = 16;

/// For whatever is absent, the program has the server's own.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Conditions {
    pub limits: Limits,
    pub nice: Option<i32>,
    /// The primary one first. They are only compared: a process cannot give itself a group.
    pub groups: Vec<u32>,
    pub tty: Option<TtyModes>,
}

/// In the order of `LIMITS`, and in JSON by its names. Each harness keeps a set, and as a map that
/// would be a tenth of an idle one's memory.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "BTreeMap<String, Limit>", into = "BTreeMap<&str, Limit>")]
pub struct Limits([Option<Limit>; LIMITS.len()]);

impl Limits {
    fn every(value: impl Fn(Resource) -> (u64, u64)) -> Self {
        Self(std::array::from_fn(|at| Some(Limit::new(value(LIMITS[at].1)))))
    }

    fn given(&self) -> impl Iterator<Item = (&'static str, Resource, Limit)> {
        let named = LIMITS.iter().zip(self.0);
        named.filter_map(|(&(name, resource), limit)| Some((name, resource, limit?)))
    }
}

impl From<BTreeMap<String, Limit>> for Limits {
    fn from(named: BTreeMap<String, Limit>) -> Self {
        Self(std::array::from_fn(|at| named.get(LIMITS[at].0).copied()))
    }
}

impl From<Limits> for BTreeMap<&str, Limit> {
    fn from(limits: Limits) -> Self {
        limits.given().map(|(name, _, limit)| (name, limit)).collect()
    }
}

/// What is absent is unlimited.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Limit {
    #[serde(skip_serializing_if = "Option::is_none")]
    soft: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    hard: Option<u64>,
}

impl Limit {
    fn new((soft, hard): (u64, u64)) -> Self {
        let finite = |value| (value != UNLIMITED).then_some(value);
        Self { soft: finite(soft), hard: finite(hard) }
    }

    fn hard(self) -> u64 {
        self.hard.unwrap_or(UNLIMITED)
    }
}

impl Conditions {
    pub fn of_this_process() -> Self {
        let modes = tty::modes(stdin()).or_else(|_| tty::modes(stdout()));
        let modes = modes.or_else(|_| tty::modes(stderr()));
        Self {
            limits: Limits::every(resources::limit),
            nice: Some(resources::niceness()),
            groups: resources::groups(),
            tty: modes.ok().as_ref().map(TtyModes::of),
        }
    }

    /// The set that does not depend on who started the server.
    pub fn durable() -> Self {
        let limits = Limits::every(|resource| match resource {
            // As systemd has it: `select` breaks above 1024, and a program that can take more asks.
            Resource::RLIMIT_NOFILE => (1024, 512 * 1024),
            // It is also the size of each thread's stack.
            Resource::RLIMIT_STACK => (8 * 1024 * 1024, UNLIMITED),
            Resource::RLIMIT_CORE => (0, UNLIMITED),
            _ => (UNLIMITED, UNLIMITED),
        });
        Self { limits, nice: Some(0), ..Self::default() }
    }

    /// Takes on the priority and the limits, as far as this process may. For a child just before
    /// its `exec`, since the limits may leave no room for anything else.
    pub fn adopt(&self) {
        if let Some(nice) = self.nice {
            // A refusal is told by `shortfall`.
            resources::set_niceness(nice);
        }
        for (_, resource, limit) in self.limits.given() {
            resources::set_limit(resource, limit.soft.unwrap_or(UNLIMITED), limit.hard());
        }
    }

    /// Names all that a child of this process cannot be given, if there is any.
    pub fn shortfall(&self) -> Option<String> {
        let mut lacks = lacking_groups(&self.groups, &resources::groups());
        let shown =
            |limit| if limit == UNLIMITED { "unlimited".into() } else { format!("{limit}") };
        for (name, resource, limit) in self.limits.given() {
            if !resources::can_give_limit(resource, limit.hard()) {
                let wanted = shown(limit.hard());
                let own = shown(resources::limit(resource).1);
                lacks.push(format!("hard limit on {name} ({wanted}; it has {own})"));
            }
        }
        if let Some(nice) = self.nice.filter(|&nice| !resources::can_give_niceness(nice)) {
            lacks.push(format!("priority (nice {nice}; it has {})", resources::niceness()));
        }
        (!lacks.is_empty())
            .then(|| format!("the server cannot give programs your {}", lacks.join(", ")))
    }
}

fn lacking_groups(wanted: &[u32], own: &[u32]) -> Vec<String> {
    let name = |&group: &u32| account::group_name(group).unwrap_or_else(|| group.to_string());
    let mut lacks = Vec::new();
    let Some((primary, others)) = wanted.split_first() else { return lacks };
    if own.first() != Some(primary) {
        lacks.push(format!("primary group {}", name(primary)));
    }
    let missing = others.iter().filter(|group| !own.contains(group)).take(NAMED_GROUPS);
    lacks.extend(missing.map(|group| format!("group {}", name(group))));
    lacks
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_process_can_give_what_it_has_and_that_crosses_the_wire() {
        let own = Conditions::of_this_process();
        assert_eq!(own.shortfall(), None);
        assert_eq!(crate::json::read::<Conditions>(&json!(own)).unwrap(), own);
    }

    #[test]
    fn only_the_groups_that_are_missing_are_named() {
        assert!(lacking_groups(&[70_001, 70_002], &[70_001, 70_003, 70_002]).is_empty());
        assert_eq!(
            lacking_groups(&[70_002, 70_001, 70_003], &[70_001, 70_002]),
            ["primary group 70002", "group 70003"]
        );
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn a_hard_limit_that_cannot_be_reached_is_named_and_an_unknown_one_ignored() {
        let wanted = json!({ "limits": { "nofile": { "soft": 10 }, "later": { "hard": 1 } } });
        let shortfall = crate::json::read::<Conditions>(&wanted).unwrap().shortfall().unwrap();
        let own = resources::limit(Resource::RLIMIT_NOFILE).1;
        assert!(
            shortfall.ends_with(&format!("your hard limit on nofile (unlimited; it has {own})"))
        );
    }
}

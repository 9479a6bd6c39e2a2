//! Who gets a turn next: the tasks that are ready, and one timer for each of the others.

use std::collections::{BTreeMap, BTreeSet};

use super::task::Task;

#[derive(Default)]
pub struct Agenda {
    /// In the order in which they were woken.
    ready: Vec<Task>,
    is_ready: BTreeSet<Task>,
    timers: BTreeSet<(u64, Task)>,
    timer_of: BTreeMap<Task, u64>,
}

impl Agenda {
    pub fn wake(&mut self, task: Task) {
        if self.is_ready.insert(task) {
            self.ready.push(task);
        }
    }

    pub fn ready(&self) -> &[Task] {
        &self.ready
    }

    pub fn take_ready(&mut self) -> Vec<Task> {
        self.is_ready.clear();
        std::mem::take(&mut self.ready)
    }

    /// Replaces the task's timer.
    pub fn set_timer(&mut self, task: Task, at: Option<u64>) {
        // Every turn says it again, and few change it.
        if self.timer_of.get(&task) == at.as_ref() {
            return;
        }
        if let Some(old) = self.timer_of.remove(&task) {
            self.timers.remove(&(old, task));
        }
        if let Some(at) = at {
            self.timer_of.insert(task, at);
            self.timers.insert((at, task));
        }
    }

    pub fn next_timer(&self) -> Option<u64> {
        self.timers.first().map(|&(at, _)| at)
    }

    pub fn fire_timers(&mut self, now: u64) {
        while let Some(&(_, task)) = self.timers.first().filter(|&&(at, _)| at <= now) {
            self.set_timer(task, None);
            self.wake(task);
        }
    }
}

/// The first of some deadlines.
pub fn earliest<const N: usize>(deadlines: [Option<u64>; N]) -> Option<u64> {
    deadlines.into_iter().flatten().min()
}

#[cfg(test)]
mod tests {
    use super::super::task::HarnessId;
    use super::*;

    #[test]
    fn a_task_gets_one_turn_and_has_one_timer() {
        let [a, b, c] = [1, 2, 3].map(|id| Task::Harness(HarnessId(id)));
        let mut agenda = Agenda::default();
        agenda.set_timer(a, Some(10));
        agenda.set_timer(a, Some(30));
        agenda.set_timer(b, Some(20));
        agenda.set_timer(c, Some(20));
        agenda.wake(c);
        agenda.fire_timers(20);
        assert_eq!((agenda.take_ready(), agenda.next_timer()), (vec![c, b], Some(30)));
        agenda.set_timer(a, None);
        assert_eq!((agenda.take_ready(), agenda.next_timer()), (vec![], None));
    }
}

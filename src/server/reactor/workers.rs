//! Threads for work that can block, as any call on a file system can.
//!
//! No piece of work waits for another: while some is queued, one thread is always free, so a piece
//! that hangs holds only its own thread. Each owner has one piece under way at a time, which keeps
//! its work in order and bounds the threads. A thread with nothing to do soon ends.

use std::collections::VecDeque;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use mio::Waker;
use nix::sys::signal::{SigSet, SigmaskHow};

use super::task::Task;
use crate::sys::memory;

/// As long as the loop may wait for work that is over at once, unless a mount hangs.
pub const MOMENT: Duration = Duration::from_millis(10);
/// Long enough for one thread to serve a whole flood.
const LINGER: Duration = Duration::from_millis(50);
/// Reading a config file recurses.
const STACK_BYTES: usize = 1024 * 1024;

/// A step takes microseconds, unless its thread has to wait for a processor.
const LONGEST_STEP: Duration = Duration::from_millis(500);

type Work = Box<dyn FnOnce() + Send>;

/// Work that is under way. Dropping it lets the work run on, unwatched.
pub struct Pending<T>(Arc<Outcome<T>>);

struct Outcome<T> {
    value: Mutex<Option<thread::Result<T>>>,
    has_come: Condvar,
}

impl<T> Pending<T> {
    /// Empties the slot if its work is done, and returns the outcome. A panic in the work goes on
    /// from here.
    pub fn take(slot: &mut Option<Self>) -> Option<T> {
        let outcome = lock(&slot.as_ref()?.0.value).take()?;
        *slot = None;
        Some(outcome.unwrap_or_else(|panic| resume_unwind(panic)))
    }

    /// Holds the loop until the work is done, but no longer than this.
    pub fn wait(&self, patience: Duration) {
        drop(self.0.has_come.wait_timeout_while(lock(&self.0.value), patience, |it| it.is_none()));
    }

    /// The same, with the outcome. One that comes later is dropped.
    pub fn take_within(self, patience: Duration) -> Option<T> {
        self.wait(patience);
        Self::take(&mut Some(self))
    }
}

#[derive(Clone)]
pub struct Workers(Arc<Shared>);

struct Shared {
    state: Mutex<State>,
    has_work: Condvar,
    is_idle: Condvar,
    waker: Waker,
}

#[derive(Default)]
struct State {
    queue: VecDeque<(Task, Work)>,
    /// Threads that are starting, or waiting for work.
    free: usize,
    /// Pieces that are queued or running.
    unfinished: usize,
    /// Whose work has finished since the loop last asked.
    finished: Vec<Task>,
    is_paused: bool,
    /// Threads that are inside `unless_paused`.
    stepping: usize,
}

/// While it lasts, no thread begins a write that a snapshot would not know of.
pub struct Pause(Workers);

impl Drop for Pause {
    fn drop(&mut self) {
        lock(&self.0.0.state).is_paused = false;
    }
}

/// No lock is held across work that could panic.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Workers {
    pub(super) fn new(waker: Waker) -> Self {
        memory::share_one_heap();
        let state = Mutex::default();
        Self(Arc::new(Shared { state, has_work: Condvar::new(), is_idle: Condvar::new(), waker }))
    }

    /// Does the work on a thread, and then gives the task a turn.
    pub fn run<T: Send + 'static>(
        &self,
        task: Task,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Pending<T> {
        let outcome = Arc::new(Outcome { value: Mutex::new(None), has_come: Condvar::new() });
        let pending = Pending(outcome.clone());
        let work = move || {
            let done = catch_unwind(AssertUnwindSafe(work));
            *lock(&outcome.value) = Some(done);
            outcome.has_come.notify_one();
        };
        let mut state = lock(&self.0.state);
        state.queue.push_back((task, Box::new(work)));
        state.unfinished += 1;
        if self.call_thread(state).is_err() {
            // At the user's limit on processes, the loop does it, or `rm` could not make room.
            let piece = lock(&self.0.state).queue.pop_back();
            if let Some((task, work)) = piece {
                work();
                self.report(task, &mut lock(&self.0.state));
            }
        }
        pending
    }

    /// Waits for the work that is under way, but no longer than this. Returns whether all is done.
    pub fn finish(&self, patience_ms: u64) -> bool {
        let state = lock(&self.0.state);
        let patience = Duration::from_millis(patience_ms);
        let waited = self.0.is_idle.wait_timeout_while(state, patience, |it| it.unfinished > 0);
        waited.unwrap_or_else(PoisonError::into_inner).0.unfinished == 0
    }

    /// For an upgrade, whose `exec` ends the threads wherever they are: lets their work finish as
    /// `finish` does, and then keeps it where it is.
    pub fn pause(&self, patience_ms: u64) -> Pause {
        self.finish(patience_ms);
        let mut state = lock(&self.0.state);
        state.is_paused = true;
        drop(self.0.is_idle.wait_timeout_while(state, LONGEST_STEP, |it| it.stepping > 0));
        Pause(self.clone())
    }

    /// For a thread: a short step that a snapshot must see whole, or not at all.
    pub fn unless_paused<T>(&self, step: impl FnOnce() -> T) -> Option<T> {
        let mut state = lock(&self.0.state);
        if state.is_paused {
            return None;
        }
        state.stepping += 1;
        drop(state);
        let outcome = step();
        let mut state = lock(&self.0.state);
        state.stepping -= 1;
        if state.is_paused {
            self.0.is_idle.notify_all();
        }
        Some(outcome)
    }

    pub(super) fn take_finished(&self) -> Vec<Task> {
        std::mem::take(&mut lock(&self.0.state).finished)
    }

    /// Has a free thread look at the queue, starting one if there is none.
    fn call_thread(&self, mut state: MutexGuard<State>) -> io::Result<()> {
        if state.free > 0 {
            drop(state);
            self.0.has_work.notify_one();
            return Ok(());
        }
        state.free += 1;
        drop(state);
        self.start_thread().inspect_err(|_| lock(&self.0.state).free -= 1)
    }

    /// Signals are the loop's, and a thread inherits its mask.
    fn start_thread(&self) -> io::Result<()> {
        let mask = SigSet::all().thread_swap_mask(SigmaskHow::SIG_SETMASK)?;
        let workers = self.clone();
        let started = thread::Builder::new().stack_size(STACK_BYTES).spawn(move || workers.serve());
        // The same call has just worked.
        _ = mask.thread_set_mask();
        started.map(drop)
    }

    fn serve(&self) {
        let mut state = lock(&self.0.state);
        loop {
            let waited =
                self.0.has_work.wait_timeout_while(state, LINGER, |it| it.queue.is_empty());
            state = waited.unwrap_or_else(PoisonError::into_inner).0;
            state.free -= 1;
            let Some((task, work)) = state.queue.pop_front() else { return };
            if state.queue.is_empty() {
                drop(state);
            } else {
                // If there can be no other, this thread comes back for the rest.
                _ = self.call_thread(state);
            }
            work();
            state = lock(&self.0.state);
            state.free += 1;
            self.report(task, &mut state);
        }
    }

    fn report(&self, task: Task, state: &mut State) {
        state.unfinished -= 1;
        if state.unfinished == 0 {
            self.0.is_idle.notify_all();
        }
        if state.finished.is_empty() {
            // It fails only once the loop has gone.
            _ = self.0.waker.wake();
        }
        state.finished.push(task);
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use nix::sys::signal::Signal;

    use super::super::poller::Reactor;
    use super::super::task::HarnessId;
    use super::*;

    #[test]
    fn work_that_hangs_holds_no_other_and_each_piece_wakes_its_task() {
        let mut reactor = Reactor::new().unwrap();
        let [slow, quick] = [1, 2].map(|id| Task::Harness(HarnessId(id)));
        let (gates, mut hung): (Vec<_>, Vec<_>) = (0..20)
            .map(|_| {
                let (gate, opened) = mpsc::channel::<()>();
                (gate, Some(reactor.workers().run(slow, move || opened.recv().is_err())))
            })
            .unzip();
        let mut mask = Some(reactor.workers().run(quick, || SigSet::thread_get_mask().unwrap()));
        assert_eq!(reactor.wait().unwrap().tasks, [quick]);
        assert!(Pending::take(&mut mask).unwrap().contains(Signal::SIGTERM) && mask.is_none());
        assert!(!reactor.workers().finish(0) && Pending::take(&mut hung[0]).is_none());

        drop(gates);
        assert!(reactor.workers().finish(60_000));
        assert_eq!(reactor.wait().unwrap().tasks, [slow]);
        assert!(hung.iter_mut().all(|slot| Pending::take(slot) == Some(true)));
    }
}

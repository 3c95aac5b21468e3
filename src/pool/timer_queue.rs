//! A pool's timers, and the wait of its timer thread.

use std::sync::Arc;
use std::time::Duration;

use super::{TimerHeap, TimerKey};
use crate::job::{Cause, Tracked};
use crate::kernel::{Backend, Deadline, Guard, Mutex};

/// No task is called and no closure dropped under its lock, so a task may hold its own while it calls.
pub(crate) struct TimerQueue<B: Backend> {
    state: Mutex<State, B>,
    /// Only the timer thread waits here.
    changed: B::Condvar,
}

struct State {
    heap: TimerHeap<Arc<dyn Tracked>>,
    timers_made: u64,
    is_thread_started: bool,
    is_closed: bool,
}

impl<B: Backend> TimerQueue<B> {
    pub(super) fn new() -> Self {
        TimerQueue {
            state: Mutex::new(State {
                heap: TimerHeap::default(),
                timers_made: 0,
                is_thread_started: false,
                is_closed: false,
            }),
            changed: B::new_condvar(),
        }
    }

    pub(crate) fn is_thread_started(&self) -> bool {
        self.state.lock().is_thread_started
    }

    pub(super) fn note_thread_started(&self) {
        self.state.lock().is_thread_started = true;
    }

    /// Adds the task that `make` builds for its key, and gives what else it made. `None` once closed.
    pub(crate) fn add<T>(
        &self,
        due: Duration,
        make: impl FnOnce(TimerKey) -> (Arc<dyn Tracked>, T),
    ) -> Option<T> {
        let mut state = self.state.lock();
        if state.is_closed {
            return None;
        }
        let id = state.timers_made;
        state.timers_made += 1;
        let (task, made) = make(TimerKey { due, id });
        state.heap.insert(id, task);
        self.arm(state, TimerKey { due, id });
        Some(made)
    }

    /// Sets a periodic task's next run. False once closed.
    pub(crate) fn repeat(&self, key: TimerKey) -> bool {
        let state = self.state.lock();
        let is_open = !state.is_closed;
        if is_open {
            self.arm(state, key);
        }
        is_open
    }

    fn arm(&self, mut state: Guard<State, B>, key: TimerKey) {
        let is_first = state.heap.arm(key);
        drop(state);
        if is_first {
            B::notify_one(&self.changed);
        }
    }

    /// Forgets a timer that has ended.
    pub(crate) fn remove(&self, id: u64) {
        let removed = self.state.lock().heap.remove(id);
        drop(removed);
    }

    /// Waits for the next timer to be due. `None` once closed.
    pub(crate) fn next_due(&self) -> Option<Arc<dyn Tracked>> {
        let mut state = self.state.lock();
        while !state.is_closed {
            let mut deadline = match state.heap.next_due() {
                None | Some(Duration::MAX) => Deadline::Never,
                Some(due) => Deadline::At(due),
            };
            // Until: the earliest timer is due, an earlier one is armed, or the queue is closed.
            // Woken by: the timeout, `arm` and `close`, which make their change under this lock.
            if let Ok(timeout) = deadline.timeout::<B>() {
                state = B::wait(&self.changed, state, timeout);
            } else if let Some(task) = state.heap.pop() {
                return Some(task.clone());
            }
        }
        None
    }

    /// Refuses new timers, ends the timer thread, and cancels each timer for `cause`.
    ///
    /// A timer stays listed until it has ended. So each of several calls that overlap leaves them
    /// all cancelled, even a call made by the drop of a timer's own closure.
    pub(super) fn close(&self, cause: Cause) {
        let mut state = self.state.lock();
        if !std::mem::replace(&mut state.is_closed, true) && state.is_thread_started {
            B::notify_one(&self.changed);
        }
        let mut next = 0;
        while let Some((id, task)) = state.heap.first_from(next) {
            let task = task.clone();
            drop(state);
            task.cancel(cause);
            drop(task);
            (state, next) = (self.state.lock(), id + 1);
        }
    }
}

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
    /// Only `drain` waits here.
    one_offs_ended: B::Condvar,
}

/// What the queue keeps of a timer.
#[derive(Clone)]
pub(crate) struct Timer {
    pub(crate) task: Arc<dyn Tracked>,
    pub(crate) priority: i32,
    pub(crate) is_one_off: bool,
}

struct State {
    heap: TimerHeap<Timer>,
    timers_made: u64,
    one_offs_made: u64,
    /// Those that have not ended.
    one_offs: u64,
    /// Whether a `drain` may be asleep.
    is_draining: bool,
    is_thread_started: bool,
    is_closed: bool,
}

impl<B: Backend> TimerQueue<B> {
    pub(super) fn new() -> Self {
        TimerQueue {
            state: Mutex::new(State {
                heap: TimerHeap::default(),
                timers_made: 0,
                one_offs_made: 0,
                one_offs: 0,
                is_draining: false,
                is_thread_started: false,
                is_closed: false,
            }),
            changed: B::new_condvar(),
            one_offs_ended: B::new_condvar(),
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
        make: impl FnOnce(TimerKey) -> (Timer, T),
    ) -> Option<T> {
        let mut state = self.state.lock();
        if state.is_closed {
            return None;
        }
        let id = state.timers_made;
        state.timers_made += 1;
        let (timer, made) = make(TimerKey { due, id });
        state.one_offs += u64::from(timer.is_one_off);
        state.one_offs_made += u64::from(timer.is_one_off);
        state.heap.insert(id, timer);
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
        let mut state = self.state.lock();
        let removed = state.heap.remove(id);
        state.one_offs -= u64::from(removed.as_ref().is_some_and(|timer| timer.is_one_off));
        let ends_drain = state.one_offs == 0 && std::mem::take(&mut state.is_draining);
        drop((state, removed));
        if ends_drain {
            B::notify_all(&self.one_offs_ended);
        }
    }

    pub(super) fn armed(&self) -> usize {
        self.state.lock().heap.armed()
    }

    pub(super) fn one_offs_made(&self) -> u64 {
        self.state.lock().one_offs_made
    }

    /// Waits until every one-off timer has ended, and gives how many had been made by then.
    pub(super) fn wait_for_one_offs(&self) -> u64 {
        let mut state = self.state.lock();
        // Woken by: `remove`, which reads `is_draining` under this lock.
        while state.one_offs > 0 {
            state.is_draining = true;
            state = B::wait(&self.one_offs_ended, state, None);
        }
        state.one_offs_made
    }

    /// Waits for the next timer to be due. `None` once closed.
    pub(crate) fn next_due(&self) -> Option<Timer> {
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
            } else if let Some(timer) = state.heap.pop() {
                return Some(timer.clone());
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
        while let Some((id, timer)) = state.heap.first_from(next) {
            let task = timer.task.clone();
            drop(state);
            task.cancel(cause);
            drop(task);
            (state, next) = (self.state.lock(), id + 1);
        }
    }
}

//! The timers that have not ended, and when each is next due.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::mem;
use std::sync::Arc;
use std::time::Duration;

use crate::job::Tracked;
use crate::sync::{Backend, Deadline, Guard, Mutex};

/// Nothing here calls a task or drops its closure, so a task may hold its own lock while it calls.
pub(crate) struct Agenda<B: Backend> {
    state: Mutex<State, B>,
    /// Only the timer thread waits here.
    changed: B::Condvar,
}

/// When a timer is due, and which it is. Timers due together keep the order they were made in.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct AgendaKey {
    /// A reading of the backend's clock, or `Duration::MAX` for never.
    due: Duration,
    id: u64,
}

#[derive(Default)]
struct State {
    timers: BTreeMap<u64, Timer>,
    /// A key for each timer that is armed, among those of timers that have ended since.
    order: BinaryHeap<Reverse<AgendaKey>>,
    timers_made: u64,
    attended: bool,
    closed: bool,
}

struct Timer {
    task: Arc<dyn Tracked>,
    /// `None` from when it is due until it is set again.
    armed: Option<Duration>,
}

/// So few dead keys are not worth a sweep.
const TOLERATED_KEYS: usize = 64;

impl AgendaKey {
    /// The same timer, due `delay` after the clock read `start`.
    pub(crate) fn due_after(self, start: Duration, delay: Duration) -> Self {
        let due = match Deadline::since(start, delay) {
            Deadline::At(due) => due,
            Deadline::Never => Duration::MAX,
            _ => start,
        };
        AgendaKey { due, ..self }
    }
}

impl<B: Backend> Agenda<B> {
    pub(super) fn new() -> Self {
        Agenda {
            state: Mutex::new(State::default()),
            changed: B::new_condvar(),
        }
    }

    /// Whether the timer thread has been started.
    pub(crate) fn is_attended(&self) -> bool {
        self.state.lock().attended
    }

    pub(super) fn attend(&self) {
        self.state.lock().attended = true;
    }

    /// The key for a new timer that is due `delay` from now.
    pub(crate) fn new_key(&self, delay: Duration) -> AgendaKey {
        let mut state = self.state.lock();
        state.timers_made += 1;
        let (due, id) = (B::now(), state.timers_made);
        AgendaKey { due, id }.due_after(due, delay)
    }

    /// Adds a timer. False once the agenda is closed.
    pub(crate) fn add(&self, key: AgendaKey, task: Arc<dyn Tracked>) -> bool {
        let mut state = self.state.lock();
        if state.closed {
            return false;
        }
        let timer = Timer {
            task,
            armed: Some(key.due),
        };
        state.timers.insert(key.id, timer);
        self.enter(state, key);
        true
    }

    /// Sets a periodic task's next run. False once the agenda is closed.
    pub(crate) fn repeat(&self, key: AgendaKey) -> bool {
        let mut state = self.state.lock();
        let Some(timer) = state.timers.get_mut(&key.id) else {
            return false;
        };
        timer.armed = Some(key.due);
        self.enter(state, key);
        true
    }

    fn enter(&self, mut state: Guard<State, B>, key: AgendaKey) {
        let earliest = state.order.peek().is_none_or(|first| key < first.0);
        state.order.push(Reverse(key));
        drop(state);
        if earliest {
            B::notify_one(&self.changed);
        }
    }

    /// Forgets a timer that has ended.
    pub(crate) fn remove(&self, key: AgendaKey) {
        let mut state = self.state.lock();
        let removed = state.timers.remove(&key.id);
        // Rebuilding both sweeps the dead keys and gives memory back, in amortised constant time.
        if state.order.capacity() > 4 * state.timers.len() + TOLERATED_KEYS {
            let keys = (state.timers.iter()).filter_map(|(&id, timer)| {
                Some(Reverse(AgendaKey {
                    due: timer.armed?,
                    id,
                }))
            });
            state.order = keys.collect();
        }
        drop(state);
        drop(removed);
    }

    /// Waits for the next timer to be due. `None` once the agenda is closed.
    pub(crate) fn next_due(&self) -> Option<Arc<dyn Tracked>> {
        let mut state = self.state.lock();
        while !state.closed {
            let mut deadline = match state.order.peek() {
                Some(Reverse(first)) if first.due != Duration::MAX => Deadline::At(first.due),
                _ => Deadline::Never,
            };
            // Until: the earliest timer is due, an earlier one is added, or the agenda is closed.
            // Woken by: the timeout, `enter` and `close`, which make their change under this lock.
            if let Ok(timeout) = deadline.timeout::<B>() {
                state = B::wait(&self.changed, state, timeout);
            } else if let Some(Reverse(key)) = state.order.pop()
                && let Some(timer) = state.timers.get_mut(&key.id)
            {
                timer.armed = None;
                return Some(timer.task.clone());
            }
        }
        None
    }

    /// Refuses new timers, ends the timer thread, and returns the tasks to cancel.
    pub(super) fn close(&self) -> impl Iterator<Item = Arc<dyn Tracked>> + use<B> {
        let mut state = self.state.lock();
        (state.closed, state.order) = (true, BinaryHeap::new());
        let timers = mem::take(&mut state.timers).into_values();
        drop(state);
        B::notify_one(&self.changed);
        timers.map(|timer| timer.task)
    }
}

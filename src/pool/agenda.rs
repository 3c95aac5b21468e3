//! The timers that are not yet queued, and the periodic tasks that a shutdown must end.

use std::collections::BTreeMap;
use std::mem;
use std::sync::Arc;
use std::time::Duration;

use crate::job::{Cause, Tracked};
use crate::sync::{Backend, Deadline, Expired, Mutex};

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
    waiting: BTreeMap<AgendaKey, Arc<dyn Tracked>>,
    periodic: BTreeMap<u64, Arc<dyn Tracked>>,
    /// The timer that the timer thread is submitting.
    due: Option<Arc<dyn Tracked>>,
    timers_made: u64,
    attended: bool,
    closed: bool,
}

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
    pub(crate) fn add(&self, key: AgendaKey, task: Arc<dyn Tracked>, periodic: bool) -> bool {
        self.insert(key, |state| {
            if periodic {
                state.periodic.insert(key.id, task.clone());
            }
            Some(task.clone())
        })
    }

    /// Sets a periodic task's next run. False once the agenda is closed.
    pub(crate) fn repeat(&self, key: AgendaKey) -> bool {
        self.insert(key, |state| state.periodic.get(&key.id).cloned())
    }

    fn insert(
        &self,
        key: AgendaKey,
        task: impl FnOnce(&mut State) -> Option<Arc<dyn Tracked>>,
    ) -> bool {
        let mut state = self.state.lock();
        if state.closed {
            return false;
        }
        let Some(task) = task(&mut state) else {
            return false;
        };
        let earliest = (state.waiting.first_key_value()).is_none_or(|(first, _)| key < *first);
        state.waiting.insert(key, task);
        drop(state);
        if earliest {
            B::notify_one(&self.changed);
        }
        true
    }

    /// Forgets a timer that has ended.
    pub(crate) fn remove(&self, key: AgendaKey) {
        let mut state = self.state.lock();
        let removed = (state.waiting.remove(&key), state.periodic.remove(&key.id));
        drop(state);
        drop(removed);
    }

    /// Waits for the next timer to be due. `None` once the agenda is closed.
    pub(crate) fn next_due(&self) -> Option<Arc<dyn Tracked>> {
        let mut state = self.state.lock();
        state.due = None;
        while !state.closed {
            let mut deadline = match state.waiting.first_key_value() {
                Some((first, _)) if first.due != Duration::MAX => Deadline::At(first.due),
                _ => Deadline::Never,
            };
            // Until: the earliest timer is due, an earlier one is added, or the agenda is closed.
            // Woken by: the timeout, `insert` and `close`, which make their change under this lock.
            match deadline.timeout::<B>() {
                Ok(timeout) => state = B::wait(&self.changed, state, timeout),
                Err(Expired) => {
                    state.due = state.waiting.pop_first().map(|(_, task)| task);
                    return state.due.clone();
                }
            }
        }
        None
    }

    /// Refuses new timers, ends the timer thread, and returns the tasks to cancel.
    pub(super) fn close(&self) -> impl Iterator<Item = (Arc<dyn Tracked>, Cause)> + use<B> {
        let mut state = self.state.lock();
        state.closed = true;
        let (waiting, periodic) = (
            mem::take(&mut state.waiting),
            mem::take(&mut state.periodic),
        );
        let due = state.due.take().map(|task| (task, Cause::Unqueued));
        drop(state);
        B::notify_one(&self.changed);
        let timers = waiting.into_values().chain(periodic.into_values());
        timers.map(|task| (task, Cause::Pool)).chain(due)
    }
}

//! Calling a waker at a set time. A future has no thread to sleep on, so one sleeps for it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::task::Waker;
use std::time::Duration;

use super::{Backend, Watched};
use crate::kernel::{Deadline, contain};

/// When an alarm is due, on the backend's clock, and its number.
type Key = (Duration, u64);

/// Alarms that are set, and one thread to ring them. The thread ends when it finds none.
pub struct AlarmList<B: Backend> {
    state: Watched<State, B>,
    /// A shared list's thread sleeps on when its alarms are cancelled. More are likely to come, and
    /// a loop that sets and cancels one would otherwise start a thread each time.
    is_shared: bool,
}

#[derive(Default)]
struct State {
    wakers: BTreeMap<Key, Waker>,
    numbered: u64,
    /// The latest time at which the thread will look again, or `None` if there is no thread.
    next_look: Option<Duration>,
}

/// An alarm that is set. Dropping it cancels it.
pub(crate) struct Alarm<B: Backend> {
    list: Arc<AlarmList<B>>,
    key: Key,
}

impl<B: Backend> AlarmList<B> {
    pub(super) fn for_one() -> Arc<Self> {
        let (state, is_shared) = (Watched::new(State::default()), false);
        Arc::new(AlarmList { state, is_shared })
    }

    pub(super) fn for_all() -> Arc<Self> {
        let (state, is_shared) = (Watched::new(State::default()), true);
        Arc::new(AlarmList { state, is_shared })
    }

    /// Has `waker` called after `delay`. It is called early if no thread can be started, so that its
    /// owner looks at the clock and tries again.
    pub(crate) fn set(self: Arc<Self>, delay: Duration, waker: Waker) -> Alarm<B> {
        let due = B::now().saturating_add(delay);
        let mut state = self.state.lock();
        state.numbered += 1;
        let key = (due, state.numbered);
        state.wakers.insert(key, waker);
        match state.next_look {
            Some(next_look) if next_look <= due => drop(state),
            Some(_) => {
                state.next_look = Some(due);
                state.publish();
            }
            None => {
                state.next_look = Some(due);
                drop(state);
                self.start_thread();
            }
        }
        Alarm { list: self, key }
    }

    fn start_thread(self: &Arc<Self>) {
        let list = self.clone();
        if B::spawn("wakeproof-alarm".into(), Box::new(move || list.ring())).is_err() {
            let mut state = self.state.lock();
            state.next_look = None;
            let wakers = std::mem::take(&mut state.wakers);
            drop(state);
            (wakers.into_values()).for_each(|waker| contain(|| waker.wake()));
        }
    }

    fn ring(&self) {
        loop {
            let now = B::now();
            let mut state = self.state.lock();
            let Some(first) = state.wakers.first_entry() else {
                return state.next_look = None;
            };
            let (due, _) = *first.key();
            if due <= now {
                let waker = first.remove();
                drop(state);
                contain(|| waker.wake());
                continue;
            }
            state.next_look = Some(due);
            drop(state);
            // Until: the first alarm is due, or `next_look` is brought forward.
            // Woken by: `set` and `Alarm::drop`, which publish whenever they change it.
            let is_sooner = |state: &State| state.next_look != Some(due);
            drop(self.state.wait_until(Deadline::after(due - now), is_sooner));
        }
    }
}

impl<B: Backend> Drop for Alarm<B> {
    fn drop(&mut self) {
        let mut state = self.list.state.lock();
        let waker = state.wakers.remove(&self.key);
        if waker.is_some() && !self.list.is_shared {
            state.next_look = Some(Duration::ZERO);
            state.publish();
        } else {
            drop(state);
        }
        // The waker is the user's, so it is dropped last, with no lock held.
    }
}

//! The timers that have not ended, and when each is next due. It has no lock and no clock.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::time::Duration;

/// When a timer is due, and which it is. Timers due together keep the order they were made in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TimerKey {
    /// A reading of the backend's clock, or `Duration::MAX` for never.
    pub due: Duration,
    /// Later timers have higher ids.
    pub id: u64,
}

/// Each timer holds a `T`. It is *armed* until it is due, and again if it is set for another run.
#[derive(Clone, Debug)]
pub struct TimerHeap<T> {
    timers: BTreeMap<u64, (T, Option<Duration>)>,
    /// A key for each armed timer, among those of timers that have ended since.
    order: BinaryHeap<Reverse<TimerKey>>,
    armed: usize,
}

/// So few dead keys are not worth a sweep.
const TOLERATED_KEYS: usize = 64;

impl<T> Default for TimerHeap<T> {
    fn default() -> Self {
        TimerHeap {
            timers: BTreeMap::new(),
            order: BinaryHeap::new(),
            armed: 0,
        }
    }
}

impl<T> TimerHeap<T> {
    /// Adds a timer, which is not yet armed.
    pub fn insert(&mut self, id: u64, timer: T) {
        self.timers.insert(id, (timer, None));
    }

    /// Arms a timer that is not armed. True if it is now the first, so the sleeper must be woken.
    pub fn arm(&mut self, key: TimerKey) -> bool {
        let Some((_, armed)) = self.timers.get_mut(&key.id) else {
            return false;
        };
        self.armed += usize::from(armed.replace(key.due).is_none());
        let is_first = self.order.peek().is_none_or(|first| key < first.0);
        self.order.push(Reverse(key));
        is_first
    }

    /// Forgets a timer that has ended.
    pub fn remove(&mut self, id: u64) -> Option<T> {
        let (timer, armed) = self.timers.remove(&id)?;
        self.armed -= usize::from(armed.is_some());
        // So seldom that it takes amortised constant time.
        if self.order.capacity() > 4 * self.timers.len() + TOLERATED_KEYS {
            self.sweep();
        }
        Some(timer)
    }

    /// Drops the keys of timers that have ended, and gives memory back.
    pub fn sweep(&mut self) {
        let key = |(&id, (_, due)): (_, &(_, Option<_>))| Some(TimerKey { due: (*due)?, id });
        self.order = self.timers.iter().filter_map(key).map(Reverse).collect();
    }

    /// How many timers are armed.
    pub fn armed(&self) -> usize {
        self.armed
    }

    /// When the sleeper must look again. No armed timer is due before that.
    pub fn next_due(&self) -> Option<Duration> {
        self.order.peek().map(|first| first.0.due)
    }

    /// Once `next_due` has come: disarms that timer and gives it, unless it has ended.
    pub fn pop(&mut self) -> Option<&T> {
        let Reverse(key) = self.order.pop()?;
        let (timer, armed) = self.timers.get_mut(&key.id)?;
        self.armed -= usize::from(armed.take().is_some());
        Some(timer)
    }

    /// The oldest timer whose id is at least `id`, armed or not.
    pub fn first_from(&self, id: u64) -> Option<(u64, &T)> {
        let (&id, (timer, _)) = self.timers.range(id..).next()?;
        Some((id, timer))
    }
}

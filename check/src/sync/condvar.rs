use std::fmt;
use std::panic::Location;
use std::time::Duration;

use super::{LockResult, MutexGuard, PoisonError, lock_result};
use crate::runtime::{self, Event, Execution, Kind, Loop, Site, Tag, Wake, with};

/// Stands in for [`std::sync::Condvar`], and does all that its documentation allows: a wait may
/// return spuriously or time out, and `notify_one` may wake any waiter. Using it with a second
/// mutex fails the check, since std may panic at that.
///
/// ```
/// use wakeproof::model::sync::{Arc, Condvar, Mutex};
/// use wakeproof::model::{check, thread, time::Duration};
///
/// check(|| {
///     let ready = Arc::new((Mutex::new(false), Condvar::new()));
///     let setter = ready.clone();
///     thread::spawn(move || {
///         *setter.0.lock().unwrap() = true;
///         setter.1.notify_one();
///     });
///     let (guard, limit) = (ready.0.lock().unwrap(), Duration::from_millis(5));
///     let (ready, wait) = ready.1.wait_timeout_while(guard, limit, |ready| !*ready).unwrap();
///     assert_ne!(*ready, wait.timed_out());
/// });
/// ```
pub struct Condvar {
    pub(crate) tag: Tag,
}

/// Whether a timed wait ended by its timeout.
///
/// ```
/// use wakeproof::model::sync::{Condvar, Mutex};
/// use wakeproof::model::{check, time::Duration};
///
/// check(|| {
///     let (lock, never, limit) = (Mutex::new(()), Condvar::new(), Duration::from_secs(1));
///     let woken = never.wait_timeout_while(lock.lock().unwrap(), limit, |()| true);
///     assert!(woken.unwrap().1.timed_out());
/// });
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WaitTimeoutResult(bool);

impl WaitTimeoutResult {
    /// True if it did.
    #[must_use]
    pub fn timed_out(&self) -> bool {
        self.0
    }
}

impl Condvar {
    /// Makes a condition variable.
    #[must_use]
    #[track_caller]
    pub const fn new() -> Condvar {
        Condvar {
            tag: Tag::new(Kind::Condvar),
        }
    }

    /// Unlocks, sleeps until notified or for no reason, and locks again.
    ///
    /// # Errors
    ///
    /// If the mutex is poisoned by then.
    #[track_caller]
    pub fn wait<'a, T>(&self, guard: MutexGuard<'a, T>) -> LockResult<MutexGuard<'a, T>> {
        let (guard, _) = self.sleep(guard, None, Loop::Handwritten, Location::caller());
        guard.checked()
    }

    /// As [`wait`](Self::wait), for at most `timeout` of virtual time.
    ///
    /// # Errors
    ///
    /// If the mutex is poisoned by then.
    #[track_caller]
    pub fn wait_timeout<'a, T>(
        &self,
        guard: MutexGuard<'a, T>,
        timeout: Duration,
    ) -> LockResult<(MutexGuard<'a, T>, WaitTimeoutResult)> {
        let woken = self.sleep(guard, Some(timeout), Loop::Handwritten, Location::caller());
        lock_result(woken.0.held.poisoned(), woken)
    }

    /// Waits for as long as `condition` holds.
    ///
    /// # Errors
    ///
    /// If the mutex is poisoned after a wait.
    #[track_caller]
    pub fn wait_while<'a, T, F>(
        &self,
        guard: MutexGuard<'a, T>,
        condition: F,
    ) -> LockResult<MutexGuard<'a, T>>
    where
        F: FnMut(&mut T) -> bool,
    {
        match self.sleep_while(guard, None, condition, Location::caller()) {
            Ok((guard, _)) => Ok(guard),
            Err(poisoned) => Err(PoisonError::new(poisoned.into_inner().0)),
        }
    }

    /// Waits for as long as `condition` holds, but at most `timeout` of virtual time.
    ///
    /// # Errors
    ///
    /// If the mutex is poisoned after a wait.
    #[track_caller]
    pub fn wait_timeout_while<'a, T, F>(
        &self,
        guard: MutexGuard<'a, T>,
        timeout: Duration,
        condition: F,
    ) -> LockResult<(MutexGuard<'a, T>, WaitTimeoutResult)>
    where
        F: FnMut(&mut T) -> bool,
    {
        self.sleep_while(guard, Some(timeout), condition, Location::caller())
    }

    /// Wakes any one waiter.
    #[track_caller]
    pub fn notify_one(&self) {
        runtime::notify(&self.tag, Event::NotifyOne(None), Location::caller());
    }

    /// Wakes every waiter.
    #[track_caller]
    pub fn notify_all(&self) {
        runtime::notify(&self.tag, Event::NotifyAll(0), Location::caller());
    }

    /// How many threads wait here and have not been woken. std has no such method; it is for
    /// asserting invariants, and takes no step.
    #[must_use]
    pub fn blocked_threads(&self) -> usize {
        if runtime::is_cleaning_up_outside() {
            return 0;
        }
        with(|execution| execution.count_waiters(&self.tag))
    }

    pub(crate) fn sleep<'a, T>(
        &self,
        guard: MutexGuard<'a, T>,
        timeout: Option<Duration>,
        style: Loop,
        site: Site,
    ) -> (MutexGuard<'a, T>, WaitTimeoutResult) {
        guard.while_released(|held| {
            let wake = runtime::wait(&self.tag, held, timeout, style, site);
            WaitTimeoutResult(wake == Wake::TimedOut)
        })
    }

    /// A wait that only a notify or its timeout ends. Gives whether it timed out.
    #[track_caller]
    pub(super) fn wait_in_stand_in<'a, T>(
        &self,
        guard: MutexGuard<'a, T>,
        timeout: Option<Duration>,
    ) -> (MutexGuard<'a, T>, bool) {
        let (guard, wait) = self.sleep(guard, timeout, Loop::StandIn, Location::caller());
        (guard, wait.timed_out())
    }

    fn sleep_while<'a, T>(
        &self,
        mut guard: MutexGuard<'a, T>,
        timeout: Option<Duration>,
        mut condition: impl FnMut(&mut T) -> bool,
        site: Site,
    ) -> LockResult<(MutexGuard<'a, T>, WaitTimeoutResult)> {
        if runtime::is_cleaning_up_outside() {
            let timed_out = condition(&mut guard.data);
            return Ok((guard, WaitTimeoutResult(timed_out)));
        }
        let timer = timeout.map(|timeout| (runtime::now(site), timeout));
        let mut waited = false;
        let mut holds = |data: &mut T| {
            with(Execution::observe_predicate);
            condition(data)
        };
        // Not through `DerefMut`: asking the predicate does not count as a change.
        while holds(&mut guard.data) {
            let left = timer.map(|(start, timeout)| {
                timeout.saturating_sub(runtime::now(site).saturating_sub(start))
            });
            if left == Some(Duration::ZERO) {
                return Ok((guard, WaitTimeoutResult(true)));
            }
            let woken = self.sleep(guard, left, Loop::Predicate, site);
            if woken.0.held.poisoned() {
                return Err(PoisonError::new(woken));
            }
            (guard, waited) = (woken.0, true);
        }
        if waited {
            with(Execution::observe_exit);
        }
        Ok((guard, WaitTimeoutResult(false)))
    }
}

impl Default for Condvar {
    #[track_caller]
    fn default() -> Self {
        Condvar::new()
    }
}

impl fmt::Debug for Condvar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Condvar").finish_non_exhaustive()
    }
}

//! A value that threads wait on, for the parts of the crate that need no more than one lock.

use std::ops::{Deref, DerefMut};

use crate::kernel::{Backend, Deadline, Guard, Mutex, Pause};

pub(crate) struct Watched<T, B: Backend> {
    slot: Mutex<Slot<T>, B>,
    changed: B::Condvar,
}

struct Slot<T> {
    value: T,
    /// Whether a thread may be asleep. A notify is a system call even if none is.
    asleep: bool,
}

/// The locked value. Dropping it unlocks and wakes nobody.
pub(crate) struct Locked<'a, T, B: Backend> {
    guard: Guard<'a, Slot<T>, B>,
    changed: &'a B::Condvar,
}

impl<T, B: Backend> Watched<T, B> {
    #[inline]
    pub(crate) fn new(value: T) -> Self {
        let asleep = false;
        Watched {
            slot: Mutex::new(Slot { value, asleep }),
            changed: B::new_condvar(),
        }
    }

    #[inline]
    pub(crate) fn lock(&self) -> Locked<'_, T, B> {
        Locked {
            guard: self.slot.lock(),
            changed: &self.changed,
        }
    }

    /// Returns the value, locked, once `ready` holds or the deadline has passed.
    #[inline]
    pub(crate) fn wait_until(
        &self,
        mut deadline: Deadline,
        ready: impl Fn(&T) -> bool,
    ) -> Locked<'_, T, B> {
        let mut locked = self.lock();
        let mut pauses = 0;
        while !ready(&locked)
            && let Ok(timeout) = deadline.timeout::<B>()
        {
            if pauses < B::patience() {
                drop(locked);
                pauses = B::pause(Pause {
                    round: pauses,
                    is_ready: &|| pauses > 0 || ready(&self.lock()),
                    has_stalled: &|| false,
                });
                locked = self.lock();
            } else {
                // Until: `ready` holds, or the timeout ends.
                // Woken by: `publish`, which ends every change that can make it hold.
                // No lost wakeup: `asleep` is set under the lock that `publish` reads it under.
                locked.guard.asleep = true;
                locked.guard = B::wait(&self.changed, locked.guard, timeout);
            }
        }
        locked
    }
}

impl<T, B: Backend> Locked<'_, T, B> {
    /// Unlocks, and wakes every waiter.
    #[inline]
    pub(crate) fn publish(mut self) {
        let asleep = std::mem::take(&mut self.guard.asleep);
        drop(self.guard);
        if asleep {
            B::notify_all(self.changed);
        }
    }
}

impl<T, B: Backend> Deref for Locked<'_, T, B> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.guard.value
    }
}

impl<T, B: Backend> DerefMut for Locked<'_, T, B> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.guard.value
    }
}

//! Mutexes and reader-writer locks, without their data.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::execution::Point;
use super::{Access, Blocker, Event, Execution, Kind, ObjectId, Site, Status, Tag, Verdict};
use super::{begin, block_if, is_cleaning_up_outside, offer, with};

pub(crate) struct Lock {
    tag: Tag,
    poisoned: AtomicBool,
    /// Whether a `Drop` outside a check holds it.
    held_outside: AtomicBool,
}

/// A hold on a [`Lock`]. Dropping it unlocks.
pub(crate) struct Held<'a> {
    lock: &'a Lock,
    access: Access,
    site: Site,
    /// `None` if the lock was taken outside a check.
    pub(super) object: Option<ObjectId>,
    /// Whether the thread was unwinding when it took the lock, and how often it had panicked.
    was_unwinding: bool,
    panics: usize,
}

impl Lock {
    #[track_caller]
    pub(crate) const fn new(kind: Kind) -> Self {
        Lock {
            tag: Tag::new(kind),
            poisoned: AtomicBool::new(false),
            held_outside: AtomicBool::new(false),
        }
    }

    pub(crate) fn acquire(&self, access: Access, site: Site) -> Held<'_> {
        let mut held = self.not_yet_held(access, site);
        if is_cleaning_up_outside() {
            self.held_outside.store(true, Relaxed);
        } else {
            let lock = with(|execution| execution.identify(&self.tag));
            begin(Event::Lock(access), lock, site);
            take(lock, access, site);
            held.start(lock);
        }
        held
    }

    pub(crate) fn try_acquire(&self, access: Access, site: Site) -> Option<Held<'_>> {
        if is_cleaning_up_outside() {
            return (!self.held_outside.load(Relaxed)).then(|| self.acquire(access, site));
        }
        let lock = self.peek(Event::TryLock, site);
        let taken = with(|execution| {
            let taken = execution.try_take(lock, access, site);
            if !taken {
                execution.log(Event::TryLock, lock, site);
            }
            taken
        });
        taken.then(|| {
            let mut held = self.not_yet_held(access, site);
            held.start(lock);
            held
        })
    }

    fn not_yet_held(&self, access: Access, site: Site) -> Held<'_> {
        Held {
            lock: self,
            access,
            site,
            object: None,
            was_unwinding: false,
            panics: 0,
        }
    }

    /// Starts an operation that can tell whether the lock is held.
    fn peek(&self, event: Event, site: Site) -> ObjectId {
        let lock = with(|execution| {
            execution.peeks = true;
            execution.identify(&self.tag)
        });
        begin(event, lock, site);
        lock
    }

    /// For a caller that holds the lock, or owns it.
    pub(crate) fn poisoned(&self) -> bool {
        self.poisoned.load(Relaxed)
    }

    pub(crate) fn is_poisoned(&self, site: Site) -> bool {
        if !is_cleaning_up_outside() {
            self.peek(Event::Peek, site);
        }
        self.poisoned()
    }

    pub(crate) fn clear_poison(&self, site: Site) {
        self.is_poisoned(site);
        self.poisoned.store(false, Relaxed);
    }
}

/// Takes the lock at a point that has just been offered, blocking as often as it needs to.
pub(super) fn take(lock: ObjectId, access: Access, site: Site) {
    while !block_if(|execution| {
        let taken = execution.try_take(lock, access, site);
        if !taken {
            execution.log(Event::Contended, lock, site);
            execution.block(Blocker::Lock(lock, access));
        }
        taken
    }) {
        offer(Point::Retry, lock);
    }
}

impl Held<'_> {
    fn start(&mut self, lock: ObjectId) {
        self.object = Some(lock);
        (self.was_unwinding, self.panics) =
            with(|execution| (execution.is_unwinding(), execution.me().panics.count));
    }

    pub(crate) fn poisoned(&self) -> bool {
        self.lock.poisoned()
    }

    /// Turns an exclusive hold into a shared one.
    pub(crate) fn downgrade(&mut self, site: Site) {
        self.access = Access::Shared;
        let Some(lock) = self.object else { return };
        begin(Event::Downgrade, lock, site);
        with(|execution| {
            execution.log(Event::Downgrade, lock, site);
            execution.objects[lock].holders[0].1 = Access::Shared;
            execution.unblock_all(|blocker| blocker == Blocker::Lock(lock, Access::Shared));
        });
    }

    /// The holder has had mutable access to the data.
    pub(crate) fn wrote(&self, site: Site) {
        if self.object.is_some() {
            with(|execution| execution.wrote(site));
        }
    }
}

impl Drop for Held<'_> {
    fn drop(&mut self) {
        let Some(lock) = self.object else {
            return self.lock.held_outside.store(false, Relaxed);
        };
        offer(Point::Release, lock);
        with(|execution| {
            let unwinding = execution.is_unwinding();
            // With two threads unwinding `was_unwinding` may be wrong, so then it takes poison too.
            let alone = || {
                execution
                    .threads
                    .iter()
                    .filter(|it| it.panics.unwinding)
                    .count()
                    == 1
            };
            if self.was_unwinding
                && (self.poisoned() || alone())
                && execution.panicked_since(self.panics)
            {
                // A `Drop` took the lock and then panicked. Once that panic leaves it, std aborts.
                execution.give_up(Verdict::Abort(execution.current));
            }
            if unwinding && !self.was_unwinding && self.access == Access::Exclusive {
                self.lock.poisoned.store(true, Relaxed);
            }
            execution.log(Event::Unlock, lock, None);
            execution.release(lock, self.site);
        });
        offer(Point::Gap, lock);
    }
}

impl Execution {
    fn try_take(&mut self, lock: ObjectId, access: Access, site: Site) -> bool {
        let holders = &self.objects[lock].holders;
        // A waiting writer keeps new readers out, as in std on Linux. Where they may barge, the
        // outcome is that of a schedule in which the writer comes later.
        let writer = Status::Blocked(Blocker::Lock(lock, Access::Exclusive));
        let free = match holders.first() {
            None => true,
            Some(&(_, held, _)) => {
                (held, access) == (Access::Shared, Access::Shared)
                    && !self.threads.iter().any(|thread| thread.status == writer)
            }
        };
        if free {
            (self.objects[lock].holders).push((self.current, access, site));
            self.log(Event::Lock(access), lock, site);
        }
        free
    }

    /// Gives up the current thread's hold, by preference one that it took at `site`.
    pub(super) fn release(&mut self, lock: ObjectId, site: Site) {
        let (me, holders) = (self.current, &mut self.objects[lock].holders);
        let exact = holders.iter().position(|it| it.0 == me && it.2 == site);
        holders.remove(exact.unwrap_or(0));
        self.unblock_all(|blocker| matches!(blocker, Blocker::Lock(wanted, _) if wanted == lock));
    }
}

//! Mutexes and reader-writer locks, without their data.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::{Access, Blocker, Event, Execution, Kind, Mode, ObjectId, Op, Site, Status, Tag};
use super::{Verdict, begin, gap, is_cleaning_up_outside, stop, switch, with};

pub(crate) struct Lock {
    pub(crate) tag: Tag,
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
        } else if self.tag.kind == Kind::Mutex {
            let mutex = self.begin(Mode::Lock, Event::Lock(access), site);
            with(|execution| {
                execution.take_mutex(mutex, Mode::Lock, site);
                held.start(mutex, execution);
            });
        } else {
            // A writer that has to wait keeps readers out, so each attempt is a step.
            let rwlock = self.begin(access.mode(), Event::Lock(access), site);
            while !with(|execution| execution.try_take(rwlock, access, site)) {
                switch(|execution| {
                    execution.touch(rwlock, Mode::Write);
                    execution.me().status = Status::Blocked(Blocker::Lock(rwlock, access));
                });
            }
            with(|execution| held.start(rwlock, execution));
        }
        held
    }

    pub(crate) fn try_acquire(&self, access: Access, site: Site) -> Option<Held<'_>> {
        if is_cleaning_up_outside() {
            return (!self.held_outside.load(Relaxed)).then(|| self.acquire(access, site));
        }
        let lock = self.begin(access.mode(), Event::TryLock, site);
        with(|execution| {
            execution.notes.peeked |= self.tag.kind == Kind::Mutex;
            if !execution.try_take(lock, access, site) {
                execution.touch(lock, Mode::Read);
                execution.log(Event::TryLock, lock, site);
                return None;
            }
            let mut held = self.not_yet_held(access, site);
            held.start(lock, execution);
            Some(held)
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

    fn begin(&self, mode: Mode, event: Event, site: Site) -> ObjectId {
        switch(|execution| {
            let lock = execution.identify(&self.tag);
            execution.announce(Op::on(lock, mode, event, site));
            lock
        })
    }

    /// A step that reads or clears the poison.
    fn use_poison(&self, mode: Mode, site: Site) {
        if !is_cleaning_up_outside() {
            let lock = self.begin(mode, Event::Peek, site);
            with(|execution| {
                execution.notes.peeked |= self.tag.kind == Kind::Mutex;
                execution.touch(lock, mode);
            });
        }
    }

    /// For a caller that holds the lock, or owns it.
    pub(crate) fn poisoned(&self) -> bool {
        self.poisoned.load(Relaxed)
    }

    pub(crate) fn is_poisoned(&self, site: Site) -> bool {
        self.use_poison(Mode::Read, site);
        self.poisoned()
    }

    pub(crate) fn clear_poison(&self, site: Site) {
        self.use_poison(Mode::Write, site);
        self.poisoned.store(false, Relaxed);
    }
}

impl Access {
    /// Readers commute with each other.
    fn mode(self) -> Mode {
        match self {
            Access::Exclusive => Mode::Write,
            Access::Shared => Mode::Read,
        }
    }
}

impl Held<'_> {
    fn start(&mut self, lock: ObjectId, execution: &mut Execution) {
        self.object = Some(lock);
        (self.was_unwinding, self.panics) = (execution.is_unwinding(), execution.me().panics.count);
    }

    /// Whether a `Drop` took the lock and then panicked. Once that panic leaves it, std aborts.
    fn is_about_to_abort(&self, execution: &mut Execution) -> bool {
        // With two threads unwinding `was_unwinding` may be wrong, so then it takes poison too.
        let unwinding = execution.threads.iter().filter(|it| it.panics.unwinding);
        self.was_unwinding
            && (self.poisoned() || unwinding.count() == 1)
            && execution.panicked_since(self.panics)
    }

    /// Gives whether a gap follows.
    fn unlock(&self, lock: ObjectId, execution: &mut Execution) -> bool {
        if execution.verdict.is_some() {
            // The report shows who held what when the execution failed.
            return false;
        }
        if execution.is_unwinding() && !self.was_unwinding && self.access == Access::Exclusive {
            self.lock.poisoned.store(true, Relaxed);
        }
        execution.log(Event::Unlock, lock, None);
        execution.release(lock, self.site);
        execution.schedule.setup.gaps
    }

    pub(crate) fn poisoned(&self) -> bool {
        self.lock.poisoned()
    }

    /// Turns an exclusive hold into a shared one.
    pub(crate) fn downgrade(&mut self, site: Site) {
        self.access = Access::Shared;
        let Some(lock) = self.object else { return };
        begin(Op::on(lock, Mode::Write, Event::Downgrade, site));
        with(|execution| {
            execution.log(Event::Downgrade, lock, site);
            execution.release(lock, self.site);
            (execution.objects[lock].readers).push((execution.current, self.site));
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
        if self.was_unwinding && with(|execution| self.is_about_to_abort(execution)) {
            stop(Verdict::Abort(with(|execution| execution.current)));
        }
        let at_once = with(|execution| {
            let has_a_point =
                self.lock.tag.kind == Kind::RwLock || execution.schedule.setup.unlock_points;
            (!has_a_point).then(|| self.unlock(lock, execution))
        });
        gap(at_once.unwrap_or_else(|| {
            let op = Op::on(lock, self.access.mode(), Event::Unlock, self.site);
            switch(|execution| execution.me().next = op);
            with(|execution| self.unlock(lock, execution))
        }));
    }
}

impl Execution {
    pub(super) fn take_mutex(&mut self, mutex: ObjectId, mode: Mode, site: Site) {
        self.objects[mutex].owner = Some((self.current, site));
        self.touch(mutex, mode);
        self.log(Event::Lock(Access::Exclusive), mutex, site);
    }

    fn try_take(&mut self, lock: ObjectId, access: Access, site: Site) -> bool {
        // A waiting writer keeps new readers out, as in std on Linux. Where they may barge, the
        // outcome is that of a schedule in which the writer comes later.
        let writer = Status::Blocked(Blocker::Lock(lock, Access::Exclusive));
        let (me, object) = (self.current, &mut self.objects[lock]);
        match access {
            _ if object.owner.is_some() => return false,
            _ if object.kind == Kind::Mutex => {
                self.take_mutex(lock, Mode::TryLock, site);
                return true;
            }
            Access::Exclusive if object.readers.is_empty() => object.owner = Some((me, site)),
            Access::Shared if !self.threads.iter().any(|thread| thread.status == writer) => {
                object.readers.push((me, site));
            }
            _ => return false,
        }
        self.touch(lock, access.mode());
        self.log(Event::Lock(access), lock, site);
        true
    }

    /// Gives up the current thread's hold, by preference one that it took at `site`.
    pub(super) fn release(&mut self, lock: ObjectId, site: Site) {
        let (me, object) = (self.current, &mut self.objects[lock]);
        let was_owned = object.owner.take().is_some();
        if object.kind == Kind::Mutex {
            return self.touch(lock, Mode::Unlock);
        }
        if !was_owned {
            let exact = object.readers.iter().position(|&it| it == (me, site));
            object.readers.remove(exact.unwrap_or(0));
        }
        let (is_free, mut mode) = (object.readers.is_empty(), Mode::Read);
        for thread in 0..self.threads.len() {
            if matches!(self.threads[thread].status, Status::Blocked(Blocker::Lock(it, _)) if it == lock)
            {
                mode = Mode::Write;
                if is_free {
                    self.unblock(thread);
                }
            }
        }
        self.touch(lock, if was_owned { Mode::Write } else { mode });
    }
}

//! The real [`WaitList`]. Every sleeper is a waker: a future's own, or a thread's `Parker`.

use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::task::Waker;
use std::time::Duration;

use super::{Backend, Counts, Deadline, Role, WaitList, contain, discard};

/// The sleepers of one monitor, by role and id.
pub(super) type Sleepers = BTreeMap<(Role, u64), Waker>;

/// The wait list, as one round sees it.
pub(super) struct Listing<'a, B> {
    sleepers: &'a mut Sleepers,
    is_pool: bool,
    deadline: &'a mut Deadline,
    timeout: Option<Duration>,
    /// Gives the caller's waker, or `None` if it will pause.
    enlist: &'a mut dyn FnMut() -> Option<Waker>,
    wakeups: Wakeups,
    backend: PhantomData<B>,
}

/// What a round leaves to be done once the locks are released.
#[derive(Default)]
#[must_use = "a waker that is not called is a lost wakeup"]
pub(super) struct Wakeups {
    /// Apart from the rest, so that waking one allocates nothing.
    first: Option<Waker>,
    rest: Vec<Waker>,
    /// The caller's own waker from its last round, which is only dropped.
    own: Option<Waker>,
}

impl Wakeups {
    #[inline]
    pub(super) fn deliver(self) {
        for waker in self.first.into_iter().chain(self.rest) {
            contain(|| waker.wake());
        }
        discard(self.own);
    }
}

impl<'a, B: Backend> Listing<'a, B> {
    #[inline]
    pub(super) fn new(
        sleepers: &'a mut Sleepers,
        counts: &Counts<u64>,
        deadline: &'a mut Deadline,
        enlist: &'a mut dyn FnMut() -> Option<Waker>,
    ) -> Self {
        Listing {
            sleepers,
            is_pool: counts.limits.max > 0,
            deadline,
            timeout: None,
            enlist,
            wakeups: Wakeups::default(),
            backend: PhantomData,
        }
    }

    /// The wakeups to deliver, and how long the caller may wait.
    #[inline]
    pub(super) fn finish(self) -> (Wakeups, Option<Duration>) {
        (self.wakeups, self.timeout)
    }

    /// For a checker: how many really sleep in each of [`Role::COUNTED`].
    pub(super) fn census(&self) -> [u64; 4] {
        Role::COUNTED.map(|role| self.sleepers.keys().filter(|key| key.0 == role).count() as u64)
    }

    /// Wakes one sleeper in `role` whose id is at most `last`. False if there is none.
    ///
    /// That is the oldest, but of a pool's idle workers it is the newest. The others then stay
    /// asleep under a trickle of tasks, and their keep-alives run out.
    fn wake_one(&mut self, role: Role, last: u64) -> bool {
        let mut keys = (self.sleepers.range((role, 0)..=(role, last))).map(|(&key, _)| key);
        let key = match self.is_pool && role == Role::Receiver {
            true => keys.next_back(),
            false => keys.next(),
        };
        let Some(waker) = key.and_then(|key| self.sleepers.remove(&key)) else {
            return false;
        };
        match self.wakeups.first {
            None => self.wakeups.first = Some(waker),
            Some(_) => self.wakeups.rest.push(waker),
        }
        true
    }
}

impl<B: Backend> WaitList<u64> for Listing<'_, B> {
    #[inline]
    fn has_time(&mut self) -> bool {
        let left = self.deadline.timeout::<B>();
        self.timeout = left.unwrap_or(None);
        left.is_ok()
    }

    fn add(&mut self, role: Role, id: u64) -> bool {
        let waker = (self.enlist)();
        waker.is_some_and(|waker| self.sleepers.insert((role, id), waker).is_none())
    }

    fn remove(&mut self, role: Role, id: u64) -> bool {
        self.wakeups.own = self.sleepers.remove(&(role, id));
        self.wakeups.own.is_some()
    }

    #[inline]
    fn wake(&mut self, role: Role, count: u64) {
        for _ in 0..count {
            self.wake_one(role, u64::MAX);
        }
    }

    #[inline]
    fn wake_through(&mut self, role: Role, id: u64) {
        while !self.sleepers.is_empty() && self.wake_one(role, id) {}
    }
}

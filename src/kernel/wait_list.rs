//! The real [`WaitList`]. Every sleeper is a waker: a future's own, or a thread's `Parker`.

use std::collections::BTreeMap;
use std::mem;
use std::task::Waker;

use super::{Role, WaitList, contain, discard};

/// The sleepers of one monitor, by role and id.
pub(super) type Sleepers = BTreeMap<(Role, u64), Waker>;

/// The wait list, as one round sees it.
pub(super) struct Listing<'a, T, W> {
    pub(super) sleepers: &'a mut Sleepers,
    pub(super) is_pool: bool,
    pub(super) has_time: T,
    /// Gives the caller's waker, or `None` if it will pause.
    pub(super) waker: W,
    pub(super) wakeups: &'a mut Option<Wakeups>,
}

/// What a round leaves to be done once the locks are released.
#[derive(Default)]
pub(super) struct Wakeups {
    /// Apart from the rest, so that waking one allocates nothing.
    last: Option<Waker>,
    rest: Vec<Waker>,
    /// The caller's own waker from its last round, which is only dropped.
    own: Option<Waker>,
}

impl Wakeups {
    pub(super) fn deliver(self) {
        for waker in self.rest.into_iter().chain(self.last) {
            contain(|| waker.wake());
        }
        discard(self.own);
    }
}

impl<T, W> Listing<'_, T, W> {
    /// Wakes up to `most` of the sleepers in `role` whose id is at most `last`.
    ///
    /// The oldest go first, but of a pool's idle workers the newest do. The others then stay asleep
    /// under a trickle of tasks, and their keep-alives run out.
    fn wake_some(&mut self, role: Role, most: u64, last: u64) {
        for _ in 0..most {
            let mut listed = self.sleepers.range((role, 0)..=(role, last));
            let next = match role {
                Role::Receiver if self.is_pool => listed.next_back(),
                _ => listed.next(),
            };
            let Some((&key, _)) = next else { return };
            let wakeups = self.wakeups.get_or_insert_default();
            let earlier = mem::replace(&mut wakeups.last, self.sleepers.remove(&key));
            wakeups.rest.extend(earlier);
        }
    }
}

impl<T: FnMut() -> bool, W: FnMut() -> Option<Waker>> WaitList<u64> for Listing<'_, T, W> {
    fn has_time(&mut self) -> bool {
        (self.has_time)()
    }

    fn add(&mut self, role: Role, id: u64) -> bool {
        (self.waker)().is_some_and(|waker| self.sleepers.insert((role, id), waker).is_none())
    }

    fn remove(&mut self, role: Role, id: u64) -> bool {
        let own = self.sleepers.remove(&(role, id));
        own.map(|own| self.wakeups.get_or_insert_default().own = Some(own))
            .is_some()
    }

    fn is_empty(&mut self) -> bool {
        self.sleepers.is_empty()
    }

    fn wake(&mut self, role: Role, count: u64) {
        self.wake_some(role, count, u64::MAX);
    }

    fn wake_through(&mut self, role: Role, id: u64) {
        self.wake_some(role, u64::MAX, id);
    }
}

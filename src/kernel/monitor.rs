//! The two locks and the two buffers around the protocol.
//!
//! The outlet is locked before the intake. Nothing of the user's, wakers included, is run or
//! dropped under either.

use std::collections::VecDeque;
use std::mem::{self, MaybeUninit};
use std::sync::Arc;
use std::task::Waker;

use super::lock::{Held, Lock};
use super::wait_list::{Listing, Sleepers};
use super::{Backend, Call, Counts, Deadline, Flag, IntakeCounts, Limits, Outcome};
use super::{OutletCounts, Pacing, Parker, Queued, Role, Store, View, Waiter, round};

/// What a queue or a pool keeps under the intake lock, besides the counts and the buffer.
pub(crate) trait Extra: Sized {
    /// What the buffers hold.
    type Item;
    /// What it keeps under the outlet lock.
    type Outlet: Default;

    /// For a checker: how many items there really are in each place, and how many offers.
    fn census<H>(contents: &Contents<Self, H>) -> (Queued<u64>, u64);
}

/// The parts that a queue or a pool makes its [`Store`] of, while both locks are held. Every item in
/// the outlet is older than any in the intake.
pub(crate) struct Contents<'a, E: Extra, H> {
    pub(crate) outlet: &'a mut VecDeque<E::Item>,
    pub(crate) intake: &'a mut Vec<E::Item>,
    pub(crate) outlet_extra: &'a mut E::Outlet,
    pub(crate) extra: &'a mut E,
    /// What the caller brings, and takes away.
    pub(crate) hand: &'a mut H,
}

impl<E: Extra, H> Contents<'_, E, H> {
    /// [`Store::swap`]. The outlet is empty, so the conversions move no item.
    #[inline]
    pub(crate) fn swap_buffers(&mut self) {
        self.outlet.clear();
        let emptied = Vec::from(mem::take(self.outlet));
        *self.outlet = mem::replace(self.intake, emptied).into();
    }
}

#[repr(C)]
pub(crate) struct Monitor<E: Extra, B: Backend, P: Pacing> {
    /// A copy of [`Counts::known_empty`] that can be read with no lock.
    known_empty: Flag<B>,
    outlet: Lock<OutletHalf<E, B, P>, B>,
    /// Senders and receivers keep to cache lines of their own.
    gap: [MaybeUninit<u8>; 64],
    pacing: P,
    intake: Lock<IntakeHalf<E>, B>,
}

struct OutletHalf<E: Extra, B: Backend, P: Pacing> {
    counts: OutletCounts<u64>,
    buffer: VecDeque<E::Item>,
    extra: E::Outlet,
    tuner: P::Tuner,
    /// Those that no thread is using. They are kept so that a sleep allocates nothing.
    parkers: Vec<Arc<Parker<B>>>,
}

#[repr(C)] // What a fast put touches comes first, next to the lock word.
struct IntakeHalf<E: Extra> {
    buffer: Vec<E::Item>,
    counts: IntakeCounts<u64>,
    sleepers: Sleepers,
    extra: E,
}

/// A caller that holds the outlet lock. It can make a fast take, or go on to a round.
pub(crate) struct Entry<'a, E: Extra, B: Backend, P: Pacing> {
    monitor: &'a Monitor<E, B, P>,
    outlet: Held<'a, OutletHalf<E, B, P>, B>,
}

impl<E: Extra, B: Backend, P: Pacing> Monitor<E, B, P> {
    pub(crate) fn new(limits: Limits<u64>, extra: E) -> Self {
        let (pacing, tuner) = P::new(limits.capacity);
        // A pool makes ready for its core and one submitter to sleep. A queue must be cheap to make.
        let (mut sleepers, mut parkers) = (Sleepers::new(), Vec::new());
        if limits.max > 0 {
            parkers.resize_with(limits.core.min(8) as usize + 1, Parker::new);
            sleepers.insert((Role::Done, 0), Waker::noop().clone());
            sleepers.pop_first();
        }
        Monitor {
            known_empty: Flag::new(),
            outlet: Lock::new(OutletHalf {
                counts: OutletCounts::default(),
                buffer: VecDeque::new(),
                extra: E::Outlet::default(),
                tuner,
                parkers,
            }),
            gap: [MaybeUninit::uninit(); 64],
            pacing,
            intake: Lock::new(IntakeHalf {
                buffer: Vec::new(),
                counts: IntakeCounts::new(limits),
                sleepers,
                extra,
            }),
        }
    }

    /// The fast put: has `push` add `count` items from `payload`, or hands that back. `push` is also
    /// told the number of the first item. Unless `deadline` is `Now`, it may linger and try twice.
    #[inline]
    pub(crate) fn put_fast<T>(
        &self,
        (count, payload): (u64, T),
        mut deadline: Deadline,
        push: impl FnOnce(T, &mut Vec<E::Item>, u64),
    ) -> Result<(), T> {
        loop {
            let mut intake = self.intake.lock();
            let was_known_empty = intake.counts.known_empty;
            if let Some(number) = intake.counts.put_fast(count) {
                push(payload, &mut intake.buffer, number);
                self.publish(was_known_empty, &intake.counts);
                self.pacing.after_put();
                return Ok(());
            }
            let may_linger = mem::replace(&mut deadline, Deadline::Now) != Deadline::Now
                && self.pacing.expects_room(&intake.counts, count);
            drop(intake);
            if !(may_linger && self.pacing.linger::<B>()) {
                return Err(payload);
            }
        }
    }

    #[inline]
    pub(crate) fn enter(&self) -> Entry<'_, E, B, P> {
        Entry {
            monitor: self,
            outlet: self.outlet.lock(),
        }
    }

    /// True only if a receive that had no time would be declined now.
    #[inline]
    pub(crate) fn is_known_empty(&self) -> bool {
        self.known_empty.get()
    }

    /// Under the intake lock alone: reads the counts that fast takes do not change, and updates
    /// bookkeeping that nobody waits for.
    pub(crate) fn with_intake<R>(&self, look: impl FnOnce(&Counts<u64>, &mut E) -> R) -> R {
        let intake = &mut *self.intake.lock();
        look(&intake.counts, &mut intake.extra)
    }

    /// Under both locks, with no round: reads the exact counts.
    #[inline]
    pub(crate) fn look<R>(&self, look: impl FnOnce(&Counts<u64>, &mut E) -> R) -> R {
        let outlet = self.outlet.lock();
        self.with_intake(|&(mut counts), extra| {
            counts.queued.outlet = outlet.counts.len;
            look(&counts, extra)
        })
    }

    /// Before the intake is unlocked, so that the copy changes in the order that the counts do.
    #[inline]
    fn publish(&self, was_known_empty: bool, counts: &Counts<u64>) {
        if counts.known_empty != was_known_empty {
            self.known_empty.set(counts.known_empty);
        }
    }
}

impl<E: Extra, B: Backend, P: Pacing> Entry<'_, E, B, P> {
    /// The fast take: has `pop` remove `count` items, or does nothing.
    #[inline]
    pub(crate) fn take_fast<R>(
        &mut self,
        count: u64,
        pop: impl FnOnce(&mut VecDeque<E::Item>, &mut E::Outlet) -> R,
    ) -> Option<R> {
        let outlet = &mut *self.outlet;
        (outlet.counts.take_fast(count)).then(|| pop(&mut outlet.buffer, &mut outlet.extra))
    }

    /// After a fast take has failed: may step out for a moment, so that the next swap brings more.
    #[inline]
    pub(crate) fn gather(mut self) -> Self {
        let outlet = &mut *self.outlet;
        let Some(spins) = P::spins_to_gather::<B>(&mut outlet.tuner, &outlet.counts) else {
            return self;
        };
        drop(self.outlet);
        B::gather(spins);
        self.monitor.enter()
    }

    /// Runs a call that never waits. `then` is run before the locks are released.
    pub(crate) fn once<H, R>(
        self,
        (mut call, hand): (Call<u64>, &mut H),
        then: impl FnOnce(Outcome, &Counts<u64>, &mut E) -> R,
    ) -> R
    where
        for<'a> Contents<'a, E, H>: Store<u64>,
    {
        let caller = (&mut call, &mut Waiter::default(), hand);
        self.round(caller, || false, |_, _| None, then)
    }

    /// Runs one round for a caller that waits by `waker`. After [`Outcome::Wait`] it must come back
    /// with the same call, or with [`Call::Look`] to give up. `waker` is taken only if it waits.
    pub(crate) fn poll<H>(
        self,
        caller: (&mut Call<u64>, &mut Waiter<u64>, &mut H),
        waker: &mut Option<Waker>,
    ) -> Outcome
    where
        for<'a> Contents<'a, E, H>: Store<u64>,
    {
        self.round(
            caller,
            || true,
            |_, _| waker.take(),
            |outcome, _, _| outcome,
        )
    }

    /// Runs rounds, with the waits that they ask for in between, until the call is over.
    #[inline(always)] // So that only the section of its call is compiled in.
    pub(crate) fn block<H>(
        mut self,
        (mut call, hand): (Call<u64>, &mut H),
        deadline: &mut Deadline,
    ) -> Outcome
    where
        for<'a> Contents<'a, E, H>: Store<u64>,
    {
        let monitor = self.monitor;
        let (mut waiter, mut patience) = (Waiter::default(), P::Patience::default());
        loop {
            let (mut parker, mut timeout) = (None, None);
            let has_time = || deadline.timeout::<B>().map(|left| timeout = left).is_ok();
            let waker = |accepted, spare: &mut Vec<_>| {
                let will_sleep = !P::will_pause::<B>(&mut patience, accepted);
                parker = will_sleep.then(|| spare.pop().unwrap_or_else(Parker::new));
                parker.clone().map(Waker::from)
            };
            let caller = (&mut call, &mut waiter, &mut *hand);
            let outcome = self.round(caller, has_time, waker, |outcome, _, _| outcome);
            let counts = || monitor.with_intake(|counts, _| *counts);
            match (outcome, &parker) {
                (Outcome::Wait(_), Some(parker)) => parker.park(timeout),
                (Outcome::Wait(role), None) => {
                    monitor.pacing.pause::<B>(&mut patience, role, &counts)
                }
                _ => return outcome,
            }
            self = monitor.enter();
            // A wakeup that is still on its way to it will be a spurious one for its next user.
            self.outlet.parkers.extend(parker);
        }
    }

    /// Locks the intake, runs a round and `then`, unlocks both, and calls the wakers of those it woke.
    #[inline(always)]
    fn round<H, R>(
        mut self,
        (call, waiter, hand): (&mut Call<u64>, &mut Waiter<u64>, &mut H),
        has_time: impl FnMut() -> bool,
        mut waker: impl FnMut(u64, &mut Vec<Arc<Parker<B>>>) -> Option<Waker>,
        then: impl FnOnce(Outcome, &Counts<u64>, &mut E) -> R,
    ) -> R
    where
        for<'a> Contents<'a, E, H>: Store<u64>,
    {
        let mut intake_guard = self.monitor.intake.lock();
        let (outlet, intake) = (&mut *self.outlet, &mut *intake_guard);
        let mut store = Contents {
            outlet: &mut outlet.buffer,
            intake: &mut intake.buffer,
            outlet_extra: &mut outlet.extra,
            extra: &mut intake.extra,
            hand,
        };
        let (counts, mut wakeups) = (&mut intake.counts, None);
        let (was_known_empty, accepted) = (counts.known_empty, counts.accepted);
        let (batch, has_waited) = (counts.queued.intake, waiter.role.is_some());
        let mut list = Listing {
            sleepers: &mut intake.sleepers,
            is_pool: counts.limits.max > 0,
            has_time,
            waker: || waker(accepted, &mut outlet.parkers),
            wakeups: &mut wakeups,
        };
        let parts = (&mut store, &mut list);

        let outcome = round(counts, &mut outlet.counts, parts, (call, waiter));

        self.monitor.publish(was_known_empty, counts);
        (self.monitor.pacing).after_round(&mut outlet.tuner, counts, batch, has_waited);
        B::inspect(|| View {
            counts: **counts,
            outlet: *outlet.counts,
            stored: E::census(&store),
            listed: Role::COUNTED
                .map(|role| list.sleepers.keys().filter(|key| key.0 == role).count() as u64),
        });
        let result = then(outcome, counts, store.extra);
        drop((intake_guard, self.outlet));
        if let Some(wakeups) = wakeups {
            wakeups.deliver();
        }
        result
    }
}

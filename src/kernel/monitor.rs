//! The two locks and the two buffers around the protocol.
//!
//! The outlet is locked before the intake. Nothing of the user's, wakers included, is run or
//! dropped under either. The counts change only in `round`, `put_fast` and `take_fast`.

use std::collections::VecDeque;
use std::mem::MaybeUninit;
use std::sync::Arc;
use std::task::Waker;

use super::*;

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

#[repr(C)]
pub(crate) struct Monitor<E: Extra, B: Backend, P: Pacing> {
    /// A copy of [`Counts::known`] that can be read with no lock.
    known: Flag<B>,
    outlet: Lock<OutletHalf<E, B, P>, B>,
    /// Senders and receivers keep to cache lines of their own.
    gap: MaybeUninit<[u8; 64]>,
    pub(crate) pacing: P,
    intake: Lock<IntakeHalf<E>, B>,
}

#[repr(C)] // What a fast take touches comes first, next to the lock word.
struct OutletHalf<E: Extra, B: Backend, P: Pacing> {
    counts: Outlet<u64>,
    buffer: VecDeque<E::Item>,
    extra: E::Outlet,
    tuner: P::Tuner,
    /// Those that no thread is using. They are kept so that a sleep allocates nothing.
    parkers: Vec<Arc<Parker<B>>>,
}

#[repr(C)] // What a fast put touches comes first, next to the lock word.
pub(crate) struct IntakeHalf<E: Extra> {
    pub(crate) buffer: Vec<E::Item>,
    counts: Counts<u64>,
    sleepers: Sleepers,
    extra: E,
}

/// A caller that holds the outlet lock. It can make a fast take, or go on to a round.
pub(crate) struct Entry<'a, E: Extra, B: Backend, P: Pacing> {
    pub(crate) monitor: &'a Monitor<E, B, P>,
    outlet: Held<'a, OutletHalf<E, B, P>, B>,
}

/// A fast put that is granted. It holds the intake lock, and the caller must push its items.
pub(crate) type Put<'a, E, B> = Held<'a, IntakeHalf<E>, B>;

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
            known: Flag::new(),
            outlet: Lock::new(OutletHalf {
                counts: Outlet::default(),
                buffer: VecDeque::new(),
                extra: E::Outlet::default(),
                tuner,
                parkers,
            }),
            gap: MaybeUninit::uninit(),
            pacing,
            intake: Lock::new(IntakeHalf {
                buffer: Vec::new(),
                counts: Counts::new(limits),
                sleepers,
                extra,
            }),
        }
    }

    /// The fast put. It gives the number of the first item. If it is refused, the error says whether room is likely to come soon.
    #[inline]
    pub(crate) fn try_put(&self, count: u64) -> Result<(Put<'_, E, B>, u64), bool> {
        let mut intake = self.intake.lock();
        let counts = &mut intake.0.counts;
        let was_known = counts.known;
        let number = counts.put_fast(count);
        let number = number.ok_or_else(|| self.pacing.expects_room(counts, count))?;
        self.publish(was_known, counts);
        self.pacing.after_put();
        Ok((intake, number))
    }

    pub(crate) fn enter(&self) -> Entry<'_, E, B, P> {
        let (monitor, outlet) = (self, self.outlet.lock());
        Entry { monitor, outlet }
    }

    /// True only if a call with no time would be declined now, for that reason.
    pub(crate) fn is_known(&self, known: Known) -> bool {
        self.known.load() == known as u8
    }

    /// Under the intake lock alone: reads the counts that fast takes do not change, and updates
    /// bookkeeping that nobody waits for.
    pub(crate) fn with_intake<R>(&self, look: impl FnOnce(&Counts<u64>, &mut E) -> R) -> R {
        let intake = &mut *self.intake.lock().0;
        look(&intake.counts, &mut intake.extra)
    }

    /// Before the intake is unlocked, so that the copy changes in the order that the counts do.
    fn publish(&self, was_known: Known, counts: &Counts<u64>) {
        if counts.known != was_known {
            self.known.store(counts.known as u8);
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
        let outlet = &mut *self.outlet.0;
        let is_granted = outlet.counts.take_fast(count);
        is_granted.then(|| pop(&mut outlet.buffer, &mut outlet.extra))
    }

    /// How many items the outlet holds, and what pacing keeps beside it.
    pub(crate) fn outlet_parts(&mut self) -> (u64, &mut P::Tuner) {
        (self.outlet.0.counts.len, &mut self.outlet.0.tuner)
    }

    /// Runs rounds, with the waits that they ask for in between, until the call is over.
    #[inline(always)] // So that only the section of its call is compiled in.
    pub(crate) fn block<H>(mut self, caller: (Call<u64>, &mut H), until: &mut Deadline) -> Outcome
    where
        for<'a> Contents<'a, E, H>: Store<u64>,
    {
        let (monitor, (mut call, hand)) = (self.monitor, caller);
        let (mut waiter, mut patience) = (Waiter::default(), P::Patience::default());
        loop {
            let (mut parker, mut timeout) = (None, None);
            let has_time = || until.timeout::<B>().map(|left| timeout = left).is_ok();
            let waker = |accepted, spare: &mut Vec<_>| {
                let will_sleep = !P::will_pause::<B>(&mut patience, accepted);
                parker = will_sleep.then(|| spare.pop().unwrap_or_else(Parker::new));
                parker.clone().map(Waker::from)
            };
            let caller = (&mut call, &mut waiter, &mut *hand);
            let outcome = self.round(caller, has_time, waker, |outcome, _, _| outcome);
            match (outcome, &parker) {
                (Outcome::Wait(_), Some(parker)) => parker.park(timeout),
                (Outcome::Wait(role), None) => P::pause(monitor, &mut patience, role),
                _ => return outcome,
            }
            self = monitor.enter();
            // A wakeup that is still on its way to it will be a spurious one for its next user.
            self.outlet.0.parkers.extend(parker);
        }
    }

    /// Locks the intake, runs a round and `then`, unlocks both, and calls the wakers of those it woke.
    ///
    /// After [`Outcome::Wait`] the caller must come back with the same call, or with [`Call::Look`]
    /// to give up. `waker` is told `accepted`, and gives `None` if the caller will come back unasked.
    #[inline(always)]
    pub(crate) fn round<H, R>(
        mut self,
        (call, waiter, hand): (&mut Call<u64>, &mut Waiter<u64>, &mut H),
        has_time: impl FnMut() -> bool,
        mut waker: impl FnMut(u64, &mut Vec<Arc<Parker<B>>>) -> Option<Waker>,
        then: impl FnOnce(Outcome, &Counts<u64>, &mut E) -> R,
    ) -> R
    where
        for<'a> Contents<'a, E, H>: Store<u64>,
    {
        let mut intake_lock = self.monitor.intake.lock();
        let (outlet, intake) = (&mut *self.outlet.0, &mut *intake_lock.0);
        let store = &mut Contents {
            outlet: &mut outlet.buffer,
            intake: &mut intake.buffer,
            outlet_extra: &mut outlet.extra,
            extra: &mut intake.extra,
            hand,
        };
        let (counts, mut wakeups) = (&mut intake.counts, None);
        let (was_known, accepted) = (counts.known, counts.accepted);
        let before = (counts.queued.intake, waiter.role.is_some());
        let list = &mut Listing {
            sleepers: &mut intake.sleepers,
            is_pool: counts.limits.max > 0,
            has_time,
            waker: || waker(accepted, &mut outlet.parkers),
            wakeups: &mut wakeups,
        };

        let outcome = round(counts, &mut outlet.counts, (store, list), (call, waiter));

        self.monitor.publish(was_known, counts);
        P::after_round(&self.monitor.pacing, &mut outlet.tuner, counts, before);
        let listed = |role| list.sleepers.keys().filter(|key| key.0 == role).count() as u64;
        B::inspect(|| View {
            counts: *counts,
            outlet: outlet.counts,
            stored: E::census(store),
            listed: Role::COUNTED.map(listed),
        });
        let result = then(outcome, counts, store.extra);
        drop((intake_lock, self.outlet));
        _ = wakeups.map(Wakeups::deliver);
        result
    }
}

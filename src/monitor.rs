//! The kernel's monitor with this crate's pacing, and shorthands for the ways that callers use it.

#![forbid(unsafe_code)]

use std::task::Waker;

use crate::kernel::{self, Backend, Call, Contents, Counts, Deadline, Entry, Extra};
use crate::kernel::{Outcome, Pacing, Put, Store, Waiter};
use crate::pacing::Hints;

pub(crate) type Monitor<E, B> = kernel::Monitor<E, B, Hints>;

impl<E: Extra, B: Backend> Monitor<E, B> {
    /// The fast put. Unless `deadline` is `Now`, it may linger for room and try a second time.
    #[inline]
    pub(crate) fn reserve(&self, count: u64, deadline: Deadline) -> Option<(Put<'_, E, B>, u64)> {
        match self.try_put(count) {
            Ok(granted) => Some(granted),
            Err(true) if deadline != Deadline::Now => self.reserve_after_linger(count),
            Err(_) => None,
        }
    }

    #[cold]
    fn reserve_after_linger(&self, count: u64) -> Option<(Put<'_, E, B>, u64)> {
        self.pacing
            .linger::<B>()
            .then(|| self.try_put(count).ok())?
    }

    /// As `with_intake`, but under both locks, so that every count is exact.
    #[inline]
    pub(crate) fn look<R>(&self, look: impl FnOnce(&Counts<u64>, &mut E) -> R) -> R {
        let mut entry = self.enter();
        self.with_intake(|&(mut counts), extra| {
            counts.queued.outlet = entry.outlet_parts().0;
            look(&counts, extra)
        })
    }
}

impl<E: Extra, B: Backend> Entry<'_, E, B, Hints> {
    /// After a fast take has failed: may step out for a moment, so that the next swap brings more.
    #[inline]
    pub(crate) fn gather(self) -> Self {
        Hints::gather(self)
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

    /// Runs one round for a caller that waits by `waker`, which is taken only if it waits. It must
    /// then come back with the same call, or with [`Call::Look`] to give up.
    #[inline]
    pub(crate) fn poll<H>(
        self,
        caller: (&mut Call<u64>, &mut Waiter<u64>, &mut H),
        waker: &mut Option<Waker>,
    ) -> Outcome
    where
        for<'a> Contents<'a, E, H>: Store<u64>,
    {
        let outcome = |outcome, _: &_, _: &mut _| outcome;
        self.round(caller, || true, |_, _| waker.take(), outcome)
    }
}

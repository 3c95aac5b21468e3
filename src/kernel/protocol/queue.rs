//! The sections of a queue.
//!
//! At capacity 0, a rendezvous, nothing is queued. A sender posts an *offer* and stays in its call
//! until a receiver takes that. Each time it looks it takes the offer back, and decides afresh.

use super::*;

impl<C: Count, S: Store<C>, L: WaitList<C>> Section<'_, C, S, L> {
    #[inline(always)]
    pub(super) fn send(&mut self, left: &mut C) -> Outcome {
        *left -= self.reclaim_offer();
        if left.is_zero() {
            return Outcome::Done;
        }
        if self.counts.phase != Phase::Open {
            return Outcome::Closed;
        }
        if self.counts.limit().is_zero() {
            return self.offer();
        }
        let room = self.counts.limit().capped_sub(self.counts.load());
        let count = room.at_most(*left);
        self.accept(Place::Intake, count);
        *left -= count;
        if left.is_zero() {
            return Outcome::Done;
        }
        // Until: there is room, the queue is closed, or it becomes a rendezvous.
        // Woken by: `settle`. No fast take can make room while we sleep, since it has no allowance.
        self.wait_as(Role::Sender, Known::Full)
    }

    /// The caller has no time, so `send` waits only for a receiver that is there already.
    pub(super) fn force_send(&mut self) -> Outcome {
        let outcome = self.send(&mut C::of(1));
        if outcome != Outcome::Declined || self.counts.queued.total().is_zero() {
            return outcome;
        }
        self.accept(Place::Intake, C::of(1));
        let evicted = self.take_queued(C::of(1));
        self.counts.removed += evicted;
        Outcome::Evicted
    }

    #[inline(always)]
    pub(super) fn receive(&mut self, limit: C) -> Outcome {
        let mut taken = self.take_queued(limit);
        let is_open = self.counts.phase == Phase::Open;
        let offers = self.counts.offers.at_most(limit - taken);
        if is_open && !offers.is_zero() {
            self.counts.offers -= offers;
            self.counts.accepted += offers;
            taken += offers;
            // OfferersWoken. Offers are taken in order of id, so these are just their senders.
            let last = self.store.take_offers(offers);
            self.list.wake_through(Role::Offerer, last);
            self.list.wake_through(Role::TryOfferer, last);
        }
        if !taken.is_zero() {
            return Outcome::Done;
        }
        if !is_open {
            return Outcome::Closed;
        }
        // Until: there is an item or an offer, or the queue is closed.
        // Woken by: `settle`. Fast puts add no more items than there are receivers awake.
        self.wait_as(Role::Receiver, Known::Empty)
    }

    /// Gives the caller up to `limit` items, oldest first, and says how many.
    #[inline(always)]
    fn take_queued(&mut self, limit: C) -> C {
        let taken = self.take(Place::Outlet, limit);
        if taken < limit && !self.counts.queued.intake.is_zero() {
            return taken + self.take(Place::Intake, limit - taken);
        }
        taken
    }

    fn offer(&mut self) -> Outcome {
        // Until: the offer is taken, or `wake_stranded_offerers` finds that it may never be.
        let role = if self.list.has_time() {
            Role::Offerer
        } else if self.is_matched(self.counts.offers + C::of(1)) {
            Role::TryOfferer
        } else {
            return Outcome::Declined;
        };
        self.store.post_offer(self.waiter.id);
        self.counts.offers += C::of(1);
        Outcome::Wait(role)
    }

    /// Takes back the caller's offer, if it has one. Gives 1 if a receiver has taken it first.
    pub(super) fn reclaim_offer(&mut self) -> C {
        if !matches!(self.waiter.role, Some(Role::Offerer | Role::TryOfferer)) {
            return C::of(0);
        }
        if !self.store.withdraw_offer(self.waiter.id) {
            return C::of(1);
        }
        self.counts.offers -= C::of(1);
        C::of(0)
    }

    /// OfferMatched: whether a thread is waiting for each item, and for each of so many offers.
    fn is_matched(&self, offers: C) -> bool {
        self.counts.queued.total() + offers <= self.counts.waiting(Role::Receiver)
    }

    /// Part of `settle`: wakes the senders that would not make their offers now.
    pub(super) fn wake_stranded_offerers(&mut self) {
        if self.counts.offers.is_zero() {
            return;
        }
        let is_rendezvous = self.counts.phase == Phase::Open && self.counts.limit().is_zero();
        if !is_rendezvous {
            self.list.wake_through(Role::Offerer, C::all());
        }
        if !(is_rendezvous && self.is_matched(self.counts.offers)) {
            self.list.wake_through(Role::TryOfferer, C::all());
        }
    }
}

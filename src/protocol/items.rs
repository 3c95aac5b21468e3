//! How items enter and leave.

use std::mem;

use super::{Count, Outlet, Phase, Queued, State};

/// Where an item waits. Items are taken from the places in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    /// Positive priority.
    Urgent,
    /// The receivers' buffer. Items get here only by a swap.
    Outlet,
    /// The senders' buffer.
    Intake,
    /// Negative priority.
    Deferred,
}

/// Where the items that a take was granted are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    /// At the front of this place. For [`Place::Intake`] the two buffers must be swapped first.
    Queued(Place),
    /// In the oldest offer.
    Offer,
}

/// Who is putting.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    /// A task on one of this pool's workers.
    Worker,
    /// Any other thread.
    Outside,
}

/// Why a put was not accepted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Refusal {
    /// It never will be.
    Closed,
    /// There is no room. The caller may wait as a sender.
    Full,
    /// There is no room, and the pool is draining, so the caller must not wait.
    FullWhileDraining,
    /// The capacity is 0. The caller may offer.
    Rendezvous,
    /// The pool must start a worker first.
    NeedsThread,
}

/// How long a sender stands by its offer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Offer {
    /// It will wait for a receiver to come, and may withdraw.
    Standing,
    /// It will wait only for a receiver that is already waiting, and never withdraws.
    Immediate,
}

impl<C: Count> Outlet<C> {
    /// The fast take, under the outlet lock alone: all of `count` items or none. In a pool only a
    /// busy worker may call it, which then stays busy.
    #[inline]
    pub fn take_fast(&mut self, count: C) -> bool {
        let granted = !self.watch && self.len >= count;
        if granted {
            self.len -= count;
        }
        granted
    }
}

impl<C: Count> State<C> {
    /// The fast put, under the intake lock alone: all of `count` items or none. Returns how many
    /// receivers to notify.
    #[inline]
    pub fn put_fast(&mut self, count: C) -> Option<C> {
        if self.room < count {
            return None;
        }
        self.room -= count;
        self.accept(Place::Intake, count);
        Some(if self.receivers.any_unsignalled() {
            self.receivers.raise(self.queued.total())
        } else {
            C::of(0)
        })
    }

    /// Accepts as many of `count` items as fit, at least one, and returns how many.
    #[inline]
    pub fn put(&mut self, origin: Origin, place: Place, count: C) -> Result<C, Refusal> {
        self.check_open_to(origin)?;
        let granted = self.covered().saturating_sub(self.load()).at_most(count);
        if !granted.is_zero() {
            self.accept(place, granted);
            Ok(granted)
        } else if self.threads < self.limits.max {
            Err(Refusal::NeedsThread)
        } else if self.limit().is_zero() {
            Err(Refusal::Rendezvous)
        } else if self.phase == Phase::Draining {
            Err(Refusal::FullWhileDraining)
        } else {
            Err(Refusal::Full)
        }
    }

    /// Accepts one task in the section that ends a spawn, successful or not, if a worker is alive
    /// and there is room. The growth rule has had its one attempt.
    pub fn put_after_spawn(&mut self, origin: Origin, place: Place) -> Result<(), Refusal> {
        self.check_open_to(origin)?;
        let bearable = self.limits.capacity.saturating_add(self.threads);
        if self.threads.is_zero() || self.load() >= bearable {
            return Err(Refusal::NeedsThread);
        }
        self.accept(place, C::of(1));
        Ok(())
    }

    /// After a put found no room: accepts one item in exchange for one that is in `victim`. As for
    /// a take, the victim is in the intake only if the outlet is empty, and the two are swapped.
    pub fn exchange(&mut self, victim: Place, place: Place) {
        *self.front(victim) -= C::of(1);
        self.removed += C::of(1);
        self.accept(place, C::of(1));
    }

    /// Removes one item that is in `place`.
    pub fn remove(&mut self, place: Place) {
        *self.queued.at(place) -= C::of(1);
        self.removed += C::of(1);
    }

    /// Grants up to `count` items, at least one, from the first place that has any.
    #[inline]
    pub fn take(&mut self, count: C) -> Option<(Source, C)> {
        let Some(place) = self.first_place() else {
            return self.take_offer().then(|| (Source::Offer, C::of(1)));
        };
        let front = self.front(place);
        let granted = front.at_most(count);
        *front -= granted;
        Some((Source::Queued(place), granted))
    }

    /// The place of the item that would be taken next.
    #[inline]
    pub fn first_place(&self) -> Option<Place> {
        self.first_occupied([Place::Urgent, Place::Outlet, Place::Intake, Place::Deferred])
    }

    /// The place of the oldest item of the lowest priority.
    pub fn least_place(&self) -> Option<Place> {
        self.first_occupied([Place::Deferred, Place::Outlet, Place::Intake, Place::Urgent])
    }

    #[inline]
    fn first_occupied(&self, places: [Place; 4]) -> Option<Place> {
        let mut queued = self.queued;
        (places.into_iter()).find(|&place| !queued.at(place).is_zero())
    }

    /// After [`Refusal::Rendezvous`]: posts an offer. An immediate one is posted only if a waiting
    /// receiver is left over for it (OfferMatched).
    pub fn offer(&mut self, offer: Offer) -> bool {
        let matched = self.queued.total() + self.offers < self.receivers.waiting;
        let posted = offer == Offer::Standing || matched;
        if posted {
            self.offers += C::of(1);
        }
        posted
    }

    /// Takes back a standing offer that has not ended.
    pub fn withdraw_offer(&mut self) {
        self.offers -= C::of(1);
    }

    /// Changes the capacity, dropping nothing. Away from 0 it voids all offers, whose senders then
    /// try again.
    pub fn set_capacity(&mut self, capacity: C) {
        self.limits.capacity = capacity;
        if !capacity.is_zero() {
            self.void_offers();
        }
    }

    pub(super) fn void_offers(&mut self) {
        self.offers = C::of(0);
        self.offer_ended = true;
    }

    #[inline]
    fn take_offer(&mut self) -> bool {
        let found = !self.offers.is_zero();
        if found {
            self.offers -= C::of(1);
            self.accepted += C::of(1);
            self.offer_ended = true;
        }
        found
    }

    #[inline]
    fn check_open_to(&self, origin: Origin) -> Result<(), Refusal> {
        match (self.phase, origin) {
            (Phase::Open, _) | (Phase::Draining, Origin::Worker) => Ok(()),
            _ => Err(Refusal::Closed),
        }
    }

    #[inline]
    fn accept(&mut self, place: Place, count: C) {
        *self.queued.at(place) += count;
        self.accepted += count;
    }

    /// Nothing leaves the front of the intake: it becomes the outlet first.
    #[inline]
    fn front(&mut self, place: Place) -> &mut C {
        if place != Place::Intake {
            return self.queued.at(place);
        }
        self.queued.outlet = mem::replace(&mut self.queued.intake, C::of(0));
        &mut self.queued.outlet
    }
}

impl<C> Queued<C> {
    #[inline]
    fn at(&mut self, place: Place) -> &mut C {
        match place {
            Place::Urgent => &mut self.urgent,
            Place::Outlet => &mut self.outlet,
            Place::Intake => &mut self.intake,
            Place::Deferred => &mut self.deferred,
        }
    }
}

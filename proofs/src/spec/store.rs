//! The store, as the proof has it: a tally, and where two arbitrary items are.
//!
//! This is the specification of [`Store`]. `conformance` holds the real stores to the same.

use wakeproof::invariant::Claim::{CountsMatch, ExactlyOnce, InOrder};
use wakeproof::kernel::{Count, Place, Queued, Store};

use super::ledger::{any_count, any_of, assume, either, require};
use super::wait_list::Caller;
use super::{State, is, one, zero};
use crate::symbolic::{Symbol, decide, formula};

/// An item of priority 0.
#[derive(Clone, Copy, Default)]
pub struct Item {
    /// One of the four constants below.
    pub at: Symbol,
    /// How many items are ahead of it in its buffer.
    pub index: Symbol,
}

pub const NOT_PUT: u64 = 0;
pub const INTAKE: u64 = 1;
pub const OUTLET: u64 = 2;
pub const GONE: u64 = 3;

impl Item {
    pub fn is_at(&self, at: u64) -> bool {
        self.at == Symbol::of(at)
    }
}

/// What a step did to the store.
#[derive(Clone, Copy, Default)]
pub struct Moves {
    pub pushed: Symbol,
    pub pushed_to: Option<Place>,
    pub popped: Symbol,
    pub offers_taken: Symbol,
    /// Tasks that were taken out by `remove` or `evict`.
    pub removed: Symbol,
    /// What `evict` was asked to spare.
    pub spared: Option<Symbol>,
    pub finishes: u32,
    /// What `resolved` answers.
    pub resolved: Symbol,
    /// Whether the caller's own offer is in the store.
    pub has_offer: bool,
}

pub struct GhostStore {
    /// The store's part of it is kept up to date.
    pub state: State,
    pub moves: Moves,
    caller: Caller,
}

impl GhostStore {
    pub fn new(state: State, caller: Caller) -> Self {
        let resolved = any_count("resolved");
        assume(|| resolved <= state.world.running);
        let moves = Moves {
            resolved,
            ..Moves::default()
        };
        GhostStore {
            state,
            moves,
            caller,
        }
    }

    /// For a caller that went to wait with an offer: whether that is still there.
    pub fn look_for_offer(&mut self) -> bool {
        let (watched, offers) = (self.state.watched, self.state.world.stored_offers);
        if self.caller.is_watched {
            self.moves.has_offer = decide(formula(|| is(watched.has_offer)));
        } else if either("offer_stands") {
            assume(|| offers > watched.has_offer);
            self.moves.has_offer = true;
        }
        self.moves.has_offer
    }

    fn stored(&mut self) -> &mut Queued<Symbol> {
        &mut self.state.world.stored
    }

    /// Takes any one task out, or none.
    fn remove_any(&mut self) -> Option<Place> {
        let [urgent, outlet, intake, deferred] = Place::IN_ORDER.map(Some);
        let place = any_of("removed_from", &[None, urgent, outlet, intake, deferred])?;
        let (position, len) = (any_count("removed_at"), *self.stored().at(place));
        assume(|| position < len);
        *self.stored().at(place) -= one();
        self.moves.removed += one();
        let buffer = match place {
            Place::Intake => INTAKE,
            Place::Outlet => OUTLET,
            Place::Urgent | Place::Deferred => return Some(place),
        };
        for item in &mut self.state.items {
            let was = *item;
            let is_removed = formula(|| was.is_at(buffer) && was.index == position);
            let is_behind = formula(|| was.is_at(buffer) && was.index > position);
            item.at.set_if(is_removed, Symbol::of(GONE));
            item.index.set_if(is_behind, was.index.capped_sub(one()));
        }
        Some(place)
    }
}

impl Store<Symbol> for GhostStore {
    fn push(&mut self, place: Place, count: Symbol, number: Symbol) {
        let (world, moves) = (self.state.world, self.moves);
        require(InOrder, "items are numbered as they are accepted", || {
            number == world.counts.accepted + moves.pushed && place != Place::Outlet
        });
        if place == Place::Intake {
            // Any of the new items may become the first to be followed, and any later one the second.
            let mut earliest = zero();
            for item in &mut self.state.items {
                let (was, offset) = (*item, any_count("followed_offset"));
                let starts = formula(|| was.is_at(NOT_PUT) && earliest <= offset && offset < count);
                item.at.set_if(starts, Symbol::of(INTAKE));
                item.index
                    .set_if(starts, world.stored.intake.capped_add(offset));
                earliest = item.at.if_zero(Symbol::all(), zero());
                earliest.set_if(starts, offset.capped_add(one()));
            }
        }
        *self.stored().at(place) += count;
        self.moves.pushed += count;
        self.moves.pushed_to = Some(place);
    }

    fn pop(&mut self, place: Place, count: Symbol) {
        let stored = *self.stored();
        require(CountsMatch, "only stored items are popped", || {
            count <= *{ stored }.at(place) && place != Place::Intake
        });
        require(InOrder, "no item passes a higher priority", || {
            let mut earlier = Place::IN_ORDER.into_iter().take_while(|&it| it != place);
            count.is_zero() || earlier.all(|earlier| { stored }.at(earlier).is_zero())
        });
        if place == Place::Outlet {
            let was = self.state.items;
            for (item, was) in self.state.items.iter_mut().zip(was) {
                let leaves = formula(|| was.is_at(OUTLET) && was.index < count);
                item.at.set_if(leaves, Symbol::of(GONE));
                let index = was.index.capped_sub(count);
                item.index.set_if(formula(|| was.is_at(OUTLET)), index);
            }
            let [first, second] = self.state.items;
            require(InOrder, "no item is taken before an older one", || {
                was[1].is_at(GONE) || !second.is_at(GONE) || first.is_at(GONE)
            });
        }
        *self.stored().at(place) -= count;
        self.moves.popped += count;
    }

    fn swap(&mut self) {
        let stored = self.stored();
        let emptied = std::mem::replace(&mut stored.outlet, stored.intake);
        stored.intake = emptied;
        require(InOrder, "the outlet is empty when it is swapped", || {
            emptied.is_zero()
        });
        for item in &mut self.state.items {
            let was = *item;
            item.at
                .set_if(formula(|| was.is_at(INTAKE)), Symbol::of(OUTLET));
        }
    }

    fn post_offer(&mut self, id: Symbol) {
        let (caller, had_offer) = (self.caller, self.moves.has_offer);
        require(
            ExactlyOnce,
            "a call has one offer, under its own id",
            || !had_offer && id == caller.id,
        );
        self.moves.has_offer = true;
        self.state.world.stored_offers += one();
        if caller.is_watched {
            self.state.watched.has_offer = one();
        }
    }

    fn withdraw_offer(&mut self, id: Symbol) -> bool {
        let caller = self.caller;
        require(ExactlyOnce, "a call withdraws only its own offer", || {
            id == caller.id
        });
        let had_offer = std::mem::take(&mut self.moves.has_offer);
        self.state.world.stored_offers -= Symbol::of(had_offer.into());
        if caller.is_watched {
            self.state.watched.has_offer = zero();
        }
        had_offer
    }

    fn take_offers(&mut self, count: Symbol) -> Symbol {
        let (world, watched) = (self.state.world, self.state.watched);
        require(CountsMatch, "only stored offers are taken", || {
            !count.is_zero() && count <= world.stored_offers
        });
        require(InOrder, "no offer passes a queued item", || {
            world.queued().is_zero()
        });
        // Those that are left have the higher ids.
        let last = any_count("last_offer_taken");
        assume(|| !is(watched.has_offer) || watched.id <= last || count < world.stored_offers);
        let is_taken = formula(|| watched.id <= last);
        self.state.watched.has_offer.set_if(is_taken, zero());
        self.state.world.stored_offers -= count;
        self.moves.offers_taken += count;
        last
    }

    fn remove(&mut self) -> Option<Place> {
        self.remove_any()
    }

    fn evict(&mut self, spared: Symbol) -> Option<Place> {
        self.moves.spared = Some(spared);
        self.remove_any()
    }

    fn finish(&mut self) {
        self.moves.finishes += 1;
    }

    fn resolved(&mut self) -> Symbol {
        self.moves.resolved
    }
}

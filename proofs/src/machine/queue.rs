//! The sections of `src/queue`.

use wakeproof::invariant::{Claim, World, require};
use wakeproof::protocol::{Count, Offer, Origin, Place, Queued, Refusal, Role, Source, State};

use super::{Outcome, Patience, Stop, end_oldest_offers, only_if, pop_front, put, take_from};

/// The body of one section of a queue.
#[derive(Clone, Copy, Debug)]
pub enum QueueCall<C> {
    /// Any send of this many items, and the offer that it makes at a rendezvous.
    Send(C, Offer),
    ForceSend,
    /// A sender looks at its offer, which is still open and at this position from 1.
    AwaitOffer(C, Offer),
    Receive,
    /// `recv_many` with this limit, and how many rounds of its loop to pass over.
    ReceiveMany(C, C),
    SetCapacity(C),
    Close,
    /// The last receiver is dropped.
    Abort,
    /// A section that changes nothing: `len`, or a sender that finds its offer ended.
    Look,
}

impl<C: Count> QueueCall<C> {
    pub(super) fn run(self, world: &mut World<C>, patience: Patience) -> Result<Outcome, Stop> {
        match self {
            QueueCall::Send(count, offer) => send(world, count, offer, patience),
            QueueCall::ForceSend => force_send(world, patience),
            QueueCall::AwaitOffer(position, offer) => await_offer(world, position, offer, patience),
            QueueCall::Receive => {
                let taken = take(world, C::of(1))?;
                Ok(received(world, taken, patience))
            }
            QueueCall::ReceiveMany(limit, rounds) => receive_many(world, limit, rounds, patience),
            QueueCall::SetCapacity(capacity) => {
                set_capacity(world, capacity)?;
                if !capacity.is_zero() {
                    end_oldest_offers(world, world.stored_offers);
                }
                Ok(Outcome::Done)
            }
            QueueCall::Close => {
                let was_open = world.is_open();
                let is_right = world.state.close() == was_open && !world.is_open();
                require(Claim::Lifecycle, "`close` says if it closed", is_right)?;
                end_oldest_offers(world, world.stored_offers);
                Ok(Outcome::Done)
            }
            QueueCall::Abort => abort(world),
            QueueCall::Look => Ok(Outcome::Done),
        }
    }
}

fn send<C: Count>(
    world: &mut World<C>,
    count: C,
    offer: Offer,
    patience: Patience,
) -> Result<Outcome, Stop> {
    only_if(!count.is_zero())?;
    match put(world, Origin::Outside, Place::Intake, count)? {
        Ok(_) => Ok(Outcome::Done),
        Err(Refusal::Full) => Ok(patience.wait(Role::Sender)),
        Err(Refusal::Rendezvous) => post_offer(world, offer, patience),
        Err(_) => Ok(Outcome::Refused),
    }
}

fn force_send<C: Count>(world: &mut World<C>, patience: Patience) -> Result<Outcome, Stop> {
    let offered = match put(world, Origin::Outside, Place::Intake, C::of(1))? {
        Ok(_) => return Ok(Outcome::Done),
        Err(Refusal::Closed) => return Ok(Outcome::Refused),
        Err(Refusal::Rendezvous) => post_offer(world, Offer::Immediate, patience)?,
        Err(_) => Outcome::Refused,
    };
    match world.state.first_place() {
        Some(oldest) if offered == Outcome::Refused => {
            world.state.exchange(oldest, Place::Intake);
            pop_front(world, oldest, C::of(1))?;
            world.stored.intake += C::of(1);
            Ok(Outcome::Done)
        }
        _ => Ok(offered),
    }
}

fn post_offer<C: Count>(
    world: &mut World<C>,
    offer: Offer,
    patience: Patience,
) -> Result<Outcome, Stop> {
    // `send_many` leaves the offer to its next section.
    if patience == Patience::Expired {
        return Ok(Outcome::Refused);
    }
    let is_wanted = offer == Offer::Standing
        || world.queued() + world.stored_offers < world.sleepers(Role::Receiver).waiting();
    let is_posted = world.state.offer(offer);
    let says = "at a rendezvous, `try_send` fails exactly when no receiver is left for it";
    require(Claim::FullExact, says, is_posted == is_wanted)?;
    if !is_posted {
        return Ok(Outcome::Refused);
    }
    world.stored_offers += C::of(1);
    if offer == Offer::Immediate {
        world.promised = world.stored_offers;
    }
    Ok(Outcome::Wait(Role::Offerer))
}

fn await_offer<C: Count>(
    world: &mut World<C>,
    position: C,
    offer: Offer,
    patience: Patience,
) -> Result<Outcome, Stop> {
    only_if(!position.is_zero() && position <= world.stored_offers)?;
    if patience != Patience::Expired {
        return Ok(Outcome::Wait(Role::Offerer));
    }
    // An immediate offer has no deadline.
    only_if(offer == Offer::Standing && position != world.promised)?;
    world.state.withdraw_offer();
    world.stored_offers -= C::of(1);
    if position < world.promised {
        world.promised -= C::of(1);
    }
    Ok(Outcome::Refused)
}

/// `recv_many` takes in a loop: from each of the two buffers, and then one offer at a time. Any
/// number of those later rounds is passed over by [`after_offers_taken`]. That is an induction:
/// the round after them is run for real, and [`take`] checks that it does the same again.
fn receive_many<C: Count>(
    world: &mut World<C>,
    limit: C,
    rounds: C,
    patience: Patience,
) -> Result<Outcome, Stop> {
    only_if(!limit.is_zero())?;
    let mut taken = C::of(0);
    for round in 0..3 {
        if round == 2 {
            let says = "two takes empty the buffers";
            require(Claim::EmptyExact, says, world.queued().is_zero())?;
            only_if(rounds <= world.stored_offers && rounds < limit - taken)?;
            if !rounds.is_zero() {
                world.state = after_offers_taken(world.state, rounds);
                end_oldest_offers(world, rounds);
                world.finished += rounds;
                taken += rounds;
            }
        }
        let granted = take(world, limit - taken)?;
        taken += granted;
        if granted.is_zero() || taken == limit {
            break;
        }
    }
    Ok(received(world, taken, patience))
}

fn after_offers_taken<C: Count>(state: State<C>, count: C) -> State<C> {
    State {
        offers: state.offers - count,
        accepted: state.accepted + count,
        offer_ended: true,
        ..state
    }
}

/// Calls [`State::take`], carries out its answer, and gives the number of items.
fn take<C: Count>(world: &mut World<C>, count: C) -> Result<C, Stop> {
    let before = world.state;
    let Some((source, granted)) = world.state.take(count) else {
        let is_empty = (world.queued() + world.stored_offers).is_zero();
        require(
            Claim::EmptyExact,
            "`Empty` means no item or offer",
            is_empty,
        )?;
        return Ok(C::of(0));
    };
    let says = "a take is granted at least one item, and no more than it asks for";
    require(
        Claim::EmptyExact,
        says,
        !granted.is_zero() && granted <= count,
    )?;
    take_from(world, source, granted)?;
    world.finished += granted;
    if source == Source::Offer {
        let says = "taking an offer accepts its item, and does nothing else";
        require(
            Claim::Conservation,
            says,
            world.state == after_offers_taken(before, C::of(1)),
        )?;
    }
    Ok(granted)
}

fn received<C: Count>(world: &World<C>, taken: C, patience: Patience) -> Outcome {
    if !taken.is_zero() {
        Outcome::Done
    } else if world.is_open() {
        patience.wait(Role::Receiver)
    } else {
        Outcome::Refused
    }
}

pub(super) fn set_capacity<C: Count>(world: &mut World<C>, capacity: C) -> Result<(), Stop> {
    world.state.set_capacity(capacity);
    let is_set = world.state.limits.capacity == capacity;
    Ok(require(
        Claim::CapacityBound,
        "the new capacity counts",
        is_set,
    )?)
}

pub(super) fn abort<C: Count>(world: &mut World<C>) -> Result<Outcome, Stop> {
    world.state.abort();
    world.stored = Queued::none();
    end_oldest_offers(world, world.stored_offers);
    let admits_nobody = !super::admits(world, Origin::Worker);
    require(Claim::Lifecycle, "`abort` closes", admits_nobody)?;
    Ok(Outcome::Done)
}

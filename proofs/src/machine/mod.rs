//! A Mesa monitor around `wakeproof::protocol`: what `src/monitor`, its callers and the
//! operating system do, on counts. The proof runs it on symbols and the search on numbers.
//!
//! This is the trusted model. It decides nothing that `protocol` decides. It calls `protocol`,
//! carries out the answer on the [`World`], and checks the answer against the documentation.

mod fields;
mod pool;
mod queue;

pub use fields::{Name, Visitor, index_of};
pub use pool::PoolCall;
pub use queue::QueueCall;

use wakeproof::invariant::{self, Broken, Claim, ROLES, Sleepers, World, require};
use wakeproof::protocol::{Count, Origin, Outlet, Phase, Place, Refusal, Role, Source};
use wakeproof::protocol::{State, Wakes};

/// The end of a section: [`shipped`], unless a test has put a fault in its place.
pub type Settle<C> = fn(&mut State<C>, &mut Outlet<C>) -> Wakes<C>;

/// The shipped [`Settle`].
pub fn shipped<C: Count>(state: &mut State<C>, outlet: &mut Outlet<C>) -> Wakes<C> {
    state.settle(outlet)
}

/// A world, and what one thread holds between the stages of its step. Indexed by [`Role`].
#[derive(Clone, Copy, Debug)]
pub struct Frame<C> {
    pub world: World<C>,
    /// The notifies that this step has made necessary.
    pub sending: [C; 5],
    /// 1 for the role in which this thread is about to block.
    pub falling_asleep: [C; 5],
}

/// One atomic step of one thread.
#[derive(Clone, Copy, Debug)]
pub enum Step<C> {
    /// `Monitor::put_fast` of this many items.
    FastPut(C),
    /// `Monitor::take_fast` of this many items.
    FastTake(C),
    /// One round of `Monitor::until`.
    Section {
        /// The wait that the thread is back from.
        resumed: Option<Role>,
        call: Call<C>,
        patience: Patience,
    },
    /// An owed notify is sent, at any time after its section.
    Notify(Role),
    /// A sleeper wakes with no notify that was owed: a timeout, `Monitor::rouse_senders`, or no reason.
    Wake(Role),
}

/// The body of a section.
#[derive(Clone, Copy, Debug)]
pub enum Call<C> {
    Queue(QueueCall<C>),
    Pool(PoolCall<C>),
}

/// What a thread does if it cannot go on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Patience {
    /// It is a `try_` call, or its deadline has passed.
    Expired,
    Pause,
    Sleep,
}

/// How a step turned out for its thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Outcome {
    /// The call did what it was for.
    Done,
    /// The call did not.
    Refused,
    /// The thread now waits.
    Wait(Role),
    /// The pool must grow before it takes the task.
    NeedsThread,
    /// The thread may now spawn a worker.
    Spawn,
    /// The worker now holds a task.
    Run,
    /// The worker is gone.
    Exit,
}

/// Why a step has no result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// No thread can take it in this world.
    Disabled,
    Broken(Broken),
}

impl From<Broken> for Stop {
    fn from(broken: Broken) -> Stop {
        Stop::Broken(broken)
    }
}

/// Disables the step unless `enabled`. These are the model's only assumptions.
pub fn only_if(enabled: bool) -> Result<(), Stop> {
    enabled.then_some(()).ok_or(Stop::Disabled)
}

impl<C: Count> Frame<C> {
    pub fn new(world: World<C>) -> Self {
        Frame {
            world,
            sending: [C::of(0); 5],
            falling_asleep: [C::of(0); 5],
        }
    }

    /// The first stage of any step.
    pub fn act(&mut self, step: Step<C>) -> Result<Outcome, Stop> {
        let before = self.world;
        let outcome = match step {
            Step::FastPut(count) => self.fast_put(count)?,
            Step::FastTake(count) => fast_take(&mut self.world, count)?,
            Step::Section {
                resumed,
                call,
                patience,
            } => self.section(resumed, call, patience)?,
            Step::Notify(role) => {
                let owed = &mut sleepers(&mut self.world, role).owed;
                only_if(!owed.is_zero())?;
                *owed -= C::of(1);
                notify(&mut self.world, role, C::of(1));
                Outcome::Done
            }
            Step::Wake(role) => {
                only_if(!self.world.sleepers(role).blocked.is_zero())?;
                unblock(&mut self.world, role, C::of(1));
                Outcome::Done
            }
        };
        check_request(step, &before, &self.world)?;
        invariant::check_step(&before, &self.world)?;
        Ok(outcome)
    }

    /// The second stage, of sections only.
    pub fn settle(&mut self, settle: Settle<C>) -> Result<(), Stop> {
        let before = self.world;
        let wakes = settle(&mut self.world.state, &mut self.world.outlet);
        self.sending = invariant::by_role(wakes);

        let (old, new) = (&before.state, &self.world.state);
        require(
            Claim::CapacityBound,
            "`settle` leaves the limits alone",
            new.limits == old.limits,
        )?;
        require(
            Claim::Lifecycle,
            "`settle` closes only a pool that has drained",
            new.phase == old.phase || (old.phase == Phase::Draining && before.load().is_zero()),
        )?;
        require(
            Claim::ReceiversWoken,
            "after a resize every idle worker looks again",
            !old.resized || new.receivers.signalled >= new.receivers.waiting,
        )?;
        Ok(invariant::check_step(&before, &self.world)?)
    }

    /// The last stage of any step. A thread that is about to block sends its notifies first, so
    /// they cannot wake the thread itself. Any other thread unlocks, and owes them.
    pub fn release(&mut self) {
        let world = &mut self.world;
        let blocks_as = |role: &Role| !self.falling_asleep[*role as usize].is_zero();
        let sleeper = ROLES.into_iter().find(blocks_as);
        for (role, count) in ROLES.into_iter().zip(self.sending) {
            if sleeper.is_some() {
                notify(world, role, count);
            } else {
                sleepers(world, role).owed += count;
            }
        }
        if let Some(role) = sleeper {
            sleepers(world, role).woken -= C::of(1);
            sleepers(world, role).blocked += C::of(1);
        }
    }

    fn fast_put(&mut self, count: C) -> Result<Outcome, Stop> {
        let Some(wakes) = self.world.state.put_fast(count) else {
            return Ok(Outcome::Refused);
        };
        self.world.stored.intake += count;
        self.sending[Role::Receiver as usize] = wakes;
        Ok(Outcome::Done)
    }

    fn section(
        &mut self,
        resumed: Option<Role>,
        call: Call<C>,
        patience: Patience,
    ) -> Result<Outcome, Stop> {
        let world = &mut self.world;
        world.state.enter(&world.outlet);
        if let Some(role) = resumed {
            only_if(!world.sleepers(role).woken.is_zero())?;
            sleepers(world, role).woken -= C::of(1);
            world.state.resume(role);
        }
        let outcome = match call {
            Call::Queue(call) => call.run(world, patience)?,
            Call::Pool(call) => call.run(world, patience)?,
        };
        if let Outcome::Wait(role) = outcome {
            sleepers(world, role).woken += C::of(1);
            if patience == Patience::Pause {
                world.state.pause(role);
            } else {
                world.state.sleep(role);
                self.falling_asleep[role as usize] = C::of(1);
            }
        }
        Ok(outcome)
    }
}

impl Patience {
    /// `Step::wait` of `src/monitor`.
    fn wait(self, role: Role) -> Outcome {
        match self {
            Patience::Expired => Outcome::Refused,
            Patience::Pause | Patience::Sleep => Outcome::Wait(role),
        }
    }
}

/// The invariant reads the limits and the phase from the state, so a step must change no more of
/// them than its call asks for. Each such call checks the new values itself.
fn check_request<C: Count>(
    step: Step<C>,
    before: &World<C>,
    after: &World<C>,
) -> Result<(), Broken> {
    let (old, new) = (&before.state, &after.state);
    let (mut limits, mut phase) = (old.limits, old.phase);
    if let Step::Section { call, .. } = step {
        match call {
            Call::Queue(QueueCall::SetCapacity(_)) | Call::Pool(PoolCall::SetCapacity(_)) => {
                limits.capacity = new.limits.capacity;
            }
            Call::Pool(PoolCall::Resize(..)) => {
                (limits.core, limits.max) = (new.limits.core, new.limits.max);
            }
            Call::Queue(QueueCall::Close | QueueCall::Abort)
            | Call::Pool(PoolCall::ShutDown | PoolCall::Abort) => phase = new.phase,
            Call::Pool(PoolCall::Finish) if phase == Phase::Draining && after.load().is_zero() => {
                phase = new.phase;
            }
            _ => {}
        }
    }
    let says = "a limit changes only when a call sets it";
    require(Claim::CapacityBound, says, new.limits == limits)?;
    let says = "the phase changes only when a call asks, or the last task ends a drain";
    require(Claim::Lifecycle, says, new.phase == phase)
}

/// NoDeadlock. If no thread is awake and no notify is owed, then every sleeper is waiting for a
/// call that nobody has made, and none is waiting for another sleeper. The timer thread may sleep
/// for ever, so it does not count as awake, and only termination may wait for it.
pub fn check_at_rest<C: Count>(world: &World<C>) -> Result<(), Stop> {
    let awake = world.running + world.arriving + world.spawning;
    only_if(awake.is_zero())?;
    for condvar in &world.condvars {
        only_if((condvar.woken + condvar.owed).is_zero())?;
    }
    let nobody = |role| world.sleepers(role).blocked.is_zero();
    let check = |says, holds| require(Claim::NoDeadlock, says, holds);
    let is_empty = || (world.queued() + world.stored_offers).is_zero();
    check(
        "at rest, a receiver sleeps only on an open, empty queue",
        nobody(Role::Receiver) || (world.is_open() && is_empty()),
    )?;
    check(
        "at rest, a sender sleeps only on an open, full queue with no receiver",
        nobody(Role::Sender)
            || (world.is_open() && world.load() >= world.limit() && nobody(Role::Receiver)),
    )?;
    check(
        "at rest, each offerer's offer is open, and none is immediate",
        (world.overdue + world.promised).is_zero(),
    )?;
    check(
        "at rest, a pool has no task, no blocked submitter and no `wait_idle`",
        !world.is_pool() || (is_empty() && nobody(Role::Sender) && nobody(Role::Idle)),
    )?;
    Ok(check(
        "at rest, a pool that was shut down awaits its timer thread, or has ended every `join`",
        world.is_open()
            || !world.helpers.is_zero()
            || (world.is_terminated() && nobody(Role::Done)),
    )?)
}

fn sleepers<C>(world: &mut World<C>, role: Role) -> &mut Sleepers<C> {
    &mut world.condvars[role as usize]
}

/// A notify that finds nobody blocked is lost. Which sleeper wakes makes no difference to counts.
fn notify<C: Count>(world: &mut World<C>, role: Role, count: C) {
    let blocked = world.sleepers(role).blocked;
    match role {
        Role::Receiver | Role::Sender => unblock(world, role, count.at_most(blocked)),
        _ if count.is_zero() => {}
        Role::Offerer | Role::Idle | Role::Done => unblock(world, role, blocked),
    }
}

fn unblock<C: Count>(world: &mut World<C>, role: Role, count: C) {
    sleepers(world, role).blocked -= count;
    sleepers(world, role).woken += count;
    // The worst case: those that woke were not the overdue ones.
    world.overdue = (world.overdue).at_most(world.sleepers(Role::Offerer).blocked);
}

/// In a pool, a busy worker takes one task, as its last one ends.
fn fast_take<C: Count>(world: &mut World<C>, count: C) -> Result<Outcome, Stop> {
    only_if(!world.is_pool() || (!world.running.is_zero() && count == C::of(1)))?;
    if !world.outlet.take_fast(count) {
        return Ok(Outcome::Refused);
    }
    require(
        Claim::PriorityOrder,
        "a fast take passes no urgent item",
        world.stored.urgent.is_zero(),
    )?;
    pop(world, Place::Outlet, count)?;
    world.finished += count;
    Ok(Outcome::Done)
}

fn stored<C>(world: &mut World<C>, place: Place) -> &mut C {
    match place {
        Place::Urgent => &mut world.stored.urgent,
        Place::Outlet => &mut world.stored.outlet,
        Place::Intake => &mut world.stored.intake,
        Place::Deferred => &mut world.stored.deferred,
    }
}

fn pop<C: Count>(world: &mut World<C>, place: Place, count: C) -> Result<(), Broken> {
    let items = stored(world, place);
    let says = "an item that is granted is in the store";
    require(Claim::StoreMatches, says, *items >= count)?;
    *items -= count;
    Ok(())
}

/// Carries out a take of `count` items from `source`.
fn take_from<C: Count>(world: &mut World<C>, source: Source, count: C) -> Result<(), Broken> {
    let items = world.stored;
    let ahead = match source {
        Source::Queued(Place::Urgent) => C::of(0),
        Source::Queued(Place::Outlet) => items.urgent,
        Source::Queued(Place::Intake) => items.urgent + items.outlet,
        Source::Queued(Place::Deferred) => items.urgent + items.outlet + items.intake,
        Source::Offer => world.queued(),
    };
    let says = "a take is from the first place that has an item";
    require(Claim::PriorityOrder, says, ahead.is_zero())?;
    match source {
        Source::Queued(place) => pop_front(world, place, count),
        Source::Offer => {
            let says = "an offer that is granted is in the store";
            require(Claim::StoreMatches, says, world.stored_offers >= count)?;
            end_oldest_offers(world, count);
            Ok(())
        }
    }
}

/// What the store does for a take or an eviction: the intake is swapped with the outlet first.
fn pop_front<C: Count>(world: &mut World<C>, place: Place, count: C) -> Result<(), Broken> {
    if place != Place::Intake {
        return pop(world, place, count);
    }
    let items = world.stored;
    (world.stored.outlet, world.stored.intake) = (items.intake, items.outlet);
    pop(world, Place::Outlet, count)
}

fn end_oldest_offers<C: Count>(world: &mut World<C>, count: C) {
    world.stored_offers -= count;
    world.promised = world.promised.saturating_sub(count);
    world.overdue = world.sleepers(Role::Offerer).blocked;
}

/// Whether the documentation lets `origin` put.
fn admits<C: Count>(world: &World<C>, origin: Origin) -> bool {
    world.is_open() || (world.state.phase == Phase::Draining && origin == Origin::Worker)
}

/// Calls [`State::put`], holds its answer against the documentation, and stores what it grants.
fn put<C: Count>(
    world: &mut World<C>,
    origin: Origin,
    place: Place,
    count: C,
) -> Result<Result<C, Refusal>, Broken> {
    let admitted = admits(world, origin);
    let answer = world.state.put(origin, place, count);
    require(
        Claim::Lifecycle,
        "a put is refused as closed exactly when its phase does not admit it",
        (answer == Err(Refusal::Closed)) != admitted,
    )?;
    if let Ok(granted) = answer {
        let says = "a put is granted at least one item, and no more than it has";
        let is_in_range = !granted.is_zero() && granted <= count;
        require(Claim::Conservation, says, is_in_range)?;
        *stored(world, place) += granted;
    }
    let is_full = || world.load() >= world.limit();
    let is_staffed_for = |load| world.workers_wanted(load) <= world.state.threads;
    let full_exact = |says, holds| require(Claim::FullExact, says, holds);
    match answer {
        Ok(granted) => {
            let says = "a put is granted only if the growth rule is met";
            require(Claim::GrowthRule, says, is_staffed_for(world.load()))?;
            full_exact(
                "a batch is cut short only when full",
                granted == count || is_full(),
            )
        }
        Err(Refusal::Closed) => Ok(()),
        Err(Refusal::NeedsThread) => require(
            Claim::GrowthRule,
            "a worker is asked for only if the growth rule wants one",
            !is_staffed_for(world.load() + C::of(1)),
        ),
        Err(Refusal::Rendezvous) => full_exact("a rendezvous has no room", world.limit().is_zero()),
        Err(refusal @ (Refusal::Full | Refusal::FullWhileDraining)) => full_exact(
            "`Full` means no room and no worker left to start, and says if it is draining",
            (refusal == Refusal::Full) == world.is_open()
                && is_full()
                && world.state.threads >= world.state.limits.max,
        ),
    }?;
    Ok(answer)
}

//! The sections of `src/pool`.
//!
//! The growth mutex is held from `begin_spawn` to `end_spawn`, and by `resize`. So here a resize
//! is enabled only while no worker is being spawned.

use wakeproof::invariant::{Claim, World, require};
use wakeproof::protocol::{Count, Next, Origin, Phase, Place, Refusal, Role};

use super::queue::{abort, set_capacity};
use super::{Outcome, Patience, Stop, admits, only_if, pop, pop_front, put, stored, take_from};

/// The body of one section of a pool.
#[derive(Clone, Copy, Debug)]
pub enum PoolCall<C> {
    /// One that leaves a full pool, for whatever reason, is one whose patience has expired.
    Submit(Origin, Place),
    /// A submission under `DiscardOldest` that finds no room, and outranks or ties with a task.
    Displace(Origin, Place),
    /// A task in this place is cancelled, or claimed by the worker that joins it.
    Remove(Place),
    /// A submission that holds the growth mutex, and begins a spawn if it still needs one.
    Grow(Origin, Place),
    /// A new pool begins to spawn one of its core.
    BeginSpawn,
    /// After a change of limits: begins a spawn if the tasks already accepted need one.
    TopUp,
    /// Whether the thread started, and the task that it was for, if any.
    EndSpawn(bool, Option<(Origin, Place)>),
    BeginHelper,
    EndHelper,
    /// A new worker's first section. Its patience has expired if its keep-alive has.
    Arrive,
    /// A worker's section after a task.
    Finish,
    /// A worker's section after a wait.
    Seek,
    Resize(C, C),
    SetCapacity(C),
    ShutDown,
    Abort,
    /// `wait_idle`, which began when this many tasks had been accepted.
    WaitIdle(C),
    Join,
    /// A section that changes nothing, such as `stats`.
    Look,
}

impl<C: Count> PoolCall<C> {
    pub(super) fn run(self, world: &mut World<C>, patience: Patience) -> Result<Outcome, Stop> {
        let one = C::of(1);
        match self {
            PoolCall::Submit(origin, place) => Ok(match put(world, origin, place, one)? {
                Ok(_) => Outcome::Done,
                Err(Refusal::NeedsThread) => Outcome::NeedsThread,
                Err(Refusal::Full) => patience.wait(Role::Sender),
                Err(_) => Outcome::Refused,
            }),
            PoolCall::Displace(origin, place) => displace(world, origin, place),
            PoolCall::Remove(place) => {
                only_if(!stored(world, place).is_zero())?;
                world.state.remove(place);
                pop(world, place, one)?;
                Ok(Outcome::Done)
            }
            PoolCall::Grow(origin, place) => {
                only_if(world.spawning.is_zero())?;
                match put(world, origin, place, one)? {
                    Err(Refusal::NeedsThread) => begin_spawn(world),
                    answer => Ok(done_or(answer.is_ok(), Outcome::Refused)),
                }
            }
            PoolCall::BeginSpawn => begin_spawn(world),
            PoolCall::TopUp => top_up(world),
            PoolCall::EndSpawn(started, task) => end_spawn(world, started, task),
            PoolCall::BeginHelper => {
                let is_permitted = world.state.begin_helper();
                let says = "a helper starts exactly while the pool is open";
                require(Claim::Lifecycle, says, is_permitted == world.is_open())?;
                world.helpers += C::of(is_permitted.into());
                Ok(Outcome::Done)
            }
            PoolCall::EndHelper => {
                only_if(!world.helpers.is_zero())?;
                world.helpers -= one;
                world.state.end_helper();
                Ok(Outcome::Done)
            }
            PoolCall::Arrive => {
                only_if(!world.arriving.is_zero())?;
                world.arriving -= one;
                seek(world, patience)
            }
            PoolCall::Finish => {
                only_if(!world.running.is_zero())?;
                world.running -= one;
                world.finished += one;
                world.state.finish();
                seek(world, patience)
            }
            PoolCall::Seek => seek(world, patience),
            PoolCall::Resize(core, max) => resize(world, core, max),
            PoolCall::SetCapacity(capacity) => {
                set_capacity(world, capacity).map(|()| Outcome::Done)
            }
            PoolCall::ShutDown => {
                let was_closed = world.state.phase == Phase::Closed;
                world.state.shut_down();
                let is_right = !world.is_open() && admits(world, Origin::Worker) != was_closed;
                require(Claim::Lifecycle, "`shut_down` begins to drain", is_right)?;
                Ok(Outcome::Done)
            }
            PoolCall::Abort => abort(world),
            PoolCall::WaitIdle(mark) => wait_idle(world, mark, patience),
            PoolCall::Join => {
                let is_terminated = world.state.is_terminated();
                let says = "`join` returns exactly when closed with no thread left";
                require(
                    Claim::DoneWoken,
                    says,
                    is_terminated == world.is_terminated(),
                )?;
                Ok(done_or(is_terminated, patience.wait(Role::Done)))
            }
            PoolCall::Look => Ok(Outcome::Done),
        }
    }
}

fn done_or(is_done: bool, otherwise: Outcome) -> Outcome {
    if is_done { Outcome::Done } else { otherwise }
}

fn displace<C: Count>(world: &mut World<C>, origin: Origin, place: Place) -> Result<Outcome, Stop> {
    let answer = put(world, origin, place, C::of(1))?;
    only_if(matches!(
        answer,
        Err(Refusal::Full | Refusal::FullWhileDraining)
    ))?;
    let free = (world.workers().at_most(world.state.limits.max)).saturating_sub(world.running);
    let has_backlog = world.state.has_backlog();
    let says = "a task may be evicted exactly if more are queued than workers are free";
    require(
        Claim::FullExact,
        says,
        has_backlog == (world.queued() > free),
    )?;
    if !has_backlog {
        return Ok(Outcome::Refused);
    }
    let order = [Place::Deferred, Place::Outlet, Place::Intake, Place::Urgent];
    let victim = (order.into_iter()).find(|&place| !stored(world, place).is_zero());
    let says = "an eviction is of the oldest task of the lowest priority";
    let is_least = victim.is_some() && world.state.least_place() == victim;
    require(Claim::PriorityOrder, says, is_least)?;
    let victim = victim.expect("it was just required");
    world.state.exchange(victim, place);
    pop_front(world, victim, C::of(1))?;
    *stored(world, place) += C::of(1);
    Ok(Outcome::Done)
}

fn begin_spawn<C: Count>(world: &mut World<C>) -> Result<Outcome, Stop> {
    let state = &mut world.state;
    let has_scope =
        state.phase != Phase::Closed && state.threads + world.spawning < state.limits.max;
    let is_permitted = state.begin_spawn();
    let says = "a spawn is permitted exactly below the maximum, until the pool closes";
    require(Claim::ThreadLimits, says, is_permitted == has_scope)?;
    if !is_permitted {
        return Ok(Outcome::Refused);
    }
    world.spawning += C::of(1);
    Ok(Outcome::Spawn)
}

fn top_up<C: Count>(world: &mut World<C>) -> Result<Outcome, Stop> {
    only_if(world.spawning.is_zero())?;
    let outcome = if world.state.is_understaffed() {
        begin_spawn(world)?
    } else {
        Outcome::Refused
    };
    let is_wanted = world.state.phase != Phase::Closed
        && world.state.threads < world.workers_wanted(world.load());
    let says = "new limits start exactly the workers that the growth rule wants";
    require(
        Claim::GrowthRule,
        says,
        (outcome == Outcome::Spawn) == is_wanted,
    )?;
    Ok(outcome)
}

fn end_spawn<C: Count>(
    world: &mut World<C>,
    started: bool,
    task: Option<(Origin, Place)>,
) -> Result<Outcome, Stop> {
    only_if(!world.spawning.is_zero())?;
    world.spawning -= C::of(1);
    world.arriving += C::of(started.into());
    world.state.end_spawn(started);
    let says = "when the pool grows past its core, every idle worker looks again";
    let is_past_core = started && world.workers() > world.state.limits.core;
    require(
        Claim::ReceiversWoken,
        says,
        world.state.resized == is_past_core,
    )?;
    let Some((origin, place)) = task else {
        return Ok(Outcome::Done);
    };
    let (workers, capacity) = (world.workers(), world.state.limits.capacity);
    let expected = if !admits(world, origin) {
        Err(Refusal::Closed)
    } else if workers.is_zero() || world.load() >= capacity.saturating_add(workers) {
        Err(Refusal::NeedsThread)
    } else {
        Ok(())
    };
    let answer = world.state.put_after_spawn(origin, place);
    let says = "after a spawn, a task is accepted exactly if it has a worker and room";
    require(Claim::GrowthRule, says, answer == expected)?;
    *stored(world, place) += C::of(answer.is_ok().into());
    Ok(done_or(answer.is_ok(), Outcome::Refused))
}

/// The worker loop's decision. The worker itself is in none of the world's counts meanwhile.
fn seek<C: Count>(world: &mut World<C>, patience: Patience) -> Result<Outcome, Stop> {
    let limits = world.state.limits;
    let is_excess = world.workers() >= limits.max;
    let limit_check = |says, holds| require(Claim::ThreadLimits, says, holds);
    let next = world.state.assign();
    let says = "a worker above the maximum retires";
    limit_check(says, next == Next::Retire || !is_excess)?;
    if let Next::Run(source) = next {
        take_from(world, source, C::of(1))?;
        world.running += C::of(1);
        return Ok(Outcome::Run);
    }
    let says = "a worker goes without a task only if none is queued, or it is above the maximum";
    require(
        Claim::EmptyExact,
        says,
        is_excess || world.queued().is_zero(),
    )?;
    if next == Next::Retire {
        let says = "a worker retires only above the maximum, or when no task can come";
        let is_over =
            !world.is_open() && (!admits(world, Origin::Worker) || world.load().is_zero());
        limit_check(says, is_excess || is_over)?;
        return Ok(Outcome::Exit);
    }
    if patience != Patience::Expired {
        return Ok(Outcome::Wait(Role::Receiver));
    }
    let has_expired = world.state.expire();
    let says = "an idle worker expires exactly when the core is there without it";
    limit_check(says, has_expired == (world.workers() >= limits.core))?;
    Ok(if has_expired {
        Outcome::Exit
    } else {
        Outcome::Wait(Role::Receiver)
    })
}

fn resize<C: Count>(world: &mut World<C>, core: C, max: C) -> Result<Outcome, Stop> {
    only_if(world.spawning.is_zero() && core <= max && !max.is_zero())?;
    let old = world.state.limits;
    let is_permitted = world.state.resize(core, max);
    let new = world.state.limits;
    let expected = if world.is_open() {
        (core, max)
    } else {
        (old.core, old.max)
    };
    let is_right = is_permitted == world.is_open()
        && (new.core, new.max) == expected
        && (world.state.resized || !is_permitted);
    require(
        Claim::ThreadLimits,
        "new limits count until shutdown",
        is_right,
    )?;
    Ok(done_or(is_permitted, Outcome::Refused))
}

fn wait_idle<C: Count>(world: &mut World<C>, mark: C, patience: Patience) -> Result<Outcome, Stop> {
    only_if(mark <= world.state.accepted)?;
    let was_idle = world.state.was_idle_since(mark);
    let says = "`wait_idle` returns exactly when all that came before it has drained";
    require(
        Claim::IdleWoken,
        says,
        was_idle == (world.state.drained >= mark),
    )?;
    Ok(done_or(was_idle, patience.wait(Role::Idle)))
}

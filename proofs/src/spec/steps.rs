//! Every step that a monitor can take. Each runs the shipped code on the proof's store and list.

use wakeproof::invariant::Claim::*;
use wakeproof::kernel::{self, Call, Count, Counts, Growth, Limits, Origin, Outcome};
use wakeproof::kernel::{Place, Role, Store, Submission, Waiter, WhenFull};

use super::Subject::{self, Pool, Queue};
use super::ledger::{any_count, any_of, assume, either, require};
use super::store::{GhostStore, Moves};
use super::wait_list::{Caller, GhostList, Watched};
use super::{LARGEST, State, clauses, one, promises, zero};
use crate::symbolic::{Symbol, formula};

/// One kind of step.
#[derive(Clone, Copy)]
pub enum Step {
    /// Makes a new monitor. It alone does not assume the invariant.
    New,
    FastPut,
    FastTake,
    Round(&'static Section),
    /// Changes nothing, and shows what follows from the invariant.
    Rest,
}

/// A variant of [`Call`].
pub struct Section {
    pub name: &'static str,
    subjects: &'static [Subject],
    /// The call, with any arguments.
    any: fn() -> Call<Symbol>,
    /// The roles that it may come back from.
    pub resumes: &'static [Role],
}

/// Lists the sections. The match has no wildcard, so the proof does not compile without them all.
macro_rules! sections {
    ($($name:ident $(($($argument:expr),*))? in $subjects:expr, resumes $roles:expr;)*) => {
        const SECTIONS: &[Section] = &[$(Section {
            name: stringify!($name),
            subjects: &$subjects,
            any: || Call::$name $(($($argument),*))?,
            resumes: &$roles,
        }),*];

        const _: fn(Call<Symbol>) = |call| match call {
            $(Call::$name { .. } => (),)*
        };
    };
}

use Role::{Done, Idle, Offerer, Receiver, ReceiverFuture, Sender, SenderFuture, TryOfferer};

sections! {
    Send(small_count("left")) in [Queue], resumes [Sender, SenderFuture, Offerer, TryOfferer];
    ForceSend in [Queue], resumes [TryOfferer];
    Receive(any_count("limit")) in [Queue], resumes [Receiver, ReceiverFuture];
    Close in [Queue], resumes [];
    Submit(any_task()) in [Pool], resumes [Sender, SenderFuture];
    Grow(any_task()) in [Pool], resumes [];
    StartCore in [Pool], resumes [];
    CatchUp in [Pool], resumes [];
    Spawned(either("has_task").then(any_task)) in [Pool], resumes [];
    SpawnFailed(either("has_task").then(any_task)) in [Pool], resumes [];
    Remove in [Pool], resumes [];
    Finish in [Pool], resumes [];
    Seek in [Pool], resumes [Receiver];
    Resize(any_count("new_core"), any_count("new_max")) in [Pool], resumes [];
    ShutDown in [Pool], resumes [];
    WaitIdle(None) in [Pool], resumes [Idle];
    Join in [Pool], resumes [Done];
    SetCapacity(any_count("new_capacity")) in [Queue, Pool], resumes [];
    Abort in [Queue, Pool], resumes [];
    Look in [Queue, Pool], resumes [Receiver, ReceiverFuture, Sender, SenderFuture, Offerer];
}

fn small_count(name: &str) -> Symbol {
    let count = any_count(name);
    assume(|| count < Symbol::of(LARGEST));
    count
}

fn any_task() -> Submission {
    Submission {
        origin: any_of("origin", &[Origin::Outside, Origin::Worker, Origin::Timer]),
        place: any_of("place", &[Place::Intake, Place::Urgent, Place::Deferred]),
        when_full: any_of(
            "when_full",
            &[WhenFull::Wait, WhenFull::Exceed, WhenFull::Evict],
        ),
    }
}

/// All that can be seen of one round.
pub struct Round {
    pub before: State,
    pub after: State,
    /// As it was made, and as the round left it.
    pub call: Call<Symbol>,
    pub call_after: Call<Symbol>,
    pub outcome: Outcome,
    pub caller: Caller,
    pub is_future: bool,
    /// Whether the caller came back to find that its offer had been taken.
    pub was_offer_taken: bool,
    pub moves: Moves,
    pub had_time: Option<bool>,
    pub woken: [Symbol; 4],
}

impl Step {
    pub fn all(subject: Subject) -> impl Iterator<Item = Step> {
        let sections = SECTIONS.iter();
        let own = sections.filter(move |section| section.subjects.contains(&subject));
        let others = [Step::New, Step::Rest, Step::FastPut, Step::FastTake];
        others.into_iter().chain(own.map(Step::Round))
    }

    pub fn name(self) -> &'static str {
        match self {
            Step::New => "New",
            Step::FastPut => "FastPut",
            Step::FastTake => "FastTake",
            Step::Round(section) => section.name,
            Step::Rest => "Rest",
        }
    }

    /// Takes the step, and says how it ended.
    pub fn run(self, subject: Subject, state: &mut State) -> Outcome {
        let before = *state;
        let outcome = match self {
            Step::New => return new_monitor(subject, state),
            Step::Rest => return clauses::require_consequences(state),
            Step::FastPut => fast_put(state),
            Step::FastTake => fast_take(subject, state),
            Step::Round(section) => return round(subject, section, state),
        };
        promises::of_fast_path(&before.world, &state.world, self, outcome);
        outcome
    }
}

fn new_monitor(subject: Subject, state: &mut State) -> Outcome {
    let mut limits = Limits {
        capacity: any_count("new_capacity"),
        ..Limits::default()
    };
    if subject == Pool {
        (limits.core, limits.max) = (any_count("new_core"), any_count("new_max"));
        limits.growth = any_of("new_growth", &[Growth::ThreadsFirst, Growth::QueueFirst]);
        assume(|| limits.core <= limits.max && !limits.max.is_zero());
    }
    *state = State::default();
    state.world.counts = Counts::new(limits);
    Outcome::Done
}

fn fast_put(state: &mut State) -> Outcome {
    let (count, mut counts) = (small_count("count"), state.world.counts);
    let number = counts.put_fast(count);
    if let Some(number) = number {
        let mut store = GhostStore::new(*state, Caller::default());
        store.push(Place::Intake, count, number);
        *state = store.state;
    }
    state.world.counts = counts;
    number.map_or(Outcome::Declined, |_| Outcome::Done)
}

fn fast_take(subject: Subject, state: &mut State) -> Outcome {
    let (count, world) = (any_count("count"), state.world);
    // In a pool the caller is a worker whose task has ended, and it takes one.
    assume(|| subject == Queue || (count == one() && !world.running.is_zero()));
    let mut outlet = world.outlet;
    let is_granted = outlet.take_fast(count);
    if is_granted {
        let mut store = GhostStore::new(*state, Caller::default());
        store.pop(Place::Outlet, count);
        *state = store.state;
        state.world.finished += count;
    }
    state.world.outlet = outlet;
    if is_granted {
        Outcome::Done
    } else {
        Outcome::Declined
    }
}

/// Any caller of `section`: a new one, or one that is back from a wait for whatever reason.
fn any_caller(
    subject: Subject,
    section: &Section,
    state: &State,
) -> (Call<Symbol>, Waiter<Symbol>, Caller) {
    let mut call = (section.any)();
    let may_resume = |&role: &Role| match (subject, call) {
        (Pool, Call::Submit(task)) => task.when_full == WhenFull::Wait,
        (Pool, Call::Look) => matches!(role, Sender | SenderFuture),
        _ => true,
    };
    let roles = section.resumes.iter().copied().filter(may_resume).map(Some);
    let role = any_of(
        "waited_as",
        &Vec::from_iter([None].into_iter().chain(roles)),
    );
    let is_future = match (role, call) {
        (Some(ReceiverFuture | SenderFuture), _) => true,
        (Some(Receiver | Sender), _) => false,
        (_, Call::Send(_) | Call::Receive(_)) => either("is_future"),
        (_, Call::Submit(task)) => task.when_full == WhenFull::Wait && either("is_future"),
        _ => false,
    };

    let (watched, calls) = (state.watched, state.world.counts.calls);
    let is_uncounted = |role: &Role| !Role::COUNTED.contains(role);
    let is_watched = section.resumes.iter().any(is_uncounted) && either("is_watched");
    let id = role.map_or(calls, |_| any_count("id"));
    assume(|| role.is_none() || id < calls);
    assume(|| match role.filter(is_uncounted) {
        Some(role) if is_watched => watched.waits_as(role) && watched.id == id,
        _ => watched.role.is_zero() || (!is_watched && watched.id != id),
    });
    if role == Some(Idle) {
        call = Call::WaitIdle(Some(if is_watched {
            watched.mark
        } else {
            any_count("mark")
        }));
    }
    let has_time = matches!(call, Call::ForceSend).then_some(false);
    let waiter = Waiter {
        is_future,
        id: role.map_or(zero(), |_| id),
        role,
    };
    let caller = Caller {
        id,
        is_watched,
        has_time,
    };
    (call, waiter, caller)
}

/// What the library guarantees of a caller, and what the caller's thread does on the way in.
fn begin(call: Call<Symbol>, role: Option<Role>, state: &mut State) {
    let world = &mut state.world;
    let leave = |threads: &mut Symbol| {
        assume(|| !threads.is_zero());
        *threads -= one();
    };
    match call {
        Call::Send(left) => assume(|| role.is_none() || !left.is_zero()),
        Call::Receive(limit) => assume(|| !limit.is_zero()),
        // These hold the growth mutex, so no other spawn is under way.
        Call::Grow(_) | Call::CatchUp => assume(|| world.spawning.is_zero()),
        Call::Resize(core, max) => {
            assume(|| world.spawning.is_zero() && core <= max && !max.is_zero());
        }
        Call::Spawned(_) => {
            leave(&mut world.spawning);
            world.arriving += one();
        }
        Call::SpawnFailed(_) => leave(&mut world.spawning),
        Call::Finish => {
            leave(&mut world.running);
            world.finished += one();
        }
        Call::Seek if role.is_none() => leave(&mut world.arriving),
        _ => {}
    }
}

fn round(subject: Subject, section: &Section, state: &mut State) -> Outcome {
    let before = *state;
    let (call, mut waiter, caller) = any_caller(subject, section, state);
    begin(call, waiter.role, state);
    let mut store = GhostStore::new(*state, caller);
    let mut list = GhostList::new(*state, caller, waiter.role);
    let was_offer_taken =
        matches!(waiter.role, Some(Offerer | TryOfferer)) && !store.look_for_offer();

    let mut call_after = call;
    let mut counts = state.world.counts;
    let mut outlet = state.world.outlet;
    let (parts, own) = ((&mut store, &mut list), (&mut call_after, &mut waiter));
    let outcome = kernel::round(&mut counts, &mut outlet, parts, own);

    *state = list.state;
    (state.world.counts, state.world.outlet) = (counts, outlet);
    (state.world.stored, state.items) = (store.state.world.stored, store.state.items);
    state.world.stored_offers = store.state.world.stored_offers;
    state.watched.has_offer = store.state.watched.has_offer;
    end(call_after, outcome, caller, &store.moves, state);

    let role = match outcome {
        Outcome::Wait(role) => Some(role),
        _ => None,
    };
    require(CountsMatch, "a call is listed exactly as it waits", || {
        let is_left_listed = list.listed_as.is_some() && role.is_none();
        !is_left_listed && list.added_as == role && waiter.role == role && waiter.id == caller.id
    });
    require(
        CountsMatch,
        "a call comes back only as the proof has it",
        || {
            let resumes = if matches!(call, Call::Finish) {
                &[Receiver]
            } else {
                section.resumes
            };
            role.is_none_or(|role| resumes.contains(&role))
        },
    );
    promises::of_round(&Round {
        before,
        after: *state,
        call,
        call_after,
        outcome,
        caller,
        is_future: waiter.is_future,
        was_offer_taken,
        moves: store.moves,
        had_time: list.had_time,
        woken: list.woken,
    });
    outcome
}

/// What the caller's thread does on the way out.
fn end(call: Call<Symbol>, outcome: Outcome, caller: Caller, moves: &Moves, state: &mut State) {
    let (world, watched) = (&mut state.world, &mut state.watched);
    match call {
        Call::Receive(_) => world.finished += moves.popped + moves.offers_taken,
        Call::Seek => world.running += moves.popped,
        Call::WaitIdle(Some(mark)) if caller.is_watched => watched.mark = mark,
        _ => world.spawning += Symbol::of((outcome == Outcome::Spawn).into()),
    }
    let sees_idle = formula(|| watched.waits_as(Idle) && world.is_pool() && world.load().is_zero());
    watched.has_seen_idle.set_if(sees_idle, one());
    let is_uncounted = matches!(outcome, Outcome::Wait(role) if !Role::COUNTED.contains(&role));
    if caller.is_watched && !is_uncounted {
        *watched = Watched::default();
    }
}

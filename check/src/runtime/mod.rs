//! What the model's primitives do, whichever engine picks the thread that runs.
//!
//! The threads of an execution are coroutines on one OS thread. Owners, waiters, joins and the
//! clock are kept in an [`Execution`]. Every operation has the same three parts: it is announced,
//! the engine may run other threads, and it takes effect in one call of [`with`].

mod clock;
mod event;
mod execution;
mod fairness;
mod locks;
mod pace;
mod panics;
mod policy;
mod probe;
mod session;
mod strays;
mod tape;
mod threads;
mod waits;

pub(crate) use clock::{FOREVER, now, sleep};
pub(crate) use event::{Access, Event, Kind, Object, ObjectId, Site, Step, Tag, ThreadIndex};
pub(crate) use execution::{Blocker, Execution, Grain, Rules, Status, Verdict};
pub(crate) use fairness::yield_now;
pub(crate) use locks::{Held, Lock};
pub(crate) use panics::{install_hook, joined_payload, message_of, panicking};
pub(crate) use policy::{Policy, Rehearsals};
pub(crate) use probe::{Evidence, ProbeClock, Spared};
pub(crate) use session::{
    Engine, Stop, is_active, is_cleaning_up_outside, storage, supervise, use_engine, with,
};
pub(crate) use tape::{Deviation, Fnv, Question, Turn, fingerprint};
pub(crate) use threads::{OnPanic, is_finished, join, run_main, spawn};
pub(crate) use waits::{Loop, Wake, notify, wait};

use execution::Point;

/// Starts an operation on `object`. Other threads may run before this returns.
fn begin(event: Event, object: ObjectId, site: Site) {
    begin_at(Point::Always, event, object, site);
}

/// As [`begin`], at a kind of point where an engine may choose not to branch.
fn begin_at(point: Point, event: Event, object: ObjectId, site: Site) {
    if with(|execution| execution.announce(event, object, site)) {
        fairness::back_off(site);
    }
    offer(point, object);
}

/// Lets the engine run other threads, if it branches at this kind of point.
fn offer(point: Point, object: ObjectId) {
    if let Some((me, conflict)) = with(|execution| execution.leave(point, object)) {
        session::engine().offer(conflict);
        with(|execution| execution.arrive(me));
    }
}

/// Applies `change`, which may block the calling thread, and returns once it can run again.
fn block_if<R>(change: impl FnOnce(&mut Execution) -> R) -> R {
    let (me, result, suspended) = with(|execution| {
        let me = execution.current;
        let result = change(execution);
        (me, result, execution.hand_over())
    });
    if suspended {
        session::engine().suspend();
        with(|execution| execution.arrive(me));
    }
    result
}

/// Runs `operation` as one step on an atomic. It gives its result and whether it changed the value.
pub(crate) fn atomically<R>(
    tag: &Tag,
    name: &'static str,
    site: Site,
    operation: impl FnOnce() -> (R, bool),
) -> R {
    if is_cleaning_up_outside() {
        return operation().0;
    }
    let atomic = with(|execution| execution.identify(tag));
    begin(Event::Atomic(name), atomic, site);
    // Outside `with`, since std panics on an ordering that the operation cannot have.
    let (result, changed) = operation();
    with(|execution| {
        execution.log(Event::Atomic(name), atomic, site);
        if changed {
            execution.wrote(site);
        }
    });
    if changed {
        offer(Point::Gap, atomic);
    }
    result
}

/// Whether this `compare_exchange_weak`, which would succeed, fails all the same.
pub(crate) fn fails_spuriously() -> bool {
    is_active() && with(|execution| execution.ask(execution.current, Question::Weak, 2) != 0)
}

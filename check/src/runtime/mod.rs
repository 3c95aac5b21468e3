//! What the model's primitives do, whichever [`Policy`] picks the thread that runs.
//!
//! One thread runs at a time. Owners, waiters, joins and the clock are kept in an [`Execution`].
//! A thread announces its next operation and stops at a *point*. When it is picked, it takes a
//! *step*: that operation, and all that it does up to its next point, such as unlocking.

mod atomics;
mod carrier;
mod clock;
mod event;
mod execution;
mod fairness;
mod locals;
mod locks;
mod outside;
mod pace;
mod panics;
mod probe;
mod rules;
mod schedule;
mod session;
mod tape;
mod threads;
mod waits;

pub(crate) use atomics::{Change, atomically, fails_spuriously};
pub(crate) use carrier::{Body, Carrier, Runner, is_active, with};
pub(crate) use clock::{FOREVER, now, sleep};
pub(crate) use event::{
    Access, Event, Kind, Mode, ObjectId, Op, Site, Step, Tag, ThreadIndex, Touch,
};
pub(crate) use execution::{Blocker, Execution, Recording, Status, Verdict};
pub(crate) use fairness::{PATIENCE, yield_now};
pub(crate) use locals::with_local;
pub(crate) use locks::{Held, Lock};
pub(crate) use outside::{is_cleaning_up_outside, stray_count};
pub(crate) use panics::{joined_payload, panicking};
pub(crate) use probe::{Evidence, ProbeClock, Spared};
pub(crate) use rules::{Places, Rules, Setup};
pub(crate) use schedule::Policy;
pub(crate) use session::{Lab, Stop};
pub(crate) use tape::{Deviation, Question, Schedule, Script, Turn, mix};
pub(crate) use threads::{OnPanic, is_finished, join, spawn};
pub(crate) use waits::{Loop, SPURIOUS, Wake, notify, wait};

/// Announces an operation, and returns when it is this thread's turn to do it.
fn begin(op: Op) {
    switch(|execution| execution.announce(op));
}

/// Applies `change`, which brings the calling thread to a point. Returns when it is picked again,
/// so never if the execution is over.
fn switch<R>(change: impl FnOnce(&mut Execution) -> R) -> R {
    let (result, goes_on) = with(|execution| {
        let me = execution.current;
        let result = change(execution);
        execution.pick_next();
        (result, execution.current == me && !execution.is_over())
    });
    if !goes_on {
        carrier::suspend();
    }
    result
}

/// A point just after an operation, in the samples that have them. It matters only to state that
/// the model cannot see, such as the count of an `Arc`.
fn gap(is_wanted: bool) {
    if is_wanted {
        switch(|execution| execution.me().next = Op::RESUME);
    }
}

/// Ends the execution at once.
pub(crate) fn stop(verdict: Verdict) -> ! {
    switch(|execution| execution.give_up(verdict));
    unreachable!("no thread runs in an execution that is over")
}

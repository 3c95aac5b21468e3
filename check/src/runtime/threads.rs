//! Starting, ending and joining model threads.

use std::panic::{self, AssertUnwindSafe};
use std::thread;

use super::event::ROSTER;
use super::execution::Point;
use super::tape::Mark;
use super::{Blocker, Event, Site, Status, ThreadIndex, Verdict};
use super::{begin, block_if, offer, session, with};

/// What it means when a panic ends a thread.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum OnPanic {
    Fail,
    /// As in std, `join` returns it. It is a failure only if nobody joins.
    TellJoiner,
}

/// Runs the body as thread 0 of the execution that has just been set up.
pub(crate) fn run_main(body: &dyn Fn()) {
    session::clear_storage();
    run(0, OnPanic::Fail, body, drop);
}

/// Starts a thread that runs `body` and gives the outcome to `deliver`.
pub(crate) fn spawn<T>(
    name: Option<String>,
    stack_size: Option<usize>,
    on_panic: OnPanic,
    site: Site,
    body: impl FnOnce() -> T + Send + 'static,
    deliver: impl FnOnce(thread::Result<T>) + Send + 'static,
) -> ThreadIndex {
    begin(Event::Spawn(0), ROSTER, site);
    let child = with(|execution| {
        let child = execution.add_thread(name);
        execution.log(Event::Spawn(child), ROSTER, site);
        child
    });
    let thread = Box::new(move || run(child, on_panic, body, deliver));
    session::engine().spawn(stack_size, thread);
    offer(Point::Gap, ROSTER);
    child
}

fn run<T>(
    me: ThreadIndex,
    on_panic: OnPanic,
    body: impl FnOnce() -> T,
    deliver: impl FnOnce(thread::Result<T>),
) {
    with(|execution| execution.arrive(me));
    let outcome = catch(on_panic, body);
    // With no handle left this drops the result, which is more of the program's code.
    drop(catch(OnPanic::Fail, || deliver(outcome)));
    offer(Point::Release, ROSTER);
    with(|execution| {
        execution.expect_repeat(Mark::Operation(Event::Finish, ROSTER, None));
        execution.observe_exit();
        execution.log(Event::Finish, ROSTER, None);
        execution.me().status = Status::Finished;
        execution.unblock_all(|blocker| blocker == Blocker::Join(me));
        execution.hand_over();
    });
    session::engine().exit();
}

fn catch<T>(on_panic: OnPanic, code: impl FnOnce() -> T) -> thread::Result<T> {
    panic::catch_unwind(AssertUnwindSafe(code)).inspect_err(|payload| {
        with(|execution| {
            execution.note_death(&**payload);
            if on_panic == OnPanic::Fail {
                execution.give_up(Verdict::Panic(execution.current));
            }
        });
    })
}

pub(crate) fn join(thread: ThreadIndex, site: Site) {
    // Nothing can tell when a join began, so it needs no point of its own.
    block_if(|execution| {
        execution.announce(Event::Join(thread), ROSTER, site);
        execution.log(Event::Join(thread), ROSTER, site);
        if execution.threads[thread].status != Status::Finished {
            execution.block(Blocker::Join(thread));
        }
    });
    with(|execution| execution.threads[thread].panics.joined = true);
}

pub(crate) fn is_finished(thread: ThreadIndex, site: Site) -> bool {
    begin(Event::Peek, ROSTER, site);
    with(|execution| {
        execution.peeks = true;
        execution.threads[thread].status == Status::Finished
    })
}

//! Starting, ending and joining model threads.

use std::panic::{self, AssertUnwindSafe};
use std::thread;

use super::carrier::{Job, STACK_SIZE};
use super::{Body, Event, Mode, Op, Site, Status, ThreadIndex, Verdict};
use super::{begin, gap, locals, switch, with};

/// What it means when a panic ends a thread, and panics are allowed.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum OnPanic {
    Fail,
    /// As in std, `join` returns it.
    TellJoiner,
}

pub(super) fn main_job(body: Body) -> Job {
    Box::new(move || run(OnPanic::Fail, &*body, drop))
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
    begin(Op::private(Event::Spawn(0), site));
    let job = Box::new(move || run(on_panic, body, deliver));
    let (child, gaps) = with(|execution| {
        let stack_size = stack_size.unwrap_or(0).max(*STACK_SIZE);
        let child = execution.add_thread(name, stack_size, site, job);
        execution.woken.push(child);
        execution.log(Event::Spawn(child), execution.threads[child].life, site);
        (child, execution.schedule.setup.gaps)
    });
    gap(gaps);
    child
}

fn run<T>(on_panic: OnPanic, body: impl FnOnce() -> T, deliver: impl FnOnce(thread::Result<T>)) {
    let me = with(|execution| {
        execution.me().stack_base = (&raw const on_panic).addr();
        execution.current
    });
    let outcome = catch(on_panic, body);
    // With no handle left this drops the result, which is more of the program's code.
    drop(catch(OnPanic::Fail, || deliver(outcome)));
    drop(catch(OnPanic::Fail, || locals::drop_all(me)));
}

/// The last thing that a thread does. The carrier then runs whichever is `current`.
pub(super) fn finish() {
    if with(|execution| execution.schedule.setup.unlock_points && !execution.is_over()) {
        switch(|execution| {
            let me = execution.me();
            me.next = Op::on(me.life, Mode::Unlock, Event::Finish, Op::RESUME.site);
        });
    }
    with(|execution| {
        execution.observe_exit();
        if execution.is_over() {
            return;
        }
        let life = execution.me().life;
        execution.touch(life, Mode::Unlock);
        execution.log(Event::Finish, life, None);
        (execution.objects[life].owner, execution.me().status) = (None, Status::Finished);
        execution.pick_next();
    });
}

fn catch<T>(on_panic: OnPanic, code: impl FnOnce() -> T) -> thread::Result<T> {
    panic::catch_unwind(AssertUnwindSafe(code)).inspect_err(|payload| {
        with(|execution| {
            execution.note_death(&**payload);
            if on_panic == OnPanic::Fail || !execution.rules.allow_panics {
                execution.give_up(Verdict::Panic(execution.current));
            }
        });
    })
}

pub(crate) fn join(thread: ThreadIndex, site: Site) {
    let life = with(|execution| execution.threads[thread].life);
    begin(Op::on(life, Mode::Join, Event::Join(thread), site));
    with(|execution| {
        execution.touch(life, Mode::Join);
        execution.log(Event::Join(thread), life, site);
        execution.threads[thread].was_joined = true;
    });
}

pub(crate) fn is_finished(thread: ThreadIndex, site: Site) -> bool {
    let life = with(|execution| execution.threads[thread].life);
    begin(Op::on(life, Mode::Read, Event::Peek, site));
    with(|execution| {
        execution.touch(life, Mode::Read);
        execution.notes.peeked = true;
        execution.threads[thread].status == Status::Finished
    })
}

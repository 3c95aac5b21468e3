//! Scopes. Each task logs its own drop, which must come before its scope returns.
//!
//! The log outlives the scope, so a scope that returns too soon fails an assertion and is not
//! undefined behaviour.

use std::mem::forget;
use std::panic::{AssertUnwindSafe, catch_unwind};

use wakeproof::{Backend, JoinError, OnFull, Status};

use crate::scenario::{Scenario, scenarios};
use crate::support::{Latch, Log, Rig, deliberate_panic, pool};

const CALLS: [Call; 3] = [Call::Execute, Call::Submit, Call::Map];

pub fn all() -> Vec<Scenario> {
    scenarios! {
        HandleWoken: small a_scope_waits_for_its_tasks(capacity in 0..=2);
        HandleWoken: small a_scope_waits_though_its_body_panics();
        HandleWoken: small a_scope_waits_though_a_handle_is_forgotten(call in [Call::Submit, Call::Map]);
        HandleWoken: small a_scope_on_a_worker_runs_its_tasks(workers in 1..=2);

        OneFate: small a_scope_reports_a_panic_that_nobody_joined(call in [Call::Execute, Call::Submit]);
        OneFate: timed scoped_tasks_wait_for_room_under_every_policy(policy in 0..6);
        OneFate: small scope_against_shutdown_now(call in CALLS);
        OneFate: small scope_against_eviction();
        OneFate: small scope_against_cancel();
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Call {
    Execute,
    Submit,
    Map,
}

/// Stands for what a task borrows. A checker can hold its drop up.
struct Borrowed<B: Backend>(Log, Latch<B>);

impl<B: Backend> Drop for Borrowed<B> {
    fn drop(&mut self) {
        self.1.arrive();
        self.0.note("dropped");
    }
}

/// A task that holds a [`Borrowed`].
fn task<B: Backend>(log: &Log) -> impl FnOnce() + Send + use<B> {
    let borrowed = Borrowed::<B>(log.clone(), Latch::new(2));
    move || drop(borrowed)
}

#[track_caller]
fn assert_dropped(log: &Log, tasks: usize) {
    assert_eq!(log.events().len(), tasks, "a task outlived its scope");
}

/// The second task is submitted by the first, perhaps after the body has returned.
fn a_scope_waits_for_its_tasks<B: Backend>(capacity: usize) {
    let (rig, log) = (Rig::<B>::new(pool(1, 1, capacity)), Log::default());
    let child = task::<B>(&log);
    let scoped = rig.scope(|scope| {
        scope.execute(|| scope.execute(child).unwrap()).unwrap();
        scope.execute(task::<B>(&log)).unwrap();
    });
    assert_dropped(&log, 2);
    scoped.unwrap();
    rig.finish();
}

fn a_scope_waits_though_its_body_panics<B: Backend>() {
    let (rig, log) = (Rig::<B>::new(pool(1, 1, 0)), Log::default());
    let unwound = catch_unwind(AssertUnwindSafe(|| {
        rig.scope(|scope| {
            scope.execute(task::<B>(&log)).unwrap();
            deliberate_panic();
        })
    }));
    assert_dropped(&log, 1);
    assert!(unwound.is_err());
    rig.finish();
}

/// With `submit` the result is what borrows, and its handle is dropped before or after it is made.
fn a_scope_waits_though_a_handle_is_forgotten<B: Backend>(call: Call) {
    let (rig, log) = (Rig::<B>::new(pool(1, 1, 1)), Log::default());
    let scoped = rig.scope(|scope| {
        if call == Call::Submit {
            forget(scope.submit(task::<B>(&log)));
            return drop(scope.submit(|| task::<B>(&log)));
        }
        let mut outcomes = scope.map([(); 2].map(|()| task::<B>(&log)), 2, |task| task());
        outcomes.next();
        forget(outcomes);
    });
    assert_dropped(&log, 2);
    scoped.unwrap();
    rig.finish();
}

/// Alone, the worker must run both. Otherwise the child may be queued while it sleeps.
fn a_scope_on_a_worker_runs_its_tasks<B: Backend>(workers: usize) {
    let rig = Rig::<B>::new(pool(workers, workers, 0));
    let parent = rig.with(|desk| {
        let log = Log::default();
        let child = task::<B>(&log);
        let scoped = desk.scope(|scope| scope.execute(|| scope.execute(child).unwrap()).unwrap());
        assert_dropped(&log, 1);
        scoped.unwrap();
    });
    assert_eq!(rig.submit(parent).unwrap().join(), Status::Completed);
    rig.finish();
}

fn a_scope_reports_a_panic_that_nobody_joined<B: Backend>(call: Call) {
    let rig = Rig::<B>::new(pool(1, 1, 0));
    let scoped = rig.scope(|scope| match call {
        Call::Execute => scope.execute(deliberate_panic).unwrap(),
        _ => drop(scope.submit(deliberate_panic).unwrap()),
    });
    assert!(matches!(scoped, Err(JoinError::Panicked(_))));
    rig.finish();
}

fn scoped_tasks_wait_for_room_under_every_policy<B: Backend>(policy: usize) {
    let policies = [
        OnFull::Block,
        OnFull::Reject,
        OnFull::CallerRuns,
        OnFull::Discard,
        OnFull::DiscardOldest,
        OnFull::Custom(Box::new(forget)),
    ];
    let policy = policies.into_iter().nth(policy).unwrap();
    let (rig, log) = (Rig::<B>::new(pool(1, 1, 0).on_full(policy)), Log::default());
    let scoped = rig.scope(|scope| (0..2).for_each(|_| scope.execute(task::<B>(&log)).unwrap()));
    assert_dropped(&log, 2);
    scoped.unwrap();
    assert_eq!(rig.stats().overflowed, 0);
    rig.finish();
}

/// The task is refused, dropped by the stopper, or run.
fn scope_against_shutdown_now<B: Backend>(call: Call) {
    let (rig, log) = (Rig::<B>::new(pool(1, 1, 0)), Log::default());
    let stopper = rig.spawn("stopper", |desk| desk.shutdown_now().len());
    let scoped = rig.scope(|scope| match call {
        Call::Execute => drop(scope.execute(task::<B>(&log))),
        Call::Submit => drop(scope.submit(task::<B>(&log))),
        Call::Map => drop(scope.map([task::<B>(&log)], 1, |task| task()).next()),
    });
    assert_dropped(&log, 1);
    assert_eq!(stopper.join(), 0, "a scoped task was handed out");
    assert_eq!(
        scoped.is_err(),
        call != Call::Map && rig.stats().cancelled == 1
    );
    rig.finish();
}

fn scope_against_eviction<B: Backend>() {
    let rig = Rig::<B>::new(pool(1, 1, 1).on_full(OnFull::DiscardOldest));
    let (release, log) = (rig.fill(0), Log::default());
    let mut evictor = None;
    let scoped = rig.scope(|scope| {
        scope.execute(task::<B>(&log)).unwrap();
        evictor = Some(rig.spawn("evictor", |desk| desk.execute(|| ())));
        release.arrive();
    });
    assert_dropped(&log, 1);
    assert_eq!(evictor.map(|thread| thread.join()), Some(Ok(())));
    assert_eq!(scoped.is_err(), rig.stats().overflowed == 1);
    rig.finish();
}

/// The handle has left the scope, and another thread cancels by it.
fn scope_against_cancel<B: Backend>() {
    let (rig, log, mut canceller) = (Rig::<B>::new(pool(1, 1, 0)), Log::default(), None);
    let scoped = rig.scope(|scope| {
        let handle = scope.submit(task::<B>(&log)).unwrap();
        canceller = Some(rig.spawn("canceller", move |_| handle.cancel()));
    });
    assert_dropped(&log, 1);
    assert_eq!(Some(scoped.is_err()), canceller.map(|thread| thread.join()));
    rig.finish();
}

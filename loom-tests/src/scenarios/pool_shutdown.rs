//! The end of a pool: idleness, draining, joining, and shutdown against every other race.

use std::time::Duration;

use wakeproof::generic::cancel_requested;
use wakeproof::{Backend, OnFull, Reason, Status, WaitError};

use crate::scenario::{Scenario, scenarios};
use crate::support::{Desk, Fate, Latch, Log, Rig, SpawnFault, Stop, TICK, pool};

pub fn all() -> Vec<Scenario> {
    scenarios! {
        IdleWoken: small the_last_task_wakes_every_wait_idle();
        IdleWoken: patient the_last_task_wakes_every_wait_idle();
        IdleWoken: small wait_idle_against_submit();
        IdleWoken: small shutdown_against_wait_idle(stop in Stop::BOTH);

        DoneWoken: small the_last_worker_wakes_every_joiner(workers in 1..=2);
        DoneWoken: patient the_last_worker_wakes_every_joiner(workers in [1]);
        DoneWoken: small dropping_the_pool_joins_it();
        DoneWoken: timed join_timeout_leaves_the_tasks_running();

        SendersWoken: small shutdown_refuses_every_blocked_submitter(stop in Stop::BOTH);

        OneFate: small shutdown_against_submit(stop in Stop::BOTH, capacity in 0..=2);
        OneFate: patient shutdown_against_submit(stop in Stop::BOTH, capacity in [0]);
        OneFate: small shutdown_against_spawn(stop in Stop::BOTH);
        OneFate: small shutdown_against_failed_spawn(stop in Stop::BOTH, fault in [SpawnFault::Error, SpawnFault::BodyDropped]);
        OneFate: small shutdown_against_expiry(stop in Stop::BOTH, keep_alive in [Duration::ZERO]);
        OneFate: timed shutdown_against_expiry(stop in Stop::BOTH, keep_alive in [TICK]);
        OneFate: small shutdown_against_workers_expiring_together(stop in Stop::BOTH);
        OneFate: small shutdown_against_resize(stop in Stop::BOTH, from in [1], to in [2]);
        OneFate: small shutdown_against_resize(stop in Stop::BOTH, from in [2], to in [1]);
        OneFate: small shutdown_against_cancel(stop in Stop::BOTH);
        OneFate: small shutdown_against_evict(stop in Stop::BOTH);
        OneFate: small shutdown_now_against_draining();
        OneFate: small shutdown_now_reaches_a_task_that_is_starting();
        OneFate: small a_task_that_shutdown_now_refuses_is_asked_to_stop();

        TaskHasWorker: small draining_runs_subtasks_in_parallel(core in 1..=2);
        TaskHasWorker: small draining_runs_subtasks_past_the_capacity();
        DoneWoken: small a_drop_does_not_wait_again_after_a_timeout();
    }
}

/// Submits a task, which must be refused if the pool was already shut down.
fn submit_checked<B: Backend>(desk: &Desk<B>) -> Result<(), Reason> {
    let late = desk.is_shutdown();
    let result = desk.execute(|| ());
    assert!(
        !late || result == Err(Reason::ShutDown),
        "{result:?} after a shutdown"
    );
    result
}

/// Submits `count` tasks against a stopper, and audits. Only `shutdown_now` may undo an acceptance.
fn submit_against<B: Backend>(rig: Rig<B>, stop: Stop, count: usize) {
    let stopper = rig.stopper(stop);
    let results = Vec::from_iter((0..count).map(|_| submit_checked(&rig)));
    stopper.join();
    let fates = rig.finish_with_fates();
    for (result, fate) in results.iter().zip(&fates) {
        match (result, fate, stop) {
            (Ok(()), Fate::Ran, _) | (Ok(()), Fate::HandedBack, Stop::Now) => {}
            (Err(Reason::ShutDown | Reason::NoThread), Fate::HandedBack, _) => {}
            _ => panic!("OneFate: {results:?} ended as {fates:?}"),
        }
    }
}

fn the_last_task_wakes_every_wait_idle<B: Backend>() {
    let rig = Rig::<B>::new(pool(1, 1, 1));
    let log = Log::default();
    (0..2).for_each(|_| rig.execute(log.noting("ran")).unwrap());
    let wait = move |desk: &Desk<B>| {
        desk.wait_idle().unwrap();
        assert_eq!(log.events(), ["ran", "ran"]);
    };
    let second = rig.spawn("wait_idle", wait.clone());
    wait(&rig);
    second.join();
    rig.finish();
}

/// The waiter can be woken for an idle moment that the second task has already ended.
fn wait_idle_against_submit<B: Backend>() {
    let rig = Rig::<B>::new(pool(1, 1, 0));
    let log = Log::default();
    rig.execute(log.noting("first")).unwrap();
    let submitter = rig.spawn("submitter", |desk| desk.execute(|| ()));
    rig.wait_idle().unwrap();
    assert_eq!(log.events(), ["first"]);
    assert_eq!(submitter.join(), Ok(()));
    rig.finish();
}

/// `shutdown_now` can make the pool idle by emptying its queue.
fn shutdown_against_wait_idle<B: Backend>(stop: Stop) {
    let rig = Rig::<B>::new(pool(1, 1, 1));
    rig.execute(|| ()).unwrap();
    let waiter = rig.spawn("wait_idle", |desk| desk.wait_idle());
    rig.stop(stop);
    assert_eq!(waiter.join(), Ok(()));
    rig.finish();
}

fn the_last_worker_wakes_every_joiner<B: Backend>(workers: usize) {
    let rig = Rig::<B>::new(pool(workers, workers, 1));
    rig.execute(|| ()).unwrap();
    let second = rig.spawn("joiner", rig.joining());
    assert_eq!(rig.finish_with_fates(), [Fate::Ran]);
    second.join();
}

/// The rig and the task both still hold a client.
fn dropping_the_pool_joins_it<B: Backend>() {
    let rig = Rig::<B>::new(pool(1, 1, 1));
    rig.execute(rig.with(|desk| desk.execute(|| ()).unwrap()))
        .unwrap();
    assert_eq!(rig.drop_and_audit(), [Fate::Ran; 2]);
}

fn join_timeout_leaves_the_tasks_running<B: Backend>() {
    let rig = Rig::<B>::new(pool(1, 1, 1));
    let release = Latch::<B>::new(1);
    rig.execute(release.waiting()).unwrap();
    rig.execute(|| ()).unwrap();
    let start = B::now();
    assert_eq!(rig.join_timeout(TICK), Err(WaitError::Timeout));
    assert!(B::now() >= start + TICK, "the timeout fired early");
    release.arrive();
    assert_eq!(rig.finish_with_fates(), [Fate::Ran; 2]);
}

fn shutdown_refuses_every_blocked_submitter<B: Backend>(stop: Stop) {
    let rig = Rig::<B>::new(pool(1, 1, 0));
    let release = Latch::<B>::new(1);
    rig.execute(release.waiting()).unwrap();
    let submitters = [(); 2].map(|()| rig.spawn("submitter", |desk| desk.execute(|| ())));
    rig.stop(stop);
    let results = submitters.map(|submitter| submitter.join());
    assert_eq!(results, [Err(Reason::ShutDown); 2]);
    release.arrive();
    rig.finish();
}

fn shutdown_against_submit<B: Backend>(stop: Stop, capacity: usize) {
    submit_against(Rig::<B>::new(pool(1, 1, capacity)), stop, 2);
}

/// The pool has no thread yet, so the stopper can find it empty while one is being started.
fn shutdown_against_spawn<B: Backend>(stop: Stop) {
    submit_against(Rig::<B>::new(pool(0, 1, 1)), stop, 1);
}

fn shutdown_against_failed_spawn<B: Backend>(stop: Stop, fault: SpawnFault) {
    submit_against(Rig::<B>::failing(pool(0, 1, 1), 0, fault).unwrap(), stop, 2);
}

fn shutdown_against_expiry<B: Backend>(stop: Stop, keep_alive: Duration) {
    submit_against(Rig::<B>::new(pool(0, 1, 1).keep_alive(keep_alive)), stop, 2);
}

/// Each exiting worker joins the one before it, and `join` must reach them all.
fn shutdown_against_workers_expiring_together<B: Backend>(stop: Stop) {
    let rig = Rig::<B>::new(pool(0, 2, 0).keep_alive(Duration::ZERO));
    (0..2).for_each(|_| rig.execute(|| ()).unwrap());
    rig.stop(stop);
    rig.finish();
}

fn shutdown_against_resize<B: Backend>(stop: Stop, from: usize, to: usize) {
    let rig = Rig::<B>::new(pool(from, from, 1));
    (0..2).for_each(|_| rig.execute(|| ()).unwrap());
    let stopper = rig.stopper(stop);
    rig.resize(to, to).unwrap();
    stopper.join();
    let fates = rig.finish_with_fates();
    assert!(!fates.contains(&Fate::Dropped));
    assert!(stop == Stop::Now || fates == [Fate::Ran; 2]);
}

/// Cancelling the last task of a draining pool is what closes it.
fn shutdown_against_cancel<B: Backend>(stop: Stop) {
    let rig = Rig::<B>::new(pool(1, 1, 1));
    let promise = rig.submit(|| ()).unwrap();
    let stopper = rig.stopper(stop);
    let removed = promise.handle.cancel();
    let cancelled = promise.join() == Status::Cancelled;
    stopper.join();
    assert!(removed == cancelled || (cancelled && stop == Stop::Now));
    assert_eq!(rig.stats().cancelled, u64::from(cancelled));
    rig.finish_dropping(usize::from(cancelled));
}

fn shutdown_against_evict<B: Backend>(stop: Stop) {
    let rig = Rig::<B>::new(pool(1, 1, 1).on_full(OnFull::DiscardOldest));
    (0..2).for_each(|_| rig.execute(|| ()).unwrap());
    let stopper = rig.stopper(stop);
    let refused = submit_checked(&rig).is_err();
    stopper.join();
    let evictions = rig.stats().overflowed as usize;
    assert!(
        !(refused && evictions > 0),
        "a refused task evicted another"
    );
    rig.finish_dropping(evictions);
}

fn shutdown_now_against_draining<B: Backend>() {
    let rig = Rig::<B>::new(pool(1, 1, 1));
    let parent = rig.with(|desk| {
        assert!(matches!(
            desk.execute(|| ()),
            Ok(()) | Err(Reason::ShutDown)
        ))
    });
    rig.execute(parent).unwrap();
    let stopper = rig.stopper(Stop::Graceful);
    rig.stop(Stop::Now);
    stopper.join();
    rig.finish();
}

/// A task that `shutdown_now` does not hand back has started, and must be told to stop.
fn shutdown_now_reaches_a_task_that_is_starting<B: Backend>() {
    let rig = Rig::<B>::new(pool(1, 1, 1));
    let stopped = Latch::<B>::new(1);
    let wait = stopped.waiting();
    let task = move || {
        wait();
        assert!(cancel_requested::<B>());
    };
    rig.execute(task).unwrap();
    rig.stop(Stop::Now);
    stopped.arrive();
    rig.finish();
}

fn a_task_that_shutdown_now_refuses_is_asked_to_stop<B: Backend>() {
    let rig = Rig::<B>::new(pool(1, 1, 1));
    let task = rig.with(|desk| assert!(desk.execute(|| ()).is_ok() || cancel_requested::<B>()));
    let task = rig.submit(task).unwrap();
    rig.stop(Stop::Now);
    let status = task.join();
    assert_ne!(status, Status::Panicked);
    rig.finish_dropping(usize::from(status == Status::Cancelled));
}

/// Parent and child end only if both run at once, so the second worker must stay, or be started.
fn draining_runs_subtasks_in_parallel<B: Backend>(core: usize) {
    let rig = Rig::<B>::new(pool(core, 2, 1));
    let both = Latch::<B>::new(2);
    let parent = rig.with(move |desk| {
        desk.execute(both.meeting()).unwrap();
        both.meeting()();
    });
    rig.execute(parent).unwrap();
    assert_eq!(rig.finish_with_fates(), [Fate::Ran; 2]);
}

fn draining_runs_subtasks_past_the_capacity<B: Backend>() {
    let rig = Rig::<B>::new(pool(1, 1, 1));
    let parent = rig.with(|desk| (0..2).for_each(|_| desk.execute(|| ()).unwrap()));
    rig.execute(parent).unwrap();
    assert_eq!(rig.finish_with_fates(), [Fate::Ran; 3]);
}

fn a_drop_does_not_wait_again_after_a_timeout<B: Backend>() {
    let (owner, release) = (pool::<B>(1, 1, 0).build().unwrap(), Latch::<B>::new(1));
    let client = owner.client();
    client.execute(release.waiting()).unwrap();
    assert!(client.join_timeout(Duration::ZERO).is_err());
    drop(owner);
    assert!(!client.is_terminated());
    release.arrive();
    client.join().unwrap();
    assert!(client.is_terminated());
}

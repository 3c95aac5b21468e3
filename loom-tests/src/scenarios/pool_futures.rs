//! Futures that wait for room in a pool.

use wakeproof::{Backend, Job, OnFull, Reason, Status};

use crate::scenario::{Scenario, scenarios};
use crate::support::{Desk, Fate, Rig, Stop, block_on, pending, pool};

pub fn all() -> Vec<Scenario> {
    scenarios! {
        SendersWoken: small a_finished_task_wakes_a_future(capacity in 0..=2);
        SendersWoken: timed a_change_wakes_a_future(change in Change::ALL, capacity in 0..=2);
        SendersWoken: small a_cancel_wakes_a_future(capacity in 1..=2);
        SendersWoken: small a_dropped_future_passes_its_wakeup_on(capacity in 0..=2);
        SendersWoken: small a_forgotten_future_keeps_no_thread_asleep(capacity in 0..=2);
        TaskHasWorker: small a_future_starts_the_first_worker();
    }
}

/// What ends a wait for room while the worker is held.
#[derive(Clone, Copy, Debug)]
enum Change {
    SetCapacity,
    Resize,
    Stop(Stop),
}

impl Change {
    const ALL: [Change; 4] = [
        Change::SetCapacity,
        Change::Resize,
        Change::Stop(Stop::Graceful),
        Change::Stop(Stop::Now),
    ];
}

fn execute_async<B: Backend>(desk: &Desk<B>) -> Result<(), Reason> {
    let executed = block_on::<B, _>(desk.execute_async(desk.tracked(|| ())));
    executed.map_err(|refused| desk.refused(refused))
}

/// The policy would drop the task, if the future heeded it.
fn a_finished_task_wakes_a_future<B: Backend>(capacity: usize) {
    let rig = Rig::<B>::new(pool(1, 1, capacity).on_full(OnFull::Discard));
    let release = rig.fill(capacity);
    let future = pending(Box::pin(rig.submit_async(rig.returning(7))));
    release.arrive();
    let handle = block_on::<B, _>(future).unwrap();
    assert_eq!(block_on::<B, _>(handle).unwrap(), 7);
    rig.finish();
}

fn a_change_wakes_a_future<B: Backend>(change: Change, capacity: usize) {
    let rig = Rig::<B>::new(pool(1, 1, capacity));
    let release = rig.fill(capacity);
    let submitter = rig.spawn("future", execute_async);
    match change {
        Change::SetCapacity => rig.set_capacity(capacity + 1),
        Change::Resize => rig.resize(1, 2).unwrap(),
        Change::Stop(stop) => rig.stop(stop),
    }
    let refusal = matches!(change, Change::Stop(_)).then_some(Reason::ShutDown);
    assert_eq!(submitter.join().err(), refusal);
    release.arrive();
    rig.finish();
}

fn a_cancel_wakes_a_future<B: Backend>(capacity: usize) {
    let rig = Rig::<B>::new(pool(1, 1, capacity));
    let release = rig.fill(capacity - 1);
    let victim = rig.submit(|| ()).unwrap();
    let submitter = rig.spawn("future", execute_async);
    assert!(victim.handle.cancel());
    assert_eq!(submitter.join(), Ok(()));
    release.arrive();
    assert_eq!(victim.join(), Status::Cancelled);
    rig.finish_dropping(1);
}

/// Just one place comes free, and its wakeup goes to the older future.
fn a_dropped_future_passes_its_wakeup_on<B: Backend>(capacity: usize) {
    let rig = Rig::<B>::new(pool(1, 1, capacity));
    let release = rig.fill(capacity);
    let dropped = pending(Box::pin(rig.send_async(Job::new(rig.tracked(|| ())))));
    let submitter = rig.spawn("future", execute_async);
    rig.set_capacity(capacity + 1);
    drop(dropped);
    assert_eq!(submitter.join(), Ok(()));
    assert_eq!(rig.stats().blocked, 0);
    release.arrive();
    rig.finish_dropping(1);
}

fn a_forgotten_future_keeps_no_thread_asleep<B: Backend>(capacity: usize) {
    let rig = Rig::<B>::new(pool(1, 1, capacity));
    let release = rig.fill(capacity);
    let forgotten = pending(Box::pin(rig.execute_async(rig.tracked(|| ()))));
    let submitter = rig.spawn("thread", |desk| desk.execute(|| ()));
    rig.set_capacity(capacity + 1);
    assert_eq!(submitter.join(), Ok(()));
    drop(forgotten);
    release.arrive();
    rig.finish_dropping(1);
}

fn a_future_starts_the_first_worker<B: Backend>() {
    let rig = Rig::<B>::new(pool(0, 1, 0));
    let rival = rig.spawn("future", execute_async);
    assert_eq!([execute_async(&rig), rival.join()], [Ok(()); 2]);
    assert_eq!(rig.finish_with_fates(), [Fate::Ran; 2]);
}

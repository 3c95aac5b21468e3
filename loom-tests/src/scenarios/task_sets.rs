//! Waiting for the next task of a set to end.

use wakeproof::generic::{TaskSet, cancel_requested};
use wakeproof::{Backend, JoinError, OnFull};

use crate::scenario::{Scenario, scenarios};
use crate::support::{Fate, Latch, Rig, Stop, TICK, block_on, deliberate_panic, pending, pool};

const WAITS: [Wait; 2] = [Wait::Blocking, Wait::Async];

pub fn all() -> Vec<Scenario> {
    scenarios! {
        HandleWoken: small each_end_wakes_the_owner(wait in WAITS, capacity in 0..=2);
        HandleWoken: timed each_end_wakes_the_owner(wait in [Wait::Timed], capacity in 0..=2);
        HandleWoken: timed a_dropped_member_wakes_the_owner(wait in [Wait::Blocking, Wait::Async, Wait::Timed], by in [DroppedBy::Eviction, DroppedBy::ShutdownNow]);
        HandleWoken: small join_next_on_a_worker_runs_a_member(workers in 1..=2);
        HandleWoken: small map_waits_for_its_oldest_member_alone();

        OneFate: small dropping_a_set_cancels_or_tells_its_member();
        OneFate: small map_ends_at_a_refusal();
        OneFate: small invoke_any_tells_a_panic_from_no_answer();
    }
}

#[derive(Clone, Copy, Debug)]
enum Wait {
    Blocking,
    Async,
    /// It may run out once.
    Timed,
}

#[derive(Clone, Copy, Debug)]
enum DroppedBy {
    Eviction,
    ShutdownNow,
}

impl Wait {
    fn next<B: Backend>(self, set: &mut TaskSet<(), B>) -> Option<Result<(), JoinError>> {
        let start = B::now();
        match self {
            Wait::Blocking => set.join_next(),
            Wait::Async => block_on::<B, _>(set.join_next_async()),
            Wait::Timed => set.join_next_timeout(TICK).unwrap_or_else(|_| {
                assert!(B::now() >= start + TICK, "the timeout fired early");
                set.join_next()
            }),
        }
    }
}

/// A future that was dropped has left its waker behind.
fn each_end_wakes_the_owner<B: Backend>(wait: Wait, capacity: usize) {
    let (rig, release) = (Rig::<B>::new(pool(1, 1, capacity)), Latch::<B>::new(1));
    let mut set = rig.task_set();
    set.submit(rig.tracked(release.waiting())).unwrap();
    drop(pending(Box::pin(set.join_next_async())));
    release.arrive();
    set.submit(rig.tracked(deliberate_panic)).unwrap();
    assert!(matches!(wait.next(&mut set), Some(Ok(()))));
    assert!(matches!(
        wait.next(&mut set),
        Some(Err(JoinError::Panicked(_)))
    ));
    assert!(wait.next(&mut set).is_none());
    rig.finish();
}

fn a_dropped_member_wakes_the_owner<B: Backend>(wait: Wait, by: DroppedBy) {
    let rig = Rig::<B>::new(pool(1, 1, 1).on_full(OnFull::DiscardOldest));
    let (started, release, mut set) = (Latch::<B>::new(1), Latch::new(1), rig.task_set());
    rig.execute(started.announcing(&release)).unwrap();
    started.wait();
    set.submit(rig.tracked(|| ())).unwrap();
    let dropper = rig.spawn("dropper", move |desk| match by {
        DroppedBy::Eviction => desk.execute(|| ()).unwrap(),
        DroppedBy::ShutdownNow => desk.stop(Stop::Now),
    });
    assert!(matches!(
        wait.next(&mut set),
        Some(Err(JoinError::Cancelled))
    ));
    dropper.join();
    release.arrive();
    rig.finish_dropping(1);
}

fn join_next_on_a_worker_runs_a_member<B: Backend>(workers: usize) {
    let rig = Rig::<B>::new(pool(workers, workers, 2));
    let parent = rig.with(|desk| {
        let members = desk.map_unordered([1, 2].map(|n| desk.returning(n)), 2, |task| task());
        assert_eq!(members.map(Result::unwrap).sum::<u8>(), 3);
    });
    rig.execute(parent).unwrap();
    rig.finish();
}

/// The second member's end need not wake the owner, and must not swallow the first's wakeup.
fn map_waits_for_its_oldest_member_alone<B: Backend>() {
    let (rig, second_ran) = (Rig::<B>::new(pool(2, 2, 0)), Latch::<B>::new(1));
    let tasks = [
        rig.tracked(second_ran.waiting()),
        rig.tracked(second_ran.arriving()),
    ];
    let order = rig.map(tasks.into_iter().zip(0..), 2, |(task, n)| (task(), n).1);
    assert!(order.map(Result::unwrap).eq(0..2));
    rig.finish();
}

fn dropping_a_set_cancels_or_tells_its_member<B: Backend>() {
    let (rig, dropped) = (Rig::<B>::new(pool(1, 1, 0)), Latch::<B>::new(1));
    let (mut set, wait) = (rig.task_set(), dropped.waiting());
    let member = move || {
        wait();
        assert!(cancel_requested::<B>());
    };
    set.submit(rig.tracked(member)).unwrap();
    drop(set);
    dropped.arrive();
    let cancelled = rig.stats().cancelled;
    rig.finish_dropping(cancelled as usize);
}

fn map_ends_at_a_refusal<B: Backend>() {
    let rig = Rig::<B>::new(pool(1, 1, 0));
    let stopper = rig.spawn("stopper", |desk| desk.stop(Stop::Graceful));
    let outcomes = rig.map((0..3).map(|n| rig.returning(n)), 2, |task| task());
    let ran = Vec::from_iter(outcomes.map(|outcome| outcome.is_ok()));
    stopper.join();
    assert!(
        !ran[..ran.len() - 1].contains(&false),
        "it went on: {ran:?}"
    );
    assert!(
        rig.finish_with_fates()
            .iter()
            .map(|&fate| fate == Fate::Ran)
            .eq(ran)
    );
}

fn invoke_any_tells_a_panic_from_no_answer<B: Backend>() {
    let rig = Rig::<B>::new(pool(1, 1, 1));
    let race = |tasks: [fn(); 2]| rig.invoke_any(tasks.map(|task| move || (task(), None::<()>).1));
    assert!(matches!(
        race([deliberate_panic, || ()]),
        Err(JoinError::Panicked(_))
    ));
    rig.finish();
}

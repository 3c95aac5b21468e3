//! Handles and task sets: joining, cancelling and waking.

use std::future::Future;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

use wakeproof::generic::{Handle, cancel_requested};
use wakeproof::{Backend, JoinError, Status};

use crate::scenario::{Scenario, scenarios};
use crate::support::{Fate, Latch, Rig, Stop, TICK, pool, spawn};

const ENDINGS: [Ending; 2] = [Ending::Completion, Ending::ShutdownNow];

pub fn all() -> Vec<Scenario> {
    scenarios! {
        HandleWoken: small resolving_wakes_every_waiter(ending in ENDINGS);
        HandleWoken: small waker_against_completion(ending in ENDINGS);
        HandleWoken: large invoke_any_in_a_task_leaves_members_to_idle_workers();
        HandleWoken: timed invoke_any_runs_a_member_whose_worker_was_taken();
        HandleWoken: timed wait_timeout_against_completion();

        OneFate: small cancel_against_start(ahead in 0..=1);
        OneFate: small only_one_of_two_cancels_wins();
        OneFate: small a_late_cancel_reaches_the_running_task();
        OneFate: small inline_join_against_take(workers in 1..=2);
        OneFate: small inline_join_against_shutdown_now();
        OneFate: small invoke_all_keeps_input_order(caller in [Caller::Outside, Caller::Worker]);
        OneFate: small invoke_any_returns_a_success(workers in 1..=2);
        OneFate: small invoke_any_against_shutdown_now();
        OneFate: small a_dropped_map_cancels_its_window();

        SendersWoken: small cancel_wakes_a_submitter();
        SendersWoken: small a_winner_frees_invoke_any_from_its_wait_for_room();
        SendersWoken: patient a_winner_frees_invoke_any_from_its_wait_for_room();
        IdleWoken: small cancel_wakes_wait_idle();
    }
}

/// What resolves a handle.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Ending {
    Completion,
    /// It races completion.
    ShutdownNow,
}

fn resolving_wakes_every_waiter<B: Backend>(ending: Ending) {
    let rig = Rig::<B>::new(pool(1, 1, 1));
    let promise = Arc::new(rig.submit(|| ()).unwrap());
    let waiters = [promise.clone(), promise.clone()]
        .map(|promise| spawn::<B, _>("waiter", move || promise.handle.wait_timeout(Duration::MAX)));
    if ending == Ending::ShutdownNow {
        rig.stop(Stop::Now);
    }
    assert_eq!(waiters.map(|waiter| waiter.join()), [true; 2]);
    let status = Arc::into_inner(promise).unwrap().join();
    assert!(status == Status::Completed || ending == Ending::ShutdownNow);
    rig.finish_dropping(usize::from(status == Status::Cancelled));
}

struct LatchWaker<B: Backend>(Latch<B>);

impl<B: Backend> Wake for LatchWaker<B> {
    fn wake(self: Arc<Self>) {
        self.0.arrive();
    }
}

/// Polls with one waker and then another, as when a future moves between tasks. Only the later one
/// is waited for.
fn await_after_moving<B: Backend>(mut handle: Handle<(), B>) -> Result<(), JoinError> {
    let woken = Latch::<B>::new(1);
    let latest = Waker::from(Arc::new(LatchWaker(woken.clone())));
    let mut poll = |waker| Pin::new(&mut handle).poll(&mut Context::from_waker(waker));
    for waker in [Waker::noop(), &latest] {
        if let Poll::Ready(result) = poll(waker) {
            return result;
        }
    }
    woken.wait();
    match poll(&latest) {
        Poll::Ready(result) => result,
        Poll::Pending => panic!("woken before the handle resolved"),
    }
}

fn waker_against_completion<B: Backend>(ending: Ending) {
    let rig = Rig::<B>::new(pool(1, 1, 1));
    let promise = rig.submit(|| ()).unwrap();
    let stopper =
        (ending == Ending::ShutdownNow).then(|| rig.spawn("stopper", |desk| desk.stop(Stop::Now)));
    let status = promise.resolve(await_after_moving);
    assert!(status == Status::Completed || ending == Ending::ShutdownNow);
    stopper.into_iter().for_each(|stopper| stopper.join());
    rig.finish_dropping(usize::from(status == Status::Cancelled));
}

fn wait_timeout_against_completion<B: Backend>() {
    let rig = Rig::<B>::new(pool(1, 1, 1));
    let promise = rig.submit(|| ()).unwrap();
    let start = B::now();
    if promise.handle.wait_timeout(TICK) {
        assert_eq!(promise.handle.status(), Status::Completed);
    } else {
        assert!(B::now() >= start + TICK, "the timeout fired early");
    }
    assert_eq!(promise.join(), Status::Completed);
    rig.finish();
}

/// With a task ahead of it, the victim can be in the receivers' buffer, in reach of a fast take.
/// The task behind it must not be disturbed.
fn cancel_against_start<B: Backend>(ahead: usize) {
    let rig = Rig::<B>::new(pool(1, 1, 4));
    (0..ahead).for_each(|_| rig.execute(|| ()).unwrap());
    let [victim, behind] = [(); 2].map(|()| rig.submit(|| ()).unwrap());
    let removed = victim.handle.cancel();
    assert_eq!(victim.join() == Status::Cancelled, removed);
    assert_eq!(behind.join(), Status::Completed);
    rig.wait_idle().unwrap();
    let stats = rig.stats();
    assert_eq!(stats.cancelled, u64::from(removed));
    assert_eq!(stats.completed + stats.cancelled, ahead as u64 + 2);
    rig.finish_dropping(usize::from(removed));
}

fn only_one_of_two_cancels_wins<B: Backend>() {
    let rig = Rig::<B>::new(pool(1, 1, 1));
    let promise = Arc::new(rig.submit(|| ()).unwrap());
    let shared = promise.clone();
    let rival = spawn::<B, _>("rival", move || shared.handle.cancel());
    let wins = usize::from(promise.handle.cancel()) + usize::from(rival.join());
    Arc::into_inner(promise).unwrap().join();
    rig.finish_dropping(wins);
}

/// A cancel that finds the task neither queued nor yet running must not fall between the two.
fn a_late_cancel_reaches_the_running_task<B: Backend>() {
    let rig = Rig::<B>::new(pool(1, 1, 1));
    let cancelled = Latch::<B>::new(1);
    let wait = cancelled.waiting();
    let task = move || {
        wait();
        assert!(cancel_requested::<B>());
    };
    let promise = rig.submit(task).unwrap();
    let removed = promise.handle.cancel();
    cancelled.arrive();
    assert_eq!(promise.join() == Status::Cancelled, removed);
    rig.finish_dropping(usize::from(removed));
}

/// Alone, the parent must run its child itself. With a second worker, the two race for it.
fn inline_join_against_take<B: Backend>(workers: usize) {
    let rig = Rig::<B>::new(pool(workers, workers, 1));
    let parent = rig.with(|desk| assert_eq!(desk.submit(|| ()).unwrap().join(), Status::Completed));
    assert_eq!(rig.submit(parent).unwrap().join(), Status::Completed);
    rig.wait_idle().unwrap();
    assert_eq!(rig.stats().completed, 2);
    rig.finish();
}

fn inline_join_against_shutdown_now<B: Backend>() {
    let rig = Rig::<B>::new(pool(1, 1, 1));
    let parent = rig.with(|desk| {
        let child = desk.submit(|| ()).map(|promise| promise.join());
        assert_ne!(child, Ok(Status::Panicked));
    });
    rig.execute(parent).unwrap();
    rig.stop(Stop::Now);
    rig.join();
    let stats = rig.stats();
    let fates = rig.finish_with_fates();
    let ran = fates.iter().filter(|&&fate| fate == Fate::Ran).count();
    assert_eq!(stats.completed, ran as u64);
}

/// Where a task set is called from.
#[derive(Clone, Copy, Debug)]
enum Caller {
    Outside,
    Worker,
}

fn invoke_all_keeps_input_order<B: Backend>(caller: Caller) {
    let rig = Rig::<B>::new(pool(2, 2, 0));
    let invoke = rig.with(|desk| {
        let results = desk.invoke_all([0, 1].map(|n| desk.returning(n)));
        assert_eq!(
            Vec::from_iter(results.into_iter().map(Result::unwrap)),
            [0, 1]
        );
    });
    match caller {
        Caller::Outside => invoke(),
        Caller::Worker => rig.execute(invoke).unwrap(),
    }
    rig.finish();
}

fn invoke_any_returns_a_success<B: Backend>(workers: usize) {
    let rig = Rig::<B>::new(pool(workers, workers, 1));
    let found = rig
        .invoke_any([None, Some(1)].map(|result| rig.returning(result)))
        .unwrap();
    assert_eq!(found, Some(1));
    assert_eq!(rig.finish_with_fates()[1], Fate::Ran);
}

/// A worker that ran the slow member itself could not return the fast one's answer.
fn invoke_any_in_a_task_leaves_members_to_idle_workers<B: Backend>() {
    let rig = Rig::<B>::new(pool(3, 3, 0));
    let answered = Latch::<B>::new(1);
    let hedge = rig.with(move |desk| {
        let members = [Some(answered.waiting()), None]
            .map(|slow| move || slow.map(|wait| wait()).is_none().then_some(1));
        assert_eq!(desk.invoke_any(members).unwrap(), Some(1));
        answered.arrive();
    });
    assert_eq!(rig.submit(hedge).unwrap().join(), Status::Completed);
    rig.finish();
}

/// The member is left to the idle worker, which an urgent task takes until the race is over.
fn invoke_any_runs_a_member_whose_worker_was_taken<B: Backend>() {
    let rig = Rig::<B>::new(pool(2, 2, 1));
    let (started, answered) = (Latch::<B>::new(1), Latch::<B>::new(1));
    let (start, answer) = (started.arriving(), answered.arriving());
    let caller = rig.with(move |desk| {
        start();
        assert_eq!(desk.invoke_any([desk.returning(Some(1))]).unwrap(), Some(1));
        answer();
    });
    rig.execute(caller).unwrap();
    started.wait();
    (rig.execute_as(rig.task().priority(1), answered.waiting())).unwrap();
    rig.finish();
}

/// The caller waits for a success that may now never come.
fn invoke_any_against_shutdown_now<B: Backend>() {
    let rig = Rig::<B>::new(pool(1, 1, 1));
    let stopper = rig.spawn("stopper", |desk| desk.stop(Stop::Now));
    let found = rig.invoke_any([None, Some(1)].map(|result| rig.returning(result)));
    stopper.join();
    assert_eq!(found.is_ok(), rig.finish_with_fates()[1] == Fate::Ran);
}

fn a_dropped_map_cancels_its_window<B: Backend>() {
    let rig = Rig::<B>::new(pool(1, 1, 1));
    let mut results = rig.map([0, 1, 2].map(|n| rig.returning(n)), 2, |task| task());
    assert_eq!(results.next().unwrap().unwrap(), 0);
    drop(results);
    let fates = rig.finish_with_fates();
    assert_eq!([fates[0], fates[2]], [Fate::Ran, Fate::Dropped]);
}

fn cancel_wakes_a_submitter<B: Backend>() {
    let rig = Rig::<B>::new(pool(1, 1, 1));
    let release = Latch::<B>::new(1);
    rig.execute(release.waiting()).unwrap();
    let victim = rig.submit(|| ()).unwrap();
    let submitter = rig.spawn("submitter", |desk| desk.execute(|| ()));
    assert!(victim.handle.cancel());
    assert_eq!(submitter.join(), Ok(()));
    release.arrive();
    assert_eq!(victim.join(), Status::Cancelled);
    rig.finish_dropping(1);
}

/// The caller is waiting for room for the second member when the first wins. A rival can take the
/// place that the winner frees, and keeps it until `invoke_any` has returned.
fn a_winner_frees_invoke_any_from_its_wait_for_room<B: Backend>() {
    let rig = Rig::<B>::new(pool(1, 1, 0));
    let (returned, mut rival) = (Latch::<B>::new(1), None);
    let members = [Some(1), None].into_iter().map(|answer| {
        if answer.is_none() {
            let hold = returned.waiting();
            rival = Some(rig.spawn("rival", |desk| desk.execute(hold)));
        }
        rig.returning(answer)
    });
    assert_eq!(rig.invoke_any(members).unwrap(), Some(1));
    returned.arrive();
    assert!(rival.is_none_or(|rival| rival.join().is_ok()));
    assert_eq!(rig.finish_with_fates()[0], Fate::Ran);
}

fn cancel_wakes_wait_idle<B: Backend>() {
    let rig = Rig::<B>::new(pool(1, 1, 1));
    let victim = rig.submit(|| ()).unwrap();
    let waiter = rig.spawn("wait_idle", |desk| desk.wait_idle());
    let removed = victim.handle.cancel();
    assert_eq!(waiter.join(), Ok(()));
    victim.join();
    rig.finish_dropping(usize::from(removed));
}

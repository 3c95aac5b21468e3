//! Getting a task into a pool: waking workers and submitters, fullness, policies and priorities.

use wakeproof::{Backend, Growth, OnFull, Reason, Request, Status};

use crate::scenario::{Scenario, scenarios};
use crate::support::{Desk, Fate, Latch, Log, Rig, TICK, deliberate_panic, pool};

const GROWTHS: [Growth; 2] = [Growth::ThreadsFirst, Growth::QueueFirst];

pub fn all() -> Vec<Scenario> {
    scenarios! {
        ReceiversWoken: small a_task_wakes_an_idle_worker(capacity in 0..=2);
        ReceiversWoken: patient a_task_wakes_an_idle_worker(capacity in [1]);
        ReceiversWoken: small two_tasks_wake_two_workers(capacity in 0..=1);
        ReceiversWoken: patient two_tasks_wake_two_workers(capacity in [0]);

        SendersWoken: small a_finished_task_wakes_a_submitter(capacity in 0..=2);
        SendersWoken: patient a_finished_task_wakes_a_submitter(capacity in [2]);
        SendersWoken: small raising_a_pools_capacity_wakes_every_submitter();
        SendersWoken: timed max_wait_never_swallows_a_submitters_wakeup();

        CapacityBound: small a_pool_takes_exactly_max_plus_capacity(capacity in 0..=1, growth in GROWTHS);
        CapacityBound: small a_resolved_task_has_freed_its_place(seen_by in [SeenBy::Join, SeenBy::Cancel, SeenBy::Set, SeenBy::Scope]);

        OneFate: small a_policy_races_the_worker(policy in [Policy::Reject, Policy::CallerRuns, Policy::Discard, Policy::Custom]);
        OneFate: small evict_against_take(capacity in 1..=2);
        OneFate: small eviction_spares_the_task_of_an_idle_worker();
        OneFate: small a_panic_costs_no_worker();
        OneFate: large clients_share_a_pool(clients in [3], workers in [5], capacity in [0, 2]);
        OneFate: large clients_share_a_pool(clients in [8], workers in [8], capacity in [2]);

        InOrder: small an_urgent_task_overtakes_the_workers_buffer();
    }
}

/// Two tasks, since the second finds a worker that has gone from busy back to idle.
fn a_task_wakes_an_idle_worker<B: Backend>(capacity: usize) {
    let rig = Rig::<B>::new(pool(1, 1, capacity));
    for _ in 0..2 {
        let ran = Latch::<B>::new(1);
        rig.execute(ran.arriving()).unwrap();
        ran.wait();
    }
    rig.finish();
}

fn two_tasks_wake_two_workers<B: Backend>(capacity: usize) {
    let rig = Rig::<B>::new(pool(2, 2, capacity));
    let both = Latch::<B>::new(2);
    rig.execute(both.meeting()).unwrap();
    rig.execute(both.meeting()).unwrap();
    both.wait();
    rig.finish();
}

/// The second task holds the worker until all are in, so the last gets in only on the wakeup that
/// comes when the first ends. At capacity 2 the worker can move between them by a fast take.
fn a_finished_task_wakes_a_submitter<B: Backend>(capacity: usize) {
    let rig = Rig::<B>::new(pool(1, 1, capacity));
    let all_in = Latch::<B>::new(1);
    rig.execute(|| ()).unwrap();
    rig.execute(all_in.waiting()).unwrap();
    (0..capacity).for_each(|_| rig.execute(|| ()).unwrap());
    all_in.arrive();
    rig.finish();
}

fn raising_a_pools_capacity_wakes_every_submitter<B: Backend>() {
    let rig = Rig::<B>::new(pool(1, 1, 0));
    let release = Latch::<B>::new(1);
    rig.execute(release.waiting()).unwrap();
    let submitters = [(); 2].map(|()| rig.spawn("submitter", |desk| desk.execute(|| ())));
    rig.set_capacity(2);
    assert_eq!(submitters.map(|submitter| submitter.join()), [Ok(()); 2]);
    release.arrive();
    rig.finish();
}

/// The worker may not be back yet from a task whose end its owner has seen.
fn a_resolved_task_has_freed_its_place<B: Backend>(seen_by: SeenBy) {
    let rig = Rig::<B>::new(pool(1, 1, 0));
    match seen_by {
        SeenBy::Join => _ = rig.submit(|| ()).unwrap().join(),
        SeenBy::Cancel => {
            let promise = rig.submit(|| ()).unwrap();
            promise.handle.cancel();
            promise.join();
        }
        SeenBy::Set => rig.invoke_all([rig.returning(())]).remove(0).unwrap(),
        SeenBy::Scope => assert!(rig.scope(|scope| scope.execute(|| ())).unwrap().is_ok()),
    }
    assert_eq!(rig.try_execute(|| ()), Ok(()));
    assert_eq!(rig.finish_with_fates().last(), Some(&Fate::Ran));
}

#[derive(Clone, Copy, Debug)]
enum SeenBy {
    Join,
    Cancel,
    Set,
    Scope,
}

/// The first task is the worker's, however late that comes for it. So the second is the victim.
fn eviction_spares_the_task_of_an_idle_worker<B: Backend>() {
    let rig = Rig::<B>::new(pool(1, 1, 1).on_full(OnFull::DiscardOldest));
    let release = rig.fill(2);
    release.arrive();
    assert_eq!(
        rig.finish_with_fates(),
        [Fate::Ran, Fate::Dropped, Fate::Ran]
    );
}

/// The one place that comes free must reach the untimed submitter if the timed one gives up.
fn max_wait_never_swallows_a_submitters_wakeup<B: Backend>() {
    let rig = Rig::<B>::new(pool(1, 1, 0));
    let release = Latch::<B>::new(1);
    rig.execute(release.waiting()).unwrap();
    let timed = rig.spawn("max_wait", |desk| {
        let start = B::now();
        if let Err(reason) = desk.execute_as(desk.task().max_wait(TICK), || ()) {
            assert_eq!(reason, Reason::Full);
            assert!(B::now() >= start + TICK, "the timeout fired early");
        }
    });
    let untimed = rig.spawn("execute", |desk| desk.execute(|| ()));
    release.arrive();
    timed.join();
    assert_eq!(untimed.join(), Ok(()));
    rig.finish();
}

fn a_pool_takes_exactly_max_plus_capacity<B: Backend>(capacity: usize, growth: Growth) {
    let rig = Rig::<B>::new(pool(0, 2, capacity).growth(growth));
    let release = Latch::<B>::new(1);
    let submit_two = || {
        let tasks = [release.waiting(), release.waiting()];
        |desk: &Desk<B>| tasks.map(|task| desk.try_execute(task))
    };
    let rival = rig.spawn("rival", submit_two());
    let results = [submit_two()(&rig), rival.join()].concat();
    let refusals = Vec::from_iter(results.into_iter().filter_map(Result::err));
    assert_eq!(refusals, vec![Reason::Full; 2 - capacity]);
    assert_eq!(rig.stats().largest, 2, "ThreadLimits");
    release.arrive();
    rig.finish();
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Policy {
    Reject,
    CallerRuns,
    Discard,
    Custom,
}

/// The pool is full for the second task, or not, as the worker is slow or quick with the first.
fn a_policy_races_the_worker<B: Backend>(policy: Policy) {
    let rig = Rig::<B>::new(pool(1, 1, 0).on_full(match policy {
        Policy::Reject => OnFull::Reject,
        Policy::CallerRuns => OnFull::CallerRuns,
        Policy::Discard => OnFull::Discard,
        Policy::Custom => OnFull::Custom(Box::new(Request::execute)),
    }));
    rig.execute(|| ()).unwrap();
    let second = rig.submit(|| ()).map(|promise| promise.join());
    let stats = rig.stats();
    let expected = match (policy, stats.rejected, stats.overflowed) {
        (Policy::Reject, 1, 0) => Err(Reason::Full),
        (Policy::Discard, 0, 1) => Ok(Status::Cancelled),
        (Policy::CallerRuns | Policy::Custom, 0, 1) | (_, 0, 0) => Ok(Status::Completed),
        _ => panic!("miscounted: {stats:?}"),
    };
    assert_eq!(second, expected);
    rig.finish_dropping(usize::from(second == Ok(Status::Cancelled)));
}

/// The oldest task is evicted just as the worker reaches for it. The newest is never the victim.
fn evict_against_take<B: Backend>(capacity: usize) {
    let rig = Rig::<B>::new(pool(1, 1, capacity).on_full(OnFull::DiscardOldest));
    (0..capacity).for_each(|_| rig.execute(|| ()).unwrap());
    let promises = [(); 2].map(|()| rig.submit(|| ()).unwrap());
    let [_, newest] = promises.map(|promise| promise.join());
    assert_eq!(newest, Status::Completed);
    rig.wait_idle().unwrap();
    let evictions = rig.stats().overflowed;
    rig.finish_dropping(evictions as usize);
}

fn a_panic_costs_no_worker<B: Backend>() {
    let rig = Rig::<B>::new(pool(1, 1, 1));
    rig.execute(deliberate_panic).unwrap();
    let promises = [deliberate_panic, || ()].map(|task| rig.submit(task).unwrap());
    let statuses = promises.map(|promise| promise.join());
    assert_eq!(statuses, [Status::Panicked, Status::Completed]);
    rig.finish();
}

fn clients_share_a_pool<B: Backend>(clients: usize, workers: usize, capacity: usize) {
    let rig = Rig::<B>::new(pool(workers / 2, workers, capacity));
    let client = |desk: &Desk<B>| {
        desk.execute(|| ()).unwrap();
        desk.execute(|| ()).unwrap();
        desk.submit(|| ()).unwrap().join()
    };
    for client in Vec::from_iter((0..clients).map(|_| rig.spawn("client", client))) {
        assert_eq!(client.join(), Status::Completed);
    }
    rig.wait_idle().unwrap();
    assert!(rig.stats().largest <= workers, "ThreadLimits");
    assert_eq!(rig.finish_with_fates(), vec![Fate::Ran; 3 * clients]);
}

/// "first" may already be in the receivers' buffer, which the worker takes from under one lock.
fn an_urgent_task_overtakes_the_workers_buffer<B: Backend>() {
    let rig = Rig::<B>::new(pool(1, 1, 8));
    let (started, release, log) = (Latch::<B>::new(1), Latch::new(1), Log::default());
    rig.execute(started.announcing(&release)).unwrap();
    rig.execute(log.noting("first")).unwrap();
    started.wait();
    for (priority, event) in [(-1, "deferred"), (1, "urgent"), (0, "second")] {
        let task = rig.task().priority(priority);
        rig.execute_as(task, log.noting(event)).unwrap();
    }
    release.arrive();
    rig.finish();
    assert_eq!(log.events(), ["urgent", "first", "second", "deferred"]);
}

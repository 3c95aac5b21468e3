//! Scheduled tasks. A delay of zero is due at once and one of `Duration::MAX` never, so most of
//! these need no clock.

use std::ops::ControlFlow;
use std::time::Duration;

use wakeproof::{Backend, Reason, Repeat, Status};

use crate::scenario::{Scenario, scenarios};
use crate::support::{Latch, Log, Rig, SpawnFault, Stop, TICK, pool};

const DUE: Duration = Duration::ZERO;

pub fn all() -> Vec<Scenario> {
    scenarios! {
        TimerWoken: small an_earlier_timer_wakes_the_timer_thread(delay in [DUE]);
        TimerWoken: timed an_earlier_timer_wakes_the_timer_thread(delay in [TICK]);
        TimerWoken: small drain_waits_for_a_timer_and_its_subtask(capacity in 0..=2);
        TimerWoken: small drain_waits_for_a_timer_that_a_task_sets();
        TimerWoken: small the_end_of_a_distant_timer_wakes_drain(stop in [None, Some(Stop::Graceful), Some(Stop::Now)]);
        TimerWoken: timed a_late_run_is_followed_by_none_that_it_missed(every in [Repeat::Rate(TICK), Repeat::Delay(TICK)]);
        TimerWoken: small shutdown_cancels_a_distant_timer(stop in Stop::BOTH);
        TimerWoken: small a_periodic_task_runs_until_cancelled(period in [DUE]);
        TimerWoken: timed a_periodic_task_runs_until_cancelled(period in [TICK]);

        HandleWoken: small a_worker_runs_the_timer_that_it_joins(capacity in 0..=1);
        HandleWoken: small join_resolves_every_timer_beside_another_shutdown(stop in Stop::BOTH);
        InOrder: small a_timer_keeps_its_priority();
        SendersWoken: small a_cancelled_timer_gives_its_place_back();

        OneFate: small timer_against_cancel(delay in [DUE]);
        OneFate: timed timer_against_cancel(delay in [TICK]);
        OneFate: small shutdown_against_timer(stop in Stop::BOTH, delay in [DUE]);
        OneFate: timed shutdown_against_timer(stop in Stop::BOTH, delay in [TICK]);
        OneFate: small shutdown_cancels_a_due_timer_unless_it_is_queued(capacity in [0]);
        OneFate: small shutdown_ends_a_periodic_task(stop in Stop::BOTH);
        OneFate: small a_due_task_with_no_thread_is_cancelled();
    }
}

fn an_earlier_timer_wakes_the_timer_thread<B: Backend>(delay: Duration) {
    let rig = Rig::<B>::new(pool(1, 1, 1));
    let distant = rig.schedule(Duration::MAX, || ()).unwrap();
    let start = B::now();
    let on_time = move || assert!(B::now() >= start + delay, "the timer fired early");
    assert_eq!(
        rig.schedule(delay, on_time).unwrap().join(),
        Status::Completed
    );
    assert!(distant.handle.cancel());
    distant.join();
    rig.finish_dropping(1);
}

fn drain_waits_for_a_timer_and_its_subtask<B: Backend>(capacity: usize) {
    let (rig, log) = (Rig::<B>::new(pool(1, 1, capacity)), Log::default());
    let subtask = log.noting("subtask");
    let timer = rig.with(|desk| desk.execute(subtask).unwrap());
    rig.execute_as(rig.task().delay(DUE), timer).unwrap();
    rig.drain().unwrap();
    assert_eq!(log.events(), ["subtask"]);
    rig.finish();
}

/// There may be no timer at the first look, and no task at the second.
fn drain_waits_for_a_timer_that_a_task_sets<B: Backend>() {
    let (rig, log) = (Rig::<B>::new(pool(1, 1, 0)), Log::default());
    let timer = log.noting("timer");
    rig.execute(rig.with(|desk| desk.execute_as(desk.task().delay(DUE), timer).unwrap()))
        .unwrap();
    rig.drain().unwrap();
    assert_eq!(log.events(), ["timer"]);
    rig.finish();
}

/// With no `stop`, its handle is dropped, which cancels it.
fn the_end_of_a_distant_timer_wakes_drain<B: Backend>(stop: Option<Stop>) {
    let rig = Rig::<B>::new(pool(0, 1, 0));
    let distant = rig
        .task()
        .delay(Duration::MAX)
        .submit(rig.tracked(|| ()))
        .unwrap();
    let waiter = rig.spawn("drain", |desk| desk.drain().map(|()| desk.stats().timers));
    match stop {
        Some(stop) => rig.stop(stop),
        None => drop(distant.cancel_on_drop()),
    }
    assert_eq!(waiter.join(), Ok(0));
    rig.finish_dropping(1);
}

/// The first run lasts for two and a half periods, so the second is due at the third or later.
fn a_late_run_is_followed_by_none_that_it_missed<B: Backend>(every: Repeat) {
    let (rig, start) = (Rig::<B>::new(pool(1, 1, 0)), B::now());
    let mut never = Some(rig.task().delay(Duration::MAX).submit(|| ()).unwrap());
    let run = move || match never.take() {
        Some(never) => {
            assert!(!never.wait_timeout(TICK * 5 / 2));
            ControlFlow::Continue(())
        }
        None => ControlFlow::Break(B::now() - start),
    };
    let second = rig.task().repeat(every, run).unwrap().join().unwrap();
    let earliest = if every == Repeat::Rate(TICK) {
        TICK * 3
    } else {
        TICK * 7 / 2
    };
    assert!(second >= earliest, "{second:?}");
    rig.finish();
}

fn join_resolves_every_timer_beside_another_shutdown<B: Backend>(stop: Stop) {
    let rig = Rig::<B>::new(pool(0, 1, 0));
    let timers = [Duration::MAX, DUE].map(|delay| rig.schedule(delay, || ()).unwrap());
    let stopper = rig.spawn("stopper", move |desk| desk.stop(stop));
    rig.join();
    assert!(
        timers
            .iter()
            .all(|timer| timer.handle.status().is_resolved())
    );
    stopper.join();
    let statuses = timers.map(|timer| timer.join());
    rig.finish_dropping(1 + usize::from(statuses[1] == Status::Cancelled));
}

/// Timers fall due in order, so the first two are queued once the parent has run the third.
fn a_timer_keeps_its_priority<B: Backend>() {
    let (rig, log) = (Rig::<B>::new(pool(1, 1, 0)), Log::default());
    let timers = [(0, log.noting("plain")), (1, log.noting("urgent"))];
    let parent = rig.with(|desk| {
        for (priority, timer) in timers {
            desk.execute_as(desk.task().priority(priority).delay(DUE), timer)
                .unwrap();
        }
        desk.schedule(DUE, || ()).unwrap().join();
    });
    rig.submit(parent).unwrap().join();
    rig.finish();
    assert_eq!(log.events(), ["urgent", "plain"]);
}

fn shutdown_cancels_a_distant_timer<B: Backend>(stop: Stop) {
    let rig = Rig::<B>::new(pool(0, 1, 1));
    let distant = rig.schedule(Duration::MAX, || ()).unwrap();
    rig.stop(stop);
    assert_eq!(distant.join(), Status::Cancelled);
    rig.finish_dropping(1);
}

/// A periodic task that logs its runs. From the second on it arrives at `second_run` and waits for
/// `release`, so that a period of zero cannot keep a checker busy for ever.
fn periodic<B: Backend>(
    log: &Log,
    second_run: &Latch<B>,
    release: &Latch<B>,
) -> impl FnMut() + Send + use<B> {
    let (log, second_run, release) = (log.clone(), second_run.clone(), release.clone());
    move || {
        log.note("run");
        if log.events().len() >= 2 {
            second_run.announcing(&release)();
        }
    }
}

fn a_periodic_task_runs_until_cancelled<B: Backend>(period: Duration) {
    let rig = Rig::<B>::new(pool(1, 1, 1));
    let (twice, release, log) = (Latch::<B>::new(1), Latch::new(1), Log::default());
    let handle = rig
        .schedule_every(period, periodic(&log, &twice, &release))
        .unwrap();
    twice.wait();
    assert!(handle.cancel());
    release.arrive();
    assert!(handle.wait_timeout(Duration::MAX));
    assert_eq!(handle.status(), Status::Cancelled);
    rig.finish();
    assert_eq!(log.events(), ["run", "run"]);
}

/// The task is in the timer, in the timer thread's hands, in the queue, or running.
fn timer_against_cancel<B: Backend>(delay: Duration) {
    let rig = Rig::<B>::new(pool(1, 1, 1));
    let promise = rig.schedule(delay, || ()).unwrap();
    let removed = promise.handle.cancel();
    assert_eq!(promise.join() == Status::Cancelled, removed);
    rig.finish_dropping(usize::from(removed));
}

/// Also the start of the timer thread against shutdown.
fn shutdown_against_timer<B: Backend>(stop: Stop, delay: Duration) {
    let rig = Rig::<B>::new(pool(1, 1, 1));
    let stopper = rig.stopper(stop);
    let outcome = rig.schedule(delay, || ()).map(|promise| promise.join());
    assert!(matches!(outcome, Ok(_) | Err(Reason::ShutDown)));
    stopper.join();
    rig.finish_dropping(usize::from(outcome == Ok(Status::Cancelled)));
}

/// The timer thread may be holding it.
fn shutdown_cancels_a_due_timer_unless_it_is_queued<B: Backend>(capacity: usize) {
    let rig = Rig::<B>::new(pool(1, 1, capacity));
    let (started, release) = (Latch::<B>::new(1), Latch::new(1));
    rig.execute(started.announcing(&release)).unwrap();
    started.wait();
    let promise = rig.schedule(DUE, || ()).unwrap();
    let was_queued = rig.stats().queued == 1;
    rig.shutdown();
    let cancelled = promise.handle.status() == Status::Cancelled;
    assert_eq!(cancelled, !was_queued && rig.stats().queued == 0);
    release.arrive();
    promise.join();
    rig.finish_dropping(usize::from(cancelled));
}

fn shutdown_ends_a_periodic_task<B: Backend>(stop: Stop) {
    let rig = Rig::<B>::new(pool(1, 1, 1));
    let (twice, release, log) = (Latch::<B>::new(1), Latch::new(1), Log::default());
    let handle = rig
        .schedule_every(DUE, periodic(&log, &twice, &release))
        .unwrap();
    rig.stop(stop);
    release.arrive();
    rig.finish();
    assert_eq!(handle.status(), Status::Cancelled);
    assert!(log.events().len() <= 2, "it ran again after the shutdown");
}

/// Thread 0 is the timer's.
fn a_due_task_with_no_thread_is_cancelled<B: Backend>() {
    let rig = Rig::<B>::failing(pool(0, 1, 1), 1, SpawnFault::Error).unwrap();
    assert_eq!(rig.schedule(DUE, || ()).unwrap().join(), Status::Cancelled);
    rig.finish_dropping(1);
}

/// The only worker may be asleep in `join` when the task is queued, and must be woken to run it.
fn a_worker_runs_the_timer_that_it_joins<B: Backend>(capacity: usize) {
    let rig = Rig::<B>::new(pool(1, 1, capacity));
    let parent = rig.with(|desk| {
        assert_eq!(desk.schedule(DUE, || ()).unwrap().join(), Status::Completed);
    });
    assert_eq!(rig.submit(parent).unwrap().join(), Status::Completed);
    rig.finish();
}

/// The timer thread can queue a task that was cancelled while in its hands.
fn a_cancelled_timer_gives_its_place_back<B: Backend>() {
    let rig = Rig::<B>::new(pool(1, 1, 1));
    let release = Latch::<B>::new(1);
    rig.execute(release.waiting()).unwrap();
    let promise = rig.schedule(DUE, || ()).unwrap();
    assert!(promise.handle.cancel());
    rig.execute(|| ()).unwrap();
    release.arrive();
    promise.join();
    rig.finish_dropping(1);
}

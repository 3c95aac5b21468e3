//! The calls that the peers do not have.

use std::convert::identity;
use std::time::{Duration, Instant};

use criterion::{BenchmarkId, Criterion, SamplingMode, Throughput};
use wakeproof::{Handle, Pool, Status};

use crate::time_for;
use crate::workloads::meter::Stopwatch;
use crate::workloads::pool::without_results;
use crate::workloads::pools::Executor;
use crate::workloads::task::{self, Tally};
use crate::workloads::{Shape, UNBOUNDED};

/// `execute` with tasks spread over this many priorities. One level is the default priority alone.
pub fn priorities(criterion: &mut Criterion) {
    let shape = Shape::new(3, 5, 1024);
    let mut group = criterion.benchmark_group("priorities");
    group
        .sampling_mode(SamplingMode::Flat)
        .throughput(Throughput::Elements(1));
    for levels in [1_u64, 3, 1001] {
        group.bench_function(BenchmarkId::new("levels", levels), |bencher| {
            bencher.iter_custom(|items| {
                let pool = Pool::started(&shape);
                let sample = without_results(&shape, items.max(10_000), &|block| {
                    for number in block {
                        let priority = (number % levels) as i32 - (levels / 2) as i32;
                        pool.task()
                            .priority(priority)
                            .execute(move || task::run(number))
                            .expect("the pool accepts");
                    }
                });
                time_for(items, sample)
            });
        });
    }
}

/// Times are for all the tasks, so ten times as many should take little over ten times as long.
pub fn scaling(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("scaling");
    group.sampling_mode(SamplingMode::Flat);
    let calls = [
        (
            "cancel",
            (|tasks| cancel_queued(tasks, shuffled)) as fn(u64) -> Duration,
        ),
        ("cancel_in_order", |tasks| cancel_queued(tasks, identity)),
        ("schedule", |tasks| schedule(&one_worker(), tasks).1),
        ("cancel_timer", |tasks| {
            cancel(shuffled(schedule(&one_worker(), tasks).0))
        }),
        ("cancel_timer_in_order", |tasks| {
            cancel(schedule(&one_worker(), tasks).0)
        }),
        ("schedule_and_fire", fire),
    ];
    for (name, call) in calls {
        for tasks in [100_000, 1_000_000] {
            group.throughput(Throughput::Elements(tasks));
            group.bench_function(BenchmarkId::new(name, tasks), |bencher| {
                bencher.iter_custom(|runs| (0..runs).map(|_| call(tasks)).sum());
            });
        }
    }
}

const ONE_WORKER: Shape = Shape::new(1, 1, UNBOUNDED);

fn one_worker() -> Pool {
    Pool::started(&ONE_WORKER)
}

type Handles = Vec<Handle<()>>;

/// In random order, so that most are taken from the middle.
fn shuffled(mut handles: Handles) -> Handles {
    fastrand::Rng::with_seed(1).shuffle(&mut handles);
    handles
}

fn cancel(handles: Handles) -> Duration {
    let started = Instant::now();
    handles
        .iter()
        .for_each(|handle| assert!(handle.cancel(), "the task was pending"));
    let elapsed = started.elapsed();
    assert!(
        handles
            .iter()
            .all(|handle| handle.status() == Status::Cancelled)
    );
    elapsed
}

fn cancel_queued(tasks: u64, order: fn(Handles) -> Handles) -> Duration {
    let pool = one_worker();
    let held = pool.hold_workers(&ONE_WORKER);
    let handles = (0..tasks).map(|_| pool.submit(|| ()).expect("the pool accepts"));
    let elapsed = cancel(order(handles.collect()));
    held.wait();
    elapsed
}

/// Sets timers that are due in random order, an hour or more from now.
fn schedule(pool: &Pool, tasks: u64) -> (Handles, Duration) {
    let mut random = fastrand::Rng::with_seed(1);
    let mut delay = || Duration::from_millis(random.u64(3_600_000..7_200_000));
    let started = Instant::now();
    let handles: Vec<_> = (0..tasks)
        .map(|_| pool.schedule(delay(), || ()).expect("the pool accepts"))
        .collect();
    let elapsed = started.elapsed();
    assert!(
        handles
            .iter()
            .all(|handle| handle.status() == Status::Pending)
    );
    (handles, elapsed)
}

/// Sets timers that are due in a millisecond, and waits until all have run.
fn fire(tasks: u64) -> Duration {
    let pool = one_worker();
    task::begin(Duration::ZERO);
    let stopwatch = Stopwatch::start();
    for number in 0..tasks {
        drop(
            pool.schedule(Duration::from_millis(1), move || task::run(number))
                .expect("the pool accepts"),
        );
    }
    task::finish(stopwatch, Tally::of(0..tasks)).wall
}

//! What is allocated, and what is given back. The allocator's counts are for the whole process, so
//! these tests run one at a time.

mod support;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use libtest_mimic::{Arguments, Trial};
use peak_alloc::PeakAlloc;
use support::*;
use wakeproof::{OnFull, Pool, bounded, unbounded};

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

const KIB: usize = 1024;
const BURST: usize = 300_000;
/// Each of the two buffers may keep up to 512 KiB.
const KEPT: usize = 1024 * KIB;

macro_rules! trials {
    ($($test:ident,)+) => {
        vec![$(Trial::test(stringify!($test), || Ok(watchdog($test)))),+]
    };
}

fn main() {
    let arguments = Arguments {
        test_threads: Some(1),
        ..Arguments::from_args()
    };
    let trials = trials![
        nothing_is_allocated_up_front,
        steady_traffic_through_a_queue_allocates_nothing,
        executing_a_three_word_closure_allocates_nothing,
        a_queue_gives_memory_back_after_a_burst,
        a_pool_gives_memory_back_after_a_burst,
        submit_then_cancel_holds_steady,
        eviction_holds_steady,
        growing_and_shrinking_holds_steady,
        a_dropped_pool_leaves_nothing,
    ];
    libtest_mimic::run(&arguments, trials).exit();
}

/// How far the heap rose, at its highest, during `work`.
fn rise(work: impl FnOnce()) -> usize {
    let before = HEAP.current_usage();
    HEAP.reset_peak_usage();
    work();
    HEAP.peak_usage().saturating_sub(before)
}

/// How much more is on the heap after `work`.
fn left_by(work: impl FnOnce()) -> usize {
    let before = HEAP.current_usage();
    work();
    HEAP.current_usage().saturating_sub(before)
}

#[track_caller]
fn assert_below(limit: usize, bytes: usize) {
    assert!(bytes < limit, "{bytes} bytes, where {limit} is too many");
}

fn nothing_is_allocated_up_front() {
    assert_below(4 * KIB, rise(|| drop(bounded::<[u8; KIB]>(1 << 30))));
    let builder = || Pool::builder().threads(0, 1 << 30).capacity(1 << 30);
    assert_below(4 * KIB, rise(|| drop(builder().build().unwrap())));
}

fn steady_traffic_through_a_queue_allocates_nothing() {
    let (tx, rx) = bounded(64);
    let mut batch = Vec::with_capacity(64);
    let mut round = || {
        (0..64).for_each(|n| tx.send(n).unwrap());
        rx.recv_many(&mut batch, 64).unwrap();
        tx.send_many(&mut batch).unwrap();
        assert_eq!(rx.try_iter().count(), 64);
    };
    round();
    assert_eq!(rise(|| (0..100).for_each(|_| round())), 0);
}

fn executing_a_three_word_closure_allocates_nothing() {
    fn execute<const WORDS: usize>(pool: &Pool) {
        let words = [1_usize; WORDS];
        pool.execute(move || assert_eq!(words, [1; WORDS])).unwrap();
    }
    // At most three tasks are ever queued, which is less than either buffer's first allocation.
    let pool = single(2, OnFull::Block);
    for _ in 0..2 {
        execute::<3>(&pool);
        pool.wait_idle().unwrap();
    }
    assert_eq!(rise(|| (0..10_000).for_each(|_| execute::<3>(&pool))), 0);
    assert!(rise(|| execute::<64>(&pool)) > 0, "the probe sees nothing");
}

fn a_queue_gives_memory_back_after_a_burst() {
    let (tx, rx) = unbounded();
    let drains: [&dyn Fn() -> usize; 2] = [&|| rx.try_iter().count(), &|| {
        rx.recv_many(&mut Vec::new(), usize::MAX).unwrap()
    }];
    for drain in drains {
        let burst = || {
            let fill = || (0..BURST).for_each(|n| tx.send([n; 4]).unwrap());
            assert!(rise(fill) > 4 * KEPT);
            assert_eq!(drain(), BURST);
        };
        assert_below(KEPT, left_by(burst));
    }
}

fn a_pool_gives_memory_back_after_a_burst() {
    let pool = single(usize::MAX, OnFull::Block);
    for priority in [0, 1] {
        for cancel in [false, true] {
            let burst = || {
                let gate = occupy(&pool, 1);
                let submit = |_| pool.task().priority(priority).submit(|| ()).unwrap();
                let handles: Vec<_> = (0..BURST / 4).map(submit).collect();
                assert!(!cancel || handles.iter().rev().all(|handle| handle.cancel()));
                gate.open();
                pool.wait_idle().unwrap();
            };
            assert_below(KEPT, left_by(burst));
        }
    }
}

/// A task that stays at the front keeps the cancelled ones from simply falling off it.
fn submit_then_cancel_holds_steady() {
    let (pool, gate) = busy(4, OnFull::Block);
    pool.execute(|| ()).unwrap();
    pool.schedule(HOUR, || ()).unwrap();
    let round = |n: i32| {
        assert!(
            pool.task()
                .priority(n % 3 - 1)
                .submit(|| ())
                .unwrap()
                .cancel()
        );
        assert!(pool.schedule(2 * HOUR, || ()).unwrap().cancel());
        assert!(pool.schedule_every(2 * HOUR, || ()).unwrap().cancel());
    };
    assert_below(16 * KIB, rise(|| (0..20_000).for_each(round)));
    gate.open();
}

fn eviction_holds_steady() {
    let (pool, gate) = busy(4, OnFull::DiscardOldest);
    assert_below(
        16 * KIB,
        rise(|| (0..20_000).for_each(|_| drop(pool.submit(|| ())))),
    );
    gate.open();
}

fn growing_and_shrinking_holds_steady() {
    const MAX: usize = 4;
    let alive = Arc::new(AtomicUsize::new(0));
    let count = alive.clone();
    let builder = Pool::builder().spawn_with(move |_, body| {
        let count = count.clone();
        count.fetch_add(1, SeqCst);
        thread::Builder::new().spawn(move || {
            at_thread_exit(on_drop(move || _ = count.fetch_sub(1, SeqCst)));
            body();
        })
    });
    let pool = builder
        .threads(0, MAX)
        .keep_alive(Duration::ZERO)
        .build()
        .unwrap();
    let cycle = |round| {
        pool.resize(0, MAX).unwrap();
        let gate = occupy(&pool, MAX);
        if round % 2 == 0 {
            pool.resize(0, 1).unwrap();
        }
        gate.open();
        eventually("every thread exits", || alive.load(SeqCst) == 0);
    };
    // A thread that was never joined would leave at least its handle's few dozen bytes.
    assert_below(4 * KIB, left_by(|| (0..150).for_each(cycle)));
    assert_eq!(pool.stats().largest, MAX);
}

fn a_dropped_pool_leaves_nothing() {
    let life = |_| {
        let pool = Pool::builder().threads(1, 3).capacity(2).build().unwrap();
        let client = pool.client();
        pool.schedule_every(Duration::ZERO, move || _ = client.stats())
            .unwrap();
        assert_eq!(
            pool.invoke_any((0..9).map(|n| move || (n == 2).then_some(n)))
                .unwrap(),
            Some(2)
        );
        assert_eq!(pool.map(0.., 4, |n: u8| n).take(2).count(), 2);
    };
    life(0);
    assert_below(KIB, left_by(|| (0..100).for_each(life)));
}

//! `Coverage` claims no more than was done.

use std::collections::BTreeSet;
use std::sync::Mutex as RealMutex;

use wakeproof::model::{Bound, Checker, Coverage, Engine, FailureKind, Progress};

use crate::prims::{Ordering::SeqCst, *};
use crate::programs::ALL;
use crate::{MS, assert_says, child, fails, monitor, quick, spawn_with};

/// The distinct results of `body` over a check.
fn outcomes<T: Ord + Send + 'static>(
    checker: &Checker,
    body: impl Fn() -> T + Send + Sync + 'static,
) -> (BTreeSet<T>, Coverage) {
    let seen = Arc::new(RealMutex::new(BTreeSet::new()));
    let sink = seen.clone();
    let coverage = checker.run(move || {
        let outcome = body();
        sink.lock().unwrap().insert(outcome);
    });
    let seen = std::mem::take(&mut *seen.lock().unwrap());
    (seen, coverage.unwrap())
}

fn to_the_end() -> Checker {
    Checker::new()
        .engines([Engine::Loom])
        .loom_executions(usize::MAX)
}

/// Each of `threads` threads writes its number twice.
fn interleave(threads: usize) -> Vec<usize> {
    let log = Arc::new(Mutex::new(Vec::new()));
    let write = |me| move |log: &Mutex<Vec<_>>| (0..2).for_each(|_| log.lock().unwrap().push(me));
    let others: Vec<_> = (1..threads).map(|me| spawn_with(&log, write(me))).collect();
    write(0)(&log);
    others.into_iter().for_each(|it| it.join().unwrap());
    log.lock().unwrap().clone()
}

#[test]
fn an_exhaustive_search_sees_every_interleaving_and_a_bounded_one_does_not_claim_to() {
    let (seen, coverage) = outcomes(&to_the_end(), || interleave(3));
    assert_eq!(seen.len(), 90); // 6! / (2! 2! 2!)
    assert!(coverage.is_exhaustive());

    let (seen, coverage) = outcomes(&to_the_end().preemptions(1), || interleave(3));
    let loom = coverage.of(Engine::Loom);
    assert!(seen.len() < 90 && !coverage.is_exhaustive());
    assert_eq!(loom.progress(), Progress::Complete);
    assert_eq!(
        loom.bound(),
        Some(Bound {
            preemptions: Some(1),
            faults: 3
        })
    );
}

/// Two threads of random operations. Gives all that they saw.
fn random_program(seed: u64) -> [Vec<u32>; 2] {
    type Shared = (Mutex<u32>, Condvar, RwLock<u32>, AtomicU32);
    fn operate(kind: u8, (mutex, changed, rwlock, atomic): &Shared) -> u32 {
        let bump = |value: &mut u32| std::mem::replace(value, *value + 1);
        match kind {
            0 => bump(&mut mutex.lock().unwrap()),
            1 => mutex.try_lock().map_or(99, |mut value| bump(&mut value)),
            2 => atomic.fetch_add(1, SeqCst),
            3 => bump(&mut rwlock.write().unwrap()) + 10 * atomic.load(SeqCst),
            4 => rwlock.try_read().map_or(99, |value| *value),
            6 => {
                let (value, wait) = changed.wait_timeout(mutex.lock().unwrap(), MS).unwrap();
                *value + 10 * u32::from(wait.timed_out())
            }
            5 => {
                changed.notify_one();
                0
            }
            _ => {
                let start = Instant::now();
                thread::sleep(MS);
                start.elapsed().as_millis() as u32
            }
        }
    }
    let mut rng = fastrand::Rng::with_seed(seed);
    // Only a thread's first operation is timed, which keeps the sets of faults few.
    let scripts = [(); 2].map(|()| [rng.u8(..8), rng.u8(..6)]);
    let run =
        |script: [u8; 2]| move |shared: &Shared| script.map(|it| operate(it, shared)).to_vec();
    let shared = Arc::default();
    let other = spawn_with(&shared, run(scripts[1]));
    [run(scripts[0])(&shared), other.join().unwrap()]
}

#[test]
fn sampling_sees_nothing_that_an_exhaustive_search_missed() {
    for seed in 0..24 {
        // As many faults as can happen, since the engines count them differently.
        let search = to_the_end().faults(4).allow_polling();
        let (searched, coverage) = outcomes(&search, move || random_program(seed));
        assert_eq!(coverage.of(Engine::Loom).progress(), Progress::Complete);
        let sample = quick().engines([Engine::Shuttle]).allow_polling();
        let (sampled, _) = outcomes(&sample, move || random_program(seed));
        let missed: Vec<_> = sampled.difference(&searched).collect();
        assert!(missed.is_empty(), "seed {seed}: {missed:?}");
    }
}

#[test]
fn the_search_alone_finds_the_bugs() {
    // Only the samples let a spin of ten rounds run out.
    for program in ALL.iter().filter(|it| it.name != "sleeper_counted_late") {
        let checker = crate::wake_bugs::checker(program).engines([Engine::Loom]);
        let failure = checker.loom_executions(20_000).run(|| (program.run)(true));
        let kind = failure.expect_err(program.name).kind();
        assert_eq!(
            kind.to_string(),
            program.expectation().0,
            "{}",
            program.name
        );
    }
}

#[test]
fn a_search_that_stops_early_says_so() {
    let coverage = quick()
        .loom_executions(60)
        .run(|| drop(interleave(3)))
        .unwrap();
    let [shuttle, loom] = coverage.engines() else {
        panic!("two engines")
    };
    assert_eq!(
        (shuttle.executions(), shuttle.threads(), shuttle.bound()),
        (400, 3, None)
    );
    assert_eq!(
        (loom.executions(), loom.progress()),
        (60, Progress::CutShort)
    );
    assert!(
        coverage
            .to_string()
            .contains("search: cut short; 60 executions, 3 threads")
    );
}

#[test]
fn the_search_follows_many_threads() {
    let take_tickets = |threads: usize, locks: usize| {
        let counters = Arc::new(Vec::from_iter((0..locks).map(|_| Mutex::new(0))));
        let take = |me: usize| {
            spawn_with(&counters, move |counters| {
                let mut counter = counters[me % locks].lock().unwrap();
                *counter += 1;
                *counter
            })
        };
        let takers = Vec::from_iter((0..threads).map(take));
        Vec::from_iter(takers.into_iter().map(|it| it.join().unwrap()))
    };
    for (threads, locks, orders) in [(6, 1, 720), (20, 10, 1024)] {
        let (seen, coverage) = outcomes(&to_the_end(), move || take_tickets(threads, locks));
        assert!(coverage.is_exhaustive());
        assert_eq!(
            (seen.len(), coverage.of(Engine::Loom).executions()),
            (orders, orders)
        );
    }
}

#[test]
fn a_seed_and_a_shard_fix_the_samples() {
    let samples = |seed, k| {
        let checker = quick().engines([Engine::Shuttle]).shuttle_executions(40);
        outcomes(&checker.seed(seed).shard(k, 2), || interleave(4)).0
    };
    assert_eq!(samples(1, 1), samples(1, 1));
    assert_ne!(samples(1, 1), samples(2, 1));
    assert_ne!(samples(1, 1), samples(1, 2));
}

#[test]
fn shards_together_search_what_one_process_would() {
    let which_waits_time_out = || {
        let shared = monitor(());
        [(); 3].map(|()| {
            let woken = shared.1.wait_timeout(shared.0.lock().unwrap(), MS);
            woken.unwrap().1.timed_out()
        })
    };
    let search = to_the_end().faults(2).allow_polling();
    let (all, whole) = outcomes(&search, which_waits_time_out);
    let mut together = BTreeSet::new();
    for k in 1..=3 {
        let (seen, part) = outcomes(&search.clone().shard(k, 3), which_waits_time_out);
        assert!(part.of(Engine::Loom).executions() < whole.of(Engine::Loom).executions());
        assert!(!part.is_exhaustive());
        together.extend(seen);
    }
    assert_eq!((together.len(), together), (7, all));
}

#[test]
fn the_fault_budget_bounds_the_search() {
    let two_spurious_wakeups = || {
        let shared = monitor(());
        let limit = Duration::from_secs(1);
        let wait = || {
            shared
                .1
                .wait_timeout(shared.0.lock().unwrap(), limit)
                .unwrap()
                .1
        };
        assert!(wait().timed_out() || wait().timed_out());
    };
    to_the_end().faults(1).run(two_spurious_wakeups).unwrap();
    fails(
        &to_the_end().faults(2),
        FailureKind::Panic,
        two_spurious_wakeups,
    );
}

/// The fewest preemptions that give `order` in [`interleave`]: a switch is free only after a
/// thread's second write.
fn preemptions_in(order: &[usize]) -> usize {
    let is_first = |at: usize| !order[..at].contains(&order[at]);
    let midway = (0..order.len() - 1).filter(|&at| is_first(at) && order[at] != order[at + 1]);
    midway.count() + usize::from(order[0] != 0)
}

#[test]
fn a_preemption_bound_includes_every_free_choice() {
    let (all, _) = outcomes(&to_the_end(), || interleave(3));
    for bound in [0, 1, 2, u8::MAX] {
        let (seen, _) = outcomes(&to_the_end().preemptions(bound), || interleave(3));
        let mut missed = all.difference(&seen);
        let within = missed.find(|order| preemptions_in(order) <= bound.into());
        assert_eq!(within, None, "with {bound} preemptions");
    }
}

#[test]
fn a_timer_that_was_kept_from_racing_is_mentioned() {
    for (length, held) in [(999 * MS, false), (1000 * MS, true)] {
        let coverage = quick().run(move || thread::sleep(length)).unwrap();
        let text = coverage.to_string();
        assert!(coverage.engines().iter().all(|it| it.timers_held() == held));
        assert_eq!(text.contains("kept from racing"), held, "{text}");
        assert_eq!(coverage.is_exhaustive(), !held);
    }
}

#[test]
fn a_body_with_nothing_swapped_is_not_exhaustive() {
    let coverage = quick()
        .run(|| std::thread::spawn(|| ()).join().unwrap())
        .unwrap();
    assert!(!coverage.is_exhaustive());
    assert_says(coverage, "the body used no model primitive");
}

#[test]
fn waits_that_were_spared_are_mentioned() {
    let counts_its_waits = || {
        let shared = monitor(0);
        spawn_with(&shared, |(value, _)| *value.lock().unwrap() = 1);
        let mut value = shared.0.lock().unwrap();
        for _attempt in 0..2 {
            value = shared.1.wait_timeout(value, MS).unwrap().0;
        }
    };
    for (checker, spared) in [(quick(), true), (quick().allow_polling(), false)] {
        let checker = checker.faults(1).loom_executions(usize::MAX);
        let coverage = checker.run(counts_its_waits).unwrap();
        let text = coverage.to_string();
        assert_eq!(coverage.waits_spared() > 0, spared);
        assert_eq!(text.contains("after a false alarm"), spared, "{text}");
        assert_eq!(coverage.is_exhaustive(), !spared);
    }
}

#[test]
#[ignore = "runs as a child process"]
fn child_that_prints_its_coverage() {
    wakeproof::model::check(|| drop(interleave(2)));
    wakeproof::model::check(|| {
        thread::spawn(|| AtomicU8::new(0).load(Ordering::Acquire));
    });
}

#[test]
fn check_prints_what_was_covered_and_what_was_not() {
    let (code, stderr) = child("coverage::child_that_prints_its_coverage", &[]);
    let [whole, partial] = Vec::from_iter(stderr.lines())[..] else {
        panic!("one line for each check:\n{stderr}");
    };
    assert_eq!(code, Some(0));
    assert_eq!(
        whole,
        "wakeproof::model: passed, exhaustive: searched with any number of preemptions and up to \
         3 faults; 2 threads, 6 executions and 2,000 samples"
    );
    assert!(!partial.contains("exhaustive"), "{partial}");
    assert_says(
        partial,
        &format!("left out: weak memory: the ordering at {}", file!()),
    );
    assert_says(partial, &format!("thread-1 (started at {}", file!()));
}

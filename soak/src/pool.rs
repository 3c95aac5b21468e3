//! A round of random calls on one pool, and its audit.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::{io, mem, thread};

use fastrand::Rng;
use wakeproof::{BuildError, Growth, OnFull, Pool, Stats};

use crate::calls::{Caller, Round};
use crate::ledger::{Fates, Ledger, Promise, panic_quietly};
use crate::{CALLS, join_all, random_capacity, random_wait};

/// Spawns that the factory failed on purpose.
pub static SEEDED_FAILURES: AtomicU64 = AtomicU64::new(0);
/// Spawns that the operating system refused.
pub static REAL_FAILURES: AtomicU64 = AtomicU64::new(0);

const USUAL_STACK: usize = 2 << 20;

/// A pool with random settings.
pub struct Subject {
    pool: Pool,
    workers: usize,
    discards: bool,
    /// Cloned into each thread until it ends.
    threads: Arc<()>,
}

impl Subject {
    /// `failures` is how many spawns in 100 fail on purpose.
    pub fn new(rng: &mut Rng, workers: usize, failures: u8, stack: usize) -> Subject {
        loop {
            let (policy, discards) = match rng.u8(..8) {
                0..3 => (OnFull::Block, false),
                3 => (OnFull::Reject, false),
                4 => (OnFull::CallerRuns, false),
                5 => (OnFull::Discard, true),
                6 => (OnFull::DiscardOldest, true),
                _ => (OnFull::Custom(Box::new(drop)), true),
            };
            let (threads, dice) = (Arc::new(()), std::sync::Mutex::new(rng.fork()));
            let weak = Arc::downgrade(&threads);
            let builder = Pool::builder().spawn_with(move |name, body| {
                let (thread, alive) = (thread::Builder::new().name(name), weak.upgrade());
                let roll = dice.lock().unwrap().u8(..100);
                if roll < failures {
                    return fail_to_spawn(roll, thread);
                }
                let spawned = thread.stack_size(stack).spawn(move || {
                    let _alive = alive;
                    body();
                });
                spawned.inspect_err(|_| _ = REAL_FAILURES.fetch_add(1, SeqCst))
            });
            let built = builder
                .threads(rng.choice([0, 1, workers / 2, workers]).unwrap(), workers)
                .capacity(random_capacity(rng))
                .growth(
                    rng.choice([Growth::ThreadsFirst, Growth::QueueFirst])
                        .unwrap(),
                )
                .keep_alive(random_wait(rng) * rng.choice([1, 100]).unwrap())
                .on_full(policy)
                .on_panic(|_| panic_quietly())
                .build();
            match built {
                Ok(pool) => {
                    return Subject {
                        pool,
                        workers,
                        discards,
                        threads,
                    };
                }
                Err(BuildError::Spawn(_)) => assert_eq!(Arc::strong_count(&threads), 1),
                Err(error) => panic!("{error}"),
            }
        }
    }

    /// A round after which the pool is joined.
    pub fn last_round(self, rng: &mut Rng, callers: usize) -> Fates {
        let before = self.pool.stats();
        let round = self.make_calls(rng, callers, true);
        self.pool.join().unwrap();
        assert_eq!(
            Arc::strong_count(&self.threads),
            1,
            "a thread outlived `join`"
        );
        note_kept(&round);
        self.audit(&round, before)
            .expect("the statistics agree with the ledger")
    }

    /// A round after which the pool stays open.
    pub fn round(&self, rng: &mut Rng, callers: usize) -> Fates {
        let before = self.pool.stats();
        let round = self.make_calls(rng, callers, false);
        // Each task holds the round, so this waits for all to be run or dropped. A timer may still
        // start, and make another. What never ends is left to the watchdog.
        while Arc::strong_count(&round) > 1 {
            self.pool.wait_idle().unwrap();
            for (entry, handle) in round.kept.lock().unwrap().iter() {
                if handle.cancel() {
                    entry.promise(Promise::Cancelled);
                }
            }
        }
        // The timer thread may still be dropping a cancelled task, or handing one to a worker.
        loop {
            self.pool.wait_idle().unwrap();
            note_kept(&round);
            if let Some(fates) = self.audit(&round, before).filter(|fates| fates.hung == 0) {
                return fates;
            }
        }
    }

    fn make_calls(&self, rng: &mut Rng, callers: usize, may_shut_down: bool) -> Arc<Round> {
        let round = Arc::new(Round {
            pool: self.pool.client(),
            ledger: Ledger::default(),
            workers: self.workers,
            may_shut_down,
            stopped: Default::default(),
            repeats: Default::default(),
            run_by_caller: Default::default(),
            kept: Default::default(),
        });
        thread::scope(|scope| {
            let threads = (0..callers).map(|_| {
                let (round, rng) = (round.clone(), rng.fork());
                let mut caller = Caller {
                    round,
                    rng,
                    depth: 0,
                };
                scope.spawn(move || (0..CALLS / callers).for_each(|_| caller.call()))
            });
            join_all(threads.collect());
        });
        round
    }

    /// `None` if the ledger is sound and the statistics count other runs than it does.
    fn audit(&self, round: &Round, before: Stats) -> Option<Fates> {
        let after = self.pool.stats();
        let overflowed = after.overflowed - before.overflowed;
        let fates = round
            .ledger
            .audit(if self.discards { overflowed } else { 0 });
        let runs = |stats: Stats| stats.completed + stats.panicked;
        let counted = runs(after) + round.run_by_caller.load(SeqCst);
        let seen = runs(before) + fates.ran + round.repeats.load(SeqCst);
        (counted == seen || !fates.is_sound()).then_some(fates)
    }
}

fn note_kept(round: &Round) {
    for (entry, handle) in mem::take(&mut *round.kept.lock().unwrap()) {
        round.note_status(&entry, handle.status());
    }
}

fn fail_to_spawn(roll: u8, thread: thread::Builder) -> io::Result<thread::JoinHandle<()>> {
    SEEDED_FAILURES.fetch_add(1, SeqCst);
    match roll % 3 {
        0 => Err(io::Error::other("seeded")),
        1 => panic_quietly(),
        _ => thread.spawn(|| ()),
    }
}

/// Any pool, for one round.
pub fn fresh_round(rng: &mut Rng, threads: usize) -> Fates {
    let (workers, failures) = (rng.usize(1..threads), rng.choice([0, 0, 3, 30]).unwrap());
    Subject::new(rng, workers, failures, USUAL_STACK).last_round(rng, threads - workers)
}

/// The pool that lasts for the whole soak, so that a slow leak inside a pool shows.
pub fn resident(rng: &mut Rng) -> Subject {
    Subject::new(rng, 8, 3, USUAL_STACK)
}

/// A round in which the address space holds only three of the pool's stacks, so that the operating
/// system refuses the fourth thread. Nearly a whole stack's worth is left for everything else.
#[cfg(unix)]
pub fn starved_round(rng: &mut Rng) -> Fates {
    use nix::sys::resource::{Resource, getrlimit, setrlimit};
    use std::time::Duration;
    use wakeproof::Reason;

    const STACK: usize = 1 << 30;
    let in_use = memory_stats::memory_stats()
        .expect("memory use is known")
        .virtual_mem;
    let (soft, hard) = getrlimit(Resource::RLIMIT_AS).unwrap();
    let limit = in_use + 4 * STACK - STACK / 16;
    setrlimit(Resource::RLIMIT_AS, limit as u64, hard).expect("the limit can be lowered");

    let subject = Subject::new(rng, 8, 0, STACK);
    subject.pool.set_capacity(0);
    let (release, held) = wakeproof::bounded::<()>(0);
    let refusal = (0..=8).find_map(|_| {
        let held = held.clone();
        let task = subject.pool.task().max_wait(Duration::ZERO);
        task.execute(move || _ = held.recv()).err()
    });
    let reason = refusal.map(|refused| refused.reason());
    drop(release);
    assert_eq!(
        reason,
        Some(Reason::NoThread),
        "the limit stopped no thread"
    );
    subject.pool.wait_idle().unwrap();
    let fates = subject.last_round(rng, 2);

    setrlimit(Resource::RLIMIT_AS, soft, hard).unwrap();
    fates
}

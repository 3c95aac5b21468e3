//! The soak: rounds of random calls on real threads. See `docs/soak.md`.

mod calls;
mod fan_out;
mod ledger;
mod pool;
mod queue;

use std::ops::RangeInclusive;
use std::process::exit;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{panic, thread};

use clap::Parser;
use fastrand::Rng;
use indicatif::{HumanBytes, HumanCount, ProgressBar};
use peak_alloc::PeakAlloc;

use ledger::Fates;

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

/// Calls in one round, shared among its threads.
const CALLS: usize = 2_000;
/// A round takes well under a second.
const HUNG_AFTER: Duration = Duration::from_secs(60);
/// The lasting pool's two buffers may keep 512 KiB each.
const HEAP_ALLOWANCE: usize = 1 << 20;
/// Every soak goes once through each kind of round at each size, however short it is.
const SIZES: [RangeInclusive<usize>; 5] = [2..=2, 256..=256, 3..=8, 9..=32, 33..=255];

/// Makes random calls on wakeproof's queue and pool, and checks that each task has exactly one fate.
#[derive(Parser)]
struct Options {
    /// How long to run.
    #[arg(long, default_value_t = 10)]
    seconds: u64,
    /// Decides the settings and the calls, though not the schedule.
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

fn random_capacity(rng: &mut Rng) -> usize {
    rng.choice([0, 0, 1, 2, 7, 100, usize::MAX]).unwrap()
}

fn random_wait(rng: &mut Rng) -> Duration {
    Duration::from_micros(rng.choice([0, 1, 20, 100, 500]).unwrap())
}

/// A handle that is dropped detaches its thread, and glibc's `pthread_detach` can crash if the thread
/// exits at that moment. A soak starts enough threads to meet that.
fn join_all(threads: Vec<thread::ScopedJoinHandle<()>>) {
    threads
        .into_iter()
        .for_each(|thread| thread.join().unwrap());
}

/// The end of a round.
struct Sample {
    at: Duration,
    fates: Fates,
    threads: usize,
    memory: Memory,
}

fn run_rounds(options: &Options, samples: &mpsc::SyncSender<Sample>) {
    let (mut rng, start) = (Rng::with_seed(options.seed), Instant::now());
    let report = |threads, fates| {
        let (at, memory) = (start.elapsed(), Memory::now());
        samples
            .send(Sample {
                at,
                fates,
                threads,
                memory,
            })
            .unwrap();
    };
    #[cfg(unix)]
    report(10, pool::starved_round(&mut rng.fork()));
    let lasting = pool::resident(&mut rng.fork());
    loop {
        for size in SIZES {
            let threads = rng.usize(size);
            report(threads, queue::round(&mut rng.fork(), threads));
            report(threads, pool::fresh_round(&mut rng.fork(), threads));
        }
        report(6, fan_out::round(&mut rng.fork(), 6));
        report(12, lasting.round(&mut rng.fork(), 4));
        if start.elapsed().as_secs() >= options.seconds {
            return report(12, lasting.last_round(&mut rng, 4));
        }
    }
}

/// Bytes in use between rounds.
#[derive(Clone, Copy, Default)]
struct Memory {
    heap: usize,
    resident: usize,
}

impl Memory {
    fn now() -> Memory {
        let heap = HEAP.current_usage();
        let process = memory_stats::memory_stats().expect("memory use is known");
        let resident = process.physical_mem;
        Memory { heap, resident }
    }
}

fn main() {
    let options = Options::parse();
    let (seconds, seed) = (options.seconds, options.seed);
    // Seeded panics bypass the hook. Any other is a failed check, even if the pool would contain it.
    let describe = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        describe(panic);
        fail(seed, "a check failed");
    }));

    let (sender, samples) = mpsc::sync_channel(0);
    thread::spawn(move || run_rounds(&options, &sender));
    let progress = ProgressBar::new(seconds);
    let (mut total, mut rounds, mut elapsed) = (Fates::default(), 0, Duration::ZERO);
    let (mut fewest, mut most, mut halves) = (usize::MAX, 0, [Memory::default(); 2]);
    loop {
        let sample = match samples.recv_timeout(HUNG_AFTER) {
            Ok(sample) => sample,
            Err(mpsc::RecvTimeoutError::Disconnected) => break,
            Err(mpsc::RecvTimeoutError::Timeout) => fail(seed, &format!("round {rounds} hung")),
        };
        if !sample.fates.is_sound() {
            fail(
                seed,
                &format!("round {rounds} ended with {:?}", sample.fates),
            );
        }
        total.add(sample.fates);
        (fewest, most) = (fewest.min(sample.threads), most.max(sample.threads));
        let half = &mut halves[usize::from(rounds > 0 && 2 * sample.at.as_secs() >= seconds)];
        half.heap = half.heap.max(sample.memory.heap);
        half.resident = half.resident.max(sample.memory.resident);
        (rounds, elapsed) = (rounds + 1, sample.at);
        progress.set_position(elapsed.as_secs());
    }
    progress.finish_and_clear();

    println!("seed {seed}, {elapsed:.0?}, {rounds} rounds of {fewest} to {most} threads");
    print_counts(total, halves);
    if halves[1].heap > halves[0].heap + HEAP_ALLOWANCE {
        fail(seed, "the heap grew");
    }
}

fn print_counts(total: Fates, [first, second]: [Memory; 2]) {
    for (name, count) in [
        ("run or received", total.ran),
        ("handed back", total.handed_back),
        ("dropped with a reason", total.dropped),
        ("lost", total.lost),
        ("doubled", total.doubled),
        ("hung", total.hung),
        ("seeded spawn failures", pool::SEEDED_FAILURES.load(SeqCst)),
        ("real spawn failures", pool::REAL_FAILURES.load(SeqCst)),
    ] {
        println!("{name:<22}{:>14}", HumanCount(count).to_string());
    }
    for (name, first, second) in [
        ("heap", first.heap, second.heap),
        ("resident", first.resident, second.resident),
    ] {
        let [first, second] = [first, second].map(|bytes| HumanBytes(bytes as u64));
        println!("{name}: at most {first} in the first half, {second} in the second");
    }
}

fn fail(seed: u64, what: &str) -> ! {
    eprintln!("FAILED with seed {seed}: {what}");
    exit(1)
}

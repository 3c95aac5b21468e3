//! The work in an item or task, and the check that all of it was done.

use std::hint::black_box;
use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use crossbeam_utils::CachePadded;

use super::meter::{Sample, Stopwatch};
use super::{BATCH, SHORT_BURST};

/// A fixed amount of arithmetic. Watching a clock instead would count time spent preempted as work.
#[inline]
pub fn compute(steps: u64) {
    #[inline(never)]
    fn chain(steps: u64) {
        black_box((0..steps).fold(black_box(1), |x: u64, _| {
            (x ^ (x >> 7)).wrapping_mul(0x9E37_79B9)
        }));
    }
    if steps > 0 {
        chain(steps);
    }
}

/// Set this first to give several processes the same work. Otherwise it is measured on first use.
pub static STEPS_PER_SECOND: OnceLock<u64> = OnceLock::new();

pub fn steps_per_second() -> u64 {
    *STEPS_PER_SECOND.get_or_init(|| {
        const STEPS: u64 = 100_000;
        let times = (0..50).map(|_| {
            let started = Instant::now();
            compute(black_box(STEPS));
            started.elapsed()
        });
        (STEPS as f64 / times.min().expect("50 tries").as_secs_f64()) as u64
    })
}

/// How many steps take this long on an idle core.
pub fn steps(length: Duration) -> u64 {
    (length.as_secs_f64() * steps_per_second() as f64) as u64
}

/// An item of `WORDS` words that carries its own number.
#[derive(Clone, Copy, Debug)]
pub struct Payload<const WORDS: usize>([u64; WORDS]);

pub type Word = Payload<1>;

impl<const WORDS: usize> Payload<WORDS> {
    #[inline]
    pub fn new(number: u64) -> Self {
        Payload([number; WORDS])
    }

    /// The number, or 0 from an empty payload. The compiler must deliver every word.
    #[inline]
    pub fn open(self) -> u64 {
        black_box(&self.0).last().copied().unwrap_or(0)
    }
}

/// Splits the numbers from 0 into equal shares, of at least `items` in all.
pub fn shares(items: u64, parts: usize) -> impl Iterator<Item = Range<u64>> {
    let each = items.div_ceil(parts as u64);
    (0..parts as u64).map(move |part| part * each..(part + 1) * each)
}

/// The two halves, or `None` for fewer than two numbers.
pub fn halves(numbers: &Range<u64>) -> Option<(Range<u64>, Range<u64>)> {
    let middle = numbers.start.midpoint(numbers.end);
    (middle > numbers.start).then_some((numbers.start..middle, middle..numbers.end))
}

/// Consecutive ranges of at most `size` numbers.
pub fn blocks(numbers: Range<u64>, size: usize) -> impl Iterator<Item = Range<u64>> {
    let end = numbers.end;
    numbers
        .step_by(size)
        .map(move |first| first..end.min(first + size as u64))
}

/// Tells senders to stop early. Some contenders are a thousand times slower in one run than in the
/// last, so a count of items alone does not bound the time.
pub static OVERTIME: CachePadded<AtomicBool> = CachePadded::new(AtomicBool::new(false));

/// Hands `share` to `send` a block at a time, until [`OVERTIME`]. Returns what was sent.
pub fn in_blocks(share: Range<u64>, send: &mut dyn FnMut(Range<u64>)) -> Tally {
    let mut sent = share.start..share.start;
    for block in blocks(share, BATCH) {
        sent.end = block.end;
        send(block);
        if OVERTIME.load(Relaxed) {
            break;
        }
    }
    Tally::of(sent)
}

/// Has `run` time `items` in separate bursts, until [`OVERTIME`], and adds up the samples.
pub fn in_short_bursts(items: u64, run: &dyn Fn(u64) -> Sample) -> Sample {
    let mut total = Sample::default();
    loop {
        let burst = run(SHORT_BURST);
        total.items += burst.items;
        total.wall += burst.wall;
        total.cpu += burst.cpu;
        total.switches += burst.switches;
        if total.items >= items || OVERTIME.load(Relaxed) {
            return total;
        }
    }
}

/// How many items were seen, and the sum of their numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub count: u64,
    pub sum: u64,
}

impl Tally {
    /// Of these numbers, each seen once.
    pub fn of(numbers: Range<u64>) -> Self {
        let below = |end: u64| (u128::from(end) * u128::from(end.saturating_sub(1)) / 2) as u64;
        Tally {
            count: numbers.end - numbers.start,
            sum: below(numbers.end).wrapping_sub(below(numbers.start)),
        }
    }

    #[inline]
    pub fn add(&mut self, number: u64) {
        self.merge(Tally {
            count: 1,
            sum: number,
        });
    }

    #[inline]
    pub fn merge(&mut self, other: Tally) {
        self.count += other.count;
        self.sum = self.sum.wrapping_add(other.sum);
    }

    pub fn check(self, expected: Tally) {
        assert_eq!(self, expected, "items were lost or repeated");
    }
}

impl FromIterator<u64> for Tally {
    fn from_iter<I: IntoIterator<Item = u64>>(numbers: I) -> Self {
        let mut tally = Tally::default();
        numbers.into_iter().for_each(|number| tally.add(number));
        tally
    }
}

/// One thread's tally of tasks. Only that thread writes it, so counting causes no contention.
#[derive(Default)]
struct ThreadTally {
    count: AtomicU64,
    sum: AtomicU64,
}

static TALLIES: Mutex<Vec<Arc<CachePadded<ThreadTally>>>> = Mutex::new(Vec::new());
/// The length of every task. It is not captured, so that a closure is as large as its payload.
static STEPS: CachePadded<AtomicU64> = CachePadded::new(AtomicU64::new(0));

thread_local! {
    static TALLY: Arc<CachePadded<ThreadTally>> = {
        let tally = Arc::default();
        TALLIES.lock().unwrap().push(Arc::clone(&tally));
        tally
    };
}

/// Forgets earlier tasks, which must all have ended, and sets the length of the next ones.
pub fn begin(length: Duration) {
    STEPS.store(steps(length), Relaxed);
    let mut tallies = TALLIES.lock().unwrap();
    tallies.retain(|tally| Arc::strong_count(tally) > 1);
    for tally in tallies.iter() {
        tally.count.store(0, Relaxed);
        tally.sum.store(0, Relaxed);
    }
}

/// The body of a task whose result is checked by whoever receives it.
#[inline]
pub fn answer(number: u64) -> u64 {
    compute(STEPS.load(Relaxed));
    black_box(number)
}

/// The body of a task with no result.
#[inline]
pub fn run(number: u64) {
    compute(STEPS.load(Relaxed));
    TALLY.with(|tally| {
        tally
            .sum
            .store(tally.sum.load(Relaxed).wrapping_add(number), Relaxed);
        tally.count.store(tally.count.load(Relaxed) + 1, Release);
    });
}

fn total() -> Tally {
    let mut total = Tally::default();
    for tally in TALLIES.lock().unwrap().iter() {
        total.merge(Tally {
            count: tally.count.load(Acquire),
            sum: tally.sum.load(Relaxed),
        });
    }
    total
}

/// Waits until [`run`] has been called for every task, stops the clocks, and checks the tally.
///
/// Not every pool can be waited for, so this polls: rarely at first, so as not to disturb the
/// workers, and more often as the end nears.
pub fn finish(stopwatch: Stopwatch, expected: Tally) -> Sample {
    let mut progress = (0, Instant::now());
    loop {
        let done = total();
        if done.count >= expected.count {
            let sample = stopwatch.stop(expected.count);
            done.check(expected);
            return sample;
        }
        if done.count > progress.0 {
            progress = (done.count, Instant::now());
        }
        assert!(
            progress.1.elapsed().as_secs() < 30,
            "tasks were lost: {done:?} of {expected:?}"
        );
        let left = (expected.count - done.count) as f64 / (done.count + 1) as f64;
        let pause = stopwatch.elapsed().as_secs_f64() * left / 8.0;
        thread::sleep(Duration::from_secs_f64(pause.clamp(10e-6, 500e-6)));
    }
}

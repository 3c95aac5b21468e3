//! What a lock and a cache line cost on this machine. The ratios follow these costs.

use std::hint::black_box;
use std::sync::Mutex;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::thread;
use std::time::Instant;

use core_affinity::CoreId;
use crossbeam_utils::CachePadded;
use spin::mutex::SpinMutex;

const TRIALS: usize = 101;
const CALLS_PER_TRIAL: u32 = 1_000;

/// Each cost is in nanoseconds.
pub struct Host {
    /// An uncontended lock and unlock of the spin lock that the kernel uses.
    pub lock: f64,
    /// The same for std's `Mutex`.
    pub std_lock: f64,
    /// Moving a cache line from one core to another. `None` with one core.
    pub cache_line: Option<f64>,
}

impl Host {
    pub fn measure() -> Self {
        let (lock, std_lock) = (SpinMutex::<u64>::new(0), Mutex::new(0_u64));
        let cores = core_affinity::get_core_ids().unwrap_or_default();
        Host {
            lock: median_nanos(|| *black_box(&lock).lock() += 1),
            std_lock: median_nanos(|| *black_box(&std_lock).lock().unwrap() += 1),
            cache_line: match cores[..] {
                [first, second, ..] => Some(round_trip(first, second) / 2.0),
                _ => None,
            },
        }
    }

    /// The least time for an item in a queue of this design, with its two sides on two cores.
    ///
    /// Each item takes the senders' lock once. At least once for each `capacity` items that lock's
    /// cache line goes to a receiver and comes back.
    pub fn floor(&self, capacity: usize) -> f64 {
        self.lock + 2.0 * self.cache_line.unwrap_or(0.0) / capacity as f64
    }
}

fn median_nanos(mut call: impl FnMut()) -> f64 {
    let mut times = [(); TRIALS].map(|()| {
        let started = Instant::now();
        (0..CALLS_PER_TRIAL).for_each(|_| call());
        started.elapsed()
    });
    times.sort_unstable();
    times[TRIALS / 2].as_nanos() as f64 / f64::from(CALLS_PER_TRIAL)
}

/// Two threads take turns to write one word.
fn round_trip(first: CoreId, second: CoreId) -> f64 {
    let turn = &CachePadded::new(AtomicU32::new(0));
    let play = |core, side| {
        // Where threads cannot be pinned, two that never rest still get a core each.
        core_affinity::set_for_current(core);
        median_nanos(|| {
            #[allow(clippy::missing_spin_loop, reason = "a pause would add to the time")]
            while turn.load(Acquire) != side {}
            turn.store(1 - side, Release);
        })
    };
    thread::scope(|scope| {
        scope.spawn(|| play(second, 1));
        let timed = scope.spawn(|| play(first, 0));
        timed.join().expect("it does not panic")
    })
}

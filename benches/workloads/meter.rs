//! Clocks and gauges.

use std::sync::Barrier;
use std::thread;
use std::time::{Duration, Instant};

use cpu_time::{ProcessTime, ThreadTime};
use serde::{Deserialize, Serialize};

/// Long enough for threads with nothing to do to finish spinning and go to sleep.
pub const SETTLING: Duration = Duration::from_millis(10);

/// What one run measured. A workload leaves at zero what it does not measure.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Sample {
    pub items: u64,
    pub wall: Duration,
    /// Of all threads, in user and kernel mode.
    pub cpu: Duration,
    /// Context switches, voluntary or not. Only Unix counts them.
    pub switches: u64,
    pub p50: Duration,
    pub p99: Duration,
    /// Growth of resident memory at the largest backlog, in bytes.
    pub peak: usize,
    /// Growth of resident memory once the backlog has gone, in bytes.
    pub kept: usize,
}

impl Sample {
    /// Adds the percentiles of `delays`, which must hold one for each item.
    pub fn with_delays(self, mut delays: Vec<Duration>) -> Self {
        assert_eq!(
            delays.len() as u64,
            self.items,
            "items were lost or repeated"
        );
        delays.sort_unstable();
        let percentile = |rank: usize| delays[(delays.len() * rank).div_ceil(100) - 1];
        Sample {
            p50: percentile(50),
            p99: percentile(99),
            ..self
        }
    }
}

pub struct Stopwatch {
    switches: u64,
    cpu: Duration,
    started: Instant,
}

impl Stopwatch {
    pub fn start() -> Self {
        Stopwatch {
            switches: switches(),
            cpu: process_cpu(),
            started: Instant::now(),
        }
    }

    pub fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }

    pub fn stop(self, items: u64) -> Sample {
        Sample {
            items,
            wall: self.elapsed(),
            cpu: process_cpu() - self.cpu,
            switches: switches() - self.switches,
            ..Sample::default()
        }
    }
}

#[cfg(not(unix))]
fn switches() -> u64 {
    0
}

#[cfg(unix)]
fn switches() -> u64 {
    use nix::sys::resource::{UsageWho, getrusage};
    let usage = getrusage(UsageWho::RUSAGE_SELF).expect("getrusage");
    (usage.voluntary_context_switches() + usage.involuntary_context_switches()) as u64
}

fn process_cpu() -> Duration {
    ProcessTime::now().as_duration()
}

fn thread_cpu() -> Duration {
    ThreadTime::now().as_duration()
}

/// The body of one thread in a [`race`].
pub type Racer<'a> = Box<dyn FnOnce() + Send + 'a>;

/// Runs each body on its own thread to the end. The stopwatch starts once all the threads exist.
pub fn race(racers: Vec<Racer<'_>>) -> Stopwatch {
    let line = Barrier::new(racers.len() + 1);
    thread::scope(|scope| {
        for racer in racers {
            scope.spawn(|| {
                line.wait();
                line.wait();
                racer();
            });
        }
        line.wait();
        let stopwatch = Stopwatch::start();
        line.wait();
        stopwatch
    })
}

/// Calls `send` after each of `items` sleeps, and after one more sleep stops the clocks.
///
/// The CPU spent on sleeping is left out: it is the same for everyone and would flatten the ratios.
pub fn trickle(items: u64, gap: Duration, send: &mut dyn FnMut()) -> Sample {
    let mut sleeping = Duration::ZERO;
    let mut sleep = || {
        let before = thread_cpu();
        thread::sleep(gap);
        sleeping += thread_cpu() - before;
    };
    sleep_until_settled();
    let stopwatch = Stopwatch::start();
    for _ in 0..items {
        sleep();
        send();
    }
    sleep();
    let sample = stopwatch.stop(items);
    Sample {
        cpu: sample.cpu.saturating_sub(sleeping),
        ..sample
    }
}

/// Sleeps for `millis`, and reports the CPU that the other threads used meanwhile.
pub fn idle(millis: u64) -> Sample {
    sleep_until_settled();
    let before = thread_cpu();
    let stopwatch = Stopwatch::start();
    thread::sleep(Duration::from_millis(millis));
    let sample = stopwatch.stop(millis);
    Sample {
        cpu: sample.cpu.saturating_sub(thread_cpu() - before),
        ..sample
    }
}

pub fn sleep_until_settled() {
    thread::sleep(SETTLING);
}

/// Follows resident memory through a backlog. It means something only in a fresh process.
pub struct MemoryGauge {
    before: usize,
    peak: usize,
}

impl MemoryGauge {
    pub fn start() -> Self {
        MemoryGauge {
            before: resident(),
            peak: 0,
        }
    }

    /// Call when the backlog is at its largest.
    pub fn mark_peak(&mut self) {
        self.peak = resident().saturating_sub(self.before);
    }

    /// Call when the backlog has gone, with the queue or pool still alive.
    pub fn finish(self, sample: Sample) -> Sample {
        sleep_until_settled();
        let kept = resident().saturating_sub(self.before);
        Sample {
            peak: self.peak.max(kept),
            kept,
            ..sample
        }
    }
}

fn resident() -> usize {
    memory_stats::memory_stats()
        .expect("the process's memory use")
        .physical_mem
}

//! What is timed. Each workload is written once, for wakeproof and its peers, and panics unless
//! all of its work was done. The `compare` and `calls` targets both run these.

mod channels;
mod futures;
pub mod meter;
mod one_thread;
mod patterns;
pub mod pool;
pub mod pools;
mod program;
mod queue;
pub mod scope;
mod select;
pub mod task;
#[allow(dead_code, reason = "the scenarios use the rest")]
#[path = "../../loom-tests/src/textbook.rs"]
mod textbook;

use std::fmt;
use std::time::Duration;

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

pub use meter::Sample;
pub use scope::ScopeWork;

/// The capacity that stands for no bound.
pub const UNBOUNDED: usize = usize::MAX;
/// Items in one `send_many` or `recv_many`.
pub const BATCH: usize = 64;
/// Items in a short burst.
pub const SHORT_BURST: u64 = 1_000;
/// Results outstanding at once, over all clients, in the workloads that return results.
pub const IN_FLIGHT: usize = 256;
/// Below this capacity, a pool with no bound is doing a different job and is left out.
pub const SMALL_CAPACITY: usize = 100;

/// wakeproof or a peer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum, Serialize, Deserialize)]
pub enum Contender {
    Wakeproof,
    Crossbeam,
    Crossfire,
    Kanal,
    Flume,
    Std,
    Textbook,
    Threadpool,
    Rayon,
    Tokio,
    Thread,
}

impl fmt::Display for Contender {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// The sizes of a run. For a pool, senders are clients and receivers are workers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shape {
    pub senders: usize,
    pub receivers: usize,
    pub capacity: usize,
    /// Bytes in each item, or captured by each closure.
    pub payload: usize,
    /// Computation for each item or task.
    pub task: Duration,
}

impl Shape {
    /// One word in each item, and nothing to compute.
    pub const fn new(senders: usize, receivers: usize, capacity: usize) -> Self {
        Shape {
            senders,
            receivers,
            capacity,
            payload: 8,
            task: Duration::ZERO,
        }
    }

    pub const fn payload(self, payload: usize) -> Self {
        Shape { payload, ..self }
    }

    pub const fn task_nanos(self, nanos: u64) -> Self {
        Shape {
            task: Duration::from_nanos(nanos),
            ..self
        }
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}", self.senders, self.receivers)?;
        match self.capacity {
            UNBOUNDED => write!(f, " unbounded")?,
            capacity => write!(f, " cap={capacity}")?,
        }
        match self.payload {
            8 => {}
            ..=1024 => write!(f, " {}B", self.payload)?,
            bytes => write!(f, " {}KiB", bytes / 1024)?,
        }
        if !self.task.is_zero() {
            write!(f, " {}us", self.task.as_nanos() as f64 / 1e3)?;
        }
        Ok(())
    }
}

/// Work for a queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum QueueWork {
    /// `send` and `recv`.
    Single,
    /// `try_send` and `try_recv`, yielding after each refusal.
    Try,
    /// `send_timeout` and `recv_timeout`, with a timeout that is never reached.
    Timed,
    /// `send_many` and `recv_many`. Peers move single items.
    Batch,
    /// `send_many` and `recv_many`, beside the peers that can receive many items in one call.
    BatchCalls,
    /// One item goes to another thread and comes back.
    PingPong,
    /// The sender sleeps this long before each item.
    Trickle(Duration),
    /// Everything is sent before anything is received.
    Burst,
    /// `send_async` and `recv_async`, between tasks on tokio's runtime with a thread for each core.
    Async,
    /// The same on its runtime with one thread.
    AsyncOneThread,
    /// `select!` on two queues, each with half of the senders.
    SelectMerge,
    /// `select!` on one queue, and on a stop signal that stays silent.
    SelectStop,
}

/// A call that one thread repeats with nobody else about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Call {
    /// Make a queue, pass one item, and drop it.
    Make,
    /// Make a queue, pass one item, and keep it.
    KeepIdle,
    /// Send an item and receive it.
    SendRecv,
    /// `try_recv` on an empty queue.
    PollEmpty,
    /// `try_send` on a full queue.
    TryFull,
    /// `len` of a queue that is half full.
    Len,
    CloneSender,
    CloneReceiver,
    CloneClient,
}

/// A way in which programs use queues between threads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Pattern {
    /// Each request carries a new queue for its answer, and its sender waits for that.
    Reply,
    /// The sender calls `len` after each `send`.
    SendLen,
    /// Strings pass through three threads.
    Pipeline,
    /// A stream of items of many kilobytes.
    LargeItems,
    /// New threads and a new queue for every [`SHORT_BURST`] items.
    ShortBursts,
    /// One thread serves a crowd of blocked ones.
    Waiters,
}

/// Work for a pool.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum PoolWork {
    /// Closures with no result.
    Execute,
    /// Values of one request type.
    Send,
    /// Closures whose results are joined, oldest first.
    Submit,
    /// A function over a long sequence, with results in order.
    Map,
    /// Sets of tasks, each awaited whole.
    InvokeAll,
    /// Each task starts two more, and waits for neither.
    Recursive,
    /// Each task splits in two and waits for both halves.
    ForkJoin,
    /// A pool starts, runs one task on each worker, and is dropped.
    StartStop,
    /// The client sleeps this long before each task.
    Trickle(Duration),
    /// Nothing, for a millisecond an item, after some tasks.
    Idle,
    /// Everything is submitted while the workers are held up.
    Burst,
    /// Tasks are submitted faster than the workers run them.
    Flood,
    /// New clients and a new pool for every [`SHORT_BURST`] closures.
    ShortBursts,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Workload {
    Queue(QueueWork),
    OneThread(Call),
    Pattern(Pattern),
    Scope(ScopeWork),
    /// Read a file, hash its chunks, and write the digests in order.
    Program,
    Pool(PoolWork),
}

/// Runs a workload on about this many items. The sample has the exact count.
pub type Runner = fn(Workload, &Shape, u64) -> Sample;

impl Workload {
    /// `None` if the contender has no such call, or cannot take this shape.
    pub fn runner(self, contender: Contender, shape: &Shape) -> Option<Runner> {
        match self {
            Workload::Queue(QueueWork::Async | QueueWork::AsyncOneThread) => {
                futures::runner(contender, shape)
            }
            Workload::Queue(QueueWork::SelectMerge | QueueWork::SelectStop) => {
                select::runner(contender, shape)
            }
            Workload::Queue(work) => queue::runner(work, contender, shape),
            Workload::OneThread(call) => one_thread::runner(call, contender, shape),
            Workload::Pattern(pattern) => patterns::runner(pattern, contender, shape),
            Workload::Scope(_) => scope::runner(contender),
            Workload::Program => program::runner(contender),
            Workload::Pool(work) => pool::runner(work, contender, shape),
        }
    }

    /// Those who can run this shape, wakeproof first.
    pub fn contenders(self, shape: &Shape) -> Vec<Contender> {
        let all = Contender::value_variants().iter().copied();
        all.filter(|&contender| self.runner(contender, shape).is_some())
            .collect()
    }

    /// The sleep before each item of a trickle.
    fn gap(self) -> Duration {
        match self {
            Workload::Queue(QueueWork::Trickle(gap)) | Workload::Pool(PoolWork::Trickle(gap)) => {
                gap
            }
            _ => Duration::ZERO,
        }
    }
}

/// The set-up that peers ask of a program. Call it once, after any change of CPU affinity.
pub fn prepare_peers() {
    crossfire::detect_backoff_cfg();
}

//! The cells of the comparison: which workload, on which shape, judged by which figures.

use std::fmt;
use std::time::Duration;

use clap::ValueEnum;

use crate::workloads::{
    Call, Contender, Pattern, PoolWork, QueueWork, SHORT_BURST, SMALL_CAPACITY, Sample, ScopeWork,
    Shape, UNBOUNDED, Workload,
};

/// Items in a burst.
pub const BURST: u64 = 1_000_000;
/// Tasks in a flood.
pub const FLOOD: u64 = 100_000;
/// The sleep before each item whose latency is measured.
pub const LATENCY_GAP: Duration = Duration::from_micros(200);
/// The sleep before each item whose CPU time is measured.
pub const RARE_GAP: Duration = Duration::from_millis(1);
/// Queues whose idle size is measured together.
pub const IDLE_QUEUES: u64 = 10_000;
/// Items in each run that measures latency.
pub const LATENCY_SAMPLES: u64 = 500;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Group {
    Execute,
    Captures,
    Send,
    Submit,
    Tasks,
    Queue,
    Batch,
    BatchCalls,
    TryTimed,
    Handoff,
    Async,
    Select,
    SmallPool,
    OneThread,
    IdleSize,
    Len,
    Reply,
    Pipeline,
    Large,
    Bursts,
    Waiters,
    Program,
    Latency,
    Pinned,
    Busy,
    Cpu,
    Memory,
    Recursive,
    Sets,
    Scope,
    Start,
}

impl fmt::Display for Group {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(
            self.to_possible_value()
                .expect("no group is hidden")
                .get_name(),
        )
    }
}

/// A figure taken from a sample. Lower is better for all of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Metric {
    Time,
    Cpu,
    Switches,
    P50,
    P99,
    IdleCpu,
    Peak,
    Kept,
    Bytes,
}

impl Metric {
    pub fn of(self, sample: &Sample) -> f64 {
        let items = sample.items as f64;
        match self {
            Metric::Time => sample.wall.as_nanos() as f64 / items,
            Metric::Cpu => sample.cpu.as_nanos() as f64 / items,
            Metric::Switches => sample.switches as f64 / items,
            Metric::P50 => sample.p50.as_nanos() as f64,
            Metric::P99 => sample.p99.as_nanos() as f64,
            Metric::IdleCpu => sample.cpu.as_nanos() as f64 / sample.wall.as_secs_f64(),
            Metric::Peak => sample.peak as f64 / 1024.0,
            Metric::Kept => sample.kept as f64 / 1024.0,
            Metric::Bytes => sample.kept as f64 / items,
        }
    }

    pub fn unit(self) -> &'static str {
        match self {
            Metric::Time => "ns",
            Metric::Cpu => "CPU ns",
            Metric::Switches => "switches",
            Metric::P50 => "p50 ns",
            Metric::P99 => "p99 ns",
            Metric::IdleCpu => "CPU ns/s",
            Metric::Peak => "peak KiB",
            Metric::Kept => "kept KiB",
            Metric::Bytes => "bytes",
        }
    }

    /// Whether this is a cost for each item. The other figures can be zero, so have no ratio.
    pub fn has_ratio(self) -> bool {
        matches!(
            self,
            Metric::Time | Metric::Cpu | Metric::P50 | Metric::P99 | Metric::Bytes
        )
    }
}

/// How many items a run has.
#[derive(Clone, Copy, Debug)]
pub enum Size {
    /// As many as the contender can do in the time for a run.
    Timed,
    /// This many, after a warm-up.
    Warm(u64),
    /// This many, on a heap that has hardly been used.
    Cold(u64),
}

#[derive(Clone, Copy, Debug)]
pub struct Cell {
    pub group: Group,
    pub workload: Workload,
    pub shape: Shape,
}

impl Cell {
    /// The name within the group.
    pub fn name(&self) -> String {
        let call = match self.workload {
            Workload::Queue(work) => match work {
                QueueWork::Single | QueueWork::Trickle(_) => "queue",
                QueueWork::Try => "try",
                QueueWork::Timed => "timed",
                QueueWork::Batch => "batch",
                QueueWork::BatchCalls => "batch-calls",
                QueueWork::PingPong => "ping-pong",
                QueueWork::Burst => "queue-burst",
                QueueWork::Async => "async",
                QueueWork::AsyncOneThread => "one-thread",
                QueueWork::SelectMerge => "merge",
                QueueWork::SelectStop => "stop",
            },
            Workload::OneThread(call) => match call {
                Call::Make => "make",
                Call::KeepIdle => "idle-size",
                Call::SendRecv => "send-recv",
                Call::PollEmpty => "poll-empty",
                Call::TryFull => "try-full",
                Call::Len => "len",
                Call::CloneSender => "clone-sender",
                Call::CloneReceiver => "clone-receiver",
                Call::CloneClient => "clone-client",
            },
            Workload::Pattern(pattern) => match pattern {
                Pattern::Reply => "reply",
                Pattern::SendLen => "send-len",
                Pattern::Pipeline => "pipeline",
                Pattern::LargeItems | Pattern::ShortBursts | Pattern::Waiters => "queue",
            },
            Workload::Scope(ScopeWork::Flat) => "scope",
            Workload::Scope(ScopeWork::Small) => "small-scopes",
            Workload::Scope(ScopeWork::Tree) => "scope-tree",
            Workload::Program => "program",
            Workload::Pool(work) => match work {
                PoolWork::Execute | PoolWork::Trickle(_) | PoolWork::ShortBursts => "execute",
                PoolWork::Send => "send",
                PoolWork::Submit => "submit",
                PoolWork::Map => "map",
                PoolWork::InvokeAll => "invoke_all",
                PoolWork::Recursive => "tree",
                PoolWork::ForkJoin => "fork-join",
                PoolWork::StartStop => "start-stop",
                PoolWork::Idle => "idle",
                PoolWork::Burst => "pool-burst",
                PoolWork::Flood => "flood",
            },
        };
        format!("{call} {}", self.shape)
    }

    pub fn metrics(&self) -> &'static [Metric] {
        match (self.group, self.workload) {
            (_, Workload::Pool(PoolWork::Idle)) => &[Metric::IdleCpu],
            (Group::IdleSize, _) => &[Metric::Bytes],
            (Group::Large, _) => &[Metric::Time, Metric::Cpu],
            (Group::Cpu, _) => &[Metric::Cpu],
            (Group::Latency, _) => &[Metric::P50, Metric::P99],
            (Group::Memory, _) => &[Metric::Peak, Metric::Kept],
            _ => &[Metric::Time],
        }
    }

    pub fn size(&self) -> Size {
        match (self.group, self.workload) {
            (Group::IdleSize, _) => Size::Cold(IDLE_QUEUES),
            (Group::Bursts, _) => Size::Warm(50 * SHORT_BURST),
            (Group::Waiters, _) => Size::Cold(4_000),
            (Group::Cpu, _) => Size::Warm(100),
            (Group::Latency, _) => Size::Warm(LATENCY_SAMPLES),
            (_, Workload::Pool(PoolWork::Flood)) => Size::Cold(FLOOD),
            (Group::Memory, _) => Size::Cold(BURST),
            _ => Size::Timed,
        }
    }
}

/// The full name, which filters match.
impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (group, name) = (self.group.to_string(), self.name());
        f.pad(&if name.starts_with(&format!("{group} ")) {
            name
        } else {
            format!("{group}/{name}")
        })
    }
}

const EXECUTE: Workload = Workload::Pool(PoolWork::Execute);
const SUBMIT: Workload = Workload::Pool(PoolWork::Submit);
const SINGLE: Workload = Workload::Queue(QueueWork::Single);

/// A user's own shape, in each main workload that wakeproof is built for with that payload.
pub fn custom(shape: Shape) -> Vec<Cell> {
    let pool_group = |group| match shape {
        Shape {
            capacity: ..SMALL_CAPACITY,
            ..
        } => Group::SmallPool,
        Shape {
            task: Duration::ZERO,
            ..
        } => group,
        _ => Group::Tasks,
    };
    let cells = [
        (
            pool_group(if shape.payload > 24 {
                Group::Captures
            } else {
                Group::Execute
            }),
            EXECUTE,
        ),
        (pool_group(Group::Send), Workload::Pool(PoolWork::Send)),
        (pool_group(Group::Submit), SUBMIT),
        (
            if shape.capacity > 4 {
                Group::Queue
            } else {
                Group::Handoff
            },
            SINGLE,
        ),
        (Group::Batch, Workload::Queue(QueueWork::Batch)),
    ];
    let cells = cells.into_iter().map(|(group, workload)| Cell {
        group,
        workload,
        shape,
    });
    cells
        .filter(|cell| cell.workload.runner(Contender::Wakeproof, &shape).is_some())
        .collect()
}

/// The standard comparison.
#[rustfmt::skip]
pub fn standard() -> Vec<Cell> {
    use Workload::{OneThread, Pool, Queue};
    let mut cells = Vec::new();
    let mut add = |group, workload, shapes: &[Shape]| {
        cells.extend(shapes.iter().map(|&shape| Cell { group, workload, shape }));
    };
    let s = Shape::new;
    let (usual, roomy) = (s(3, 5, 100), s(3, 5, 1024));

    add(Group::Execute, EXECUTE, &[
        s(1, 1, 1024), s(1, 2, 100), s(2, 2, 1024), usual, roomy, s(1, 8, 1024), s(8, 1, 1024), s(16, 16, 4096),
        roomy.payload(0), roomy.payload(24),
    ]);
    add(Group::Captures, EXECUTE, &[
        s(1, 2, 1024).payload(40), roomy.payload(40), usual.payload(64), roomy.payload(64), s(1, 2, 1024).payload(128),
        roomy.payload(128), roomy.payload(1024),
    ]);
    add(Group::Send, Pool(PoolWork::Send), &[s(1, 1, 1024), usual, roomy.payload(64), roomy.payload(1024)]);
    add(Group::Submit, SUBMIT, &[s(1, 1, 1024), s(1, 2, 1024), s(1, 8, 1024), roomy, s(8, 2, 1024)]);
    add(Group::Tasks, EXECUTE, &[
        usual.task_nanos(500), roomy.task_nanos(500), s(1, 2, 1024).task_nanos(500), s(1, 2, 100).task_nanos(2_000),
        s(16, 16, 1024).task_nanos(2_000), usual.task_nanos(10_000), s(1, 8, 100).task_nanos(100_000),
    ]);
    add(Group::Tasks, SUBMIT, &[s(1, 2, 1024).task_nanos(5_000)]);
    add(Group::Queue, SINGLE, &[
        s(1, 1, 16), s(1, 1, 1024), s(2, 2, 256), s(3, 5, 16), usual, roomy, s(1, 8, 100), s(8, 1, 100),
        s(16, 16, 100), s(16, 16, 4096), roomy.payload(64), usual.payload(1024), s(1, 1, UNBOUNDED), s(3, 5, UNBOUNDED),
    ]);
    add(Group::Batch, Queue(QueueWork::Batch), &[s(1, 1, 1024), usual, roomy, s(8, 1, 256), s(16, 16, 4096)]);
    add(Group::BatchCalls, Queue(QueueWork::BatchCalls), &[s(1, 1, 1024), usual, s(8, 1, 256)]);
    add(Group::TryTimed, Queue(QueueWork::Try), &[s(1, 1, 1024), usual]);
    add(Group::TryTimed, Queue(QueueWork::Timed), &[s(1, 1, 1024), usual]);
    add(Group::Handoff, SINGLE, &[
        s(1, 1, 0), s(3, 5, 0), s(1, 1, 1), s(3, 5, 1), s(8, 1, 1), s(16, 16, 1), s(1, 1, 2), s(3, 5, 2), s(1, 1, 4), s(3, 5, 4),
    ]);
    add(Group::Handoff, Queue(QueueWork::PingPong), &[s(1, 1, 0), s(1, 1, 1)]);
    add(Group::Async, Queue(QueueWork::Async), &[s(1, 1, 1024), usual, s(8, 1, 100), s(1, 1, 1), s(3, 5, 0)]);
    add(Group::Async, Queue(QueueWork::AsyncOneThread), &[s(1, 1, 1024), usual, s(1, 1, 1)]);
    add(Group::Select, Queue(QueueWork::SelectMerge), &[s(2, 1, 1024), s(4, 4, 100), s(2, 1, 1), s(2, 1, 0)]);
    add(Group::Select, Queue(QueueWork::SelectStop), &[s(1, 1, 1024), usual, s(1, 1, 0)]);
    add(Group::SmallPool, EXECUTE, &[s(3, 5, 0), s(1, 2, 1), s(3, 5, 1), s(3, 5, 16)]);
    let (lone, endless) = (s(1, 1, 100), s(1, 1, UNBOUNDED));
    add(Group::OneThread, OneThread(Call::Make), &[s(1, 1, 1), lone, endless]);
    for call in [Call::SendRecv, Call::PollEmpty, Call::TryFull, Call::CloneSender, Call::CloneReceiver, Call::CloneClient] {
        add(Group::OneThread, OneThread(call), &[lone]);
    }
    add(Group::IdleSize, OneThread(Call::KeepIdle), &[s(1, 1, 1), lone, endless]);
    add(Group::Len, OneThread(Call::Len), &[lone]);
    add(Group::Len, Workload::Pattern(Pattern::SendLen), &[s(1, 1, 1024)]);
    add(Group::Reply, Workload::Pattern(Pattern::Reply), &[lone, s(4, 1, 100)]);
    add(Group::Pipeline, Workload::Pattern(Pattern::Pipeline), &[s(1, 1, 48), s(1, 1, 1024)]);
    add(Group::Large, Workload::Pattern(Pattern::LargeItems), &[lone.payload(16 << 10), lone.payload(64 << 10)]);
    add(Group::Bursts, Workload::Pattern(Pattern::ShortBursts), &[lone, s(2, 2, 1024)]);
    add(Group::Bursts, Pool(PoolWork::ShortBursts), &[s(1, 2, 1024)]);
    add(Group::Waiters, Workload::Pattern(Pattern::Waiters), &[s(1000, 1, 0), s(1000, 1, 16), s(1, 1000, 16)]);
    add(Group::Program, Workload::Program, &[s(1, 2, 1024).payload(256), s(1, 2, 1024).payload(16 << 10)]);
    add(Group::Latency, Queue(QueueWork::Trickle(LATENCY_GAP)), &[s(1, 1, 100), s(1, 4, 100)]);
    add(Group::Latency, Pool(PoolWork::Trickle(LATENCY_GAP)), &[s(1, 4, 1024)]);
    // Only Linux lets a process confine itself to one CPU.
    for group in [Group::Pinned, Group::Busy].into_iter().filter(|&group| group == Group::Busy || cfg!(target_os = "linux")) {
        add(group, EXECUTE, &[usual, s(1, 2, 1024), usual.task_nanos(2_000)]);
        add(group, SINGLE, &[s(1, 1, 1024), usual, s(3, 5, 1)]);
    }
    add(Group::Cpu, Pool(PoolWork::Trickle(RARE_GAP)), &[s(1, 2, 1024), s(1, 8, 1024)]);
    add(Group::Cpu, Queue(QueueWork::Trickle(RARE_GAP)), &[s(1, 4, 100)]);
    add(Group::Cpu, Pool(PoolWork::Idle), &[roomy]);
    add(Group::Memory, Pool(PoolWork::Flood), &[s(1, 2, 1024).task_nanos(2_000)]);
    add(Group::Memory, Pool(PoolWork::Burst), &[s(1, 2, UNBOUNDED)]);
    add(Group::Memory, Queue(QueueWork::Burst), &[s(1, 1, UNBOUNDED)]);
    let (empty, short) = (s(1, 2, 1024), s(1, 2, 1024).task_nanos(5_000));
    add(Group::Recursive, Pool(PoolWork::Recursive), &[empty, short]);
    add(Group::Recursive, Pool(PoolWork::ForkJoin), &[empty, short]);
    add(Group::Sets, Pool(PoolWork::Map), &[empty, short]);
    add(Group::Sets, Pool(PoolWork::InvokeAll), &[empty, short]);
    for work in [ScopeWork::Flat, ScopeWork::Small, ScopeWork::Tree] {
        add(Group::Scope, Workload::Scope(work), &[empty, short]);
    }
    add(Group::Start, Pool(PoolWork::StartStop), &[s(1, 4, 1024)]);
    cells
}

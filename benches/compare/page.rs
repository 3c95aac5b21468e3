//! Writes docs/performance.md, whole, from one run. The prose is in `page.md`.

use std::path::Path;
use std::process::Command;
use std::time::Duration;
use std::{fs, thread};

use clap::ValueEnum;
use sysinfo::{CpuRefreshKind, RefreshKind, System};

use crate::Result;
use crate::cells::{
    BURST, FLOOD, Group, IDLE_QUEUES, LATENCY_GAP, LATENCY_SAMPLES, Metric, RARE_GAP,
};
use crate::child::OVERTIME_FACTOR;
use crate::console::figure;
use crate::host::Host;
use crate::measure::{FAR_BEHIND, FIRST_ROUNDS, Measured, Row, rows};
use crate::options::Options;
use crate::plots::Plot;
use crate::targets::{
    ABOVE_FLOOR, EVERYDAY, LOWEST_RATIO, STREAM_RATIO, below, is_exempt, verdicts,
};
use crate::workloads::meter::SETTLING;
use crate::workloads::{BATCH, Contender, IN_FLIGHT, SHORT_BURST, SMALL_CAPACITY, scope};

const PEER_CRATES: [&str; 7] = [
    "crossbeam-channel",
    "crossfire",
    "kanal",
    "flume",
    "threadpool",
    "rayon",
    "tokio",
];

pub fn write(cells: &[Measured], host: &Host, options: &Options, elapsed: Duration) -> Result<()> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let plot_directory = root.join("docs/plots");
    fs::create_dir_all(&plot_directory)?;
    let mut images = Vec::new();
    for plot in plots(cells) {
        plot.draw(&plot_directory)?;
        images.push(format!("![{}](plots/{})", plot.title, plot.file));
    }
    let losses = below(cells, 1.0);
    let groups = Group::value_variants()
        .iter()
        .filter_map(|&group| section(cells, group));
    let fields = [
        ("targets", targets(cells, host)),
        (
            "everyday",
            EVERYDAY
                .map(|group| format!("[`{group}`](#{group})"))
                .join(", "),
        ),
        ("host", host_table(host)),
        ("stream_ratio", STREAM_RATIO.to_string()),
        ("above_floor", ABOVE_FLOOR.to_string()),
        ("plots", images.join("\n\n")),
        (
            "compared",
            rows(cells)
                .filter_map(|row| row.ratio())
                .count()
                .to_string(),
        ),
        ("lost", losses.len().to_string()),
        ("losses", losses_table(&losses)),
        ("groups", groups.collect::<Vec<_>>().join("\n\n")),
        ("machine", machine()),
        ("versions", versions(root)?),
        ("rounds", options.rounds.to_string()),
        ("millis", options.millis.to_string()),
        ("seconds", elapsed.as_secs().to_string()),
        ("small", SMALL_CAPACITY.to_string()),
        ("lowest", LOWEST_RATIO.to_string()),
        ("overtime", OVERTIME_FACTOR.to_string()),
        ("first_rounds", FIRST_ROUNDS.to_string()),
        ("far_behind", FAR_BEHIND.to_string()),
    ];
    let page = fields
        .iter()
        .fold(include_str!("page.md").to_owned(), |page, (name, text)| {
            page.replace(&format!("{{{name}}}"), text)
        });
    Ok(fs::write(root.join("docs/performance.md"), page)?)
}

fn plots(cells: &[Measured]) -> [Plot<'_>; 5] {
    let judged = |groups: &[Group], label: fn(&Row<'_>) -> String| {
        let chosen = rows(cells)
            .filter(|row| groups.contains(&row.cell().group) && row.metric != Metric::IdleCpu);
        chosen.map(|row| (label(&row), row)).collect::<Vec<_>>()
    };
    let name: fn(&Row<'_>) -> String = |row| row.cell().name();
    let throughput = |file, title, groups| Plot {
        file,
        title,
        axis: "millions a second (right is better)",
        convert: |nanos| 1e3 / nanos,
        lines: judged(groups, name),
    };
    let mut cpu = judged(&[Group::Cpu], |row| {
        format!("trickle: {}", row.cell().name())
    });
    let loaded = judged(&[Group::Execute, Group::Submit, Group::Queue], |row| {
        format!("full load: {}", row.cell().name())
    });
    let loaded = loaded
        .into_iter()
        .filter(|(_, row)| row.cell().shape.senders == 3 && row.cell().shape.payload == 8);
    cpu.extend(loaded.map(|(label, row)| (label, row.measured.row(Metric::Cpu))));
    let with_metric: fn(&Row<'_>) -> String =
        |row| format!("{:?}: {}", row.metric, row.cell().name()).to_lowercase();
    [
        throughput(
            "pool.svg",
            "Pool throughput",
            &[Group::Execute, Group::Submit, Group::Tasks],
        ),
        throughput(
            "queue.svg",
            "Queue throughput",
            &[Group::Queue, Group::Batch, Group::Handoff],
        ),
        Plot {
            file: "latency.svg",
            title: "Wake-up latency, p50 and p99",
            axis: "microseconds (left is better)",
            convert: |nanos| nanos / 1e3,
            lines: judged(&[Group::Latency], with_metric),
        },
        Plot {
            file: "cpu.svg",
            title: "CPU for each item",
            axis: "nanoseconds (left is better)",
            convert: |nanos| nanos,
            lines: cpu,
        },
        Plot {
            file: "memory.svg",
            title: "Memory at the peak, and kept afterwards",
            axis: "KiB, with 0 drawn at 1 (left is better)",
            convert: |kib| kib,
            lines: judged(&[Group::Memory], with_metric),
        },
    ]
}

fn table(head: &[String], body: impl Iterator<Item = Vec<String>>) -> String {
    let rule = (0..head.len()).map(|column| if column == 0 { "---" } else { "--:" }.to_owned());
    let lines = [head.to_vec(), rule.collect()].into_iter().chain(body);
    lines
        .map(|line| format!("| {} |", line.join(" | ")))
        .collect::<Vec<_>>()
        .join("\n")
}

fn host_table(host: &Host) -> String {
    let costs = [
        (
            "Lock and unlock wakeproof's spin lock, with no other thread",
            Some(host.lock),
        ),
        ("The same for std's `Mutex`", Some(host.std_lock)),
        (
            "Move a cache line from one core to another",
            host.cache_line,
        ),
    ];
    let costs = costs
        .into_iter()
        .filter_map(|(what, nanos)| Some(vec![what.into(), figure(nanos?)]));
    let floors = [16, 100, 1024].map(|capacity| {
        vec![
            format!("The floor for an item at capacity {capacity}"),
            figure(host.floor(capacity)),
        ]
    });
    table(&["Cost", "ns"].map(String::from), costs.chain(floors))
}

fn targets(cells: &[Measured], host: &Host) -> String {
    let body = verdicts(cells, host).into_iter().map(|verdict| {
        let word = verdict.word().into();
        vec![
            verdict.work.into(),
            verdict.cells.to_string(),
            verdict.result,
            verdict.target,
            word,
        ]
    });
    table(
        &["Work", "Rows", "Result", "Target", ""].map(String::from),
        body,
    )
}

fn losses_table(losses: &[(Row<'_>, f64)]) -> String {
    let body = losses.iter().map(|(row, ratio)| {
        let (peer, best) = row.best_peer().expect("a ratio needs a peer");
        let ratio = if is_exempt(row.cell()) {
            format!("{}x, exempt", figure(*ratio))
        } else if *ratio < LOWEST_RATIO {
            format!("**{}x**", figure(*ratio))
        } else {
            format!("{ratio:.2}x")
        };
        vec![
            format!("`{}`", row.cell()),
            row.metric.unit().into(),
            figure(row.ours()),
            format!("{peer} {}", figure(best)),
            ratio,
        ]
    });
    table(
        &["Cell", "Unit", "wakeproof", "Best peer", "Ratio"].map(String::from),
        body,
    )
}

/// Every figure of one group, if it was run.
fn section(cells: &[Measured], group: Group) -> Option<String> {
    let rows: Vec<_> = rows(cells)
        .filter(|row| row.cell().group == group)
        .collect();
    rows.first()?;
    let mut contenders = Contender::value_variants().to_vec();
    contenders.retain(|&contender| rows.iter().any(|row| row.median(contender).is_some()));
    let mut head = vec!["Cell".to_owned(), "Unit".to_owned()];
    head.extend(contenders.iter().map(Contender::to_string));
    head.push("Ratio".into());
    let body = rows.iter().map(|row| {
        let best = row
            .medians()
            .map(|(_, median)| median)
            .fold(f64::MAX, f64::min);
        let mut line = vec![format!("`{}`", row.cell().name()), row.metric.unit().into()];
        line.extend(
            contenders
                .iter()
                .map(|&contender| match row.median(contender) {
                    Some(median) if median == best => format!("**{}**", figure(median)),
                    Some(median) => figure(median),
                    None => String::new(),
                }),
        );
        line.push(
            row.ratio()
                .map(|ratio| format!("{}x", figure(ratio)))
                .unwrap_or_default(),
        );
        line
    });
    Some(format!(
        "### `{group}`\n\n{}\n\n{}",
        description(group),
        table(&head, body)
    ))
}

fn description(group: Group) -> String {
    match group {
        Group::Execute => "Closures that do nothing but count themselves. One that captures nothing (`0B`) spares the peers that box it an allocation.".into(),
        Group::Captures => "Closures that capture more than three words.".into(),
        Group::Send => "Requests of one type through `send`. The hand-made pool carries them unboxed too; the other pools wrap each in a closure.".into(),
        Group::Submit => format!("`submit`, then `join` of the oldest handle, with {IN_FLIGHT} in flight over all clients."),
        Group::Tasks => "Tasks that compute. With every core in use, a task costs its length divided by the number of cores, so no pool can be far ahead.".into(),
        Group::Queue => "`send` and `recv`, one item at a time.".into(),
        Group::Batch => format!("`send_many` and `recv_many` with up to {BATCH} items, against peers that move single items."),
        Group::BatchCalls => "The same calls, against kanal's `drain_into` and flume's `drain`, which take all that is queued. Those do not wait, so a `recv` comes before each. No peer has a call that sends many items.".into(),
        Group::TryTimed => "`try` yields after each refusal. `timed` never reaches its timeout.".into(),
        Group::Handoff => "Queues so small that a sender can put only a few items, or none, before a receiver must run. `ping-pong` is timed for each round trip.".into(),
        Group::Async => "Each sender and receiver is a tokio task, on a thread for each core or, in `one-thread`, all on one. tokio is its `mpsc`, where there is one receiver.".into(),
        Group::Select => "Each receiver calls `select!` on two queues. In `merge` both have senders, and in `stop` one stays empty.".into(),
        Group::SmallPool => "Pools with little or no queue, against hand-made pools on bounded channels.".into(),
        Group::OneThread => "One thread repeats a call, with nobody else about. `make` makes a queue, passes one item and drops it. `send-recv` sends an item and receives it. `poll-empty` is `try_recv` on an empty queue, and `try-full` is `try_send` on a full one. Each `clone` row clones and drops; for rayon it is an `Arc` of the pool, and for tokio a `Handle`.".into(),
        Group::IdleSize => format!("Resident memory for each of {IDLE_QUEUES} queues that have passed one item and are empty, with their two ends."),
        Group::Len => "`len` reads the length of a half-full queue that nobody else uses. In `send-len` a sender reads it after each item of a stream.".into(),
        Group::Reply => "A client makes a queue of capacity 1, sends it with its request, and waits there for the answer. crossfire answers through its one-shot channel.".into(),
        Group::Pipeline => "Three threads and two queues. The first thread makes strings, the second changes them, and the third parses and frees them.".into(),
        Group::Large => "Large items that are passed by value, with the CPU time of all threads for each. The queue is filled and emptied before the clock starts.".into(),
        Group::Bursts => format!("New threads, and a new queue or pool, for every {SHORT_BURST} items. Starting the threads is not timed."),
        Group::Waiters => "Every thread on the larger side calls `send` or `recv` and blocks. Then the clock starts, and the one thread on the other side passes a few items for each.".into(),
        Group::Program => format!("A whole program. It reads a cached file in chunks of the given size, computes the SHA-256 of each on a pool, and writes the digests to a file in order, with at most {IN_FLIGHT} chunks in flight. wakeproof uses `map`. rayon runs a parallel iterator over one block of chunks while the next is read. The others return each digest through a one-shot channel."),
        Group::Latency => format!("From just before the call to the moment the receiver or task has the item. The sender sleeps {} µs before each of {LATENCY_SAMPLES} items.", LATENCY_GAP.as_micros()),
        Group::Pinned => "The whole process is confined to one CPU before any queue or pool exists.".into(),
        Group::Busy => "Another process computes without pause on one thread.".into(),
        Group::Cpu => format!("CPU time of all threads for each item, with {RARE_GAP:?} between items, less what the sender's own sleeps cost. `idle` is the workers' CPU time in each second with no tasks."),
        Group::Memory => format!("Growth of resident memory: `peak` when the last item has been sent, and `kept` {SETTLING:?} after the last was received, with the queue or pool still alive. `flood` submits {FLOOD} tasks faster than they run. A burst queues {BURST} items before any is taken. What the allocator holds on to counts as kept."),
        Group::Recursive => "In `tree` each task starts two more and does not wait. In `fork-join` it waits for them: `submit` and `join` against `rayon::join`, timed for each leaf.".into(),
        Group::Scope => format!("Tasks that each write one answer into the caller's buffer, beside rayon's `scope`. A scope has {} tasks, or {} in `small-scopes`. In `scope-tree` each task starts two more.", scope::LARGE, scope::SMALL),
        Group::Sets => format!("`map` with a window of {IN_FLIGHT}, and `invoke_all` on sets of {IN_FLIGHT}. rayon uses a parallel iterator, which runs many items as one task; the other peers submit and join."),
        Group::Start => "Build a pool, run a task on every worker, and drop it. The drops of threadpool and rayon do not wait for their threads to exit.".into(),
    }
}

fn machine() -> String {
    let system =
        System::new_with_specifics(RefreshKind::nothing().with_cpu(CpuRefreshKind::nothing()));
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let brand = system
        .cpus()
        .first()
        .map_or("unknown CPU", |cpu| cpu.brand().trim());
    format!(
        "{cores} cores of {brand} ({}), {}",
        System::cpu_arch(),
        System::long_os_version().unwrap_or_default()
    )
}

/// Of the compiler and of each peer.
fn versions(root: &Path) -> Result<String> {
    let rustc = String::from_utf8(Command::new("rustc").arg("--version").output()?.stdout)?;
    let mut versions = vec![rustc.split(" (").next().unwrap_or_default().to_owned()];
    let lock = fs::read_to_string(root.join("Cargo.lock"))?;
    for name in PEER_CRATES {
        let entry = lock.split_once(&format!("name = \"{name}\"\nversion = \""));
        let (version, _) = entry
            .and_then(|(_, rest)| rest.split_once('"'))
            .ok_or(format!("{name} is not in Cargo.lock"))?;
        versions.push(format!("{name} {version}"));
    }
    Ok(versions.join(", "))
}

//! `cargo bench --bench calls`: criterion benchmarks for each call. Times are for one item or task,
//! except under `scaling`.

mod features;
#[path = "../workloads/mod.rs"]
pub mod workloads;

use std::time::Duration;

use criterion::{BenchmarkId, Criterion, SamplingMode, Throughput};

use workloads::{Contender, PoolWork, QueueWork, Sample, Shape, Workload};

const QUEUES: [Contender; 6] = [
    Contender::Wakeproof,
    Contender::Crossbeam,
    Contender::Crossfire,
    Contender::Kanal,
    Contender::Flume,
    Contender::Textbook,
];
const POOLS: [Contender; 3] = [
    Contender::Wakeproof,
    Contender::Threadpool,
    Contender::Rayon,
];

/// The time for `items`. A run may have done a few more, to share them evenly.
fn time_for(items: u64, sample: Sample) -> Duration {
    sample.wall.mul_f64(items as f64 / sample.items as f64)
}

fn beside_peers(criterion: &mut Criterion, call: &str, workload: Workload, shapes: &[Shape]) {
    let contenders: &[Contender] = match workload {
        Workload::Pool(_) => &POOLS,
        _ => &QUEUES,
    };
    let mut group = criterion.benchmark_group(call);
    group
        .sampling_mode(SamplingMode::Flat)
        .throughput(Throughput::Elements(1));
    for shape in shapes {
        for &contender in contenders {
            let Some(runner) = workload.runner(contender, shape) else {
                continue;
            };
            group.bench_function(BenchmarkId::new(contender.to_string(), shape), |bencher| {
                bencher.iter_custom(|items| {
                    time_for(
                        items,
                        runner(workload, shape, items.max(fewest_items(workload, shape))),
                    )
                });
            });
        }
    }
}

/// Criterion starts from one item, and a run that short would time only the waking of threads.
fn fewest_items(workload: Workload, shape: &Shape) -> u64 {
    match workload {
        Workload::Pool(PoolWork::StartStop) => 1,
        _ if shape.capacity < workloads::SMALL_CAPACITY || !shape.task.is_zero() => 200,
        _ => 10_000,
    }
}

#[rustfmt::skip]
fn main() {
    use Workload::{Pool, Queue};
    workloads::prepare_peers();
    let mut criterion = Criterion::default()
        .sample_size(10)
        .nresamples(10_000)
        .warm_up_time(Duration::from_millis(150))
        .measurement_time(Duration::from_millis(400))
        .configure_from_args();
    let mut bench = |call, workload, shapes: &[Shape]| beside_peers(&mut criterion, call, workload, shapes);
    let s = Shape::new;
    let (usual, roomy, pair) = (s(3, 5, 100), s(3, 5, 1024), s(1, 2, 1024));

    bench("single", Queue(QueueWork::Single), &[
        s(1, 1, 1024), s(3, 5, 1), s(3, 5, 16), usual, roomy, s(1, 8, 100), s(8, 1, 100), s(16, 16, 4096),
        roomy.payload(64), roomy.payload(1024),
    ]);
    bench("try", Queue(QueueWork::Try), &[s(1, 1, 1024), usual]);
    bench("timed", Queue(QueueWork::Timed), &[s(1, 1, 1024), usual]);
    bench("batch", Queue(QueueWork::Batch), &[s(1, 1, 1024), roomy]);
    bench("rendezvous", Queue(QueueWork::Single), &[s(1, 1, 0), s(3, 5, 0)]);
    bench("ping_pong", Queue(QueueWork::PingPong), &[s(1, 1, 0), s(1, 1, 1)]);
    bench("execute", Pool(PoolWork::Execute), &[
        s(1, 1, 1024), usual, roomy, s(1, 8, 1024), s(8, 1, 1024), s(16, 16, 4096), roomy.payload(1024),
        usual.task_nanos(500), usual.task_nanos(100_000),
    ]);
    bench("send", Pool(PoolWork::Send), &[roomy, roomy.payload(1024)]);
    bench("submit", Pool(PoolWork::Submit), &[pair, roomy]);
    bench("map", Pool(PoolWork::Map), &[pair, pair.task_nanos(5_000)]);
    bench("invoke_all", Pool(PoolWork::InvokeAll), &[pair, pair.task_nanos(5_000)]);
    bench("recursive", Pool(PoolWork::Recursive), &[pair]);
    bench("fork_join", Pool(PoolWork::ForkJoin), &[pair, pair.task_nanos(5_000)]);
    bench("start_stop", Pool(PoolWork::StartStop), &[s(1, 4, 1024)]);
    features::priorities(&mut criterion);
    features::scaling(&mut criterion);
    criterion.final_summary();
}

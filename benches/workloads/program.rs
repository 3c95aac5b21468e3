//! A whole program: it reads a file in chunks, hashes them on a pool, and writes the digests to
//! another file in order.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Seek, Write};

use crossfire::oneshot::{RxOneshot, oneshot};
use rayon::prelude::*;
use sha2::{Digest as _, Sha256};

use super::channels::{Crossbeam, CrossfireMpmc};
use super::meter::Stopwatch;
use super::pools::{Boxed, Executor, HandMade};
use super::{Contender, IN_FLIGHT, Runner, Sample, Shape, Workload};

/// The input is read again from its start as often as the run needs.
const INPUT_BYTES: usize = 1 << 20;

type Chunks<'a> = &'a mut dyn Iterator<Item = Vec<u8>>;
type Digest = [u8; 32];
type Output<'a> = &'a mut dyn FnMut(Digest);

pub fn runner(contender: Contender) -> Option<Runner> {
    Some(match contender {
        Contender::Wakeproof => |_, shape, items| run(shape, items, by_map),
        Contender::Crossbeam => with_one_shots::<HandMade<Boxed, Crossbeam>>,
        Contender::Crossfire => with_one_shots::<HandMade<Boxed, CrossfireMpmc>>,
        Contender::Threadpool => with_one_shots::<threadpool::ThreadPool>,
        Contender::Rayon => |_, shape, items| run(shape, items, by_parallel_iterator),
        _ => return None,
    })
}

fn hash(chunk: Vec<u8>) -> Digest {
    Sha256::digest(chunk).into()
}

fn by_map(pool: &wakeproof::Pool, chunks: Chunks, write: Output) {
    (pool.map(chunks, IN_FLIGHT, hash)).for_each(|digest| write(digest.expect("the task runs")));
}

/// Reads the next block of chunks while the workers hash this one.
fn by_parallel_iterator(pool: &rayon::ThreadPool, chunks: Chunks, write: Output) {
    let mut read_block = || chunks.take(IN_FLIGHT / 2).collect::<Vec<_>>();
    let mut block = read_block();
    while !block.is_empty() {
        let mut digests = Vec::new();
        block = pool.in_place_scope(|scope| {
            scope.spawn(|_| {
                block
                    .into_par_iter()
                    .map(hash)
                    .collect_into_vec(&mut digests)
            });
            read_block()
        });
        digests.into_iter().for_each(&mut *write);
    }
}

fn with_one_shots<P: Executor>(_: Workload, shape: &Shape, items: u64) -> Sample {
    run(shape, items, |pool: &P, chunks, write| {
        let mut pending = VecDeque::with_capacity(IN_FLIGHT);
        let mut finish = |digest: RxOneshot<_>| write(digest.recv().expect("the task runs"));
        for chunk in chunks {
            if pending.len() == IN_FLIGHT {
                finish(pending.pop_front().expect("a full window"));
            }
            let (sender, digest) = oneshot();
            pool.execute(move || sender.send(hash(chunk)));
            pending.push_back(digest);
        }
        pending.into_iter().for_each(finish);
    })
}

fn run<P: Executor>(shape: &Shape, items: u64, program: fn(&P, Chunks, Output)) -> Sample {
    let pool = P::started(shape);
    let program = &|chunks: Chunks, write: Output| program(&pool, chunks, write);
    on_files(shape.payload, items, program).expect("the temporary files work")
}

/// Times `program`, and compares the file that it wrote with what one thread computes.
fn on_files(
    chunk_bytes: usize,
    items: u64,
    program: &dyn Fn(Chunks, Output),
) -> io::Result<Sample> {
    let mut contents = vec![0; INPUT_BYTES];
    fastrand::Rng::with_seed(1).fill(&mut contents);
    let mut input = tempfile::tempfile()?;
    input.write_all(&contents)?;
    let (mut input, mut output) = (BufReader::new(input), BufWriter::new(tempfile::tempfile()?));
    let mut read_chunk = |index: usize| {
        if index.is_multiple_of(INPUT_BYTES / chunk_bytes) {
            input.rewind()?;
        }
        let mut chunk = vec![0; chunk_bytes];
        input.read_exact(&mut chunk).map(|()| chunk)
    };

    let stopwatch = Stopwatch::start();
    program(
        &mut (0..items as usize).map(|index| read_chunk(index).expect("the input is read")),
        &mut |digest| output.write_all(&digest).expect("the output is written"),
    );
    let mut output: File = output.into_inner()?;
    let sample = stopwatch.stop(items);

    let mut written = Vec::new();
    output.rewind()?;
    output.read_to_end(&mut written)?;
    let chunks = contents.chunks(chunk_bytes).take(items as usize);
    let digests: Vec<Digest> = chunks.map(|chunk| hash(chunk.to_vec())).collect();
    let expected = digests.iter().cycle().take(items as usize).flatten();
    assert!(written.iter().eq(expected), "the output is wrong");
    Ok(sample)
}

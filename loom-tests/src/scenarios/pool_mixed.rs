//! Seeded random programs, for the combinations of features that no named race covers.

use std::time::Duration;

use fastrand::Rng;
use wakeproof::{Backend, Growth, OnFull, Status};

use crate::scenario::{Scenario, scenarios};
use crate::support::{Desk, Fate, Rig, SpawnFault, Stop, pool};

pub fn all() -> Vec<Scenario> {
    scenarios! {
        OneFate: large a_random_pool_program_settles(seed in 0..12);
    }
}

/// Three clients each make four calls, on a pool whose settings also come from the seed.
fn a_random_pool_program_settles<B: Backend>(seed: u64) {
    let mut random = Rng::with_seed(seed);
    let (core, max) = thread_limits(&mut random);
    let policies = [
        OnFull::Block,
        OnFull::Reject,
        OnFull::CallerRuns,
        OnFull::Discard,
        OnFull::DiscardOldest,
    ];
    let builder = pool(core, max, random.u8(0..=2).into())
        .on_full(pick(&mut random, policies))
        .growth(pick(
            &mut random,
            [Growth::ThreadsFirst, Growth::QueueFirst],
        ))
        .keep_alive(pick(&mut random, [Duration::ZERO, Duration::MAX]));
    let fault = pick(&mut random, [SpawnFault::Error, SpawnFault::BodyDropped]);
    let rig = Rig::<B>::failing(builder, core + usize::from(random.u8(0..6)), fault).unwrap();

    let clients = [(); 3].map(|()| {
        let mut random = random.fork();
        rig.spawn("client", move |desk| {
            (0..4).for_each(|_| call(desk, &mut random))
        })
    });
    clients.into_iter().for_each(|client| client.join());
    rig.wait_idle().unwrap();
    rig.join();
    let stats = rig.stats();
    assert_eq!((stats.threads, stats.active, stats.queued), (0, 0, 0));
    let fates = rig.finish_with_fates();
    let ran = fates.iter().filter(|&&fate| fate == Fate::Ran).count() as u64;
    assert_eq!(stats.completed, ran);
    // A task can be counted twice here, if it is evicted and cancelled at once.
    let excused = stats.cancelled + stats.rejected + stats.overflowed;
    assert!(fates.len() as u64 - ran <= excused, "{fates:?} {stats:?}");
}

/// Any call may be refused; the rig's audit judges what became of each task.
fn call<B: Backend>(desk: &Desk<B>, random: &mut Rng) {
    match random.u8(0..24) {
        0..4 => _ = desk.execute_as(desk.task().priority(random.i32(-1..=1)), || ()),
        4..6 => _ = desk.try_execute(|| ()),
        6..14 => {
            let cancel = random.bool();
            let submitted = match random.bool() {
                true => desk.submit(|| ()),
                false => desk.schedule(Duration::ZERO, || ()),
            };
            if let Ok(promise) = submitted {
                let removed = cancel && promise.handle.cancel();
                assert!(promise.join() == Status::Cancelled || !removed);
            }
        }
        14..17 => {
            let parent = desk.with(|desk| _ = desk.submit(|| ()).map(|child| child.join()));
            _ = desk.execute(parent);
        }
        17 => drop(desk.invoke_all([(); 2].map(|()| desk.returning(())))),
        18 => {
            // Lazily, so that a member that is never submitted is never in the ledger.
            let answers = [None, Some(())].into_iter();
            _ = desk.invoke_any(answers.map(|answer| desk.returning(answer)));
        }
        19 | 20 => {
            let (core, max) = thread_limits(random);
            drop(desk.resize(core, max));
        }
        21 => desk.set_capacity(random.u8(0..=2).into()),
        22 => desk.wait_idle().unwrap(),
        _ => desk.stop(pick(random, Stop::BOTH)),
    }
}

fn thread_limits(random: &mut Rng) -> (usize, usize) {
    let max = random.u8(1..=3);
    (random.u8(0..=max).into(), max.into())
}

/// Draws a `u8`, because a `usize` would give a seed another meaning on a 32-bit machine.
fn pick<T, const N: usize>(random: &mut Rng, choices: [T; N]) -> T {
    let index = random.u8(0..N as u8).into();
    choices.into_iter().nth(index).expect("it is in range")
}

//! Random programs, and how they run on the checker's primitives.

use std::ops::DerefMut;
use std::sync::{self, Arc};

use wakeproof_check::sync::atomic::{AtomicU32, Ordering::SeqCst};
use wakeproof_check::sync::{Condvar, Mutex, RwLock};
use wakeproof_check::thread;
use wakeproof_check::time::{Duration, Instant};
use wakeproof_explore::Rng;

/// All that each thread has seen.
pub type Outcome = Vec<Vec<u32>>;

/// There are two mutexes, each with a counter and a condvar, two atomics and one `RwLock`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Instruction {
    /// Sees the counter, and adds one.
    Lock(usize),
    Unlock(usize),
    /// If it fails, skips the next instruction, which is its unlock.
    TryLock(usize),
    /// With a timeout in milliseconds. Sees whether it timed out, and then does as `Lock`.
    Wait(usize, Option<u32>),
    NotifyOne(usize),
    NotifyAll(usize),
    Load(usize),
    Store(usize, u32),
    Add(usize),
    /// From 0 to 5.
    WeakExchange(usize),
    Read,
    Write,
    UnlockRw,
    Sleep(u32),
    Now,
    Spawn(usize),
    Join(usize),
    IsFinished(usize),
    /// Skips this many instructions if the last thing seen was odd.
    SkipIfOdd(usize),
}

use Instruction::*;

#[derive(Clone, Debug)]
pub struct Program {
    /// The first is the body.
    pub threads: Vec<Vec<Instruction>>,
}

/// Which operations a program uses. One with few kinds has more races of each.
struct Diet {
    timers: bool,
    peeks: bool,
    rwlock: bool,
}

fn simple(rng: &mut Rng, diet: &Diet) -> Instruction {
    let which = usize::from(rng.one_in(3));
    match rng.below(if diet.timers { 10 } else { 8 }) {
        0 | 1 => Load(which),
        2 => Store(which, rng.below(2) as u32),
        3 => Add(which),
        4 if rng.one_in(2) => WeakExchange(which),
        4..=6 => NotifyOne(which),
        7 => NotifyAll(which),
        8 => Sleep(1 + rng.below(2) as u32),
        _ => Now,
    }
}

fn block(rng: &mut Rng, diet: &Diet, mutex: usize) -> Vec<Instruction> {
    let timeout = Some(1 + rng.below(2) as u32).filter(|_| !rng.one_in(8));
    let inside = match rng.below(8) {
        0 | 1 => vec![Wait(mutex, timeout)],
        2 => vec![SkipIfOdd(1), Wait(mutex, timeout)],
        3 => vec![simple(rng, diet)],
        4 if mutex == 0 || rng.one_in(4) => vec![Lock(1 - mutex), Unlock(1 - mutex)],
        _ => vec![],
    };
    match rng.below(10) {
        0 | 1 if diet.peeks => vec![TryLock(mutex), Unlock(mutex)],
        2..=4 if diet.rwlock => {
            let inside = Some(simple(rng, diet)).filter(|_| rng.one_in(3));
            [rng.choose(&[Read, Read, Write])]
                .into_iter()
                .chain(inside)
                .chain([UnlockRw])
                .collect()
        }
        0..=6 => [&[Lock(mutex)], &inside[..], &[Unlock(mutex)]].concat(),
        _ => vec![simple(rng, diet)],
    }
}

impl Program {
    pub fn random(seed: u64) -> Program {
        let rng = &mut Rng::new(seed);
        let diet = Diet {
            timers: rng.one_in(2),
            peeks: rng.one_in(5),
            rwlock: rng.one_in(5),
        };
        let count = rng.choose(&[2, 3, 3, 3, 4, 4]);
        let mut blocks = vec![Vec::new(); count];
        for thread in &mut blocks {
            for _ in 0..1 + rng.below(6 - count) {
                let mutex = usize::from(rng.one_in(3));
                let mut block = block(rng, &diet, mutex);
                if rng.one_in(6) {
                    block.insert(0, SkipIfOdd(block.len()));
                }
                thread.push(block);
            }
        }
        for child in 1..count {
            let parent = &mut blocks[if rng.one_in(4) { rng.below(child) } else { 0 }];
            let place = usize::from(rng.one_in(4));
            parent.insert(place, vec![Spawn(child)]);
            if diet.peeks && rng.one_in(2) {
                parent.push(vec![IsFinished(child)]);
            } else if rng.one_in(2) {
                parent.insert(
                    parent.len() - rng.below(parent.len() - place),
                    vec![Join(child)],
                );
            }
        }
        Program {
            threads: blocks.iter().map(|blocks| blocks.concat()).collect(),
        }
    }
}

struct Shared {
    program: Arc<Program>,
    outcome: Arc<sync::Mutex<Outcome>>,
    start: Instant,
    monitors: [(Mutex<u32>, Condvar); 2],
    atomics: [AtomicU32; 2],
    rwlock: RwLock<u32>,
}

/// The body. Its first step reads the clock.
pub fn run(program: &Arc<Program>, outcome: Arc<sync::Mutex<Outcome>>) {
    let shared = Shared {
        program: program.clone(),
        outcome,
        start: Instant::now(),
        monitors: Default::default(),
        atomics: Default::default(),
        rwlock: RwLock::new(0),
    };
    run_thread(&Arc::new(shared), 0);
}

fn bump(guard: &mut impl DerefMut<Target = u32>) -> u32 {
    **guard += 1;
    **guard - 1
}

fn run_thread(shared: &Arc<Shared>, me: usize) {
    let Shared {
        monitors,
        atomics,
        rwlock,
        ..
    } = &**shared;
    let (mut guards, mut reading, mut writing) = ([None, None], None, None);
    let mut children = Vec::from_iter(shared.program.threads.iter().map(|_| None));
    let (mut code, mut last_seen) = (shared.program.threads[me].iter(), 0);
    let millis = |count: u32| Duration::from_millis(count.into());
    while let Some(&instruction) = code.next() {
        let mut seen = None;
        match instruction {
            Lock(it) => seen = Some(bump(guards[it].insert(monitors[it].0.lock().unwrap()))),
            Unlock(it) => guards[it] = None,
            TryLock(it) => match monitors[it].0.try_lock() {
                Ok(guard) => seen = Some(bump(guards[it].insert(guard))),
                Err(_) => seen = code.next().and(Some(99)),
            },
            Wait(it, timeout) => {
                let (guard, limit) = (
                    guards[it].take().unwrap(),
                    timeout.map_or(Duration::MAX, millis),
                );
                let (guard, wait) = monitors[it].1.wait_timeout(guard, limit).unwrap();
                seen = Some(bump(guards[it].insert(guard)) + 100 * u32::from(wait.timed_out()));
            }
            NotifyOne(it) => monitors[it].1.notify_one(),
            NotifyAll(it) => monitors[it].1.notify_all(),
            Load(it) => seen = Some(atomics[it].load(SeqCst)),
            Store(it, value) => atomics[it].store(value, SeqCst),
            Add(it) => seen = Some(atomics[it].fetch_add(1, SeqCst)),
            WeakExchange(it) => {
                seen = Some(
                    atomics[it]
                        .compare_exchange_weak(0, 5, SeqCst, SeqCst)
                        .is_ok()
                        .into(),
                );
            }
            Read => seen = Some(**reading.insert(rwlock.read().unwrap())),
            Write => seen = Some(bump(writing.insert(rwlock.write().unwrap()))),
            UnlockRw => drop((reading.take(), writing.take())),
            Sleep(time) => thread::sleep(millis(time)),
            Now => seen = Some(shared.start.elapsed().as_millis() as u32),
            Spawn(child) => {
                let shared = shared.clone();
                children[child] = Some(thread::spawn(move || run_thread(&shared, child)));
            }
            Join(child) => children[child].take().unwrap().join().unwrap(),
            IsFinished(child) => seen = children[child].as_ref().map(|it| it.is_finished().into()),
            SkipIfOdd(count) if last_seen % 2 == 1 => _ = code.nth(count - 1),
            SkipIfOdd(_) => {}
        }
        last_seen = seen.unwrap_or(last_seen);
        shared.outcome.lock().unwrap()[me].extend(seen);
    }
}

//! A pool of one worker beside a sorted list, under seeded random submissions, cancels and evictions.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, mpsc};

use fastrand::Rng;
use wakeproof::generic::{Builder, Client, Handle};
use wakeproof::{Job, OnFull, Status};

use super::any_size;
use super::backend::Inspected;

const SEEDS: u64 = 60;
const BURSTS: usize = 60;

/// Tasks start in this order: by priority, and then by number.
type Key = (Reverse<i32>, u64);

/// Each task says that it has started, and then holds the worker until it is released.
struct Rig {
    pool: Client<Job, Inspected>,
    capacity: usize,
    queued: BTreeMap<Key, Handle<(), Inspected>>,
    submitted: u64,
    started: (mpsc::Sender<Key>, mpsc::Receiver<Key>),
    release: (mpsc::Sender<()>, Arc<Mutex<mpsc::Receiver<()>>>),
}

pub fn pool_store_is_a_sorted_list() -> usize {
    (0..SEEDS).map(run).sum()
}

fn run(seed: u64) -> usize {
    let random = &mut Rng::with_seed(seed);
    let capacity = 2 + any_size(random, 9);
    let builder = Builder::new().threads(1, 1).capacity(capacity);
    let pool = builder.on_full(OnFull::DiscardOldest).build().unwrap();
    let (release, released) = mpsc::channel();
    let mut rig = Rig {
        pool: pool.client(),
        capacity,
        queued: BTreeMap::new(),
        submitted: 0,
        started: mpsc::channel(),
        release: (release, Arc::new(Mutex::new(released))),
    };
    rig.submit(0);
    rig.await_start();
    // Half of the runs have no priorities, and so long buffers.
    let spread = 2 * (seed % 2) as i32;
    for _ in 0..BURSTS {
        let kind = random.u8(..7);
        for _ in 0..any_size(random, 8) {
            let len = rig.queued.len();
            match kind {
                0..3 => rig.submit(random.i32(-spread..=spread)),
                _ if len == 0 => break,
                3 => rig.cancel(random.usize(..len)),
                4 => rig.cancel(len - 1),
                5 => rig.cancel(0),
                _ => {
                    rig.release.0.send(()).unwrap();
                    rig.await_start();
                }
            }
        }
        assert_eq!(pool.stats().queued, rig.queued.len(), "seed {seed}");
        let mut statuses = rig.queued.values().map(Handle::status);
        assert!(
            statuses.all(|status| status == Status::Pending),
            "seed {seed}"
        );
    }
    assert!(pool.shutdown_now().is_empty());
    let mut statuses = rig.queued.values().map(Handle::status);
    assert!(
        statuses.all(|status| status == Status::Cancelled),
        "seed {seed}"
    );
    rig.release.0.send(()).unwrap();
    pool.join().unwrap();
    rig.submitted as usize
}

impl Rig {
    fn submit(&mut self, priority: i32) {
        let key = (Reverse(priority), self.submitted);
        self.submitted += 1;
        let (started, released) = (self.started.0.clone(), self.release.1.clone());
        let task = move || {
            started.send(key).unwrap();
            _ = released.lock().unwrap().recv();
        };
        let handle = self.pool.task().priority(priority).submit(task).unwrap();
        self.queued.insert(key, handle);
        if self.queued.len() > self.capacity {
            let lowest = self.queued.last_key_value().expect("it is full").0.0;
            let oldest = *self
                .queued
                .range((lowest, 0)..)
                .next()
                .expect("it is there")
                .0;
            let evicted = self.queued.remove(&oldest).expect("it is there");
            assert_eq!(evicted.status(), Status::Cancelled, "{oldest:?} is evicted");
        }
    }

    fn cancel(&mut self, position: usize) {
        let key = *self.queued.keys().nth(position).expect("it is there");
        assert!(self.queued.remove(&key).is_some_and(|task| task.cancel()));
    }

    fn await_start(&mut self) {
        let first = self.queued.pop_first().map(|(key, _)| key);
        assert_eq!(
            self.started.1.recv().ok(),
            first,
            "the first in line starts"
        );
    }
}

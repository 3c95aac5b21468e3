//! A round in which tasks keep a small pool full with subtasks, timers and joins. None may be refused.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::thread;

use fastrand::Rng;
use wakeproof::{Client, Pool};

use crate::ledger::{Fates, Ledger};
use crate::{CALLS, join_all, random_wait};

/// How many generations follow a task from outside.
const DEPTH: u8 = 4;

struct Tree {
    pool: Client,
    ledger: Ledger,
    /// Tasks that found the pool at or past its limit.
    found_full: AtomicU64,
}

/// A task that starts two more, each in any way.
fn node(tree: &Arc<Tree>, rng: &mut Rng, depth: u8) -> Box<dyn FnOnce() + Send> {
    let (token, tree, mut rng) = (tree.ledger.issue(false), tree.clone(), rng.fork());
    Box::new(move || {
        token.run();
        let (pool, stats) = (&tree.pool, tree.pool.stats());
        let is_full = Some(stats.queued) > stats.capacity;
        tree.found_full.fetch_add(is_full.into(), SeqCst);
        for _ in 0..if depth == 0 { 0 } else { 2 } {
            let (child, delay) = (node(&tree, &mut rng, depth - 1), random_wait(&mut rng) / 16);
            match rng.u8(..12) {
                0 => drop(pool.schedule(delay, child).unwrap()),
                1 => pool.schedule(delay, child).unwrap().join().unwrap(),
                2..4 => pool.submit(child).unwrap().join().unwrap(),
                4 => pool.scope(|scope| scope.execute(child).unwrap()).unwrap(),
                5 => pool.invoke_all([child]).remove(0).unwrap(),
                _ => pool.execute(child).unwrap(),
            }
        }
    })
}

pub fn round(rng: &mut Rng, threads: usize) -> Fates {
    let workers = rng.usize(1..threads);
    let builder = Pool::builder().threads(rng.usize(..=workers), workers);
    let pool = builder.capacity(rng.usize(..3)).build().unwrap();
    let tree = Arc::new(Tree {
        pool: pool.client(),
        ledger: Ledger::default(),
        found_full: AtomicU64::new(0),
    });
    let (callers, roots) = (threads - workers, CALLS >> DEPTH);
    thread::scope(|scope| {
        let threads = (0..callers).map(|_| {
            let (pool, tree, mut rng) = (&pool, &tree, rng.fork());
            let submit = move |_| pool.execute(node(tree, &mut rng, DEPTH)).unwrap();
            scope.spawn(move || (0..roots.div_ceil(callers)).for_each(submit))
        });
        join_all(threads.collect());
    });
    pool.drain().unwrap();
    let (stats, fates) = (pool.stats(), tree.ledger.audit(0));
    assert_eq!(
        (stats.completed, stats.rejected, stats.panicked),
        (fates.ran, 0, 0)
    );
    assert!(tree.found_full.load(SeqCst) > 0, "the pool was never full");
    fates
}

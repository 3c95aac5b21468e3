//! A small service on the queue and the pool, with wait/notify code of its own that the model
//! checker tests. Only the imports differ between the program and its tests.
//!
//! The service is a cache. A key that many clients ask for is computed once, on the pool, while they
//! wait; each computation is announced on a queue.
//!
//! ```text
//! cargo run --example service --features model
//! cargo test --example service --features model
//! ```
//!
//! The program itself needs no feature. Your crate would turn `model` on under `[dev-dependencies]`.

use std::collections::btree_map::{BTreeMap, Entry};

#[cfg(test)]
use wakeproof::model::{
    Pool, Receiver, Sender,
    sync::{Arc, Condvar, Mutex},
    thread, unbounded,
};
#[cfg(not(test))]
use {
    std::sync::{Arc, Condvar, Mutex},
    std::thread,
    wakeproof::{Pool, Receiver, Sender, unbounded},
};

struct Service {
    cache: Arc<Cache>,
    pool: Pool,
    computed: Sender<u64>,
}

struct Cache {
    /// `None` while the value is being computed.
    values: Mutex<BTreeMap<u64, Option<u64>>>,
    filled: Condvar,
    wake: fn(&Condvar),
}

impl Service {
    /// The service, and the keys that it computes. `wake` is a parameter so that a test can show
    /// what the checker says about the wrong one.
    fn start(workers: usize, wake: fn(&Condvar)) -> (Arc<Service>, Receiver<u64>) {
        let (computed, log) = unbounded();
        let cache = Arc::new(Cache {
            values: Mutex::new(BTreeMap::new()),
            filled: Condvar::new(),
            wake,
        });
        let pool = Pool::fixed(workers).expect("the workers start");
        (
            Arc::new(Service {
                cache,
                pool,
                computed,
            }),
            log,
        )
    }

    fn get(&self, key: u64) -> u64 {
        let mut values = self.cache.values.lock().unwrap();
        if let Entry::Vacant(entry) = values.entry(key) {
            entry.insert(None);
            // Submitting may wait for room, which a worker that needs this lock would never make.
            drop(values);
            self.compute(key);
            values = self.cache.values.lock().unwrap();
        }
        loop {
            match values[&key] {
                Some(value) => return value,
                None => values = self.cache.filled.wait(values).unwrap(),
            }
        }
    }

    fn compute(&self, key: u64) {
        let (cache, computed) = (self.cache.clone(), self.computed.clone());
        let task = move || {
            let value = collatz_steps(key);
            cache.values.lock().unwrap().insert(key, Some(value));
            (cache.wake)(&cache.filled);
            // Nobody has to listen.
            _ = computed.send(key);
        };
        self.pool
            .execute(task)
            .expect("the pool lasts as long as the service");
    }
}

fn collatz_steps(start: u64) -> u64 {
    let next = |&n: &u64| (n > 1).then(|| if n % 2 == 0 { n / 2 } else { 3 * n + 1 });
    std::iter::successors(Some(start), next).count() as u64 - 1
}

/// Has one client ask for each key. Returns their answers, and the keys that were computed.
fn ask(keys: &[u64], workers: usize, wake: fn(&Condvar)) -> (Vec<u64>, Vec<u64>) {
    let (service, log) = Service::start(workers, wake);
    let start_client = |&key: &u64| {
        let service = service.clone();
        thread::spawn(move || service.get(key))
    };
    let clients: Vec<_> = keys.iter().map(start_client).collect();
    let answers = clients
        .into_iter()
        .map(|client| client.join().unwrap())
        .collect();
    drop(service);
    (answers, log.iter().collect())
}

fn main() {
    let keys = [27, 97, 27, 871, 97, 27];
    let (answers, computed) = ask(&keys, 2, Condvar::notify_all);
    for (key, steps) in keys.iter().zip(answers) {
        println!("{key} reaches 1 in {steps} steps");
    }
    println!(
        "{} requests took {} computations",
        keys.len(),
        computed.len()
    );
}

#[cfg(test)]
mod tests {
    use super::*;
    use wakeproof::model::{self, Checker, FailureKind};

    #[test]
    fn every_client_is_answered_by_one_computation() {
        model::check(|| assert_eq!(ask(&[6, 6], 1, Condvar::notify_all), (vec![8, 8], vec![6])));
    }

    /// On real threads this version passes whenever the worker is quicker than the second client.
    #[test]
    fn notify_one_leaves_a_client_asleep() {
        let failure = Checker::new().run(|| drop(ask(&[6, 6], 1, Condvar::notify_one)));
        assert_eq!(failure.unwrap_err().kind(), FailureKind::Deadlock);
    }
}

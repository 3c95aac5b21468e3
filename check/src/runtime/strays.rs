//! Traces a thread that the body started with `std::thread` back to its check.
//!
//! std does not say which thread started another. On Linux a thread that is given no name keeps its
//! parent's, so each search has a name of its own. Elsewhere nothing is traced.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{fs, thread};

use super::{Execution, Verdict};
use crate::sync::unpoisoned;

/// How long, and how often, to wait for a stray that may be about to use a primitive.
const PAUSE: Duration = Duration::from_millis(10);
const PAUSES: usize = 100;

static SEARCHES: Mutex<BTreeMap<String, Arc<Mutex<Execution>>>> = Mutex::new(BTreeMap::new());

/// The name of a search's OS thread. Its strays are traced until this is dropped.
pub(super) struct Family(String);

impl Family {
    pub(super) fn of(execution: &Arc<Mutex<Execution>>) -> Self {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        // Linux keeps 15 bytes of a name.
        let name = format!("wakeproof-{:x}", COUNT.fetch_add(1, Relaxed) % (1 << 20));
        unpoisoned(SEARCHES.lock()).insert(name.clone(), execution.clone());
        Family(name)
    }

    pub(super) fn name(&self) -> &str {
        &self.0
    }

    /// Gives strays time to show themselves, since the model does not wait for them.
    pub(super) fn await_strays(&self) {
        for _ in (0..PAUSES).take_while(|_| self.size() > 1) {
            thread::sleep(PAUSE);
        }
    }

    fn size(&self) -> usize {
        let threads = fs::read_dir("/proc/self/task")
            .into_iter()
            .flatten()
            .flatten();
        let names = threads.filter_map(|it| fs::read_to_string(it.path().join("comm")).ok());
        names.filter(|name| name.trim_end() == self.0).count()
    }
}

impl Drop for Family {
    fn drop(&mut self) {
        unpoisoned(SEARCHES.lock()).remove(&self.0);
    }
}

/// The caller has used a primitive outside a check. If a body started it, that check fails.
pub(super) fn blame_parent() {
    let name = fs::read_to_string("/proc/thread-self/comm").unwrap_or_default();
    let search = unpoisoned(SEARCHES.lock()).get(name.trim_end()).cloned();
    if let Some(execution) = search {
        // Whatever else has gone wrong follows from this.
        unpoisoned(execution.lock()).verdict = Some(Verdict::Stray);
    }
}

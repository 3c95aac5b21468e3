//! The fate of every task that a scenario submits, recorded without asking the pool.

use std::sync::{Arc, Mutex};
use std::thread::{self, ThreadId};

use wakeproof::Status;

/// A task. One type for all keeps down the number of copies of the pool that must be compiled.
pub type Work = Box<dyn FnOnce() + Send>;

/// How a submission ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Ran,
    /// In a `Rejected`, or by `shutdown_now`.
    HandedBack,
    /// Unrun, by the pool.
    Dropped,
}

#[derive(Clone, Default)]
pub struct Ledger(Arc<Mutex<Records>>);

#[derive(Default)]
struct Records {
    entries: Vec<Entry>,
    /// The threads that are dropping tasks which the pool has handed back.
    reclaiming: Vec<ThreadId>,
}

#[derive(Debug, Default)]
struct Entry {
    fate: Option<Fate>,
    has_handle: bool,
    /// What the handle said in the end.
    resolution: Option<Status>,
}

/// Travels inside a task, and tells the ledger if the task is dropped unrun.
struct Witness {
    ledger: Ledger,
    id: usize,
}

impl Ledger {
    /// Enters a task, and returns its id with the task to submit.
    pub fn track(&self, body: Work) -> (usize, Work) {
        let entries = &mut self.0.lock().unwrap().entries;
        let id = entries.len();
        entries.push(Entry::default());
        let ledger = self.clone();
        let witness = Witness { ledger, id };
        let work = move || {
            witness.record(Fate::Ran);
            body();
        };
        (id, Box::new(work))
    }

    /// Drops tasks that the pool has handed back. They must hold nothing that takes a backend lock.
    pub fn reclaim<T>(&self, tasks: T) {
        let me = thread::current().id();
        self.0.lock().unwrap().reclaiming.push(me);
        drop(tasks);
        self.0.lock().unwrap().reclaiming.retain(|&it| it != me);
    }

    pub fn note_handle(&self, id: usize) {
        self.0.lock().unwrap().entries[id].has_handle = true;
    }

    pub fn note_resolution(&self, id: usize, status: Status) {
        self.0.lock().unwrap().entries[id].resolution = Some(status);
    }

    /// The fates in order of submission, after asserting OneFate: each task has one, and each
    /// handle has resolved and agrees with it.
    #[track_caller]
    pub fn audit(&self) -> Vec<Fate> {
        let records = self.0.lock().unwrap();
        let mut fates = Vec::new();
        for (id, entry) in records.entries.iter().enumerate() {
            let agrees = match (entry.fate, entry.resolution) {
                (Some(_), None) => !entry.has_handle,
                (Some(Fate::Ran), Some(Status::Completed | Status::Panicked)) => true,
                (Some(Fate::Dropped), Some(Status::Cancelled)) => true,
                _ => false,
            };
            assert!(agrees, "OneFate: task {id} ended as {entry:?}");
            fates.extend(entry.fate);
        }
        fates
    }
}

impl Witness {
    /// A task is consumed by running or dropping it, so the first record is the only true one.
    fn record(&self, fate: Fate) {
        let mut records = self.ledger.0.lock().unwrap();
        let fate = match fate {
            Fate::Dropped if records.reclaiming.contains(&thread::current().id()) => {
                Fate::HandedBack
            }
            fate => fate,
        };
        records.entries[self.id].fate.get_or_insert(fate);
    }
}

impl Drop for Witness {
    fn drop(&mut self) {
        if !thread::panicking() {
            self.record(Fate::Dropped);
        }
    }
}

//! A pool under test, and the audit that ends every pool scenario.

use std::ops::Deref;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{io, panic};

use wakeproof::generic::{Builder, Pool};
use wakeproof::{Backend, BuildError, Job, sync};

use super::desk::{Desk, Stop};
use super::latch::Latch;
use super::ledger::{Fate, Ledger, Work};
use super::thread::Thread;

/// A pool whose workers never expire, so that no timer can stand in for a lost wakeup.
pub fn pool<B: Backend>(core: usize, max: usize, capacity: usize) -> Builder<Job, B> {
    let builder = Builder::new().threads(core, max).capacity(capacity);
    builder.keep_alive(Duration::MAX)
}

/// How a thread fails to start.
#[derive(Clone, Copy, Debug)]
pub enum SpawnFault {
    /// The factory returns an error.
    Error,
    /// A thread starts, and drops the worker's body unrun.
    BodyDropped,
}

/// Owns the pool, and watches its tasks and threads from outside.
#[must_use = "a scenario ends with `finish`"]
pub struct Rig<B: Backend> {
    desk: Desk<B>,
    pool: Pool<Job, B>,
    watch: Arc<Watch<B>>,
}

struct Watch<B: Backend> {
    /// For each call of the thread factory, a flag that is raised while its thread runs. The flags
    /// are behind the backend's locks, so that a checker can hold a thread just short of its end.
    running: Mutex<Vec<Arc<sync::Mutex<bool, B>>>>,
    /// Arrived at by each thread as it ends.
    exits: Mutex<Option<Latch<B>>>,
    /// The pool contains panics, so a failed assertion in a task is kept here for the audit.
    panics: Mutex<Vec<String>>,
}

/// Panics on purpose. It bypasses the panic hook and has no message, so the audit lets it pass.
pub fn deliberate_panic() {
    panic::resume_unwind(Box::new(()));
}

impl<B: Backend> Rig<B> {
    pub fn new(builder: Builder<Job, B>) -> Self {
        Self::build(builder, None).unwrap()
    }

    /// A pool whose `nth` thread, counted from 0, fails to start.
    pub fn failing(
        builder: Builder<Job, B>,
        nth: usize,
        fault: SpawnFault,
    ) -> Result<Self, BuildError> {
        Self::build(builder, Some((nth, fault)))
    }

    fn build(
        builder: Builder<Job, B>,
        fault: Option<(usize, SpawnFault)>,
    ) -> Result<Self, BuildError> {
        let watch = Arc::new(Watch {
            running: Mutex::default(),
            exits: Mutex::default(),
            panics: Mutex::default(),
        });
        let (factory, hook) = (watch.clone(), watch.clone());
        let pool = builder
            .spawn_with(move |name, body| factory.spawn(name, body, fault))
            .on_panic(move |panic| {
                hook.panics
                    .lock()
                    .unwrap()
                    .extend(panic.message().map(str::to_owned))
            })
            .build()
            .inspect_err(|_| watch.assert_no_thread_runs())?;
        let (client, ledger) = (pool.client(), Ledger::default());
        let desk = Desk { client, ledger };
        Ok(Rig { desk, pool, watch })
    }

    /// A latch that opens when `threads` more of the pool's threads have ended.
    pub fn exits(&self, threads: usize) -> Latch<B> {
        let latch = Latch::new(threads);
        *self.watch.exits.lock().unwrap() = Some(latch.clone());
        latch
    }

    /// Joins the pool, and asserts that no thread outlives that call.
    pub fn join(&self) {
        self.pool.join().unwrap();
        self.watch.assert_no_thread_runs();
    }

    /// A second joiner, to run on another thread.
    pub fn joining(&self) -> impl FnOnce(&Desk<B>) + Send + use<B> {
        let watch = self.watch.clone();
        move |desk| {
            desk.join().unwrap();
            watch.assert_no_thread_runs();
        }
    }

    /// Starts a thread that stops the pool and joins it, whatever the others are in the middle of.
    pub fn stopper(&self, stop: Stop) -> Thread<(), B> {
        let join = self.joining();
        self.spawn("stopper", move |desk| {
            desk.stop(stop);
            join(desk);
        })
    }

    /// Joins and audits a pool that had no reason to drop a task.
    #[track_caller]
    pub fn finish(self) {
        self.finish_dropping(0);
    }

    /// Joins and audits: no thread is left, each task had one fate, each handle resolved, no
    /// assertion failed in a task, and just `dropped` tasks were dropped unrun.
    #[track_caller]
    pub fn finish_dropping(self, dropped: usize) {
        let fates = self.finish_with_fates();
        let found = fates.iter().filter(|&&fate| fate == Fate::Dropped).count();
        assert_eq!(found, dropped, "OneFate: the tasks ended as {fates:?}");
    }

    /// The same audit, but the caller judges the drops, from the fates in order of submission.
    #[must_use]
    #[track_caller]
    pub fn finish_with_fates(self) -> Vec<Fate> {
        self.join();
        self.drop_and_audit()
    }

    /// The same, with only the drop of the pool to end it.
    #[must_use]
    #[track_caller]
    pub fn drop_and_audit(self) -> Vec<Fate> {
        drop(self.pool);
        self.watch.assert_no_thread_runs();
        let panics = self.watch.panics.lock().unwrap().clone();
        assert!(panics.is_empty(), "a task panicked: {panics:?}");
        self.desk.ledger.audit()
    }
}

impl<B: Backend> Deref for Rig<B> {
    type Target = Desk<B>;

    fn deref(&self) -> &Desk<B> {
        &self.desk
    }
}

impl<B: Backend> Watch<B> {
    fn spawn(
        self: &Arc<Self>,
        name: String,
        body: Work,
        fault: Option<(usize, SpawnFault)>,
    ) -> io::Result<B::JoinHandle> {
        let mut all_running = self.running.lock().unwrap();
        let fault = fault.and_then(|(nth, fault)| (nth == all_running.len()).then_some(fault));
        let starts = !matches!(fault, Some(SpawnFault::Error));
        let running = Arc::new(sync::Mutex::new(starts));
        all_running.push(running.clone());
        drop(all_running);
        if !starts {
            return Err(io::Error::other("the scenario refused this thread"));
        }

        let watch = self.clone();
        let thread = move || {
            if fault.is_none() {
                body()
            } else {
                drop(body)
            }
            *running.lock() = false;
            let exits = watch.exits.lock().unwrap().clone();
            exits.inspect(|exits| exits.arrive());
        };
        B::spawn(name, Box::new(thread))
    }

    fn assert_no_thread_runs(&self) {
        let all_running = self.running.lock().unwrap().clone();
        for (nth, running) in all_running.iter().enumerate() {
            assert!(!*running.lock(), "thread {nth} outlived the pool's join");
        }
    }
}

//! Random calls on a pool, made from outside it and by its own tasks.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use fastrand::Rng;
use wakeproof::{Client, Handle, JoinError, Rejected, Request, Status, cancel_requested};

use crate::ledger::{Entry, Ledger, Promise, defuse, panic_quietly};
use crate::{CALLS, random_capacity, random_wait};

/// How many generations of tasks may make calls of their own.
const DEEPEST: u8 = 3;
const HOUR: Duration = Duration::from_secs(3600);

/// What the callers in one round share.
pub struct Round {
    pub pool: Client,
    pub ledger: Ledger,
    /// The greatest maximum that a resize may set.
    pub workers: usize,
    pub may_shut_down: bool,
    /// Set before any `shutdown_now`, and so before any task that it cancels is looked at.
    pub stopped: AtomicBool,
    /// Runs that the pool's statistics count and the ledger does not.
    pub repeats: AtomicU64,
    /// Runs that the ledger counts and the statistics do not.
    pub run_by_caller: AtomicU64,
    /// Handles that are looked at only when the round is over.
    pub kept: Mutex<Vec<(Arc<Entry>, Handle<()>)>>,
}

pub struct Caller {
    pub round: Arc<Round>,
    pub rng: Rng,
    pub depth: u8,
}

impl Round {
    /// Holds the ledger to what a handle says. A task with no handle left must run or be counted.
    pub fn note_status(&self, entry: &Entry, status: Status) {
        match status {
            Status::Completed | Status::Panicked => entry.promise(Promise::Ran),
            Status::Cancelled => {
                assert!(
                    !entry.has_run(),
                    "a task ran, and its handle says Cancelled"
                );
                if self.stopped.load(SeqCst) {
                    entry.promise(Promise::Optional);
                }
            }
            Status::Pending | Status::Running => panic!("a handle never resolved"),
        }
    }

    fn note_outcome(&self, entry: &Entry, outcome: Result<(), JoinError>) {
        let status = match outcome {
            Ok(()) => Status::Completed,
            Err(JoinError::Panicked(_)) => Status::Panicked,
            Err(JoinError::Cancelled) => Status::Cancelled,
        };
        self.note_status(entry, status);
    }
}

fn accepted<T, F>(entry: &Entry, submitted: Result<T, Rejected<F>>) -> Option<T> {
    let take_back = |refused| {
        entry.promise(Promise::HandedBack);
        defuse(refused);
    };
    submitted.map_err(take_back).ok()
}

impl Caller {
    pub fn call(&mut self) {
        match self.rng.u8(..100) {
            0..38 => self.execute(),
            38..42 => self.execute_async(),
            42..45 => self.use_a_scope(),
            45..77 => self.submit(),
            77..80 => self.use_a_task_set(),
            80..86 => self.use_a_set(),
            86..92 => self.schedule(),
            92..94 => self.schedule_every(),
            _ => self.control(),
        }
    }

    /// A task that may dawdle, make a call of its own, panic, or panic when dropped unrun.
    fn task(&mut self, promise: Promise) -> (Arc<Entry>, impl FnOnce() + Send + use<>) {
        let token = self.round.ledger.issue(self.rng.u8(..20) == 0);
        let entry = token.entry();
        entry.promise(promise);
        let mut inner = Caller {
            round: self.round.clone(),
            rng: self.rng.fork(),
            depth: self.depth + 1,
        };
        let task = move || {
            token.run();
            match inner.rng.u8(..100) {
                0..15 if inner.depth <= DEEPEST => inner.call(),
                15..20 => panic_quietly(),
                20..23 if !cancel_requested() => std::thread::sleep(random_wait(&mut inner.rng)),
                _ => {}
            }
        };
        (entry, task)
    }

    fn options<'a>(&mut self, pool: &'a Client) -> wakeproof::Task<'a> {
        let task = pool
            .task()
            .priority(self.rng.choice([-1, 0, 0, 0, 0, 1, 2]).unwrap());
        match self.rng.u8(..10) {
            0..2 => task.max_wait(random_wait(&mut self.rng)),
            2 => task.max_wait(Duration::MAX),
            _ => task,
        }
    }

    fn execute(&mut self) {
        let ((entry, task), round) = (self.task(Promise::Accepted), self.round.clone());
        accepted(&entry, self.options(&round.pool).execute(task));
    }

    /// Waits to the end, or gives up after one poll.
    fn execute_async(&mut self) {
        let ((entry, task), round) = (self.task(Promise::Accepted), self.round.clone());
        let mut future = Box::pin(round.pool.execute_async(task));
        let polled = match self.rng.bool() {
            true => Poll::Ready(pollster::block_on(future.as_mut())),
            false => future
                .as_mut()
                .poll(&mut Context::from_waker(Waker::noop())),
        };
        match polled {
            Poll::Ready(executed) => _ = accepted(&entry, executed),
            Poll::Pending => entry.promise(Promise::HandedBack),
        }
        defuse(future);
    }

    /// A scope that reports no failure has run every task that it accepted.
    fn use_a_scope(&mut self) {
        let (round, mut entries) = (self.round.clone(), Vec::new());
        let scoped = round.pool.scope(|scope| {
            for _ in 0..self.rng.usize(..5) {
                let (entry, task) = self.task(Promise::Optional);
                let submitted = match self.rng.bool() {
                    true => scope.execute(task),
                    false => scope.submit(task).map(drop),
                };
                entries.extend(accepted(&entry, submitted).map(|()| entry));
            }
        });
        for entry in entries {
            assert!(entry.has_ended(), "a task outlived its scope");
            assert!(entry.has_run() || scoped.is_err(), "a scope lost a task");
        }
    }

    /// Some members are joined, and the drop of the set cancels the rest.
    fn use_a_task_set(&mut self) {
        let mut set = self.round.pool.task_set();
        for _ in 0..self.rng.usize(..6) {
            let (entry, task) = self.task(Promise::Optional);
            let own = entry.clone();
            accepted(&entry, set.submit(move || (task(), own).1));
        }
        for _ in 0..self.rng.usize(..6) {
            let joined = match self.rng.u8(..3) {
                0 => set
                    .join_next_timeout(random_wait(&mut self.rng))
                    .unwrap_or(None),
                // A worker that blocked on a future could not run the member.
                1 if self.depth == 0 => pollster::block_on(set.join_next_async()),
                _ => set.join_next(),
            };
            if let Some(Ok(entry)) = joined {
                entry.promise(Promise::Ran);
            }
        }
    }

    fn submit(&mut self) {
        let ((entry, task), round) = (self.task(Promise::Accepted), self.round.clone());
        if let Some(handle) = accepted(&entry, self.options(&round.pool).submit(task)) {
            match self.rng.u8(..10) {
                0..3 => round.note_outcome(&entry, handle.join()),
                // With no handle to ask, `shutdown_now` could not be told from a loss.
                3 if !round.may_shut_down => drop(handle),
                _ => self.meddle(entry, handle),
            }
        }
    }

    fn meddle(&mut self, entry: Arc<Entry>, mut handle: Handle<()>) {
        match self.rng.u8(..8) {
            0..3 if handle.cancel() => entry.promise(Promise::Cancelled),
            3 => _ = handle.wait_timeout(random_wait(&mut self.rng)),
            4 => _ = std::pin::Pin::new(&mut handle).poll(&mut Context::from_waker(Waker::noop())),
            _ => {}
        }
        self.round.kept.lock().unwrap().push((entry, handle));
    }

    fn use_a_set(&mut self) {
        let (round, count) = (self.round.clone(), self.rng.usize(..6));
        let (kind, wanted) = (self.rng.u8(..3), self.rng.usize(..6));
        // A member may be refused or cancelled, and only `invoke_all` reports on every one.
        let mut entries = Vec::new();
        let tasks = (0..count).map(|_| {
            let (entry, task) = self.task(Promise::Optional);
            entries.push(entry);
            task
        });
        let outcomes = match kind {
            0 => round.pool.invoke_all(tasks),
            1 => round
                .pool
                .map(tasks, 3, |task| task())
                .take(wanted)
                .collect(),
            _ => {
                let entrants = tasks.enumerate().map(|(index, task)| {
                    move || {
                        task();
                        (index >= wanted).then_some(index)
                    }
                });
                if let Ok(Some(winner)) = round.pool.invoke_any(entrants) {
                    entries[winner].promise(Promise::Ran);
                }
                return;
            }
        };
        for (entry, outcome) in entries.iter().zip(outcomes) {
            round.note_outcome(entry, outcome);
        }
    }

    /// A timer is cancelled by any shutdown, and by a lack of threads.
    fn schedule(&mut self) {
        let (entry, task) = self.task(Promise::Optional);
        let pool = self.round.pool.clone();
        let delay = if self.rng.u8(..5) == 0 {
            HOUR
        } else {
            random_wait(&mut self.rng)
        };
        if let Some(handle) = accepted(&entry, self.options(&pool).delay(delay).submit(task)) {
            self.meddle(entry, handle);
        }
    }

    fn schedule_every(&mut self) {
        let ((entry, task), round) = (self.task(Promise::Optional), self.round.clone());
        let mut first = Some(task);
        let repeat = move || match first.take() {
            Some(task) => task(),
            None => _ = round.repeats.fetch_add(1, SeqCst),
        };
        let scheduled = self
            .round
            .pool
            .schedule_every(random_wait(&mut self.rng), repeat);
        if let Some(handle) = accepted(&entry, scheduled) {
            handle.wait_timeout(2 * random_wait(&mut self.rng));
            handle.cancel();
        }
    }

    fn control(&mut self) {
        let (round, rng) = (&self.round, &mut self.rng);
        match rng.u8(..20) {
            0..6 => {
                let max = rng.usize(1..=round.workers);
                // It fails when a spawn does, and the pool must carry on.
                drop(round.pool.resize(rng.usize(..=max), max));
            }
            6..10 => round.pool.set_capacity(random_capacity(rng)),
            10 => _ = round.pool.wait_idle(),
            _ if round.may_shut_down && rng.usize(..CALLS / 25) == 0 => match rng.u8(..3) {
                0 => round.pool.shutdown(),
                1 => _ = round.pool.join_timeout(random_wait(rng)),
                _ => self.shut_down_now(),
            },
            _ => {
                let stats = round.pool.stats();
                assert!(stats.active <= stats.threads && stats.largest <= round.workers);
            }
        }
    }

    /// Runs what comes back, so that the ledger can insist on every task without a handle.
    fn shut_down_now(&self) {
        self.round.stopped.store(true, SeqCst);
        for job in self.round.pool.shutdown_now() {
            self.round.run_by_caller.fetch_add(1, SeqCst);
            drop(std::panic::catch_unwind(std::panic::AssertUnwindSafe(
                || job.execute(),
            )));
        }
    }
}

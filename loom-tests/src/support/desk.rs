//! A pool's client that enters every submission in the ledger.

use std::ops::Deref;
use std::time::Duration;

use wakeproof::generic::{Client, Handle, Task};
use wakeproof::{Backend, Job, JoinError, Reason, Rejected, Status};

use super::latch::Latch;
use super::ledger::{Ledger, Work};
use super::thread::{Thread, spawn};

/// Shadows the client's submitting calls. The rest are reached through `Deref`.
pub struct Desk<B: Backend> {
    pub(super) client: Client<Job, B>,
    pub(super) ledger: Ledger,
}

/// A handle that must be joined before the rig is finished.
#[must_use = "every handle must be seen to resolve"]
pub struct Promise<B: Backend> {
    pub handle: Handle<(), B>,
    id: usize,
    ledger: Ledger,
}

/// A way to shut a pool down.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    Graceful,
    Now,
}

impl Stop {
    pub const BOTH: [Stop; 2] = [Stop::Graceful, Stop::Now];
}

impl<B: Backend> Desk<B> {
    pub fn execute(&self, body: impl FnOnce() + Send + 'static) -> Result<(), Reason> {
        self.offer(Box::new(body), |work| self.client.execute(work))
    }

    pub fn try_execute(&self, body: impl FnOnce() + Send + 'static) -> Result<(), Reason> {
        self.offer(Box::new(body), |work| self.client.try_execute(work))
    }

    /// `execute`, with options from `task()`.
    pub fn execute_as(
        &self,
        task: Task<'_, Job, B>,
        body: impl FnOnce() + Send + 'static,
    ) -> Result<(), Reason> {
        self.offer(Box::new(body), |work| task.execute(work))
    }

    pub fn submit(&self, body: impl FnOnce() + Send + 'static) -> Result<Promise<B>, Reason> {
        self.promise(Box::new(body), |work| self.client.submit(work))
    }

    pub fn schedule(
        &self,
        delay: Duration,
        body: impl FnOnce() + Send + 'static,
    ) -> Result<Promise<B>, Reason> {
        self.promise(Box::new(body), |work| self.client.schedule(delay, work))
    }

    /// Enters a task that the scenario submits by some other call.
    pub fn tracked(&self, body: impl FnOnce() + Send + 'static) -> Work {
        self.ledger.track(Box::new(body)).1
    }

    /// Enters a member of a task set, which returns `value`.
    pub fn returning<T: Send>(&self, value: T) -> impl FnOnce() -> T + Send + use<B, T> {
        let work = self.tracked(|| ());
        move || {
            work();
            value
        }
    }

    pub fn stop(&self, how: Stop) {
        match how {
            Stop::Graceful => self.client.shutdown(),
            Stop::Now => self.ledger.reclaim(self.client.shutdown_now()),
        }
    }

    /// Fills a pool of one worker. It stays full until the latch that this returns is opened.
    pub fn fill(&self, capacity: usize) -> Latch<B> {
        let release = Latch::new(1);
        self.execute(release.waiting()).unwrap();
        (0..capacity).for_each(|_| self.execute(|| ()).unwrap());
        release
    }

    /// Starts a thread that uses the pool.
    #[track_caller]
    pub fn spawn<T: Send + 'static>(
        &self,
        name: &str,
        body: impl FnOnce(&Self) -> T + Send + 'static,
    ) -> Thread<T, B> {
        spawn(name, self.with(body))
    }

    /// A task that uses the pool.
    pub fn with<T, F: FnOnce(&Self) -> T + Send>(
        &self,
        body: F,
    ) -> impl FnOnce() -> T + Send + use<B, T, F> {
        let desk = Desk {
            client: self.client.clone(),
            ledger: self.ledger.clone(),
        };
        move || body(&desk)
    }

    fn offer(
        &self,
        body: Work,
        submit: impl FnOnce(Work) -> Result<(), Rejected<Work>>,
    ) -> Result<(), Reason> {
        submit(self.ledger.track(body).1).map_err(|rejected| self.refused(rejected))
    }

    fn promise(
        &self,
        body: Work,
        submit: impl FnOnce(Work) -> Result<Handle<(), B>, Rejected<Work>>,
    ) -> Result<Promise<B>, Reason> {
        let (id, work) = self.ledger.track(body);
        let handle = submit(work).map_err(|rejected| self.refused(rejected))?;
        self.ledger.note_handle(id);
        let ledger = self.ledger.clone();
        Ok(Promise { handle, id, ledger })
    }

    /// Enters a refusal.
    pub fn refused(&self, rejected: Rejected<Work>) -> Reason {
        let reason = rejected.reason();
        self.ledger.reclaim(rejected);
        reason
    }
}

impl<B: Backend> Deref for Desk<B> {
    type Target = Client<Job, B>;

    fn deref(&self) -> &Self::Target {
        &self.client
    }
}

impl<B: Backend> Promise<B> {
    /// Waits for the handle, and says how it resolved.
    pub fn join(self) -> Status {
        self.resolve(Handle::join)
    }

    /// The same, with another way to wait.
    pub fn resolve(self, wait: impl FnOnce(Handle<(), B>) -> Result<(), JoinError>) -> Status {
        let status = match wait(self.handle) {
            Ok(()) => Status::Completed,
            Err(JoinError::Panicked(_)) => Status::Panicked,
            Err(JoinError::Cancelled) => Status::Cancelled,
        };
        self.ledger.note_resolution(self.id, status);
        status
    }
}

//! The one allocation that a task and its handle share.
//!
//! Whoever takes the work out of the cell, under its lock, decides the task's fate: a worker runs
//! it, or a cancel drops it. The job in the queue is only a pointer to the cell.

use std::sync::{Arc, Weak};
use std::task::{Poll, Waker};

use super::watched::{Locked, Watched};
use super::{JoinError, Status};
use crate::job::{Cause, Home, Outcome, Tracked};
use crate::panic::{Panic, catch, contain, discard};
use crate::pool::{is_worker, with_task_signal};
use crate::store::Ticket;
use crate::sync::{Backend, Deadline, Signal};

type TaskResult<T> = Result<T, JoinError>;

/// What a cell runs. It is run by reference and dropped afterwards, never while unwinding.
pub(super) trait Work: Send + 'static {
    type Output: Send + 'static;

    /// Whether it runs again and again, so that a cancel can end it in the middle of a run.
    const PERIODIC: bool = false;

    /// Runs once. `None` means that there is more to come.
    fn run(&mut self) -> Option<Self::Output>;

    /// Asks for another run, after one has ended or was evicted. Called under the cell's lock.
    fn rearm(&mut self) -> bool {
        false
    }
}

impl<F: FnOnce() -> T + Send + 'static, T: Send + 'static> Work for Option<F> {
    type Output = T;

    #[inline]
    fn run(&mut self) -> Option<T> {
        self.take().map(|f| f())
    }
}

/// What a handle needs of a cell, whatever its work is.
pub(super) trait Joinable<T>: Tracked {
    fn status(&self) -> Status;
    fn wait(&self, deadline: Deadline) -> bool;
    /// Runs the task if it is queued on the pool that this thread works for.
    fn help(&self);
    /// Waits for the result, helping if it can, and takes it.
    fn join(&self) -> Option<TaskResult<T>>;
    fn poll(&self, waker: &Waker) -> Poll<Option<TaskResult<T>>>;
    /// The handle is being dropped.
    fn detach(&self);
}

pub(super) struct Cell<W: Work, B: Backend>(Watched<Progress<W>, B>);

struct Progress<W: Work> {
    status: Status,
    /// There exactly while the status is `Pending`.
    work: Option<W>,
    result: Option<TaskResult<W::Output>>,
    home: Weak<dyn Home>,
    /// Its place in the home's queue, from when it is queued until it starts.
    ticket: Option<Ticket>,
    waker: Option<Waker>,
    cancel_requested: bool,
    /// A cancel or a panic has ended a periodic task during this run.
    last_run: bool,
    detached: bool,
}

impl<W: Work> Progress<W> {
    /// Sets the final status. Gives the result back if no handle is left to take it.
    #[inline(always)]
    fn record(&mut self, result: TaskResult<W::Output>) -> Option<TaskResult<W::Output>> {
        self.status = match result {
            Ok(_) => Status::Completed,
            Err(JoinError::Panicked(_)) => Status::Panicked,
            Err(JoinError::Cancelled) => Status::Cancelled,
        };
        if self.detached {
            return Some(result);
        }
        self.result = Some(result);
        None
    }
}

impl<W: Work, B: Backend> Cell<W, B> {
    #[inline]
    pub(super) fn new(work: W, home: &Weak<dyn Home>, ticket: Option<Ticket>) -> Arc<Self> {
        // Unlike `Arc::new`, this writes the fields straight into the allocation.
        Arc::new_cyclic(|_| {
            Cell(Watched::new(Progress {
                status: Status::Pending,
                work: Some(work),
                result: None,
                home: home.clone(),
                ticket,
                waker: None,
                cancel_requested: false,
                last_run: false,
                detached: false,
            }))
        })
    }

    /// Takes back the work of a task that was refused, and that nobody else has seen.
    pub(super) fn reclaim(&self) -> W {
        (self.0.lock().work.take()).expect("a refused task has not run")
    }

    /// Gives the task its final status, unlocks, and wakes whoever waits.
    #[inline(always)] // Passing the result through memory costs more than the rest.
    fn resolve(mut progress: Locked<Progress<W>, B>, result: TaskResult<W::Output>) {
        let unwanted = progress.record(result);
        Self::announce(progress);
        discard(unwanted);
    }

    #[inline(always)]
    fn announce(mut progress: Locked<Progress<W>, B>) {
        let waker = progress.waker.take();
        progress.publish();
        if let Some(waker) = waker {
            contain(|| waker.wake());
        }
    }

    /// Tells `on_panic`, or else the home's hook, of the panic that has ended the task.
    #[cold]
    fn report(&self, panic: &Panic, on_panic: Option<&dyn Fn(&Panic)>) {
        let mut progress = self.0.lock();
        progress.last_run = true;
        let home = progress.home.clone();
        drop(progress);
        match on_panic {
            Some(on_panic) => on_panic(panic),
            None => _ = home.upgrade().inspect(|home| home.report(panic)),
        }
    }

    /// After a periodic run: sets the next one, or ends the task.
    fn repeat(&self, mut work: W) {
        let mut progress = self.0.lock();
        if !progress.last_run && work.rearm() {
            (progress.status, progress.work) = (Status::Pending, Some(work));
            return;
        }
        // If nobody has ended it, then a shutdown is about to. Only one of us may count that.
        let uncounted = !std::mem::replace(&mut progress.last_run, true);
        let home = progress.home.clone();
        drop(progress);
        if uncounted {
            release(&home, None);
        }
        discard(work);
        Self::resolve(self.0.lock(), Err(JoinError::Cancelled));
    }

    /// Runs the task, and unlocks, if it is queued on the pool that this thread works for.
    fn run_if_queued(progress: Locked<Progress<W>, B>) {
        let (home, ticket) = (progress.home.clone(), progress.ticket);
        drop(progress);
        if let Some((ticket, home)) = ticket.zip(home.upgrade()) {
            home.run_if_queued(ticket);
        }
    }
}

fn release(home: &Weak<dyn Home>, ticket: Option<Ticket>) {
    if let Some(home) = home.upgrade() {
        home.release(ticket);
    }
}

impl<W: Work, B: Backend> Tracked for Cell<W, B> {
    fn run(self: Arc<Self>, on_panic: Option<&dyn Fn(&Panic)>) -> Outcome {
        let mut progress = self.0.lock();
        let Some(mut work) = progress.work.take() else {
            return Outcome::Skipped;
        };
        (progress.status, progress.ticket) = (Status::Running, None);
        drop(progress);

        let ran = with_task_signal::<B, _>(self.clone(), || catch(|| work.run()));
        let (result, outcome) = match ran {
            Ok(Some(value)) => (Ok(value), Outcome::Completed),
            Ok(None) => {
                self.repeat(work);
                return Outcome::Completed;
            }
            Err(panic) => {
                self.report(&panic, on_panic);
                (Err(JoinError::Panicked(panic)), Outcome::Panicked)
            }
        };
        discard(work);
        Self::resolve(self.0.lock(), result);
        outcome
    }

    fn abandon(&self) {
        let mut progress = self.0.lock();
        progress.ticket = None;
        if progress.work.as_mut().is_none_or(Work::rearm) {
            return;
        }
        let work = progress.work.take();
        Self::resolve(progress, Err(JoinError::Cancelled));
        discard(work);
    }

    fn cancel(&self, cause: Cause) -> bool {
        let mut progress = self.0.lock();
        if cause == Cause::TimersEnd && !W::PERIODIC && progress.ticket.is_some() {
            return false;
        }
        let (home, ticket) = (progress.home.clone(), progress.ticket.take());
        let work = progress.work.take();
        let ended = if work.is_some() {
            progress.record(Err(JoinError::Cancelled));
            true
        } else {
            let running = progress.status == Status::Running;
            progress.cancel_requested |= running && cause == Cause::Asked;
            let ended = running && W::PERIODIC && !progress.last_run;
            progress.last_run |= ended;
            ended
        };
        drop(progress);
        if ended {
            release(&home, ticket);
        }
        if work.is_some() {
            // Only now, so that whoever is woken finds the place free.
            Self::announce(self.0.lock());
        }
        discard(work);
        ended
    }

    fn is_cancelled(&self) -> bool {
        self.status() == Status::Cancelled
    }

    fn seat(&self, home: &Weak<dyn Home>, ticket: Ticket) -> bool {
        let mut progress = self.0.lock();
        if progress.status != Status::Pending {
            return false;
        }
        if !progress.home.ptr_eq(home) {
            progress.home = home.clone();
        }
        progress.ticket = Some(ticket);
        // A worker that is joining a timer can now run it.
        progress.publish();
        true
    }
}

impl<W: Work, B: Backend> Signal for Cell<W, B> {
    fn is_raised(&self) -> bool {
        self.0.lock().cancel_requested
    }
}

impl<W: Work, B: Backend> Joinable<W::Output> for Cell<W, B> {
    fn status(&self) -> Status {
        self.0.lock().status
    }

    fn wait(&self, deadline: Deadline) -> bool {
        let resolved = |progress: &Progress<W>| progress.status.is_resolved();
        resolved(&self.0.wait_until(deadline, resolved))
    }

    fn help(&self) {
        Self::run_if_queued(self.0.lock());
    }

    fn join(&self) -> Option<TaskResult<W::Output>> {
        let may_help = is_worker::<B>();
        let mut tried = None;
        loop {
            let mut progress = self.0.wait_until(Deadline::Never, |progress| {
                progress.status.is_resolved()
                    || may_help && progress.ticket.is_some() && progress.ticket != tried
            });
            if progress.status.is_resolved() {
                return progress.result.take();
            }
            tried = progress.ticket;
            Self::run_if_queued(progress);
        }
    }

    fn poll(&self, waker: &Waker) -> Poll<Option<TaskResult<W::Output>>> {
        // Cloning and dropping a waker is the user's code, so both happen outside the lock.
        let mut spare = Some(waker.clone());
        let mut progress = self.0.lock();
        if progress.status.is_resolved() {
            return Poll::Ready(progress.result.take());
        }
        std::mem::swap(&mut progress.waker, &mut spare);
        Poll::Pending
    }

    fn detach(&self) {
        let mut progress = self.0.lock();
        progress.detached = true;
        let held = (progress.result.take(), progress.waker.take());
        drop(progress);
        drop(held);
    }
}

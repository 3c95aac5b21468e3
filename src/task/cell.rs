//! The one allocation that a task and its handle share.
//!
//! Whoever takes the work out of the cell, under its lock, decides the task's fate: a worker runs
//! it, or a cancel drops it. The job in the queue is only a pointer to the cell.

use std::any::Any;
use std::sync::{Arc, Weak};
use std::task::{Poll, Waker};

use super::work::{Boxed, Holds, Work, is_bulky};
use super::{AfterRun, Cancellation, JoinError, Status, TaskState};
use crate::job::{Cancelled, Cause, OwningPool, RunResult, Runner, Ticket, Tracked};
use crate::kernel::{Backend, Deadline, Signal, contain, discard};
use crate::panic::{Panic, catch};
use crate::pool::{is_worker, with_task_signal};
use crate::sync::{Locked, Watched};

pub(super) type TaskResult<T> = Result<T, JoinError>;

/// What a handle needs of a cell, whatever its work and its result are.
pub(super) trait Awaited: Tracked {
    fn status(&self) -> Status;
    fn wait(&self, deadline: Deadline) -> bool;
    /// Runs the task if it is queued on the pool that this thread works for. True if so.
    fn help(&self) -> bool;
    /// The handle is being dropped.
    fn detach(&self);
    /// False once the task has returned, or its failure has been taken.
    fn may_fail_unjoined(&self) -> bool;
}

/// The calls that take the result. They give `None` if it has been taken.
pub(super) trait Joinable<T>: Awaited {
    /// Waits for the result, helping if it can.
    fn join(&self) -> Option<TaskResult<T>>;
    fn poll(&self, waker: &Waker) -> Poll<Option<TaskResult<T>>>;
}

pub(super) struct Cell<W: Work, B: Backend>(Watched<Progress<W>, B>);

struct Progress<W: Work> {
    state: TaskState,
    is_detached: bool,
    /// There exactly while the status is `Pending`.
    work: Option<W>,
    result: Option<TaskResult<W::Output>>,
    pool: Weak<dyn OwningPool>,
    /// Its place in that pool's queue, from when it is queued until it starts.
    ticket: Option<Ticket>,
    waker: Option<Waker>,
}

/// What is left to do for a task that has resolved, once no lock is held.
struct Leftovers<W: Work> {
    waker: Option<Waker>,
    work: Option<W>,
    /// The result, if no handle is left to take it.
    result: Option<TaskResult<W::Output>>,
}

impl<W: Work> Leftovers<W> {
    #[inline(always)]
    fn dispose(self) {
        if let Some(waker) = self.waker {
            contain(|| waker.wake());
        }
        discard(self.work);
        discard(self.result);
    }
}

/// A cell for a task that is not yet queued.
pub(super) fn new_cell<W: Work, B: Backend>(
    work: W,
    pool: &Weak<dyn OwningPool>,
) -> Arc<dyn Joinable<W::Output>> {
    if const { is_bulky::<W>() } {
        Cell::<_, B>::new(Boxed(Box::new(work)), pool, None)
    } else {
        Cell::<_, B>::new(work, pool, None)
    }
}

impl<W: Work, B: Backend> Cell<W, B> {
    #[inline]
    pub(super) fn new(work: W, pool: &Weak<dyn OwningPool>, ticket: Option<Ticket>) -> Arc<Self> {
        // Unlike `Arc::new`, this writes the fields straight into the allocation.
        Arc::new_cyclic(|_| {
            Cell(Watched::new(Progress {
                state: TaskState::NEW,
                is_detached: false,
                work: Some(work),
                result: None,
                pool: pool.clone(),
                ticket,
                waker: None,
            }))
        })
    }

    /// Stores the result of a task whose status is final, unlocks, and wakes the threads that wait.
    #[inline(always)] // Passing the result through memory costs more than the rest.
    fn publish(
        mut progress: Locked<Progress<W>, B>,
        result: TaskResult<W::Output>,
    ) -> Leftovers<W> {
        let mut result = Some(result);
        if !progress.is_detached {
            progress.result = result.take();
        }
        let (waker, work) = (progress.waker.take(), progress.work.take());
        progress.publish();
        Leftovers {
            waker,
            work,
            result,
        }
    }

    fn owning_pool(progress: Locked<Progress<W>, B>) -> Option<Arc<dyn OwningPool>> {
        progress.pool.upgrade()
    }

    /// Tells the runner, or else the owning pool, of the panic that has ended the task.
    #[cold]
    fn report(&self, panic: &Panic, runner: Option<&dyn Runner>) {
        let mut progress = self.0.lock();
        progress.state.note_panic();
        let pool = Self::owning_pool(progress);
        runner
            .or(pool.as_deref().map(|pool| pool as _))
            .inspect(|to| to.report(panic));
    }

    /// After a periodic run: sets the next one, or else gives the work back to be dropped.
    fn repeat(&self, mut work: W) -> Option<W> {
        let mut progress = self.0.lock();
        match progress.state.after_run(|| work.rearm()) {
            AfterRun::Rearmed => return progress.work.replace(work),
            AfterRun::Cancelled => {}
            AfterRun::Closed => {
                let pool = Self::owning_pool(progress);
                pool.inspect(|pool| pool.cancel(&mut || Some(Cancelled(None))));
            }
        }
        Some(work)
    }

    /// Runs the task, and unlocks, if it is queued on the pool that this thread works for.
    fn run_if_queued(progress: Locked<Progress<W>, B>) -> bool {
        let Some(ticket) = progress.ticket else {
            return false;
        };
        Self::owning_pool(progress).is_some_and(|pool| pool.help(ticket))
    }

    /// Cancels the task under the locks of `pool`. `None` if it has moved to another meanwhile.
    fn cancel_in(&self, pool: &Weak<dyn OwningPool>, cause: Cause) -> Option<bool> {
        let (mut ended, mut leftovers) = (None, None);
        let mut cancel = || {
            let mut progress = self.0.lock();
            progress.pool.ptr_eq(pool).then_some(())?;
            let is_queued = progress.ticket.is_some();
            let cancellation = progress.state.cancel(cause, W::PERIODIC, is_queued);
            ended
                .insert(cancellation != Cancellation::Refused)
                .then_some(())?;
            let ticket = progress.ticket.take();
            if cancellation == Cancellation::Resolved {
                leftovers = Some(Self::publish(progress, Err(JoinError::Cancelled)));
            }
            Some(Cancelled(ticket))
        };
        match pool.upgrade() {
            Some(pool) => pool.cancel(&mut cancel),
            None => drop(cancel()),
        }
        if let Some(leftovers) = leftovers {
            leftovers.dispose();
        }
        ended
    }
}

impl<W: Work, B: Backend> Tracked for Cell<W, B> {
    fn run(self: Arc<Self>, runner: Option<&dyn Runner>) -> RunResult {
        let mut progress = self.0.lock();
        if !progress.state.start() {
            return RunResult::Skipped;
        }
        let mut work = progress.work.take().expect("a pending task has its work");
        progress.ticket = None;
        drop(progress);

        let (ran, lent) = with_task_signal::<B, _>(self, || catch(|| work.run()));
        let cell = (lent as Arc<dyn Any + Send + Sync>).downcast::<Self>();
        let cell = cell.expect("it is the same cell");
        let (result, status) = match ran {
            Ok(Some(value)) => (Ok(value), Status::Completed),
            Ok(None) => match cell.repeat(work) {
                None => return RunResult::Completed,
                Some(ended) => {
                    work = ended;
                    (Err(JoinError::Cancelled), Status::Cancelled)
                }
            },
            Err(panic) => {
                cell.report(&panic, runner);
                (Err(JoinError::Panicked(panic)), Status::Panicked)
            }
        };
        discard(work);
        runner.inspect(|runner| runner.before_resolve());
        let mut progress = cell.0.lock();
        progress.state.resolve(status);
        Self::publish(progress, result).dispose();
        match status {
            Status::Panicked => RunResult::Panicked,
            _ => RunResult::Completed,
        }
    }

    fn abandon(&self) {
        let mut locked = self.0.lock();
        let progress = &mut *locked;
        progress.ticket = None;
        if progress
            .state
            .abandon(|| progress.work.as_mut().is_some_and(Work::rearm))
        {
            Self::publish(locked, Err(JoinError::Cancelled)).dispose();
        }
    }

    fn cancel(&self, cause: Cause) -> bool {
        loop {
            let mut progress = self.0.lock();
            // A cancel that does not end the task has nothing to tell its pool.
            let mut state = progress.state;
            if state.cancel(cause, W::PERIODIC, progress.ticket.is_some()) == Cancellation::Refused
            {
                progress.state = state;
                return false;
            }
            let pool = progress.pool.clone();
            drop(progress);
            if let Some(ended) = self.cancel_in(&pool, cause) {
                return ended;
            }
        }
    }

    fn mark_queued(&self, pool: &Weak<dyn OwningPool>, ticket: Ticket) -> bool {
        let mut progress = self.0.lock();
        if progress.state.status != Status::Pending {
            return false;
        }
        if !progress.pool.ptr_eq(pool) {
            progress.pool = pool.clone();
        }
        progress.ticket = Some(ticket);
        // A worker that is joining a timer can now run it.
        progress.publish();
        true
    }
}

impl<W: Work, B: Backend> Signal for Cell<W, B> {
    fn is_raised(&self) -> bool {
        self.0.lock().state.is_cancel_requested
    }
}

impl<W: Work> Progress<W> {
    fn is_resolved(&self) -> bool {
        self.state.status.is_resolved()
    }

    #[inline]
    fn take_result<T>(&mut self) -> Option<TaskResult<T>>
    where
        W::Output: Holds<T>,
    {
        Some(self.result.take()?.map(Holds::into_value))
    }
}

impl<W: Work, B: Backend> Awaited for Cell<W, B> {
    fn status(&self) -> Status {
        self.0.lock().state.status
    }

    fn wait(&self, deadline: Deadline) -> bool {
        self.0
            .wait_until(deadline, Progress::is_resolved)
            .is_resolved()
    }

    fn help(&self) -> bool {
        Self::run_if_queued(self.0.lock())
    }

    fn detach(&self) {
        let mut progress = self.0.lock();
        progress.is_detached = true;
        let held = (progress.result.take(), progress.waker.take());
        drop(progress);
        drop(held);
    }

    fn may_fail_unjoined(&self) -> bool {
        let progress = self.0.lock();
        !progress.is_resolved() || matches!(progress.result, Some(Err(_)))
    }
}

impl<T, W: Work<Output: Holds<T>>, B: Backend> Joinable<T> for Cell<W, B> {
    fn join(&self) -> Option<TaskResult<T>> {
        let may_help = is_worker::<B>();
        let mut tried = None;
        loop {
            let mut progress = self.0.wait_until(Deadline::Never, |progress| {
                progress.is_resolved()
                    || may_help && progress.ticket.is_some() && progress.ticket != tried
            });
            if progress.is_resolved() {
                return progress.take_result();
            }
            tried = progress.ticket;
            Self::run_if_queued(progress);
        }
    }

    fn poll(&self, waker: &Waker) -> Poll<Option<TaskResult<T>>> {
        // Cloning and dropping a waker is the user's code, so both happen outside the lock.
        let mut spare = Some(waker.clone());
        let mut progress = self.0.lock();
        if progress.is_resolved() {
            return Poll::Ready(progress.take_result());
        }
        std::mem::swap(&mut progress.waker, &mut spare);
        Poll::Pending
    }
}

//! Resizing a pool, waiting for it, and ending it.

use std::time::Duration;

use super::builder::check_threads;
use super::store::Hand;
use super::{BuildError, Client, WaitError, context};
use crate::job::{Cause, Request, is_member, tracked_in};
use crate::kernel::{Backend, Call, Deadline, Outcome, Phase, discard};

impl<R: Request, B: Backend> Client<R, B> {
    /// Changes the core and maximum number of workers. Growing frees blocked submitters, and starts
    /// the threads that the growth rule wants for the tasks already there. Workers above a lowered
    /// maximum end after their current task. After a shutdown it does nothing.
    ///
    /// # Errors
    /// `InvalidThreads` changes nothing. After `Spawn` the new limits stay.
    ///
    /// ```
    /// let pool = wakeproof::Pool::fixed(1)?;
    /// pool.resize(2, 4)?;
    /// assert!(pool.resize(5, 4).is_err());
    /// assert_eq!(pool.stats().core_threads, 2);
    /// # Ok::<(), wakeproof::BuildError>(())
    /// ```
    pub fn resize(&self, core: usize, max: usize) -> Result<(), BuildError> {
        check_threads(core, max)?;
        let pool = &self.shared;
        let mut growing = pool.growth.lock();
        if pool.control(Call::Resize(core as u64, max as u64)) == Outcome::Done {
            pool.catch_up(&mut growing).map_err(BuildError::Spawn)?;
        }
        Ok(())
    }

    /// Changes how many tasks may wait; `usize::MAX` means unbounded. Lowering it drops nothing.
    ///
    /// ```
    /// let pool = wakeproof::Pool::fixed(1)?;
    /// pool.set_capacity(10);
    /// assert_eq!(pool.stats().capacity, Some(10));
    /// # Ok::<(), wakeproof::BuildError>(())
    /// ```
    pub fn set_capacity(&self, tasks: usize) {
        let pool = &self.shared;
        let mut growing = pool.growth.lock();
        pool.control(Call::SetCapacity(tasks as u64));
        // Under `QueueFirst` a smaller queue can call for more threads. If one does not start, the
        // workers that are alive still run every task.
        drop(pool.catch_up(&mut growing));
    }

    /// Whether the pool has been told to shut down. A task that resubmits itself checks this.
    ///
    /// ```
    /// let pool = wakeproof::Pool::fixed(1)?;
    /// pool.shutdown();
    /// assert!(pool.is_shutdown());
    /// # Ok::<(), wakeproof::BuildError>(())
    /// ```
    #[must_use]
    pub fn is_shutdown(&self) -> bool {
        self.shared.monitor.with_intake(|counts, _| counts.phase) != Phase::Open
    }

    /// Whether the pool is shut down and its last task has ended. It never blocks. Threads may still
    /// be exiting: [`join`](Self::join) waits for that too.
    ///
    /// ```
    /// let pool = wakeproof::Pool::fixed(1)?;
    /// assert!(!pool.is_terminated());
    /// pool.join()?;
    /// assert!(pool.is_terminated());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[must_use]
    pub fn is_terminated(&self) -> bool {
        (self.shared.monitor).with_intake(|counts, _| counts.is_terminated())
    }

    /// Waits until the pool has, for an instant, no task queued and no busy worker. It ignores
    /// timers that are not yet queued, and leaves the pool open.
    ///
    /// # Errors
    /// `FromWorker` on one of the pool's own threads.
    ///
    /// ```
    /// let pool = wakeproof::Pool::fixed(2)?;
    /// pool.execute(|| ())?;
    /// pool.wait_idle()?;
    /// assert_eq!(pool.stats().completed, 1);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn wait_idle(&self) -> Result<(), WaitError> {
        self.check_outsider()?;
        self.shared.wait(Call::WaitIdle(None), Deadline::Never);
        Ok(())
    }

    /// [`wait_idle`](Self::wait_idle) that also waits for each one-off timer to run or be cancelled,
    /// and for what those submit or schedule in turn. It does not wait for periodic tasks to end.
    ///
    /// # Errors
    /// `FromWorker` on one of the pool's own threads.
    ///
    /// ```
    /// let pool = wakeproof::Pool::fixed(1)?;
    /// let retry = pool.schedule(std::time::Duration::from_millis(5), || ())?;
    /// pool.drain()?;
    /// assert_eq!(retry.status(), wakeproof::Status::Completed);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn drain(&self) -> Result<(), WaitError> {
        self.check_outsider()?;
        let timers = &self.shared.timers;
        // If no timer was made in between, there was none at the instant when the pool was idle.
        loop {
            let made = timers.wait_for_one_offs();
            self.wait_idle()?;
            if timers.one_offs_made() == made {
                return Ok(());
            }
        }
    }

    /// Begins a graceful end, and does not wait for it. Queued tasks still run; timers not yet
    /// queued and all periodic tasks are cancelled. New and blocked submissions get `ShutDown`,
    /// except those made on the pool's own workers: accepted work includes its subtasks. A worker
    /// no longer waits for room then, so a finite `max_wait` gives it `Full` at once.
    ///
    /// ```
    /// let pool = wakeproof::Pool::fixed(1)?;
    /// let accepted = pool.submit(|| 7)?;
    /// pool.shutdown();
    /// assert!(pool.execute(|| ()).is_err());
    /// assert_eq!(accepted.join()?, 7);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn shutdown(&self) {
        self.shared.control(Call::ShutDown);
        self.shared.timers.close(Cause::TimersEnd);
    }

    /// Refuses every submission, empties the queue and sets
    /// [`cancel_requested`](crate::cancel_requested) in running tasks. It does not wait. Tasks with
    /// a handle, and those of a set or a scope, are cancelled. The others are returned, in the order
    /// they would have started.
    ///
    /// ```
    /// let pool = wakeproof::Pool::fixed(1)?;
    /// let (started, start) = wakeproof::bounded(0);
    /// pool.execute(move || {
    ///     started.send(()).unwrap();
    ///     while !wakeproof::cancel_requested() {
    ///         std::thread::yield_now();
    ///     }
    /// })?;
    /// start.recv()?;
    /// pool.execute(|| unreachable!())?;
    /// assert_eq!(pool.shutdown_now().len(), 1);
    /// pool.join()?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[must_use = "these tasks were accepted and will never run"]
    pub fn shutdown_now(&self) -> Vec<R> {
        let pool = &self.shared;
        let mut hand = Hand::empty();
        // In the same round, so that a task sees the refusals and the request to stop together.
        let request_stop = |_, _: &_, _: &mut _| pool.stopping.set(true);
        pool.monitor
            .enter()
            .once((Call::Abort, &mut hand), request_stop);
        pool.timers.close(Cause::TimersEnd);
        let mut requests: Vec<R> = hand.taken.into_iter().map(|task| task.request).collect();
        requests.retain_mut(|request| {
            let task = tracked_in(request).and_then(Option::take);
            task.map(|task| task.cancel(Cause::Pool)).is_none()
        });
        // A task with a handle was counted by whoever cancelled it.
        let uncounted = requests.len() as u64;
        pool.monitor
            .with_intake(|_, state| state.tally.cancelled += uncounted);
        (requests.extract_if(.., |request| is_member(request))).for_each(discard);
        requests
    }

    /// Calls [`shutdown`](Self::shutdown), then waits until every thread that the pool ever started
    /// has exited, thread-local destructors included. Any number of threads may join.
    ///
    /// # Errors
    /// On one of the pool's own threads it does nothing and returns `FromWorker`.
    ///
    /// ```
    /// let pool = wakeproof::Pool::fixed(2)?;
    /// pool.join()?;
    /// assert_eq!(pool.stats().threads, 0);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn join(&self) -> Result<(), WaitError> {
        self.join_timeout(Duration::MAX)
    }

    /// [`join`](Self::join) with a limit on the wait for tasks. The exit of the threads is not timed.
    /// Once it has timed out, dropping the [`Pool`](crate::Pool) does not wait again.
    ///
    /// # Errors
    /// `Timeout` if tasks remain, which keep running, and `FromWorker` as for `join`.
    ///
    /// ```
    /// use std::time::Duration;
    ///
    /// let pool = wakeproof::Pool::fixed(1)?;
    /// let (release, held) = wakeproof::bounded::<()>(0);
    /// pool.execute(move || held.iter().for_each(drop))?;
    /// assert_eq!(pool.join_timeout(Duration::ZERO), Err(wakeproof::WaitError::Timeout));
    /// drop(release);
    /// pool.join_timeout(Duration::from_secs(60))?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn join_timeout(&self, timeout: Duration) -> Result<(), WaitError> {
        self.check_outsider()?;
        self.shutdown();
        let (pool, deadline) = (&self.shared, Deadline::after(timeout));
        if deadline != Deadline::Never && pool.wait(Call::WaitIdle(None), deadline) != Outcome::Done
        {
            pool.join_timed_out.set(true);
            return Err(WaitError::Timeout);
        }
        pool.wait(Call::Join, Deadline::Never);
        pool.reap();
        // A `shutdown_now` may have taken a due timer out of the queue, and not yet cancelled it.
        pool.timers.close(Cause::Pool);
        Ok(())
    }

    fn check_outsider(&self) -> Result<(), WaitError> {
        match context::was_started_by::<B>(self.shared.id) {
            true => Err(WaitError::FromWorker),
            false => Ok(()),
        }
    }
}

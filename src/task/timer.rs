//! Tasks that run later, or again and again.

use std::ops::ControlFlow;
use std::sync::{Arc, Weak};
use std::time::Duration;

use super::Handle;
use super::cell::new_cell;
use super::work::Work;
use crate::job::{Cause, Job, Request, tracked_in};
use crate::kernel::{Backend, Deadline};
use crate::pool::{Client, Options, Reason, Rejected, Shared, Task, Timer, TimerKey};
use crate::trace::TimerTrace;

/// When a task that repeats is next due. See [`Task::repeat`] for an example.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Repeat {
    /// At each multiple of this period after its first due time. A late run does not move the later
    /// ones, and a run that is due before the last has ended is skipped.
    Rate(Duration),
    /// This long after the end of each run.
    Delay(Duration),
}

/// A task's entry among the timers. It goes when the task's work is dropped, whatever ended it.
struct Alarm<B: Backend> {
    pool: Weak<Shared<Job, B>>,
    key: TimerKey,
    trace: TimerTrace,
}

struct Delayed<F, B: Backend> {
    // First, so that the entry goes even if dropping `f` panics.
    alarm: Alarm<B>,
    f: Option<F>,
}

struct Periodic<F, B: Backend> {
    alarm: Alarm<B>,
    f: F,
    every: Repeat,
}

impl<B: Backend> Drop for Alarm<B> {
    fn drop(&mut self) {
        if let Some(pool) = self.pool.upgrade() {
            pool.timers.remove(self.key.id);
        }
    }
}

impl<F: FnOnce() -> T + Send + 'static, T: Send + 'static, B: Backend> Work for Delayed<F, B> {
    type Output = T;

    fn run(&mut self) -> Option<T> {
        let _entered = self.alarm.trace.enter_run();
        self.f.run()
    }
}

impl<F, T, B: Backend> Work for Periodic<F, B>
where
    F: FnMut() -> ControlFlow<T> + Send + 'static,
    T: Send + 'static,
{
    type Output = T;

    const PERIODIC: bool = true;

    fn run(&mut self) -> Option<T> {
        let _entered = self.alarm.trace.enter_run();
        (self.f)().break_value()
    }

    fn rearm(&mut self) -> bool {
        let key = &mut self.alarm.key;
        key.due = match self.every {
            Repeat::Rate(period) => next_on_grid(key.due, period, B::now()),
            Repeat::Delay(delay) => due_after(B::now(), delay),
        };
        let pool = self.alarm.pool.upgrade();
        pool.is_some_and(|pool| pool.timers.repeat(*key))
    }
}

/// The clock's reading `delay` after `start`, or `Duration::MAX` for never.
fn due_after(start: Duration, delay: Duration) -> Duration {
    match Deadline::after(delay) {
        Deadline::Never => Duration::MAX,
        _ => start + delay,
    }
}

/// The first of `last + period`, `last + 2 * period` and so on that is not in the past.
fn next_on_grid(last: Duration, period: Duration, now: Duration) -> Duration {
    let next = due_after(last, period);
    let late = now.saturating_sub(next).as_nanos();
    match late.checked_rem(period.as_nanos()) {
        None | Some(0) => next.max(now),
        // Less than the period, so the cast loses nothing.
        Some(past_grid) => now + period - Duration::from_nanos(past_grid as u64),
    }
}

impl<B: Backend> Client<Job, B> {
    /// Submits `f` once `delay` has passed. A timer takes no capacity until it is due; then it is
    /// queued at once, past the capacity if need be. It resolves as `Cancelled` if the pool is shut
    /// down first, or if no worker can be started for it.
    ///
    /// # Errors
    /// Hands the closure back if the pool is shut down or its timer thread does not start.
    ///
    /// ```
    /// let pool = wakeproof::Pool::fixed(1)?;
    /// let later = pool.schedule(std::time::Duration::from_millis(5), || "due")?;
    /// assert_eq!(later.join()?, "due");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn schedule<F, T>(&self, delay: Duration, f: F) -> Result<Handle<T, B>, Rejected<F>>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        self.task().delay(delay).submit_later(f)
    }

    /// Runs `f` at each multiple of `period` from now. A late run does not move the later ones. A run
    /// that is due before the last has ended is skipped, and so is one that is evicted. It ends by a
    /// panic, or by `cancel` or a shutdown once a run in progress has returned.
    ///
    /// # Errors
    /// Hands the closure back if the pool is shut down or its timer thread does not start.
    ///
    /// ```
    /// let pool = wakeproof::Pool::fixed(1)?;
    /// let (tick, ticks) = wakeproof::unbounded();
    /// let clock = pool.schedule_every(std::time::Duration::from_millis(1), move || {
    ///     tick.send(()).unwrap();
    /// })?;
    /// assert_eq!(ticks.iter().take(3).count(), 3);
    /// assert!(clock.cancel());
    /// # pool.join()?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn schedule_every<F>(&self, period: Duration, f: F) -> Result<Handle<(), B>, Rejected<F>>
    where
        F: FnMut() + Send + 'static,
    {
        let every = Repeat::Rate(period);
        self.task()
            .delay(period)
            .add_timer(Box::new(f), |mut f, alarm| {
                let f = move || {
                    f();
                    ControlFlow::Continue(())
                };
                Periodic { alarm, f, every }
            })
    }
}

impl<B: Backend> Task<'_, Job, B> {
    /// Makes the task a timer, as [`Client::schedule`] does. It is queued with its priority once
    /// `delay` has passed. It never waits for room, so `max_wait` does not apply.
    ///
    /// ```
    /// let pool = wakeproof::Pool::fixed(1)?;
    /// let urgent = pool.task().priority(1).delay(std::time::Duration::from_millis(5));
    /// assert_eq!(urgent.submit(|| "due")?.join()?, "due");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn delay(mut self, delay: Duration) -> Self {
        self.delay = Some((delay, |task, job| {
            let work = |job: Box<Job>, alarm| Delayed {
                alarm,
                f: Some(|| job.execute()),
            };
            task.add_timer(Box::new(job), work)
                .map(drop::<Handle<(), B>>)
        }));
        self
    }

    /// Runs `f` again and again, until it breaks with the handle's result. The first run is due
    /// after the [`delay`](Self::delay), or else at once. Runs never overlap, and one that is evicted
    /// is skipped. A panic ends it too, and so does `cancel` or a shutdown once a run in progress has
    /// returned. If that run breaks, the handle still gets its value.
    ///
    /// # Errors
    /// Hands the closure back if the pool is shut down or its timer thread does not start.
    ///
    /// ```
    /// use std::{ops::ControlFlow, time::Duration};
    ///
    /// let (pool, mut attempts) = (wakeproof::Pool::fixed(1)?, 0);
    /// let retry = pool.task().repeat(wakeproof::Repeat::Delay(Duration::from_millis(1)), move || {
    ///     attempts += 1;
    ///     if attempts < 3 { ControlFlow::Continue(()) } else { ControlFlow::Break(attempts) }
    /// })?;
    /// assert_eq!(retry.join()?, 3);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn repeat<F, T>(self, every: Repeat, f: F) -> Result<Handle<T, B>, Rejected<F>>
    where
        F: FnMut() -> ControlFlow<T> + Send + 'static,
        T: Send + 'static,
    {
        self.add_timer(Box::new(f), |f, alarm| Periodic { alarm, f, every })
    }

    pub(super) fn submit_later<F, T>(self, f: F) -> Result<Handle<T, B>, Rejected<F>>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        self.add_timer(Box::new(f), |f, alarm| Delayed { alarm, f: Some(f) })
    }

    /// `f` is boxed, since a debug build copies a value at each call that it passes through.
    fn add_timer<F, W: Work>(
        self,
        f: Box<F>,
        work: impl FnOnce(Box<F>, Alarm<B>) -> W,
    ) -> Result<Handle<W::Output, B>, Rejected<F>> {
        let delay = self.delay.map_or(Duration::ZERO, |(delay, _)| delay);
        let (pool, due) = (&self.client.shared, due_after(B::now(), delay));
        let refuse = |f: Box<F>, reason| pool.refuse(f, reason).unboxed();
        if self.client.is_shutdown() {
            return Err(refuse(f, Reason::ShutDown));
        }
        if !pool.timers.is_thread_started()
            && let Err(reason) = pool.start_timer(submit_due_tasks)
        {
            return Err(refuse(f, reason));
        }
        let mut parts = Some((f, TimerTrace::current()));
        let cell = pool.timers.add(due, |key| {
            let (f, trace) = parts.take().expect("it is built once");
            let weak = Arc::downgrade(pool);
            let alarm = Alarm {
                pool: weak,
                key,
                trace,
            };
            let cell = new_cell::<W, B>(work(f, alarm), &pool.owning_pool);
            let timer = Timer {
                task: cell.clone(),
                priority: self.options.priority,
                is_one_off: !W::PERIODIC,
            };
            (timer, cell)
        });
        let closed = || refuse(parts.expect("it was not built").0, Reason::ShutDown);
        cell.map(Handle::new).ok_or_else(closed)
    }
}

/// The timer thread.
fn submit_due_tasks<B: Backend>(pool: &Arc<Shared<Job, B>>) {
    while let Some(Timer { task, priority, .. }) = pool.timers.next_due() {
        let sent = pool.send(
            Job::tracked(task.clone()),
            Options::DUE.priority(priority),
            None,
        );
        let Err(refused) = sent else { continue };
        let reason = refused.reason();
        // Disarmed, since a job that is dropped would end the task uncounted.
        tracked_in(&mut refused.into_inner()).map(Option::take);
        if reason == Reason::ShutDown {
            // It is still listed, so the shutdown cancels it.
            return;
        }
        task.cancel(Cause::Pool);
    }
}

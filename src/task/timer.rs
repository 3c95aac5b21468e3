//! Tasks that run later, or again and again.

use std::sync::{Arc, Weak};
use std::time::Duration;

use super::Handle;
use super::cell::{Cell, Work};
use crate::job::{Cause, Job, tracked_in};
use crate::pool::{AgendaKey, Client, Options, Reason, Rejected, Shared};
use crate::sync::Backend;
use crate::trace::Span;

/// A task's entry in the agenda. It goes when the task's work is dropped, whatever ended it.
struct Alarm<B: Backend> {
    pool: Weak<Shared<Job, B>>,
    key: AgendaKey,
    span: Span,
}

struct Delayed<F, B: Backend> {
    // First, so that the entry goes even if dropping `f` panics.
    alarm: Alarm<B>,
    f: Option<F>,
}

struct Periodic<F, B: Backend> {
    alarm: Alarm<B>,
    f: F,
    period: Duration,
    /// When the run that has just ended began. An evicted run has none.
    started: Option<Duration>,
}

impl<B: Backend> Drop for Alarm<B> {
    fn drop(&mut self) {
        if let Some(pool) = self.pool.upgrade() {
            pool.agenda.remove(self.key);
        }
    }
}

impl<F: FnOnce() -> T + Send + 'static, T: Send + 'static, B: Backend> Work for Delayed<F, B> {
    type Output = T;

    fn run(&mut self) -> Option<T> {
        let _entered = self.alarm.span.clone().enter();
        self.f.run()
    }
}

impl<F: FnMut() + Send + 'static, B: Backend> Work for Periodic<F, B> {
    type Output = ();

    const PERIODIC: bool = true;

    fn run(&mut self) -> Option<()> {
        self.started = Some(B::now());
        let _entered = self.alarm.span.clone().enter();
        (self.f)();
        None
    }

    fn rearm(&mut self) -> bool {
        let started = self.started.take().unwrap_or_else(B::now);
        self.alarm.key = self.alarm.key.due_after(started, self.period);
        (self.alarm.pool.upgrade()).is_some_and(|pool| pool.agenda.repeat(self.alarm.key))
    }
}

impl<B: Backend> Client<Job, B> {
    /// Submits `f` once `delay` has passed. A timer takes no capacity until it is due; then it waits
    /// for room whatever the policy. It resolves as `Cancelled` if the pool is shut down first, or
    /// if no worker can be started for it.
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
        let scheduled = self.add_timer(delay, |alarm| Delayed { alarm, f: Some(f) });
        scheduled.map_err(|refused| refused.map(|work| work.f.expect("it has not run")))
    }

    /// Runs `f` after `period`, and then `period` after each run starts. Runs never overlap or catch
    /// up, and an evicted run is skipped. It ends by a panic, or by `cancel` or a shutdown once a run
    /// in progress has returned.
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
        let scheduled = self.add_timer(period, |alarm| Periodic {
            alarm,
            f,
            period,
            started: None,
        });
        scheduled.map_err(|refused| refused.map(|work| work.f))
    }

    fn add_timer<W: Work>(
        &self,
        delay: Duration,
        work: impl FnOnce(Alarm<B>) -> W,
    ) -> Result<Handle<W::Output, B>, Rejected<W>> {
        let pool = &self.shared;
        let key = pool.agenda.new_key(delay);
        let work = work(Alarm {
            pool: Arc::downgrade(pool),
            key,
            span: Span::current(),
        });
        if self.is_shutdown() {
            return Err(pool.refuse(work, Reason::ShutDown));
        }
        if !pool.agenda.is_attended()
            && let Err(reason) = pool.start_timer(submit_due_tasks)
        {
            return Err(pool.refuse(work, reason));
        }
        let cell = Cell::<W, B>::new(work, &pool.home, None);
        if !pool.agenda.add(key, cell.clone()) {
            return Err(pool.refuse(cell.reclaim(), Reason::ShutDown));
        }
        Ok(Handle::new(cell))
    }
}

/// The timer thread.
fn submit_due_tasks<B: Backend>(pool: &Arc<Shared<Job, B>>) {
    while let Some(task) = pool.agenda.next_due() {
        let sent = pool.send(Job::tracked(task.clone()), Options::DUE, Some(&*task));
        let Err(refused) = sent else { continue };
        let reason = refused.reason();
        // Disarmed, since a job that is dropped would end the task uncounted.
        tracked_in(&mut refused.into_inner()).map(Option::take);
        if reason == Reason::ShutDown {
            // The first shutdown cancels it, and so has done that when it returns.
            return;
        }
        task.cancel(Cause::Pool);
    }
}

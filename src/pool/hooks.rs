//! The user's functions that a pool calls when something has happened.

use std::time::Duration;

use super::{Builder, Shared};
use crate::job::{Request, RunResult, Runner};
use crate::kernel::{Backend, contain, discard};
use crate::panic::{Panic, catch};
use crate::trace::event;

type PanicHook = Box<dyn Fn(&Panic) + Send + Sync>;
type ThreadHook = Box<dyn Fn() + Send + Sync>;

#[derive(Default)]
pub(super) struct Hooks {
    on_panic: Option<PanicHook>,
    on_thread_start: Option<ThreadHook>,
    on_thread_stop: Option<ThreadHook>,
    on_task_end: Option<Box<dyn Fn(TaskTimes) + Send + Sync>>,
}

/// How long one run of a task waited and ran. See [`on_task_end`](Builder::on_task_end).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TaskTimes {
    /// From when it was queued until it started. That leaves out a wait for room, and a timer's delay.
    pub waited: Duration,
    /// From then until it returned or panicked.
    pub ran: Duration,
}

impl Hooks {
    #[inline]
    pub(super) fn times_tasks(&self) -> bool {
        self.on_task_end.is_some()
    }
}

impl<R: Request, B: Backend> Builder<R, B> {
    /// Called with each panic of a task, on the thread that ran it, after std's panic hook and
    /// before the task's handle resolves. It also hears the panics of the other hooks. A panic in
    /// `f` is ignored.
    pub fn on_panic(mut self, f: impl Fn(&Panic) + Send + Sync + 'static) -> Self {
        self.settings.hooks.on_panic = Some(Box::new(f));
        self
    }

    /// Called on each new worker before its first task. No submitter waits for it, nor does `build`,
    /// and the calls of several workers run side by side. After a panic in `f` the worker goes on.
    ///
    /// ```
    /// thread_local!(static IS_SET_UP: std::cell::Cell<bool> = const { std::cell::Cell::new(false) });
    ///
    /// let pool = wakeproof::Pool::builder().on_thread_start(|| IS_SET_UP.set(true)).build()?;
    /// assert!(pool.submit(|| IS_SET_UP.get())?.join()?);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn on_thread_start(mut self, f: impl Fn() + Send + Sync + 'static) -> Self {
        self.settings.hooks.on_thread_start = Some(Box::new(f));
        self
    }

    /// Called on each worker after its last task. [`join`](super::Client::join) waits for it.
    ///
    /// ```
    /// let (tx, stops) = wakeproof::unbounded();
    /// let builder = wakeproof::Pool::builder().on_thread_stop(move || tx.send(()).unwrap());
    /// builder.threads(3, 3).build()?.join()?;
    /// assert_eq!(stops.len(), 3);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn on_thread_stop(mut self, f: impl Fn() + Send + Sync + 'static) -> Self {
        self.settings.hooks.on_thread_stop = Some(Box::new(f));
        self
    }

    /// Called after each run of a task, on the thread that ran it. The task's handle has resolved by
    /// then, and `wait_idle` waits for the call. Only a pool with this hook reads the clock for a task.
    ///
    /// ```
    /// use std::time::Duration;
    ///
    /// let (tx, times) = wakeproof::unbounded();
    /// let pool = wakeproof::Pool::builder().on_task_end(move |task| tx.send(task).unwrap()).build()?;
    /// pool.execute(|| std::thread::sleep(Duration::from_millis(2)))?;
    /// assert!(times.recv()?.ran >= Duration::from_millis(2));
    /// # pool.join()?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn on_task_end(mut self, f: impl Fn(TaskTimes) + Send + Sync + 'static) -> Self {
        self.settings.hooks.on_task_end = Some(Box::new(f));
        self
    }
}

impl<R: Request, B: Backend> Shared<R, B> {
    /// Calls a function of the user's, and reports its panic.
    pub(super) fn call_hook(&self, hook: impl FnOnce()) {
        if let Err(panic) = catch(hook) {
            self.report(&panic);
            discard(panic);
        }
    }

    pub(super) fn on_thread_start(&self) {
        (self.settings.hooks.on_thread_start.as_ref()).inspect(|hook| self.call_hook(hook));
    }

    pub(super) fn on_thread_stop(&self) {
        (self.settings.hooks.on_thread_stop.as_ref()).inspect(|hook| self.call_hook(hook));
    }

    /// When a task starts, if the pool times its tasks.
    #[inline]
    pub(super) fn start_time(&self) -> Option<Duration> {
        self.settings.hooks.times_tasks().then(B::now)
    }

    /// `queued` is `None` for a task that never was.
    #[cold]
    pub(super) fn on_task_end(
        &self,
        queued: Option<Duration>,
        started: Duration,
        result: RunResult,
    ) {
        if let Some(hook) = &self.settings.hooks.on_task_end
            && result != RunResult::Skipped
        {
            let waited = started.saturating_sub(queued.unwrap_or(started));
            let ran = B::now().saturating_sub(started);
            self.call_hook(|| hook(TaskTimes { waited, ran }));
        }
    }
}

impl<R: Request, B: Backend> Runner for Shared<R, B> {
    fn report(&self, panic: &Panic) {
        event!(
            error,
            "task panicked",
            pool = self.settings.name,
            panic = panic
        );
        (self.settings.hooks.on_panic.as_ref()).inspect(|hook| contain(|| hook(panic)));
    }
}

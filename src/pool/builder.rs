//! A pool's settings.

use std::sync::{Arc, Weak};
use std::time::Duration;
use std::{fmt, io};

use super::{BuildError, Client, Hooks, Pool, PoolState, Settings, Shared, TimerQueue, context};
use crate::job::{Job, Request};
use crate::kernel::{Backend, Flag, Growth, Limits, Mutex};
use crate::monitor::Monitor;

/// What a pool does with a task when every thread is busy and the queue has no room.
///
/// ```
/// use wakeproof::{OnFull, Pool};
///
/// let spare = Pool::fixed(1)?;
/// let spill = OnFull::Custom(Box::new(move |job| drop(spare.send(job))));
/// let pool = Pool::builder().capacity(0).on_full(spill).build()?;
/// assert_eq!(pool.submit(|| 7)?.join()?, 7);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Default)]
pub enum OnFull<R = Job> {
    /// Wait for room. A subtask, which is a submission from one of the pool's own workers, does not
    /// wait: it is queued past the capacity. Only ten million past it is a subtask refused as `Full`.
    #[default]
    Block,
    /// Hand the task back with [`Reason::Full`](crate::Reason::Full).
    Reject,
    /// Run the task on the calling thread. Once such runs nest so deep that the stack has no room to
    /// spare, the task is queued past the capacity instead.
    CallerRuns,
    /// Drop the task.
    Discard,
    /// Drop the oldest waiting task of the lowest priority, counting the new one. A task that an
    /// idle worker is on its way to is not waiting.
    DiscardOldest,
    /// Give the task to this function, on the calling thread. Its panic goes to `on_panic`.
    Custom(Box<dyn Fn(R) + Send + Sync>),
}

/// The settings for a pool, on any backend. Programs use [`wakeproof::Builder`](crate::Builder).
///
/// ```
/// use std::time::Duration;
/// use wakeproof::{Growth, OnFull, Pool};
///
/// let pool = Pool::builder()
///     .threads(2, 8)
///     .keep_alive(Duration::from_secs(10))
///     .capacity(100)
///     .growth(Growth::QueueFirst)
///     .on_full(OnFull::Reject)
///     .name("db")
///     .on_panic(|panic| eprintln!("a query failed: {panic}"))
///     .build()?;
/// assert_eq!(pool.stats().threads, 2);
/// # Ok::<(), wakeproof::BuildError>(())
/// ```
#[must_use = "a builder does nothing until `build`"]
pub struct Builder<R, B: Backend> {
    /// Core and maximum. Asking the system is slow, so it waits until `build`.
    threads: Option<(usize, usize)>,
    capacity: usize,
    growth: Growth,
    pub(super) settings: Settings<R, B>,
}

impl<R: Request, B: Backend> Builder<R, B> {
    /// The default settings, which each setter names.
    pub fn new() -> Self {
        Builder {
            threads: None,
            capacity: 1024,
            growth: Growth::default(),
            settings: Settings {
                keep_alive: Duration::from_secs(60),
                on_full: OnFull::default(),
                name: "wakeproof".to_owned(),
                hooks: Hooks::default(),
                factory: None,
                stack_size: None,
            },
        }
    }

    /// `core` workers start with the pool and never expire; there are never more than `max`. By
    /// default both are the available parallelism, or 1 if that is unknown.
    pub fn threads(mut self, core: usize, max: usize) -> Self {
        self.threads = Some((core, max));
        self
    }

    /// Workers above the core end once the pool has not needed them for this long, also under a
    /// trickle of tasks that fewer could serve. The default is 60 seconds.
    pub fn keep_alive(mut self, idle: Duration) -> Self {
        self.settings.keep_alive = idle;
        self
    }

    /// How many tasks may wait for a worker: the pool is full at `max + capacity` tasks. Nothing is
    /// allocated up front. The default is 1,024.
    pub fn capacity(mut self, tasks: usize) -> Self {
        self.capacity = tasks;
        self
    }

    /// The same as `capacity(usize::MAX)`: the pool is never full.
    ///
    /// ```
    /// assert_eq!(wakeproof::Pool::builder().unbounded().build()?.stats().capacity, None);
    /// # Ok::<(), wakeproof::BuildError>(())
    /// ```
    pub fn unbounded(self) -> Self {
        self.capacity(usize::MAX)
    }

    /// When to start a worker. The default is [`Growth::ThreadsFirst`].
    pub fn growth(mut self, growth: Growth) -> Self {
        self.growth = growth;
        self
    }

    /// What to do with a task when the pool is full. The default is [`OnFull::Block`].
    pub fn on_full(mut self, policy: OnFull<R>) -> Self {
        self.settings.on_full = policy;
        self
    }

    /// Threads are named `prefix-0`, `prefix-1` and so on, and the timer thread `prefix-timer`. The
    /// default is `wakeproof`.
    pub fn name(mut self, prefix: impl Into<String>) -> Self {
        self.settings.name = prefix.into();
        self
    }

    /// The size of each worker's stack, in bytes. A quarter of it may go to tasks that run inside one
    /// another. The default is that of `std::thread`. With [`spawn_with`](Self::spawn_with) the
    /// factory sets the size, and this only tells the pool what it is.
    ///
    /// ```
    /// let pool = wakeproof::Pool::builder().stack_size(64 << 20).build()?;
    /// let sum = pool.submit(|| std::hint::black_box([1u8; 4 << 20]).len())?;
    /// assert_eq!(sum.join()?, 4 << 20);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn stack_size(mut self, bytes: usize) -> Self {
        self.settings.stack_size = Some(bytes);
        self
    }

    /// Starts the workers and the timer thread, given a name and a body. It must not call the pool. An
    /// error, a panic or a `body` dropped unrun is a thread that failed to start. A submitter waits
    /// until `body()` is called, so slow set-up belongs in [`on_thread_start`](Self::on_thread_start).
    ///
    /// ```
    /// let pool = wakeproof::Pool::builder()
    ///     .spawn_with(|name, body| std::thread::Builder::new().name(name).stack_size(8 << 20).spawn(body))
    ///     .build()?;
    /// assert_eq!(pool.submit(|| 7)?.join()?, 7);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn spawn_with(
        mut self,
        f: impl Fn(String, Box<dyn FnOnce() + Send>) -> io::Result<B::JoinHandle>
        + Send
        + Sync
        + 'static,
    ) -> Self {
        self.settings.factory = Some(Box::new(f));
        self
    }

    /// Makes the pool and starts its core workers.
    ///
    /// # Errors
    /// `InvalidThreads` if `max` is 0 or below `core`, and `InvalidName` if the name holds a NUL. If
    /// a thread does not start, the rest are stopped and the error is `Spawn`.
    pub fn build(self) -> Result<Pool<R, B>, BuildError> {
        let (core, max) = self.threads.unwrap_or_else(|| {
            let cores = B::cores();
            (cores, cores)
        });
        check_threads(core, max)?;
        if self.settings.name.contains('\0') {
            return Err(BuildError::InvalidName);
        }
        let limits = Limits {
            capacity: self.capacity as u64,
            core: core as u64,
            max: max as u64,
            growth: self.growth,
        };
        let shared = Arc::new_cyclic(|itself: &Weak<Shared<R, B>>| Shared {
            monitor: Monitor::new(limits, PoolState::new(self.settings.hooks.times_tasks())),
            growth: Mutex::new(0),
            reaping: Mutex::new(()),
            stopping: Arc::new(Flag::new()),
            join_timed_out: Flag::new(),
            timers: TimerQueue::new(),
            owning_pool: itself.clone(),
            spent: Default::default(),
            id: context::new_pool_id(),
            settings: self.settings,
        });
        let pool = Pool {
            client: Client { shared },
        };
        // On failure, dropping the pool stops the threads that did start.
        pool.shared.start_core(core).map_err(BuildError::Spawn)?;
        Ok(pool)
    }
}

pub(super) fn check_threads(core: usize, max: usize) -> Result<(), BuildError> {
    if max == 0 || core > max {
        return Err(BuildError::InvalidThreads);
    }
    Ok(())
}

impl<R: Request, B: Backend> Default for Builder<R, B> {
    fn default() -> Self {
        Self::new()
    }
}

impl<R, B: Backend> fmt::Debug for Builder<R, B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder")
            .field("threads", &self.threads)
            .field("keep_alive", &self.settings.keep_alive)
            .field("capacity", &self.capacity)
            .field("growth", &self.growth)
            .field("on_full", &self.settings.on_full)
            .field("name", &self.settings.name)
            .field("stack_size", &self.settings.stack_size)
            .finish_non_exhaustive()
    }
}

impl<R> fmt::Debug for OnFull<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Block => "Block",
            Self::Reject => "Reject",
            Self::CallerRuns => "CallerRuns",
            Self::Discard => "Discard",
            Self::DiscardOldest => "DiscardOldest",
            Self::Custom(_) => "Custom(..)",
        })
    }
}

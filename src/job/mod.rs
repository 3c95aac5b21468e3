//! What a pool runs: a [`Request`], or a closure as a [`Job`].

mod runnable;
mod ticket;
mod tracked;

use std::any::Any;
use std::fmt;
use std::sync::Arc;

pub(crate) use runnable::{Large, Run, Runnable, is_inline, runnable};
pub(crate) use ticket::Ticket;
pub use tracked::Cause;
pub(crate) use tracked::{Cancelled, OwningPool, RunResult, Runner, Tracked};

/// Work that a client sends and a worker executes.
///
/// A pool of one concrete type stores its requests by value. For mixed types use [`Job`], an enum,
/// or implement this for `Box<dyn YourTrait>`.
///
/// ```
/// use std::sync::mpsc;
/// use wakeproof::{Builder, Request};
///
/// struct Square(u32, mpsc::Sender<u32>);
///
/// impl Request for Square {
///     fn execute(self) {
///         self.1.send(self.0 * self.0).unwrap();
///     }
/// }
///
/// let (reply_to, reply) = mpsc::channel();
/// Builder::<Square>::new().build()?.send(Square(7, reply_to))?;
/// assert_eq!(reply.recv()?, 49);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub trait Request: Send + 'static {
    /// Does the work. The pool catches a panic.
    fn execute(self);
}

/// A closure as a [`Request`]. One that captures up to three words is stored without allocating.
///
/// A job that the pool hands to a custom policy may have a [`Handle`](crate::Handle). The handle
/// follows it: it resolves when the job is executed, anywhere, or dropped.
///
/// ```
/// use wakeproof::{Job, Pool};
///
/// let (tx, rx) = wakeproof::bounded(1);
/// Pool::fixed(1)?.send(Job::new(move || tx.send("ran").unwrap()))?;
/// assert_eq!(rx.recv()?, "ran");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Job(Kind);

enum Kind {
    Inline(Runnable<'static>),
    Tracked(Claim),
}

/// The right to run a tracked task. Dropping it unused tells the task.
struct Claim(Option<Arc<dyn Tracked>>);

impl Claim {
    #[inline]
    fn run(&mut self, runner: Option<&dyn Runner>) -> RunResult {
        let task = self.0.take();
        task.map_or(RunResult::Skipped, |task| task.run(runner))
    }
}

impl Drop for Claim {
    #[inline]
    fn drop(&mut self) {
        if let Some(task) = self.0.take() {
            task.abandon();
        }
    }
}

impl Job {
    /// Wraps a closure.
    #[inline]
    pub fn new(f: impl FnOnce() + Send + 'static) -> Job {
        Job::inline(runnable(Some(f)))
    }

    #[inline]
    pub(crate) fn inline(task: Runnable<'static>) -> Job {
        Job(Kind::Inline(task))
    }

    #[inline]
    pub(crate) fn tracked(task: Arc<dyn Tracked>) -> Job {
        Job(Kind::Tracked(Claim(Some(task))))
    }
}

impl Request for Job {
    fn execute(self) {
        match self.0 {
            Kind::Inline(mut task) => _ = task.run(None),
            Kind::Tracked(mut claim) => _ = claim.run(None),
        }
    }
}

impl fmt::Debug for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Job").finish_non_exhaustive()
    }
}

/// Whether a value should travel on the heap. A debug build copies one at each call that it passes
/// through, and a few dozen copies of a large one overflow the stack.
pub(crate) const fn is_bulky<T>() -> bool {
    size_of::<T>() > 1024
}

/// The task with a handle that `request` stands for, if any. For a type other than `Job` this is a
/// constant `None`.
#[inline]
pub(crate) fn tracked_in<R: Request>(request: &mut R) -> Option<&mut Option<Arc<dyn Tracked>>> {
    match (request as &mut dyn Any).downcast_mut() {
        Some(Job(Kind::Tracked(claim))) => Some(&mut claim.0),
        _ => None,
    }
}

/// Whether `request` belongs to a set or a scope, and so must never be handed to the user.
pub(crate) fn is_member<R: Request>(request: &R) -> bool {
    matches!((request as &dyn Any).downcast_ref(), Some(Job(Kind::Inline(task))) if task.is_member())
}

/// Runs any request. A panic goes to the runner, and to the handle if there is one.
#[inline(always)] // Moving a job costs more than running an empty one.
pub(crate) fn run<R: Request>(mut request: R, runner: &impl Runner) -> RunResult {
    match (&mut request as &mut dyn Any).downcast_mut() {
        Some(Job(Kind::Inline(task))) => task.run(Some(runner)),
        Some(Job(Kind::Tracked(claim))) => claim.run(Some(runner)),
        None => runnable::run_reported(|| request.execute(), runner),
    }
}

//! The owner of a pool, and what others hold of it.

use std::fmt;
use std::ops::Deref;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;

use super::{BuildError, Builder, Shared};
use crate::job::{Job, Request};
use crate::kernel::Backend;

/// The owner of a worker pool, on any backend. Programs use [`wakeproof::Pool`](crate::Pool).
///
/// It dereferences to a [`Client`], which has the calls. Dropping it is [`join`](Client::join),
/// whatever clients remain. Dropping it is only [`shutdown`](Client::shutdown) on the pool's own
/// threads, during a panic, after [`shutdown_now`](Client::shutdown_now), and after a
/// [`join_timeout`](Client::join_timeout) that timed out.
///
/// ```
/// let (tx, rx) = wakeproof::unbounded();
/// let pool = wakeproof::Pool::fixed(2)?;
/// pool.execute(move || tx.send("done").unwrap())?;
/// drop(pool);
/// assert_eq!(rx.try_recv(), Ok("done"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[doc = pool_calls!()]
#[must_use = "dropping a pool shuts it down"]
pub struct Pool<R: Request, B: Backend> {
    pub(super) client: Client<R, B>,
}

/// A way to submit to a pool and control it, on any backend. Programs use
/// [`wakeproof::Client`](crate::Client).
///
/// It is cheap to clone, and does not keep the pool running. See [`Pool::client`].
pub struct Client<R: Request, B: Backend> {
    pub(crate) shared: Arc<Shared<R, B>>,
}

impl<B: Backend> Pool<Job, B> {
    /// A builder for a pool of closures.
    ///
    /// ```
    /// let pool = wakeproof::Pool::builder().threads(2, 8).capacity(100).build()?;
    /// assert_eq!(pool.stats().max_threads, 8);
    /// # Ok::<(), wakeproof::BuildError>(())
    /// ```
    pub fn builder() -> Builder<Job, B> {
        Builder::new()
    }

    /// A pool of exactly `threads` workers, with the other settings at their defaults.
    ///
    /// # Errors
    /// Fails if `threads` is 0 or a thread does not start.
    ///
    /// ```
    /// assert_eq!(wakeproof::Pool::fixed(3)?.stats().threads, 3);
    /// # Ok::<(), wakeproof::BuildError>(())
    /// ```
    pub fn fixed(threads: usize) -> Result<Self, BuildError> {
        Self::builder().threads(threads, threads).build()
    }

    /// A pool with no queue that starts threads on demand, up to 512, and lets them expire.
    ///
    /// # Errors
    /// None at present: it starts no thread until it has a task.
    ///
    /// ```
    /// let pool = wakeproof::Pool::cached()?;
    /// assert_eq!(pool.submit(|| 7)?.join()?, 7);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn cached() -> Result<Self, BuildError> {
        Self::builder().threads(0, 512).capacity(0).build()
    }
}

impl<R: Request, B: Backend> Pool<R, B> {
    /// A client for another thread or a task to hold.
    ///
    /// ```
    /// let pool = wakeproof::Pool::fixed(1)?;
    /// let client = pool.client();
    /// let parent = pool.submit(move || client.submit(|| 20).unwrap().join().unwrap() + 1)?;
    /// assert_eq!(parent.join()?, 21);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[must_use]
    pub fn client(&self) -> Client<R, B> {
        self.client.clone()
    }
}

impl<R: Request, B: Backend> Deref for Pool<R, B> {
    type Target = Client<R, B>;

    #[inline]
    fn deref(&self) -> &Client<R, B> {
        &self.client
    }
}

impl<R: Request, B: Backend> Drop for Pool<R, B> {
    fn drop(&mut self) {
        let pool = &self.shared;
        let may_never_end = B::panicking() || pool.stopping.get() || pool.join_timed_out.get();
        if may_never_end || self.join().is_err() {
            self.shutdown();
        }
    }
}

impl<R: Request, B: Backend> Clone for Client<R, B> {
    fn clone(&self) -> Self {
        let shared = self.shared.clone();
        Client { shared }
    }
}

impl<R: Request, B: Backend> Client<R, B> {
    fn describe(&self, kind: &str, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct(kind);
        (fields.field("name", &self.shared.settings.name)).finish_non_exhaustive()
    }
}

impl<R: Request, B: Backend> fmt::Debug for Pool<R, B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.describe("Pool", f)
    }
}

impl<R: Request, B: Backend> fmt::Debug for Client<R, B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.describe("Client", f)
    }
}

// The pool catches every panic of the code that it calls, and stays whole.
impl<R: Request, B: Backend> UnwindSafe for Client<R, B> {}
impl<R: Request, B: Backend> RefUnwindSafe for Client<R, B> {}

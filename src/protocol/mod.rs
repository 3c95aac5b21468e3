//! Every decision taken under a lock, as pure functions of counts: no items, locks or time.
//!
//! One monitor is made of two locks. The *intake* lock guards [`State`]; the *outlet* lock guards
//! [`Outlet`]. A *section* holds both, starts with [`State::enter`] and ends with
//! [`State::settle`], which works out from the counts alone who must be woken. No other part of a
//! section has wake code. Two fast paths hold one lock each: [`State::put_fast`] and
//! [`Outlet::take_fast`].
//!
//! A queue is a pool with no threads: `core = max = threads = busy = 0`.
//!
//! The module is public so that the proofs can run this very code. It is not a stable interface.

#![forbid(unsafe_code)]

mod count;
mod items;
mod threads;
mod wake;

pub use count::Count;
pub use items::{Offer, Origin, Place, Refusal, Source};
pub use threads::Next;
pub use wake::{Role, Waiters, Wakes};

/// When a pool with no idle worker starts another thread.
///
/// ```
/// use wakeproof::{Growth, Pool};
///
/// let pool = Pool::builder().threads(1, 8).growth(Growth::QueueFirst).build()?;
/// assert_eq!(pool.stats().threads, 1);
/// # Ok::<(), wakeproof::BuildError>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Growth {
    /// Start a thread, and queue only at the maximum.
    #[default]
    ThreadsFirst,
    /// Java's rule: queue, and pass the core size only when the queue is full or no worker is
    /// alive. With an unbounded queue the pool never reaches for its maximum.
    QueueFirst,
}

/// The lifecycle. It only moves down this list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Phase {
    /// Anyone may put.
    Open,
    /// After a pool's `shutdown`: only its workers may put, and nobody waits for room.
    Draining,
    /// Nobody may put. Reached by `close`, by `abort`, or by draining to no load.
    Closed,
}

/// The settings. In a pool `core <= max` and `max >= 1`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Limits<C> {
    /// How many items may wait.
    pub capacity: C,
    /// How many workers never expire.
    pub core: C,
    /// How many workers may be started.
    pub max: C,
    /// When to start one.
    pub growth: Growth,
}

/// How many items are in each [`Place`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Queued<C> {
    /// Positive priority.
    pub urgent: C,
    /// In the receivers' buffer. Exact within a section, and an upper bound between sections.
    pub outlet: C,
    /// In the senders' buffer.
    pub intake: C,
    /// Negative priority.
    pub deferred: C,
}

/// The counts under the outlet lock.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Outlet<C> {
    /// Items in the receivers' buffer.
    pub len: C,
    /// Whether a take must go through a section, because it may have to wake a sender, retire a
    /// worker or prefer an urgent item.
    pub watch: bool,
}

/// The counts under the intake lock.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(C)] // What a fast put touches comes first, to span few cache lines.
pub struct State<C> {
    /// How many items fast puts may still add. `settle` grants it; takes only make it safer.
    pub room: C,
    /// Items ever accepted, and so the number of the next one.
    pub accepted: C,
    /// Threads waiting for an item.
    pub receivers: Waiters<C>,
    /// Items accepted and not yet taken.
    pub queued: Queued<C>,
    /// Threads waiting for room.
    pub senders: Waiters<C>,
    /// Items held out by senders at a rendezvous. They are not accepted until taken.
    pub offers: C,
    /// Items that left the queue other than by being taken.
    pub removed: C,
    /// The value of `accepted` when a section last ended with no load.
    pub drained: C,
    /// Live workers.
    pub threads: C,
    /// Workers that hold a task.
    pub busy: C,
    /// Workers being spawned, not yet in `threads`.
    pub starting: C,
    /// The pool's other threads, alive or being spawned.
    pub helpers: C,
    /// The settings.
    pub limits: Limits<C>,
    /// The lifecycle.
    pub phase: Phase,
    /// Whether a sender may be asleep until its offer ends.
    pub offerers_asleep: bool,
    /// Whether a thread may be asleep until there is no load.
    pub idle_asleep: bool,
    /// Whether a thread may be asleep until termination.
    pub done_asleep: bool,
    /// News for this section's `settle`: an offer was taken or voided.
    pub offer_ended: bool,
    /// News for this section's `settle`: idle workers need a new keep-alive deadline.
    pub resized: bool,
}

impl<C: Count> Outlet<C> {
    /// The outlet of a new monitor.
    pub fn empty() -> Self {
        Outlet {
            len: C::of(0),
            watch: false,
        }
    }
}

impl<C: Count> Queued<C> {
    /// No items.
    pub fn none() -> Self {
        let zero = C::of(0);
        Queued {
            urgent: zero,
            outlet: zero,
            intake: zero,
            deferred: zero,
        }
    }

    /// The items in all places together.
    #[inline]
    pub fn total(&self) -> C {
        self.urgent + self.outlet + self.intake + self.deferred
    }
}

impl<C: Count> State<C> {
    /// A new monitor: open and empty, with no threads.
    pub fn new(limits: Limits<C>) -> Self {
        let zero = C::of(0);
        let nobody = Waiters {
            waiting: zero,
            signalled: zero,
        };
        State {
            room: zero,
            accepted: zero,
            receivers: nobody,
            queued: Queued::none(),
            senders: nobody,
            offers: zero,
            removed: zero,
            drained: zero,
            threads: zero,
            busy: zero,
            starting: zero,
            helpers: zero,
            limits,
            phase: Phase::Open,
            offerers_asleep: false,
            idle_asleep: false,
            done_asleep: false,
            offer_ended: false,
            resized: false,
        }
    }

    /// Items queued or being run.
    #[inline]
    pub fn load(&self) -> C {
        self.queued.total() + self.busy
    }

    /// The load at which the monitor is full.
    #[inline]
    pub fn limit(&self) -> C {
        self.limits.capacity.saturating_add(self.limits.max)
    }

    /// Refuses every later put, and voids all offers. True if this call closed it.
    pub fn close(&mut self) -> bool {
        let closed_now = self.phase != Phase::Closed;
        self.phase = Phase::Closed;
        self.void_offers();
        closed_now
    }

    /// Closes, and removes everything that is queued.
    pub fn abort(&mut self) {
        self.close();
        self.removed += self.queued.total();
        self.queued = Queued::none();
    }

    /// Begins a pool's graceful end.
    pub fn shut_down(&mut self) {
        if self.phase == Phase::Open {
            self.phase = Phase::Draining;
        }
    }

    /// Draining ends with the last task, since only a running task can add another.
    #[inline]
    fn close_if_drained(&mut self) {
        if self.phase == Phase::Draining && self.load().is_zero() {
            self.phase = Phase::Closed;
        }
    }

    /// Whether there has been a moment with no load since `accepted` was `mark`.
    pub fn was_idle_since(&self, mark: C) -> bool {
        self.drained >= mark
    }

    /// Whether the pool is closed and has no thread left. This is final.
    #[inline]
    pub fn is_terminated(&self) -> bool {
        self.phase == Phase::Closed && (self.threads + self.starting + self.helpers).is_zero()
    }
}

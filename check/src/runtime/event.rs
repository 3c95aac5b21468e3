//! The names of things in an execution: threads, primitives, lines of code and steps.

use std::panic::Location;
use std::sync::atomic::AtomicU64;

use super::Wake;

/// A line of the program under test.
pub(crate) type Site = &'static Location<'static>;

/// Threads are numbered in the order they start. The body is thread 0.
pub(crate) type ThreadIndex = usize;

/// Primitives are numbered in the order of their first use.
pub(crate) type ObjectId = usize;

/// What timers and readers of the clock contend for.
pub(super) const CLOCK: ObjectId = 0;
/// What threads contend for when they start or end.
pub(super) const ROSTER: ObjectId = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Mutex,
    RwLock,
    Condvar,
    Atomic,
    /// [`CLOCK`] and [`ROSTER`].
    Internal,
}

/// The part of a primitive that links it to its [`Object`].
pub(crate) struct Tag {
    pub(super) kind: Kind,
    pub(super) made_at: Site,
    /// Zero until first used, so that constructors can be `const`. Then the execution's serial
    /// number in the high bits and the [`ObjectId`] in the low ones.
    pub(super) stamp: AtomicU64,
}

impl Tag {
    #[track_caller]
    pub(crate) const fn new(kind: Kind) -> Self {
        Tag {
            kind,
            made_at: Location::caller(),
            stamp: AtomicU64::new(0),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Access {
    Exclusive,
    Shared,
}

/// The state of one primitive.
pub(crate) struct Object {
    pub(crate) kind: Kind,
    pub(crate) made_at: Site,
    /// Of a lock: who holds it, how, and where they took it.
    pub(crate) holders: Vec<(ThreadIndex, Access, Site)>,
    /// Of a condvar: who waits, longest first.
    pub(crate) waiters: Vec<ThreadIndex>,
}

impl Object {
    pub(super) fn new(kind: Kind, made_at: Site) -> Self {
        Object {
            kind,
            made_at,
            holders: Vec::new(),
            waiters: Vec::new(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Event {
    Lock(Access),
    TryLock,
    Contended,
    Unlock,
    Wait,
    Woke(Wake),
    NotifyOne(Option<ThreadIndex>),
    NotifyAll(usize),
    Atomic(&'static str),
    /// A change to shared data. It is no step of its own, but the lost-wakeup pass looks for it.
    Write,
    Spawn(ThreadIndex),
    Join(ThreadIndex),
    /// `is_poisoned` or `is_finished`.
    Peek,
    ReadClock,
    Sleep,
    Yield,
    BackOff,
    Panic,
    Finish,
    Downgrade,
}

/// One thing that happened.
#[derive(Clone, Copy)]
pub(crate) struct Step {
    pub(crate) thread: ThreadIndex,
    pub(crate) event: Event,
    pub(crate) object: ObjectId,
    pub(crate) site: Option<Site>,
}

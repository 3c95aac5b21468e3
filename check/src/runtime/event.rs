//! The names of things in an execution: threads, primitives, lines of code and steps.

use std::panic::Location;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use super::Wake;

/// A line of the program under test.
pub(crate) type Site = &'static Location<'static>;

/// Threads are numbered in the order they start. The body is thread 0.
pub(crate) type ThreadIndex = usize;

/// Objects are numbered in the order that the execution comes to know them.
pub(crate) type ObjectId = usize;

pub(super) const CLOCK: ObjectId = 0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Mutex,
    RwLock,
    Condvar,
    Atomic,
    /// A thread holds this object until it ends, so a join is much like waiting for a mutex.
    Thread,
    Clock,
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    Exclusive,
    Shared,
}

/// The state of one primitive.
pub(crate) struct Object {
    pub(crate) kind: Kind,
    pub(crate) made_at: Site,
    /// Of a lock: who holds it alone, and where they took it.
    pub(crate) owner: Option<(ThreadIndex, Site)>,
    pub(crate) readers: Vec<(ThreadIndex, Site)>,
    /// Of a condvar: the mutex that it has been used with.
    pub(super) mutex: Option<ObjectId>,
    /// Of an atomic that an earlier execution used first: its value in this one.
    pub(super) value: Option<u64>,
    pub(super) first_user: Option<ThreadIndex>,
    /// Whether it was numbered when it was made. Most are numbered at their first use.
    pub(crate) numbered_when_made: bool,
}

impl Object {
    pub(super) fn new(kind: Kind, made_at: Site) -> Self {
        Object {
            kind,
            made_at,
            owner: None,
            readers: Vec::new(),
            mutex: None,
            value: None,
            first_user: None,
            numbered_when_made: false,
        }
    }
}

/// How a step uses an object. Two uses commute only if neither changes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mode {
    Read,
    Write,
    /// Takes a mutex, and cannot happen while that is held.
    Lock,
    /// Takes a mutex, and would have failed if that were held.
    TryLock,
    /// Frees a mutex, or ends a thread.
    Unlock,
    /// Cannot happen until the thread has ended.
    Join,
}

impl Mode {
    pub(crate) fn changes(self) -> bool {
        !matches!(self, Mode::Read | Mode::Join)
    }

    pub(crate) fn waits(self) -> bool {
        matches!(self, Mode::Lock | Mode::Join)
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Touch {
    pub(crate) object: ObjectId,
    pub(crate) mode: Mode,
}

/// An operation that a thread is about to do.
#[derive(Clone, Copy)]
pub(crate) struct Op {
    pub(crate) event: Event,
    /// What it expects to use. What the step did use is known only afterwards.
    pub(crate) target: Option<Touch>,
    pub(crate) site: Site,
}

impl Op {
    /// Only goes on with the thread's own code.
    pub(super) const RESUME: Op = Op::private(Event::Resume, Location::caller());

    pub(super) const fn private(event: Event, site: Site) -> Op {
        Op {
            event,
            target: None,
            site,
        }
    }

    pub(super) fn on(object: ObjectId, mode: Mode, event: Event, site: Site) -> Op {
        Op {
            event,
            target: Some(Touch { object, mode }),
            site,
        }
    }

    pub(crate) fn object(&self) -> Option<ObjectId> {
        self.target.map(|touch| touch.object)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Event {
    Lock(Access),
    TryLock,
    Contended,
    Unlock,
    Downgrade,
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
    /// The clock moves, because no thread can run.
    TimePasses,
    /// The clock moves by a fault: to this thread's deadline, or past it.
    TimerFires,
    RunsLate,
    Yield,
    BackOff,
    Panic,
    Resume,
    Finish,
}

/// One thing that happened, for a report.
#[derive(Clone)]
pub(crate) struct Step {
    pub(crate) thread: ThreadIndex,
    pub(crate) event: Event,
    pub(crate) object: ObjectId,
    pub(crate) site: Option<Site>,
    pub(crate) time: Duration,
    /// What an atomic held, before and after.
    pub(crate) values: Option<String>,
    /// Of the execution up to here.
    pub(crate) digest: u64,
}

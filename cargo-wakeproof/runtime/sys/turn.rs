//! Lets one thread run at a time.
//!
//! Invariant: at most one thread holds a [`Turn`] and is awake. It alone touches the `Run`, and
//! passing the turn on is a release that the next thread acquires.

use std::cell::{Cell, UnsafeCell};
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::entry::Call;
use super::{Log, Stack, os};
use crate::protocol::ThreadId;
use crate::scheduler::{Blocker, Scheduler, Step, Woken};

/// What the threads of a run share.
pub struct Run {
    pub scheduler: Scheduler,
    /// By `pthread_t`.
    pub handles: BTreeMap<usize, ThreadId>,
    gates: Vec<&'static Gate>,
    log: Log,
    /// The word that the kernel clears once the thread that ended last is gone.
    leaving: Option<&'static AtomicU32>,
}

struct Guarded(UnsafeCell<Option<Run>>);

// SAFETY: see the invariant.
unsafe impl Sync for Guarded {}

static RUN: Guarded = Guarded(UnsafeCell::new(None));

/// Where a thread sleeps until it has the turn. It holds 1 from when it is given that.
#[derive(Default)]
pub struct Gate(AtomicU32);

/// A thread of the run.
#[derive(Clone)]
struct Member {
    id: ThreadId,
    kernel_id: u64,
    gate: &'static Gate,
    stack: Range<usize>,
}

thread_local! {
    /// Set while a thread of the run is in the test's code. Any other call of a hook goes straight to
    /// libc: it is from the runtime itself, a signal handler, or a process that is not being checked.
    static IN_TEST: Cell<Option<Member>> = const { Cell::new(None) };
}

/// The right to use the scheduler. Dropping it goes back to the test.
pub struct Turn {
    me: Member,
    pub stack: Stack,
}

impl Drop for Turn {
    #[inline]
    fn drop(&mut self) {
        IN_TEST.set(Some(self.me.clone()));
    }
}

impl Turn {
    /// Starts the run, in a process with one thread.
    pub fn first(scheduler: Scheduler, log: Log, stack: Range<usize>) {
        let gate = Box::leak(Box::new(Gate(AtomicU32::new(1))));
        let run = Run {
            scheduler,
            handles: BTreeMap::new(),
            gates: vec![gate],
            log,
            leaving: None,
        };
        // SAFETY: there is no other thread, and this one has held no `Turn`.
        unsafe { *RUN.0.get() = Some(run) };
        Turn::arrive(0, gate, stack);
    }

    /// A new thread waits for its first turn.
    pub fn arrive(id: ThreadId, gate: &'static Gate, stack: Range<usize>) {
        let kernel_id = os::thread_id();
        let me = Member {
            id,
            kernel_id,
            gate,
            stack,
        };
        let stack = Stack::EMPTY;
        Turn { me, stack }.wait();
    }

    /// `None` unless the call is from the test.
    #[inline]
    pub fn enter(call: Option<&Call>) -> Option<Turn> {
        let me = IN_TEST.take()?;
        let stack = call.map_or(Stack::EMPTY, |call| call.stack(&me.stack));
        Some(Turn { me, stack })
    }

    #[inline]
    pub fn run(&mut self) -> &mut Run {
        // SAFETY: a `Turn` is made after the run, and sleeps only in methods that borrow it.
        unsafe { (*RUN.0.get()).as_mut().unwrap_unchecked() }
    }

    #[inline]
    pub fn scheduler(&mut self) -> &mut Scheduler {
        &mut self.run().scheduler
    }

    /// Adds a thread that has been started, and that calls `arrive` with this gate.
    pub fn admit(&mut self, handle: usize, gate: &'static Gate) {
        let stack = self.stack;
        let run = self.run();
        run.handles.insert(handle, run.scheduler.add_thread(stack));
        run.gates.push(gate);
    }

    pub fn next_id(&mut self) -> ThreadId {
        self.run().gates.len()
    }

    #[inline]
    pub fn step(&mut self, step: Step) {
        let stack = self.stack;
        let next = self.scheduler().step(step, stack);
        self.pass_to(next);
    }

    pub fn block(&mut self, blocker: Blocker, deadline: Option<u64>) -> Woken {
        let stack = self.stack;
        let next = self.scheduler().block(blocker, deadline, stack);
        self.pass_to(next);
        self.scheduler().woken()
    }

    pub fn sleep(&mut self, nanoseconds: u64) {
        let deadline = self.scheduler().deadline_in(nanoseconds);
        self.block(Blocker::Sleep, deadline);
    }

    /// Gives up the turn for good. `leaving` is cleared when this thread is gone.
    pub fn end_thread(mut self, leaving: Option<&'static AtomicU32>) {
        let next = self.scheduler().end_thread();
        self.run().leaving = leaving;
        self.open_gate(next);
        std::mem::forget(self);
    }

    #[inline]
    fn pass_to(&mut self, next: ThreadId) {
        if next != self.me.id {
            self.open_gate(next);
            self.wait();
        }
    }

    fn open_gate(&mut self, thread: ThreadId) {
        let Gate(gate) = self.run().gates[thread];
        gate.store(1, Release);
        os::futex_wake(gate);
    }

    fn wait(&mut self) {
        // Until: the scheduler has chosen this thread.
        // Woken by: `open_gate`, which sets the word first, so that a later sleep returns at once.
        let Gate(gate) = self.me.gate;
        while gate.swap(0, Acquire) == 0 {
            os::futex_wait(gate, 0);
        }
        let kernel_id = self.me.kernel_id;
        self.run().log.note_running(kernel_id);
        // libc frees an ending thread's memory after our last word with it. Going on meanwhile would
        // make the addresses of later allocations a matter of luck.
        if let Some(leaving) = self.run().leaving.take() {
            while let id @ 1.. = leaving.load(Relaxed) {
                os::futex_wait(leaving, id);
            }
        }
    }
}

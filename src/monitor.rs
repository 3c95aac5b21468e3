//! The locks, waits and notifies around `protocol` and `store`.
//!
//! - The outlet is locked before the intake. Condition variables wait on the intake.
//! - Callers never hold a guard: they pass a closure, so no section can end without settling.
//! - A closure runs under the locks, so it must not run or drop anything of the user's.

#![forbid(unsafe_code)]

use std::collections::VecDeque;
use std::time::Duration;

use crossbeam_utils::CachePadded;

use crate::protocol::{Limits, Outlet, Place, Queued, Role, State, Wakes};
use crate::store::Buffers;
use crate::sync::{Backend, Deadline, Expired, Mutex, Unlock};

/// What a queue or a pool keeps under the intake lock, besides the counts and the buffer.
pub(crate) trait Annex {
    /// What the buffers hold.
    type Item;

    /// For [`Backend::inspect`]: whether the counts include this entry of a buffer.
    fn is_counted(_item: &Self::Item) -> bool {
        true
    }

    /// For [`Backend::inspect`]: the items here that are urgent, or deferred.
    fn ranked(&self, _place: Place) -> usize {
        0
    }

    /// For [`Backend::inspect`]: the offers here that have not ended.
    fn open_offers(&self) -> usize {
        0
    }
}

pub(crate) struct Monitor<A: Annex, B: Backend> {
    outlet: CachePadded<Mutex<OutletHalf<A>, B>>,
    intake: CachePadded<Mutex<IntakeHalf<A>, B>>,
    /// One for each [`Role`].
    condvars: [B::Condvar; 5],
}

struct OutletHalf<A: Annex> {
    counts: Outlet<u64>,
    buffer: VecDeque<A::Item>,
}

#[repr(C)] // What a fast put touches comes first, next to the lock word.
struct IntakeHalf<A: Annex> {
    buffer: VecDeque<A::Item>,
    counts: State<u64>,
    annex: A,
}

/// Everything in the monitor, while both locks are held.
pub(crate) struct Section<'a, A: Annex> {
    pub(crate) counts: &'a mut State<u64>,
    pub(crate) buffers: Buffers<'a, A::Item>,
    pub(crate) annex: &'a mut A,
}

/// How a section ends.
pub(crate) enum Step<R> {
    Done(R),
    /// Wait, for at most this long, and then look again. What the role waits for must be false.
    Wait(Role, Option<Duration>),
}

impl<R> Step<R> {
    /// Waits, or gives `on_expiry` if the deadline has passed. Since the caller has just looked, a
    /// timeout never hides a wakeup that came with it.
    #[inline]
    pub(crate) fn wait<B: Backend>(role: Role, deadline: &mut Deadline, on_expiry: R) -> Self {
        match deadline.timeout::<B>() {
            Ok(timeout) => Step::Wait(role, timeout),
            Err(Expired) => Step::Done(on_expiry),
        }
    }
}

/// The capacity as users see it, where `None` is unbounded.
pub(crate) fn bound(limits: &Limits<u64>) -> Option<usize> {
    Some(limits.capacity as usize).filter(|&capacity| capacity != usize::MAX)
}

impl<A: Annex, B: Backend> Monitor<A, B> {
    pub(crate) fn new(limits: Limits<u64>, annex: A) -> Self {
        Monitor {
            outlet: CachePadded::new(Mutex::new(OutletHalf {
                counts: Outlet::empty(),
                buffer: VecDeque::new(),
            })),
            intake: CachePadded::new(Mutex::new(IntakeHalf {
                buffer: VecDeque::new(),
                counts: State::new(limits),
                annex,
            })),
            condvars: [(); 5].map(|()| B::new_condvar()),
        }
    }

    /// The fast put: has `push` add `count` items from `load`, or hands `load` back. `push` is
    /// also told the number of the first item.
    #[inline]
    pub(crate) fn put_fast<L, R>(
        &self,
        count: u64,
        load: L,
        push: impl FnOnce(L, &mut VecDeque<A::Item>, u64) -> R,
    ) -> Result<R, L> {
        let mut intake = self.intake.lock();
        let number = intake.counts.accepted;
        let Some(wakes) = intake.counts.put_fast(count) else {
            return Err(load);
        };
        let pushed = push(load, &mut intake.buffer, number);
        B::inspect(&self.condvars, || Unlock::FastPut {
            state: intake.counts,
            stored: Self::counted(&intake.buffer),
            wakes,
        });
        drop(intake);
        self.notify_each(Role::Receiver, wakes);
        Ok(pushed)
    }

    /// The fast take: has `pop` remove `count` items, or does nothing.
    #[inline]
    pub(crate) fn take_fast<R>(
        &self,
        count: u64,
        pop: impl FnOnce(&mut VecDeque<A::Item>) -> R,
    ) -> Option<R> {
        let mut outlet = self.outlet.lock();
        if !outlet.counts.take_fast(count) {
            return None;
        }
        let popped = pop(&mut outlet.buffer);
        B::inspect(&self.condvars, || Unlock::FastTake {
            outlet: outlet.counts,
            stored: Self::counted(&outlet.buffer),
        });
        Some(popped)
    }

    /// Under the intake lock alone: reads the counts that fast takes do not change, and updates
    /// bookkeeping that nobody waits for.
    pub(crate) fn peek<R>(&self, look: impl FnOnce(&State<u64>, &mut A) -> R) -> R {
        let intake = &mut *self.intake.lock();
        look(&intake.counts, &mut intake.annex)
    }

    /// Runs one section.
    pub(crate) fn once<R>(&self, body: impl FnOnce(&mut Section<A>) -> R) -> R {
        let mut body = Some(body);
        self.until(|section| Step::Done(body.take().expect("it never waits")(section)))
    }

    /// Runs sections, with the waits that they ask for in between, until one is done.
    #[inline]
    pub(crate) fn until<R>(&self, mut body: impl FnMut(&mut Section<A>) -> Step<R>) -> R {
        let mut resumed = None;
        let mut pauses = 0;
        loop {
            let mut outlet_guard = self.outlet.lock();
            let mut intake_guard = self.intake.lock();
            let (outlet, intake) = (&mut *outlet_guard, &mut *intake_guard);
            intake.counts.enter(&outlet.counts);
            if let Some(role) = resumed {
                intake.counts.resume(role);
            }
            let step = body(&mut Section {
                counts: &mut intake.counts,
                buffers: Buffers {
                    outlet: &mut outlet.buffer,
                    intake: &mut intake.buffer,
                },
                annex: &mut intake.annex,
            });
            match step {
                Step::Done(result) => {
                    let wakes = self.settle(outlet, intake);
                    drop((intake_guard, outlet_guard));
                    self.notify(wakes);
                    return result;
                }
                Step::Wait(role, _) if pauses < B::patience() => {
                    intake.counts.pause(role);
                    let wakes = self.settle(outlet, intake);
                    drop((intake_guard, outlet_guard));
                    self.notify(wakes);
                    B::pause(pauses);
                    (resumed, pauses) = (Some(role), pauses + 1);
                }
                // Until: what `role` waits for may hold, or the timeout ends.
                // Woken by: `settle`, or a fast put. `watch` turns fast takes into sections.
                // No lost wakeup: we are counted, and hold the intake until `wait` releases it.
                Step::Wait(role, timeout) => {
                    intake.counts.sleep(role);
                    let wakes = self.settle(outlet, intake);
                    drop(outlet_guard);
                    self.notify(wakes);
                    drop(B::wait(self.condvar(role), intake_guard, timeout));
                    (resumed, pauses) = (Some(role), 0);
                }
            }
        }
    }

    fn settle(&self, outlet: &mut OutletHalf<A>, intake: &mut IntakeHalf<A>) -> Wakes<u64> {
        let wakes = intake.counts.settle(&mut outlet.counts);
        B::inspect(&self.condvars, || Unlock::Section {
            state: intake.counts,
            outlet: outlet.counts,
            stored: Queued {
                urgent: intake.annex.ranked(Place::Urgent) as u64,
                outlet: Self::counted(&outlet.buffer),
                intake: Self::counted(&intake.buffer),
                deferred: intake.annex.ranked(Place::Deferred) as u64,
            },
            stored_offers: intake.annex.open_offers() as u64,
            wakes,
        });
        wakes
    }

    fn notify(&self, wakes: Wakes<u64>) {
        self.notify_each(Role::Receiver, wakes.receivers);
        self.notify_each(Role::Sender, wakes.senders);
        if wakes.offerers {
            B::notify_all(self.condvar(Role::Offerer));
        }
        if wakes.idle {
            B::notify_all(self.condvar(Role::Idle));
        }
        if wakes.done {
            B::notify_all(self.condvar(Role::Done));
        }
    }

    #[inline]
    fn notify_each(&self, role: Role, count: u64) {
        for _ in 0..count {
            B::notify_one(self.condvar(role));
        }
    }

    #[inline]
    fn condvar(&self, role: Role) -> &B::Condvar {
        &self.condvars[role as usize]
    }

    fn counted(buffer: &VecDeque<A::Item>) -> u64 {
        buffer.iter().filter(|item| A::is_counted(item)).count() as u64
    }
}

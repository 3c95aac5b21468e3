//! The locks, waits and notifies around `protocol` and `store`.
//!
//! - The outlet is locked before the intake. Condition variables wait on the intake.
//! - Callers never hold a guard: they pass a closure, so no section can end without settling.
//! - A closure runs under the locks, so it must not run or drop anything of the user's.

#![forbid(unsafe_code)]

mod inspect;
mod pace;

use std::collections::VecDeque;
use std::mem;
use std::time::Duration;

use crossbeam_utils::CachePadded;

use crate::protocol::{Limits, Outlet, Place, Role, State, Wakes};
use crate::store::Buffers;
use crate::sync::{Backend, Deadline, Expired, Mutex, Pause};
use pace::{Hints, Patience, Stream};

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
    intake: CachePadded<Intake<A, B>>,
    /// One for each [`Role`].
    condvars: [B::Condvar; 5],
}

#[repr(C)] // The hints travel in the cache line of the lock that they speak of.
struct Intake<A: Annex, B: Backend> {
    hints: Hints,
    half: Mutex<IntakeHalf<A>, B>,
}

struct OutletHalf<A: Annex> {
    counts: Outlet<u64>,
    buffer: VecDeque<A::Item>,
    stream: Stream,
}

#[repr(C)] // What a fast put touches comes first, next to the lock word.
struct IntakeHalf<A: Annex> {
    buffer: Vec<A::Item>,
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
                stream: Stream::new(limits.capacity),
            })),
            intake: CachePadded::new(Intake {
                hints: Hints::default(),
                half: Mutex::new(IntakeHalf {
                    buffer: Vec::new(),
                    counts: State::new(limits),
                    annex,
                }),
            }),
            condvars: [(); 5].map(|()| B::new_condvar()),
        }
    }

    /// The fast put: has `push` add `count` items from `load`, or hands `load` back. `push` is
    /// also told the number of the first item. A caller whose `deadline` is `Now` never pauses.
    #[inline]
    pub(crate) fn put_fast<L, R>(
        &self,
        count: u64,
        deadline: Deadline,
        load: L,
        push: impl FnOnce(L, &mut Vec<A::Item>, u64) -> R,
    ) -> Result<R, L> {
        let hints = &self.intake.hints;
        let mut may_linger = deadline != Deadline::Now;
        let (mut intake, number, wakes) = loop {
            let mut intake = self.intake.half.lock();
            let number = intake.counts.accepted;
            if let Some(wakes) = intake.counts.put_fast(count) {
                break (intake, number, wakes);
            }
            if !(mem::take(&mut may_linger) && pace::room_comes_soon(&intake.counts, count)) {
                return Err(load);
            }
            hints.room.set(false);
            drop(intake);
            if !B::linger(&|| hints.room.get()) {
                return Err(load);
            }
        };
        let pushed = push(load, &mut intake.buffer, number);
        self.inspect_put(&intake, wakes);
        hints.items.set(true);
        drop(intake);
        self.notify_each(Role::Receiver, wakes);
        Ok(pushed)
    }

    /// The fast take: has `pop` remove `count` items, or does nothing.
    #[inline]
    pub(crate) fn take_fast<R>(
        &self,
        count: u64,
        deadline: Deadline,
        pop: impl FnOnce(&mut VecDeque<A::Item>) -> R,
    ) -> Option<R> {
        let mut outlet = self.outlet.lock();
        if !outlet.counts.take_fast(count) {
            let stream = outlet.stream.spins().filter(|_| !outlet.counts.watch);
            drop(outlet);
            if let Some(spins) = stream
                && deadline != Deadline::Now
            {
                B::gather(spins);
            }
            return None;
        }
        let popped = pop(&mut outlet.buffer);
        self.inspect_take(&outlet);
        Some(popped)
    }

    /// Under the intake lock alone: reads the counts that fast takes do not change, and updates
    /// bookkeeping that nobody waits for.
    pub(crate) fn peek<R>(&self, look: impl FnOnce(&State<u64>, &mut A) -> R) -> R {
        let intake = &mut *self.intake.half.lock();
        look(&intake.counts, &mut intake.annex)
    }

    /// Makes every sleeping sender look again. To the protocol these are spurious wakeups.
    pub(crate) fn rouse_senders(&self) {
        B::notify_all(self.condvar(Role::Sender));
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
        let mut patience = Patience::default();
        loop {
            let mut outlet_guard = self.outlet.lock();
            let mut intake_guard = self.intake.half.lock();
            let (outlet, intake) = (&mut *outlet_guard, &mut *intake_guard);
            intake.counts.enter(&outlet.counts);
            if let Some(role) = resumed {
                intake.counts.resume(role);
            }
            let batch = intake.counts.queued.intake;
            let step = body(&mut Section {
                counts: &mut intake.counts,
                buffers: Buffers {
                    outlet: &mut outlet.buffer,
                    intake: &mut intake.buffer,
                },
                annex: &mut intake.annex,
            });
            if batch > 0 && intake.counts.queued.intake == 0 {
                (outlet.stream).note_swap::<B>(batch, resumed.is_some());
            }
            match step {
                Step::Done(result) => {
                    let wakes = self.settle(outlet, intake, None);
                    drop(intake_guard);
                    drop(outlet_guard);
                    self.notify(wakes);
                    return result;
                }
                Step::Wait(role, _) if patience.lasts::<B>(intake.counts.accepted) => {
                    intake.counts.pause(role);
                    let wakes = self.settle(outlet, intake, Some(role));
                    drop((intake_guard, outlet_guard));
                    self.notify(wakes);
                    (resumed, patience.round) = (Some(role), self.pause(role, &patience));
                }
                // Until: what `role` waits for may hold, or the timeout ends.
                // Woken by: `settle`, or a fast put. `watch` turns fast takes into sections.
                // No lost wakeup: we are counted, and hold the intake until `wait` releases it.
                Step::Wait(role, timeout) => {
                    intake.counts.sleep(role);
                    let wakes = self.settle(outlet, intake, Some(role));
                    drop(outlet_guard);
                    self.notify(wakes);
                    drop(B::wait(self.condvar(role), intake_guard, timeout));
                    (resumed, patience) = (Some(role), Patience::default());
                }
            }
        }
    }

    fn pause(&self, role: Role, patience: &Patience) -> u32 {
        let (round, accepted) = (patience.round, patience.accepted);
        B::pause(Pause {
            // Round 0 is a spin. A sender has had its spin, and the last two wait too long for one.
            round: round.max(u32::from(!matches!(role, Role::Receiver | Role::Offerer))),
            is_ready: &|| self.intake.hints.is_ready(role),
            has_stalled: &|| self.peek(|counts, _| pace::has_stalled(counts, role, accepted)),
        })
    }

    #[inline]
    fn settle(
        &self,
        outlet: &mut OutletHalf<A>,
        intake: &mut IntakeHalf<A>,
        waits_as: Option<Role>,
    ) -> Wakes<u64> {
        self.intake.hints.note_offers(&intake.counts, waits_as);
        let wakes = intake.counts.settle(&mut outlet.counts);
        self.intake.hints.show(&intake.counts);
        self.inspect(outlet, intake, wakes);
        wakes
    }

    #[inline]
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
}

//! The three steps that change the counts: a round, a fast put and a fast take.

use super::*;

/// What a section works on.
pub(super) struct Section<'a, C, S, L> {
    pub(super) counts: &'a mut Counts<C>,
    pub(super) store: &'a mut S,
    pub(super) list: &'a mut L,
    pub(super) waiter: &'a mut Waiter<C>,
}

/// Runs one section, under both locks.
///
/// A waiter is uncounted first, and looks before it asks for the time. So a timeout never swallows
/// a wakeup, and `settle` passes on the wakeup of a waiter that leaves empty-handed.
#[inline(always)] // So that only the section of its call is compiled in.
pub fn round<C: Count>(
    counts: &mut Counts<C>,
    outlet: &mut Outlet<C>,
    (store, list): (&mut impl Store<C>, &mut impl WaitList<C>),
    (call, waiter): (&mut Call<C>, &mut Waiter<C>),
) -> Outcome {
    counts.queued.outlet = outlet.len;
    let mut section = Section {
        counts,
        store,
        list,
        waiter,
    };
    section.resume();
    let outcome = section.run(call);
    section.suspend(outcome);
    *outlet = section.settle();
    outcome
}

impl<C: Count, S: Store<C>, L: WaitList<C>> Section<'_, C, S, L> {
    /// Uncounts a caller that is back from a wait, whatever ended it. A new one gets its id.
    #[inline(always)]
    fn resume(&mut self) {
        let Some(role) = self.waiter.role else {
            self.waiter.id = self.counts.calls;
            return self.counts.calls += C::of(1);
        };
        let was_asleep = self.list.remove(role, self.waiter.id);
        match self.counts.waiters.get_mut(role as usize) {
            Some(waiters) if was_asleep => waiters.asleep -= C::of(1),
            Some(waiters) => waiters.awake -= C::of(1),
            None => {}
        }
    }

    #[inline(always)]
    fn run(&mut self, call: &mut Call<C>) -> Outcome {
        match call {
            Call::Send(left) => self.send(left),
            Call::ForceSend => self.force_send(),
            Call::Receive(limit) => self.receive(*limit),
            Call::Close => self.advance_to(Phase::Closed),
            Call::Submit(task) => self.submit(*task),
            Call::Grow(task) => self.grow(*task),
            Call::StartCore => self.begin_spawn(),
            Call::CatchUp => self.catch_up(),
            Call::Spawned(task) => self.spawned(*task),
            Call::SpawnFailed(task) => self.spawn_failed(*task),
            Call::Remove => self.remove(),
            Call::Finish => self.finish(call),
            Call::Seek => self.seek(),
            Call::Resize(core, max) => self.resize(*core, *max),
            Call::ShutDown => self.advance_to(Phase::Draining),
            Call::WaitIdle(mark) => self.wait_idle(mark),
            Call::Join => self.join(),
            Call::SetCapacity(capacity) => {
                self.counts.limits.capacity = *capacity;
                Outcome::Done
            }
            Call::Abort => self.abort(),
            Call::Look => {
                self.reclaim_offer();
                Outcome::Done
            }
        }
    }

    /// Counts a caller that will wait. That is before the locks are released, so no later `settle`
    /// can miss it.
    #[inline(always)]
    fn suspend(&mut self, outcome: Outcome) {
        let Outcome::Wait(role) = outcome else {
            return self.waiter.role = None;
        };
        self.waiter.role = Some(role);
        let is_asleep = self.list.add(role, self.waiter.id);
        match self.counts.waiters.get_mut(role as usize) {
            Some(waiters) if is_asleep => waiters.asleep += C::of(1),
            Some(waiters) => waiters.awake += C::of(1),
            None => {}
        }
    }

    /// Ends every round. From the counts alone it wakes whoever could now go on, and works out what
    /// the fast paths may do before anyone else has to be woken.
    #[inline(always)]
    fn settle(&mut self) -> Outlet<C> {
        let (counts, none, all) = (&mut *self.counts, C::of(0), C::all());
        let (load, items) = (counts.load(), counts.queued.total() + counts.offers);
        let (limit, excess) = (counts.limit(), counts.threads.capped_sub(counts.limits.max));
        let is_open = counts.phase == Phase::Open;
        counts.known = match counts.known {
            Known::Empty if is_open && items.is_zero() => Known::Empty,
            Known::Full if is_open && !limit.is_zero() && load >= limit => Known::Full,
            _ => Known::Nothing,
        };
        let admissible = counts.admissible_load().capped_sub(load);
        counts.allowance = if is_open { admissible } else { none };
        // A round must see the take that retires a worker, starts an urgent task or ends `Full`.
        let (len, full) = (
            counts.queued.outlet,
            C::of((counts.known == Known::Full).into()),
        );
        let mut allowance = (excess + counts.queued.urgent + full).if_zero(len, none);
        if load.is_zero() {
            counts.drained = counts.accepted;
            self.close_if_drained();
        }
        if self.list.is_empty() {
            return Outlet { len, allowance };
        }

        if load.is_zero() {
            self.list.wake_through(Role::Idle, all); // IdleWoken.
        }
        if self.counts.is_terminated() {
            self.list.wake_through(Role::Done, all); // DoneWoken.
        }
        self.wake_stranded_offerers();
        // ReceiversWoken, SendersWoken. No room will come at a rendezvous, where senders must offer.
        let (receivers, senders) = match self.counts.phase {
            Phase::Open => (items + excess, limit.if_zero(all, limit.capped_sub(load))),
            Phase::Draining => (items + excess, all),
            Phase::Closed => (all, all),
        };
        for role in [Role::Receiver, Role::ReceiverFuture] {
            let (asleep, spare) = self.keep_awake(role, receivers);
            self.counts.allowance = self.counts.allowance.at_most(asleep.if_zero(all, spare));
        }
        for role in [Role::Sender, Role::SenderFuture] {
            allowance = self.keep_awake(role, senders).0.if_zero(allowance, none);
        }
        Outlet { len, allowance }
    }

    /// Wakes sleepers in `role` until `wanted` waiters are awake, or all are. Gives how many still
    /// sleep, and how many more than `wanted` are awake.
    pub(super) fn keep_awake(&mut self, role: Role, wanted: C) -> (C, C) {
        let waiters = &mut self.counts.waiters[role as usize];
        let woken = wanted.capped_sub(waiters.awake).at_most(waiters.asleep);
        waiters.asleep -= woken;
        waiters.awake += woken;
        self.list.wake(role, woken);
        (waiters.asleep, waiters.awake.capped_sub(wanted))
    }

    /// Waits in `role`, or in its form for futures, if the caller has time. If not, it notes why.
    #[inline(always)]
    pub(super) fn wait_as(&mut self, role: Role, reason: Known) -> Outcome {
        if !self.list.has_time() {
            self.counts.known = reason;
            return Outcome::Declined;
        }
        Outcome::Wait(match role {
            Role::Receiver if self.waiter.is_future => Role::ReceiverFuture,
            Role::Sender if self.waiter.is_future => Role::SenderFuture,
            role => role,
        })
    }

    /// Queues `count` of the caller's items.
    pub(super) fn accept(&mut self, place: Place, count: C) {
        self.store.push(place, count, self.counts.accepted);
        *self.counts.queued.at(place) += count;
        self.counts.accepted += count;
    }

    /// Gives the caller up to `most` items from `place`, and says how many. Nothing leaves the
    /// front of the intake: it becomes the outlet first, so the outlet must be empty.
    #[inline(always)]
    pub(super) fn take(&mut self, mut place: Place, most: C) -> C {
        let queued = &mut self.counts.queued;
        if place == Place::Intake {
            self.store.swap();
            (queued.outlet, queued.intake, place) = (queued.intake, queued.outlet, Place::Outlet);
        }
        let count = queued.at(place).at_most(most);
        *queued.at(place) -= count;
        self.store.pop(place, count);
        count
    }

    fn advance_to(&mut self, phase: Phase) -> Outcome {
        if self.counts.phase >= phase {
            return Outcome::Declined;
        }
        self.counts.phase = phase;
        Outcome::Done
    }

    fn abort(&mut self) -> Outcome {
        for place in Place::IN_ORDER {
            let count = self.take(place, C::all());
            self.counts.removed += count;
        }
        self.advance_to(Phase::Closed)
    }
}

impl<C: Count> Counts<C> {
    /// Those of a new monitor: open and empty, with no threads.
    pub fn new(limits: Limits<C>) -> Self {
        let mut counts = Counts::default();
        counts.limits = limits;
        counts.allowance = counts.admissible_load();
        counts
    }

    /// The fast put, under the intake lock alone: all of `count` items, or none. If it gives their
    /// first number, the caller must push them to the intake.
    pub fn put_fast(&mut self, count: C) -> Option<C> {
        let number = (count <= self.allowance).then_some(self.accepted)?;
        self.allowance -= count;
        self.accepted += count;
        self.queued.intake += count;
        self.known = Known::Nothing;
        Some(number)
    }
}

impl<C: Count> Outlet<C> {
    /// The fast take, under the outlet lock alone: all of `count` items, or none. If it is true, the
    /// caller must pop them. In a pool only a busy worker may call it, which then stays busy.
    pub fn take_fast(&mut self, count: C) -> bool {
        let is_granted = count <= self.allowance;
        if is_granted {
            (self.allowance, self.len) = (self.allowance - count, self.len - count);
        }
        is_granted
    }
}

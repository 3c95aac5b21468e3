//! How a request gets into the pool, and what happens to it when it cannot.

use std::sync::Arc;

use super::backlog::Entry;
use super::options::{Options, Overflow};
use super::store::{Brings, Build, Hand};
use super::{Accepted, Polling, Reason, Rejected, Shared};
use crate::buffer;
use crate::job::{Request, Ticket, is_bulky, tracked_in};
use crate::kernel::{Backend, Call, Deadline, Outcome, Submission, contain};
use crate::trace::{TaskTrace, event};

/// Why a submission comes back.
enum Unsent {
    Refused(Reason),
    /// Its [`RoomWaiter`] will be woken.
    Waiting,
}

impl<R: Request, B: Backend> Shared<R, B> {
    /// Submits a request that already exists, and so may have a handle that knows no ticket yet.
    #[inline]
    pub(crate) fn send(
        self: &Arc<Self>,
        request: R,
        options: Options,
        polling: Option<Polling>,
    ) -> Result<(), Rejected<R>> {
        if const { is_bulky::<R>() } {
            let submitted = self.submit(Box::new(request), |boxed, _| *boxed, options, polling);
            submitted.map_err(Rejected::unboxed)
        } else {
            self.send_small(request, options, polling)
        }
    }

    /// A [`Job`](crate::Job), the only request that can have a handle, is small.
    #[inline]
    fn send_small(
        self: &Arc<Self>,
        request: R,
        options: Options,
        polling: Option<Polling>,
    ) -> Result<(), Rejected<R>> {
        let mut cancelled = None;
        let mark = |mut request, ticket: Option<Ticket>| {
            if let Some(Some(task)) = tracked_in(&mut request) {
                cancelled = ticket.filter(|&ticket| !task.mark_queued(&self.owning_pool, ticket));
            }
            request
        };
        self.submit(request, mark, options, polling)?;
        if let Some(ticket) = cancelled {
            self.dequeue(ticket);
        }
        Ok(())
    }

    /// Submits `payload`, which `wrap` turns into a request only once it cannot be handed back. If it
    /// is entering the queue, `wrap` runs under the lock and is given the ticket.
    #[inline]
    pub(crate) fn submit<P>(
        self: &Arc<Self>,
        payload: P,
        mut wrap: impl FnMut(P, Option<Ticket>) -> R,
        options: Options,
        polling: Option<Polling>,
    ) -> Result<(), Rejected<P>> {
        let mut accept = |(payload, trace), ticket| Accepted {
            request: wrap(payload, ticket),
            trace,
        };
        let traced = (payload, TaskTrace::current());
        // A waiter must make a round, to be uncounted. Only a round notes the time.
        if options.priority == 0
            && !self.settings.hooks.times_tasks()
            && polling.as_ref().is_none_or(|p| p.waiter.role.is_none())
        {
            // A worker does not linger for room, which may be its own to make.
            let deadline = match polling.is_some() || self.is_own_worker() {
                true => Deadline::Now,
                false => options.linger_deadline(),
            };
            if let Some((mut put, number)) = self.monitor.reserve(1, deadline) {
                let ticket = Some(Ticket::new(0, number));
                buffer::push(&mut put.0.buffer, || {
                    Entry::new(number, accept(traced, ticket))
                });
                return Ok(());
            }
        }
        let mut traced = Some(traced);
        let mut take = || traced.take().expect("a submission has one fate");
        let admitted = self.admit(&mut |ticket| accept(take(), ticket), options, polling);
        admitted.map_err(|unsent| match unsent {
            Unsent::Refused(reason) if options.is_counted() => self.refuse(take().0, reason),
            Unsent::Refused(reason) => Rejected::new(take().0, reason),
            Unsent::Waiting => Rejected::new(take().0, Reason::Full),
        })
    }

    #[inline(never)]
    fn admit(
        self: &Arc<Self>,
        build: Build<R>,
        options: Options,
        mut polling: Option<Polling>,
    ) -> Result<(), Unsent> {
        let mut plan = self.plan(options);
        let mut hand = Hand::new(Brings::Task(build, options.priority));
        let mut call = Call::Submit(plan.terms);
        loop {
            let mut outcome = match &mut polling {
                Some(Polling { waiter, waker }) => {
                    let mut waker = Some(waker.clone());
                    let caller = (&mut call, &mut **waiter, &mut hand);
                    self.monitor.enter().poll(caller, &mut waker)
                }
                None => (self.monitor.enter()).block((call, &mut hand), &mut plan.deadline),
            };
            if outcome == Outcome::NeedsThread {
                outcome = self
                    .grow_for(plan.terms, &mut hand)
                    .map_err(Unsent::Refused)?;
            }
            match outcome {
                Outcome::NeedsThread | Outcome::Spawn => continue,
                Outcome::Done | Outcome::Exceeded => {}
                Outcome::Wait(_) => return Err(Unsent::Waiting),
                Outcome::Closed => return Err(Unsent::Refused(Reason::ShutDown)),
                Outcome::Evicted => self.overflow(&mut hand, &Overflow::Discard),
                Outcome::Declined => match plan.overflow {
                    Overflow::Refuse => return Err(Unsent::Refused(Reason::Full)),
                    overflow => {
                        hand.keep_unqueued();
                        self.overflow(&mut hand, &overflow);
                    }
                },
            }
            return Ok(());
        }
    }

    /// Spawns a worker and then admits the task. After `NeedsThread` the caller must submit again.
    fn grow_for(
        self: &Arc<Self>,
        terms: Submission,
        hand: &mut Hand<R, B>,
    ) -> Result<Outcome, Reason> {
        let mut growing = self.growth.lock();
        let caller = (Call::Grow(terms), &mut *hand);
        match self.monitor.enter().block(caller, &mut Deadline::Now) {
            Outcome::Spawn => {}
            Outcome::Declined => return Ok(Outcome::NeedsThread),
            outcome => return Ok(outcome),
        }
        let spawned = self.spawn_worker(&mut growing);
        let (started, outcome) = self.count_worker(spawned, Some(terms), hand);
        drop(growing);
        match (started, outcome) {
            (Err(_), Outcome::NeedsThread) => Err(Reason::NoThread),
            (_, outcome) => Ok(outcome),
        }
    }

    /// Deals with the task in `hand`, for which the pool has no room.
    fn overflow(&self, hand: &mut Hand<R, B>, overflow: &Overflow<R>) {
        self.monitor
            .with_intake(|_, state| state.tally.overflowed += 1);
        match overflow {
            Overflow::RunHere => self.run_here(hand),
            Overflow::Custom(handler) => self.call_hook(|| handler(hand.take().request)),
            Overflow::Discard | Overflow::Refuse => contain(|| hand.taken.clear()),
        }
    }

    /// Counts a refused submission, and hands it back.
    #[cold]
    pub(crate) fn refuse<P>(&self, payload: P, reason: Reason) -> Rejected<P> {
        event!(
            debug,
            "task rejected",
            pool = self.settings.name,
            reason = reason
        );
        self.monitor
            .with_intake(|_, state| state.tally.rejected += 1);
        Rejected::new(payload, reason)
    }
}

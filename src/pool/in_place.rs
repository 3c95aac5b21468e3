//! Tasks that leave the queue out of turn: cancelled, or run by the worker that joins them.

use std::sync::Arc;

use super::store::{Brings, Hand};
use super::{Accepted, Shared, context};
use crate::job::{self, Cancelled, OwningPool, Request, Ticket};
use crate::kernel::{Backend, Call, Deadline, discard};

impl<R: Request, B: Backend> Shared<R, B> {
    /// Drops a task if it is still queued, and says if it was.
    pub(super) fn dequeue(&self, ticket: Ticket) -> bool {
        let task = self.remove(Brings::Ticket(ticket)).taken.pop();
        task.map(discard).is_some()
    }

    /// Drops those of a set's tasks that are still queued, and counts them as cancelled.
    pub(crate) fn cancel_queued(&self, tickets: impl Iterator<Item = Ticket>) {
        let cancelled = tickets.filter(|&ticket| self.dequeue(ticket)).count() as u64;
        if cancelled > 0 {
            (self.monitor).with_intake(|_, state| state.tally.cancelled += cancelled);
        }
    }

    #[inline]
    fn remove<'a>(&self, which: Brings<'a, R, B>) -> Hand<'a, R, B> {
        let mut hand = Hand::new(which);
        let caller = (Call::Remove, &mut hand);
        self.monitor.enter().block(caller, &mut Deadline::Now);
        hand
    }

    /// The lowest number that a queued task of priority 0 has.
    pub(crate) fn oldest_queued(&self) -> Option<u64> {
        let mut number = None;
        self.remove(Brings::Oldest(&mut number));
        number
    }

    /// Whether some queued task has no idle worker on its way to it.
    pub(crate) fn has_backlog(&self) -> bool {
        self.look(|counts, _| {
            let staying = counts.threads.min(counts.limits.max);
            counts.load() > counts.busy.max(staying)
        })
    }

    pub(crate) fn max_threads(&self) -> usize {
        self.monitor.with_intake(|counts, _| counts.limits.max) as usize
    }

    /// Runs the task in `hand`, outside the worker loop.
    pub(super) fn run_here(&self, hand: &mut Hand<R, B>) {
        let run = || {
            let Accepted { request, trace } = hand.take();
            let _entered = trace.enter_in_place();
            let started = self.start_time();
            let result = job::run(request, self);
            started.inspect(|&started| self.on_task_end(hand.queued_at, started, result));
            result
        };
        let result =
            context::nested::<B, _>(|| context::in_pool::<B, _>(self.stopping.clone(), run));
        self.monitor
            .with_intake(|_, state| state.tally.note_run_in_place(result));
    }

    pub(super) fn run_queued_here(&self, ticket: Ticket) -> bool {
        let mut hand = self.remove(Brings::Ticket(ticket));
        let was_queued = !hand.taken.is_empty();
        if was_queued {
            self.run_here(&mut hand);
        }
        was_queued
    }

    /// Runs a task now, if it is queued and this thread is one of the pool's workers. True if so.
    pub(crate) fn run_if_queued(self: &Arc<Self>, ticket: Ticket) -> bool {
        if !self.is_own_worker() {
            return false;
        }
        let relieved = (!context::has_stack_room::<B>()).then(|| self.run_on_relief(ticket));
        // If no thread started, the rest of this stack is the best that is left.
        relieved
            .flatten()
            .unwrap_or_else(|| self.run_queued_here(ticket))
    }
}

impl<R: Request, B: Backend> OwningPool for Shared<R, B> {
    fn cancel(&self, cancel: &mut dyn FnMut() -> Option<Cancelled>) {
        discard(self.remove(Brings::Cancel(cancel)).taken);
    }

    fn help(self: Arc<Self>, ticket: Ticket) -> bool {
        self.run_if_queued(ticket)
    }
}

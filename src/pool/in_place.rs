//! Tasks that leave the queue out of turn: cancelled, or run by the worker that joins them.

use std::sync::Arc;

use super::store::{Brings, Hand};
use super::{Accepted, Shared, context};
use crate::job::{self, Cancelled, OwningPool, Request, Ticket};
use crate::kernel::{Backend, Call, Deadline, discard};

impl<R: Request, B: Backend> Shared<R, B> {
    /// Takes a task out of the queue, if it is still there.
    pub(super) fn dequeue(&self, ticket: Ticket) -> Option<Accepted<R>> {
        self.remove(Brings::Ticket(ticket))
    }

    fn remove(&self, which: Brings<R, B>) -> Option<Accepted<R>> {
        let mut hand = Hand::new(which);
        let caller = (Call::Remove, &mut hand);
        self.monitor.enter().block(caller, &mut Deadline::Now);
        hand.taken.pop()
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

    /// Runs a task outside the worker loop.
    pub(super) fn run_here(&self, Accepted { request, trace }: Accepted<R>) {
        let run = || {
            let _entered = trace.enter_in_place();
            job::run(request, self)
        };
        let result =
            context::nested::<B, _>(|| context::in_pool::<B, _>(self.stopping.clone(), run));
        self.monitor
            .with_intake(|_, state| state.tally.note_run_in_place(result));
    }

    fn run_queued_here(&self, ticket: Ticket) -> bool {
        let task = self.dequeue(ticket);
        task.map(|task| self.run_here(task)).is_some()
    }

    /// Lends this worker's place to a new thread, for the sake of its fresh stack, and waits for it.
    #[cold]
    fn run_queued_on_relief(self: &Arc<Self>, ticket: Ticket) {
        let pool = self.clone();
        let relief = self.call_factory("relief", move || {
            context::adopt::<B>(pool.id);
            pool.as_worker(|| _ = pool.run_queued_here(ticket));
        });
        drop(relief.map(B::join));
    }
}

impl<R: Request, B: Backend> OwningPool for Shared<R, B> {
    fn cancel(&self, cancel: &mut dyn FnMut() -> Option<Cancelled>) {
        discard(self.remove(Brings::Cancel(cancel)));
    }

    fn run_if_queued(self: Arc<Self>, ticket: Ticket) -> bool {
        if !self.is_own_worker() {
            return false;
        }
        let needs_relief = !context::has_stack_room::<B>();
        if needs_relief {
            self.run_queued_on_relief(ticket);
        }
        // If no thread started, the rest of this stack is the best that is left.
        self.run_queued_here(ticket) || needs_relief
    }
}

//! Tasks that leave the queue out of turn: cancelled, or run by the worker that joins them.

use super::{Accepted, Section, Shared, context};
use crate::job::{Home, Request};
use crate::panic::{Panic, discard};
use crate::protocol::Origin;
use crate::store::Ticket;
use crate::sync::Backend;

impl<R: Request, B: Backend> Shared<R, B> {
    /// Takes a task out of the queue, if it is still there.
    pub(super) fn dequeue(&self, ticket: Ticket) -> Option<Accepted<R>> {
        self.monitor.once(|section| Self::remove(section, ticket))
    }

    fn remove(section: &mut Section<R, B>, ticket: Ticket) -> Option<Accepted<R>> {
        let queued = &section.counts.queued;
        let (place, task) = (section.annex.ranked).remove(&mut section.buffers, queued, ticket)?;
        section.counts.remove(place);
        Some(task)
    }

    /// Whether some queued task has no idle worker on its way to it.
    pub(crate) fn has_backlog(&self) -> bool {
        self.monitor.once(|section| section.counts.has_backlog())
    }

    /// Runs a task outside the worker loop.
    pub(super) fn run_here(&self, task: Accepted<R>) {
        let outcome = context::in_pool::<B, _>(self.stopping.clone(), || self.run(task));
        (self.monitor).peek(|_, books| books.tally.note_run_in_place(outcome));
    }
}

impl<R: Request, B: Backend> Home for Shared<R, B> {
    fn release(&self, ticket: Option<Ticket>) {
        let (removed, senders_wait) = self.monitor.once(|section| {
            section.annex.tally.cancelled += 1;
            let removed = ticket.and_then(|ticket| Self::remove(section, ticket));
            (removed, section.counts.senders.waiting > 0)
        });
        // A task that was never queued may have its submitter waiting for room. That one tests for a
        // cancel in each section, so it has either seen this one or was asleep before ours.
        if ticket.is_none() && senders_wait {
            self.monitor.rouse_senders();
        }
        discard(removed);
    }

    fn run_if_queued(&self, ticket: Ticket) {
        if context::origin::<B>(self.id) == Origin::Worker
            && let Some(task) = self.dequeue(ticket)
        {
            self.run_here(task);
        }
    }

    fn report(&self, panic: &Panic) {
        self.report_panic(panic);
    }
}

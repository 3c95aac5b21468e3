//! How a request gets into the pool, and what happens to it when it cannot.

use std::sync::Arc;

use super::{Accepted, OnFull, Reason, Rejected, Section, Shared, context};
use crate::job::{Request, Tracked, tracked_in};
use crate::monitor::Step;
use crate::panic::{catch, discard};
use crate::protocol::{Origin, Refusal, Role};
use crate::store::{Entry, Ticket, push};
use crate::sync::{Backend, Deadline};
use crate::trace::{Span, event};

/// The options of one submission.
#[derive(Clone, Copy)]
pub(crate) struct Options {
    pub(super) priority: i32,
    /// How long to wait for room. `None` follows the pool's policy.
    pub(super) max_wait: Option<Deadline>,
    /// A timer that is due was accepted when it was made, so no refusal of it is a rejection.
    is_due: bool,
}

impl Options {
    pub(crate) const DEFAULT: Options = Options::waiting(None);
    pub(crate) const TRY: Options = Options::waiting(Some(Deadline::Now));
    pub(crate) const BLOCK: Options = Options::waiting(Some(Deadline::Never));
    pub(crate) const DUE: Options = Options {
        is_due: true,
        ..Options::BLOCK
    };

    const fn waiting(max_wait: Option<Deadline>) -> Options {
        Options {
            priority: 0,
            max_wait,
            is_due: false,
        }
    }
}

/// One submission on the slow path.
struct Submission<'a, R> {
    build: Build<'a, R>,
    tracked: Option<&'a dyn Tracked>,
    priority: i32,
    origin: Origin,
    /// How long to wait for room before `overflow` applies.
    deadline: Deadline,
    overflow: Overflow<'a, R>,
}

/// Builds the request once it will not be handed back, with its ticket if it is entering the queue.
type Build<'a, R> = &'a mut dyn FnMut(Option<Ticket>) -> Accepted<R>;

/// What becomes of a request for which there is no room.
enum Overflow<'a, R> {
    Refuse,
    RunHere,
    Discard,
    Evict,
    Custom(&'a dyn Fn(R)),
}

/// What a section decided.
enum Decision<R> {
    /// The request is queued, and the evicted task must be dropped.
    Queued(Option<Accepted<R>>),
    Overflowed,
    /// The task was cancelled before there was room for it.
    Cancelled,
    NeedsThread,
    Refused(Reason),
}

impl<R: Request, B: Backend> Shared<R, B> {
    /// Submits a request that already exists, and so may have a handle that knows no place yet. If
    /// `tracked` is that task, then a cancel ends the wait for room.
    #[inline]
    pub(crate) fn send(
        self: &Arc<Self>,
        request: R,
        options: Options,
        tracked: Option<&dyn Tracked>,
    ) -> Result<(), Rejected<R>> {
        let mut cancelled = None;
        let seat = |mut request, ticket: Option<Ticket>| {
            if let Some(Some(task)) = tracked_in(&mut request) {
                cancelled = ticket.filter(|&ticket| !task.seat(&self.home, ticket));
            }
            request
        };
        self.submit(request, seat, options, tracked)?;
        if let Some(ticket) = cancelled {
            discard(self.dequeue(ticket));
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
        tracked: Option<&dyn Tracked>,
    ) -> Result<(), Rejected<P>> {
        let mut accept = |(payload, span), ticket| Accepted {
            request: wrap(payload, ticket),
            span,
        };
        let mut load = (payload, Span::current());
        if options.priority == 0 {
            // A worker does not linger for room, which may be its own to make.
            let deadline = match context::origin::<B>(self.id) {
                Origin::Worker => Deadline::Now,
                Origin::Outside => options.max_wait.unwrap_or(Deadline::Never),
            };
            let put = |load, buffer: &mut Vec<_>, number| {
                let ticket = Ticket::new(0, number);
                push(buffer, || Entry::new(ticket, accept(load, Some(ticket))));
            };
            match self.monitor.put_fast(1, deadline, load, put) {
                Ok(()) => return Ok(()),
                Err(unsent) => load = unsent,
            }
        }
        let mut load = Some(load);
        let mut take = || load.take().expect("a submission has one fate");
        let admitted = self.submit_slow(&mut |ticket| accept(take(), ticket), options, tracked);
        admitted.map_err(|reason| match options.is_due {
            true => Rejected::new(take().0, reason),
            false => self.refuse(take().0, reason),
        })
    }

    #[inline(never)]
    fn submit_slow(
        self: &Arc<Self>,
        build: Build<R>,
        options: Options,
        tracked: Option<&dyn Tracked>,
    ) -> Result<(), Reason> {
        let mut submission = self.plan(build, options, tracked);
        loop {
            let mut decision =
                (self.monitor).until(|section| self.decide(section, &mut submission));
            if let Decision::NeedsThread = decision {
                decision = self.grow_for(&mut submission);
            }
            match decision {
                Decision::NeedsThread => continue,
                Decision::Cancelled => {}
                Decision::Refused(reason) => return Err(reason),
                Decision::Overflowed => {
                    self.overflow((submission.build)(None), &submission.overflow)
                }
                Decision::Queued(evicted) => discard(evicted),
            }
            return Ok(());
        }
    }

    /// Turns the policy and the options into a wait, and what to do after it.
    fn plan<'a>(
        &'a self,
        build: Build<'a, R>,
        options: Options,
        tracked: Option<&'a dyn Tracked>,
    ) -> Submission<'a, R> {
        let origin = context::origin::<B>(self.id);
        let run_here = || match context::may_nest::<B>() {
            true => (Deadline::Now, Overflow::RunHere),
            false => (Deadline::Now, Overflow::Refuse),
        };
        let (deadline, overflow) = match (options.max_wait, &self.settings.on_full) {
            // The room that a worker waited for might be its own to make.
            (Some(Deadline::Never), _) | (None, OnFull::Block) => match origin {
                Origin::Worker => run_here(),
                Origin::Outside => (Deadline::Never, Overflow::Refuse),
            },
            (Some(deadline), _) => (deadline, Overflow::Refuse),
            (None, OnFull::Reject) => (Deadline::Now, Overflow::Refuse),
            (None, OnFull::CallerRuns) => run_here(),
            (None, OnFull::Discard) => (Deadline::Now, Overflow::Discard),
            (None, OnFull::DiscardOldest) => (Deadline::Now, Overflow::Evict),
            (None, OnFull::Custom(handler)) => (Deadline::Now, Overflow::Custom(handler)),
        };
        Submission {
            build,
            tracked,
            priority: options.priority,
            origin,
            deadline,
            overflow,
        }
    }

    fn decide(&self, section: &mut Section<R, B>, new: &mut Submission<R>) -> Step<Decision<R>> {
        let ticket = Ticket::new(new.priority, section.counts.accepted);
        Step::Done(match section.counts.put(new.origin, ticket.place(), 1) {
            Ok(_) => Self::enqueue(section, new, ticket, None),
            Err(Refusal::Closed) => Decision::Refused(Reason::ShutDown),
            Err(Refusal::NeedsThread) => Decision::NeedsThread,
            Err(_) if new.tracked.is_some_and(Tracked::is_cancelled) => Decision::Cancelled,
            Err(refusal) => match new.deadline.timeout::<B>() {
                Ok(timeout) if refusal == Refusal::Full => {
                    return Step::Wait(Role::Sender, timeout);
                }
                _ => self.decide_full(section, new, ticket),
            },
        })
    }

    fn decide_full(
        &self,
        section: &mut Section<R, B>,
        new: &mut Submission<R>,
        ticket: Ticket,
    ) -> Decision<R> {
        if let Overflow::Refuse = new.overflow {
            return Decision::Refused(Reason::Full);
        }
        section.annex.tally.overflowed += 1;
        let (counts, ranked) = (&mut *section.counts, &mut section.annex.ranked);
        if matches!(new.overflow, Overflow::Evict)
            && counts.has_backlog()
            && let Some(place) = counts.least_place()
            && ranked.lowest_priority(place) <= new.priority
        {
            let evicted = ranked.evict(&mut section.buffers, place);
            counts.exchange(place, ticket.place());
            return Self::enqueue(section, new, ticket, Some(evicted));
        }
        Decision::Overflowed
    }

    /// Spawns a worker and then admits the request. `NeedsThread` means that it must look again.
    fn grow_for(self: &Arc<Self>, new: &mut Submission<R>) -> Decision<R> {
        let mut growing = self.growth.lock();
        // Much may have changed while we waited for the growth mutex.
        let no_spawn = self
            .monitor
            .once(|section| match self.decide(section, new) {
                Step::Done(Decision::NeedsThread) if section.counts.begin_spawn() => None,
                Step::Done(decision) => Some(decision),
                Step::Wait(..) => Some(Decision::NeedsThread),
            });
        if let Some(decision) = no_spawn {
            return decision;
        }
        let (spawned, decision) = self.start_worker(&mut growing, |section| {
            let ticket = Ticket::new(new.priority, section.counts.accepted);
            match section.counts.put_after_spawn(new.origin, ticket.place()) {
                Ok(()) => Self::enqueue(section, new, ticket, None),
                Err(Refusal::Closed) => Decision::Refused(Reason::ShutDown),
                Err(_) => Decision::NeedsThread,
            }
        });
        drop(growing);
        match decision {
            Decision::NeedsThread if spawned.is_err() => Decision::Refused(Reason::NoThread),
            decision => decision,
        }
    }

    /// Stores a request that the counts have accepted.
    fn enqueue(
        section: &mut Section<R, B>,
        new: &mut Submission<R>,
        ticket: Ticket,
        evicted: Option<Accepted<R>>,
    ) -> Decision<R> {
        let task = (new.build)(Some(ticket));
        (section.annex.ranked).put(&mut section.buffers, ticket, task);
        Decision::Queued(evicted)
    }

    fn overflow(&self, task: Accepted<R>, overflow: &Overflow<R>) {
        match overflow {
            Overflow::RunHere => context::nested::<B>(|| self.run_here(task)),
            Overflow::Custom(handler) => {
                if let Err(panic) = catch(|| handler(task.request)) {
                    self.report_panic(&panic);
                    discard(panic);
                }
            }
            Overflow::Discard | Overflow::Evict | Overflow::Refuse => discard(task),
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
        self.monitor.peek(|_, books| books.tally.rejected += 1);
        Rejected::new(payload, reason)
    }
}

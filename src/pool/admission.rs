//! How a request gets into the pool, and what happens to it when it cannot.

use std::sync::Arc;

use super::{Accepted, OnFull, Reason, Rejected, Section, Shared, context};
use crate::job::{Job, Request, Tracked, tracked_in};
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
}

impl Options {
    pub(crate) const DEFAULT: Options = Options::waiting(None);
    pub(crate) const TRY: Options = Options::waiting(Some(Deadline::Now));
    pub(crate) const BLOCK: Options = Options::waiting(Some(Deadline::Never));

    const fn waiting(max_wait: Option<Deadline>) -> Options {
        Options {
            priority: 0,
            max_wait,
        }
    }
}

/// One submission on the slow path.
struct Submission<'a, R> {
    /// Builds the request. It is called only once the request will not be handed back.
    build: &'a mut dyn FnMut() -> Accepted<R>,
    tracked: Option<&'a dyn Tracked>,
    priority: i32,
    origin: Origin,
    /// How long to wait for room before `overflow` applies.
    deadline: Deadline,
    overflow: Overflow<'a, R>,
}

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
    Queued(Seated, Option<Accepted<R>>),
    Overflowed,
    /// The task was cancelled before there was room for it.
    Cancelled,
    NeedsThread,
    Refused(Reason),
}

/// The ticket of a task that turned out to be cancelled already, and must give its place back.
#[must_use]
struct Seated(Option<Ticket>);

impl<R: Request, B: Backend> Shared<R, B> {
    /// Submits `payload`, which `wrap` turns into a request only once it cannot be handed back. If it
    /// stands for a `tracked` task, then a cancel of that task ends the wait for room.
    #[inline]
    pub(crate) fn submit<P>(
        self: &Arc<Self>,
        payload: P,
        wrap: impl Fn(P) -> R,
        options: Options,
        tracked: Option<&dyn Tracked>,
    ) -> Result<(), Rejected<P>> {
        let accept = |(payload, span)| Accepted {
            request: wrap(payload),
            span,
        };
        let mut load = (payload, Span::current());
        if options.priority == 0 {
            let pushed = self.monitor.put_fast(
                1,
                options.max_wait.unwrap_or(Deadline::Never),
                load,
                |load, buffer, number| {
                    let (mut seated, ticket) = (Seated(None), Ticket::new(0, number));
                    push(buffer, || {
                        let mut task = accept(load);
                        seated = self.seat(&mut task, ticket);
                        Entry::new(ticket, task)
                    });
                    seated
                },
            );
            match pushed {
                Ok(seated) => {
                    self.confirm(seated);
                    return Ok(());
                }
                Err(unsent) => load = unsent,
            }
        }
        let mut load = Some(load);
        let mut take = || load.take().expect("a submission has one fate");
        let admitted = self.submit_slow(&mut || accept(take()), options, tracked);
        admitted.map_err(|reason| self.refuse(take().0, reason))
    }

    #[inline(never)]
    fn submit_slow(
        self: &Arc<Self>,
        build: &mut dyn FnMut() -> Accepted<R>,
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
                Decision::Overflowed => self.overflow((submission.build)(), &submission.overflow),
                Decision::Queued(seated, evicted) => {
                    self.confirm(seated);
                    discard(evicted);
                }
            }
            return Ok(());
        }
    }

    /// Turns the policy and the options into a wait, and what to do after it.
    fn plan<'a>(
        &'a self,
        build: &'a mut dyn FnMut() -> Accepted<R>,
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
            Ok(_) => Decision::Queued(self.enqueue(section, new, ticket), None),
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
            return Decision::Queued(self.enqueue(section, new, ticket), Some(evicted));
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
                Ok(()) => Decision::Queued(self.enqueue(section, new, ticket), None),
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
        &self,
        section: &mut Section<R, B>,
        new: &mut Submission<R>,
        ticket: Ticket,
    ) -> Seated {
        let mut task = (new.build)();
        let seated = self.seat(&mut task, ticket);
        (section.annex.ranked).put(&mut section.buffers, ticket, task);
        seated
    }

    #[inline]
    fn seat(&self, task: &mut Accepted<R>, ticket: Ticket) -> Seated {
        match tracked_in(&mut task.request) {
            Some(Some(tracked)) if !tracked.seat(&self.home, ticket) => Seated(Some(ticket)),
            _ => Seated(None),
        }
    }

    #[inline]
    fn confirm(&self, Seated(cancelled): Seated) {
        if let Some(ticket) = cancelled {
            discard(self.dequeue(ticket));
        }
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

impl<B: Backend> Shared<Job, B> {
    /// Submits what the pool has already accepted once: a timer that is due. It waits for room.
    pub(crate) fn submit_due(self: &Arc<Self>, task: &Arc<dyn Tracked>) -> Result<(), Reason> {
        let mut span = Some(Span::current());
        let mut build = || Accepted {
            request: Job::tracked(task.clone()),
            span: span.take().expect("a submission has one fate"),
        };
        self.submit_slow(&mut build, Options::BLOCK, Some(&**task))
    }
}

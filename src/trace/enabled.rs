//! Carrying a subscriber and a span from a submitter to the thread that runs its task.
//!
//! All of this calls the subscriber, which is the user's code. So none of it is made or dropped
//! under a lock, and its panics are contained.

use std::mem;

use tracing::dispatcher::{self, DefaultGuard};
use tracing::span::EnteredSpan;
use tracing::subscriber::NoSubscriber;
use tracing::{Dispatch, Id, Span, info_span};

use crate::kernel::{contain, discard};

/// A subscriber whose `exit` does not change its current span would never be out of spans.
const MOST_SPANS_LEFT: usize = 1024;

/// The subscriber and the span that a task was submitted under.
pub(crate) struct TaskTrace {
    subscriber: Option<Dispatch>,
    span: Span,
}

/// The subscriber that a timer was made under, and the span, which this does not keep open.
pub(crate) struct TimerTrace {
    subscriber: Option<Dispatch>,
    creator: Option<Id>,
}

/// A trace that this thread is in, until this is dropped.
#[derive(Default)]
pub(crate) struct Entered {
    span: Option<EnteredSpan>,
    /// The spans that the thread had to leave, innermost first.
    left: Vec<Span>,
    subscriber: Option<DefaultGuard>,
}

fn current_subscriber() -> Option<Dispatch> {
    dispatcher::get_default(|current| (!current.is::<NoSubscriber>()).then(|| current.clone()))
}

impl TaskTrace {
    #[inline]
    pub(crate) fn current() -> Self {
        TaskTrace {
            subscriber: current_subscriber(),
            span: Span::current(),
        }
    }

    /// For a worker. If the submitter had no subscriber, the worker keeps its own.
    pub(crate) fn enter(mut self) -> Entered {
        let mut entered = Entered::default();
        contain(|| {
            entered.subscriber = self.subscriber.as_ref().map(dispatcher::set_default);
            entered.enter(mem::replace(&mut self.span, Span::none()));
        });
        entered
    }

    /// For a thread that is in the middle of something else, whose subscriber the task must not get.
    pub(crate) fn enter_in_place(mut self) -> Entered {
        self.subscriber.get_or_insert_with(Dispatch::none);
        self.enter()
    }
}

impl Drop for TaskTrace {
    fn drop(&mut self) {
        if !self.span.is_none() {
            // A span that closes releases its parent through the thread's subscriber.
            let _subscriber = self.subscriber.as_ref().map(dispatcher::set_default);
            discard(mem::replace(&mut self.span, Span::none()));
        }
    }
}

impl TimerTrace {
    pub(crate) fn current() -> Self {
        TimerTrace {
            subscriber: current_subscriber(),
            creator: Span::current().id(),
        }
    }

    /// Enters a new span for one run. It has no parent, so a timer that sets the next keeps none open.
    pub(crate) fn enter_run(&self) -> Entered {
        let mut entered = Entered::default();
        contain(|| {
            entered.subscriber = self.subscriber.as_ref().map(dispatcher::set_default);
            let span = info_span!(target: "wakeproof", parent: None, "timer");
            span.follows_from(self.creator.clone());
            entered.enter(span);
        });
        entered
    }
}

impl Entered {
    fn enter(&mut self, span: Span) {
        if span.id().is_some() {
            return self.span = Some(span.entered());
        }
        for _ in 0..MOST_SPANS_LEFT {
            let current = Span::current();
            let exited = current.with_subscriber(|(id, subscriber)| subscriber.exit(id));
            if exited.is_none() {
                return;
            }
            self.left.push(current);
        }
    }
}

impl Drop for Entered {
    fn drop(&mut self) {
        discard(self.span.take());
        while let Some(span) = self.left.pop() {
            contain(move || _ = span.with_subscriber(|(id, subscriber)| subscriber.enter(id)));
        }
        discard(self.subscriber.take());
    }
}

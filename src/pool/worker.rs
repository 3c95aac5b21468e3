//! The worker loop.

use std::sync::Arc;
use std::time::Duration;

use super::{Accepted, Section, Shared, context};
use crate::job::{self, Outcome, Request};
use crate::monitor::Step;
use crate::panic::{Panic, contain};
use crate::protocol::{Next, Role, Source};
use crate::store::pop_task;
use crate::sync::{Backend, Deadline, Expired};
use crate::trace::event;

/// What ends a worker's search for a task.
enum Found<R, B: Backend> {
    Task(Accepted<R>),
    /// The worker has retired, and must join these threads, which left before it.
    Exit(Vec<B::JoinHandle>),
}

impl<R: Request, B: Backend> Shared<R, B> {
    /// The life of a worker that is already counted in `threads`.
    pub(super) fn work(self: &Arc<Self>, own_thread: B::JoinHandle) {
        let mut own_thread = Some(own_thread);
        let predecessors = context::as_worker::<B, _>(self.id, self.stopping.clone(), || {
            let mut ended = None;
            loop {
                let mut outcome = match self.find_task(ended, &mut own_thread) {
                    Found::Task(task) => self.run(task),
                    Found::Exit(predecessors) => return predecessors,
                };
                // The counts tell how many tasks completed. Any other outcome needs a section.
                while outcome == Outcome::Completed
                    && let Some(task) = self.monitor.take_fast(1, Deadline::Never, pop_task)
                {
                    outcome = self.run(task);
                }
                ended = Some(outcome);
            }
        });
        predecessors.into_iter().for_each(B::join);
    }

    /// Waits for a task or a reason to exit. `ended` is the outcome of the task that it held.
    fn find_task(
        &self,
        mut ended: Option<Outcome>,
        own_thread: &mut Option<B::JoinHandle>,
    ) -> Found<R, B> {
        self.monitor.until(|section| {
            if let Some(outcome) = ended.take() {
                section.counts.finish();
                section.annex.tally.note_worker_run(outcome);
            }
            match section.counts.assign() {
                Next::Run(Source::Queued(place)) => {
                    let books = &mut *section.annex;
                    (books.spare_since).truncate(section.counts.surplus() as usize);
                    let task = books.ranked.take(&mut section.buffers, place);
                    return Step::Done(Found::Task(task));
                }
                Next::Run(Source::Offer) => unreachable!("nobody offers to a pool"),
                Next::Idle => match self.keep_alive_left(section) {
                    Err(Expired) if section.counts.expire() => {
                        section.annex.spare_since.pop_front();
                    }
                    left => return Step::Wait(Role::Receiver, left.unwrap_or(None)),
                },
                Next::Retire => {}
            }
            let own_thread = own_thread.take().expect("a worker exits once");
            Step::Done(Found::Exit(Self::leave(section, own_thread)))
        })
    }

    /// How long an idle worker may sleep. The pool times its spare workers and not each thread:
    /// which thread gets a task is chance, so a trickle would keep every one of them alive.
    fn keep_alive_left(&self, section: &mut Section<R, B>) -> Result<Option<Duration>, Expired> {
        let spare_since = &mut section.annex.spare_since;
        spare_since.resize_with(section.counts.surplus() as usize, B::now);
        match spare_since.front() {
            Some(&oldest) => Deadline::since(oldest, self.settings.keep_alive).timeout::<B>(),
            None => Ok(None),
        }
    }

    /// Runs a task on this thread, and contains whatever it does.
    #[inline(always)] // Moving a job costs more than running an empty one.
    pub(super) fn run(&self, Accepted { request, span }: Accepted<R>) -> Outcome {
        let _entered = span.enter();
        job::run(request, &|panic| self.report_panic(panic))
    }

    pub(super) fn report_panic(&self, panic: &Panic) {
        event!(
            error,
            "task panicked",
            pool = self.settings.name,
            panic = panic
        );
        contain(|| (self.settings.on_panic)(panic));
    }
}

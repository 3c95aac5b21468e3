//! A worker, as the kernel's loop drives it.

use std::cell::RefCell;
use std::collections::VecDeque;

use super::backlog::{self, Entry, Tombstones};
use super::slot::Slot;
use super::store::{Brings, Hand, PoolState};
use super::{Accepted, Shared, context};
use crate::job::{self, Request, RunResult, Runner};
use crate::kernel::{self, Backend, Deadline};
use crate::pacing::spent::Spent;
use crate::panic::Panic;

struct Worker<'a, R: Request, B: Backend> {
    pool: &'a Shared<R, B>,
    slot: &'a Slot<B>,
    hand: Hand<'a, R, B>,
    spent: RefCell<Vec<Spent>>,
}

impl<R: Request, B: Backend> Shared<R, B> {
    /// The life of a worker that is already counted.
    pub(super) fn work(&self, slot: &Slot<B>) {
        let mut worker = Worker {
            pool: self,
            slot,
            spent: RefCell::default(),
            hand: Hand::new(Brings::Worker(slot, RunResult::Completed)),
        };
        let keep_alive = Deadline::after(self.settings.keep_alive);
        self.as_worker(self.settings.stack_budget(), || {
            self.monitor.work(&mut worker, keep_alive);
        });
    }

    /// Runs `body` with this thread as one of the pool's workers, between the hooks for that.
    pub(super) fn as_worker(&self, stack_budget: usize, body: impl FnOnce()) {
        context::as_worker::<B>(self.id, stack_budget, || {
            context::in_pool::<B, _>(self.stopping.clone(), || {
                self.on_thread_start();
                body();
            });
        });
        self.on_thread_stop();
    }

    /// Whether this thread is one of the pool's workers.
    #[inline]
    pub(crate) fn is_own_worker(&self) -> bool {
        context::is_worker_of::<B>(self.id)
    }
}

impl<'a, R: Request, B: Backend> kernel::Worker<PoolState<R, B>> for Worker<'a, R, B> {
    type Task = Accepted<R>;
    type Hand = Hand<'a, R, B>;

    #[inline]
    fn hand(&mut self) -> &mut Self::Hand {
        &mut self.hand
    }

    #[inline]
    fn granted(&mut self) -> Accepted<R> {
        self.hand.brings = Brings::Worker(self.slot, RunResult::Completed);
        self.hand.take()
    }

    #[inline]
    fn pop(
        &mut self,
        outlet: &mut VecDeque<Entry<Accepted<R>>>,
        dead: &mut Tombstones,
    ) -> Accepted<R> {
        let (number, task) = backlog::pop(outlet, dead);
        self.slot.hold(number);
        task
    }

    /// The counts tell how many tasks completed. Any other result is tallied by a round.
    #[inline(always)] // Moving a job costs more than running an empty one.
    fn run(&mut self, Accepted { request, trace }: Accepted<R>) -> bool {
        let _entered = trace.enter();
        let started = self.pool.start_time();
        let result = job::run(request, self);
        if result != RunResult::Completed {
            self.hand.brings = Brings::Worker(self.slot, result);
        }
        if let Some(started) = started {
            self.pool.on_task_end(self.hand.queued_at, started, result);
            // Only a round tells when the next task was queued.
            return false;
        }
        result == RunResult::Completed
    }
}

impl<R: Request, B: Backend> Runner for Worker<'_, R, B> {
    fn report(&self, panic: &Panic) {
        self.pool.report(panic);
    }

    fn before_resolve(&self) {
        self.slot.resolve();
    }

    fn recycle(&self, spent: Spent) {
        self.pool.spent.hand_in(spent, &mut self.spent.borrow_mut());
    }
}

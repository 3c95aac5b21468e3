//! A fresh stack for a chain of joins that has used up its worker's.
//!
//! The worker lends its place to a new thread, and waits for it. So no more tasks run at once.

use std::sync::Arc;

use super::{Body, Shared, context};
use crate::job::{Request, Ticket};
use crate::kernel::{Backend, Mutex};

/// The stack of a relief thread that no factory starts. Only the pages that it uses take memory.
const STACK: usize = 64 << 20;
/// A factory's stacks may be small, and the system allows only so many threads. Past this many at
/// once, or if the factory fails, the pool starts the thread itself.
const MOST_FROM_FACTORY: u64 = 1024;

impl<R: Request, B: Backend> Shared<R, B> {
    /// Runs a task on a new thread if it is queued, and says if it was. `None` if no thread started.
    #[cold]
    pub(super) fn run_on_relief(self: &Arc<Self>, ticket: Ticket) -> Option<bool> {
        let was_queued = Arc::new(Mutex::<_, B>::new(None));
        let body = |stack_budget| -> Body {
            let (pool, was_queued) = (self.clone(), was_queued.clone());
            Box::new(move || {
                context::adopt::<B>(pool.id);
                pool.as_worker(stack_budget, || {
                    let has_run = pool.run_queued_here(ticket);
                    *was_queued.lock() = Some(has_run);
                });
            })
        };
        let others = self.monitor.with_intake(|_, state| {
            state.reliefs += 1;
            state.reliefs - 1
        });
        if self.settings.factory.is_some() && others < MOST_FROM_FACTORY {
            let thread = self.call_factory("relief", body(self.settings.stack_budget()));
            drop(thread.map(B::join));
        }
        if was_queued.lock().is_none() {
            let name = format!("{}-relief", self.settings.name);
            // The last task that starts here has as much stack left as it would on a worker.
            let bytes = STACK.saturating_add(self.settings.stack_size.unwrap_or(0));
            let thread = B::spawn_with_stack(name.clone(), bytes, body(STACK / 2));
            let thread = thread.or_else(|_| B::spawn(name, body(context::SMALL_STACK_BUDGET)));
            drop(thread.map(B::join));
        }
        self.monitor.with_intake(|_, state| state.reliefs -= 1);
        *was_queued.lock()
    }
}

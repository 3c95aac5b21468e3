//! The scenarios. Each file lists its own at the top.
//!
//! A lost wakeup shows as a deadlock, so a scenario joins its receivers before it closes anything:
//! a close would wake them and hide the loss.

mod baseline;
mod handles;
mod pool_admission;
mod pool_ends;
mod pool_futures;
mod pool_hooks;
mod pool_mixed;
mod pool_nesting;
mod pool_shutdown;
mod pool_threads;
mod punctuality;
mod queue_delivery;
mod queue_ends;
mod queue_futures;
mod queue_select;
mod queue_timeouts;
mod queue_wakeups;
mod scopes;
mod task_sets;
mod timers;

use crate::Scenario;

/// Every scenario, at every choice of its parameters.
pub fn all() -> Vec<Scenario> {
    [
        baseline::all(),
        handles::all(),
        pool_admission::all(),
        pool_ends::all(),
        pool_futures::all(),
        pool_hooks::all(),
        pool_mixed::all(),
        pool_nesting::all(),
        pool_shutdown::all(),
        pool_threads::all(),
        punctuality::all(),
        queue_delivery::all(),
        queue_ends::all(),
        queue_futures::all(),
        queue_select::all(),
        queue_timeouts::all(),
        queue_wakeups::all(),
        scopes::all(),
        task_sets::all(),
        timers::all(),
    ]
    .concat()
}

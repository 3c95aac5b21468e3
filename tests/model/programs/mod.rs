//! Small programs with a known wake bug, each with a correct twin: `run(true)` and `run(false)`.
//!
//! They take their primitives from the `prims` of the module that includes this one, so that they
//! compile against any checker.

use super::prims;

pub struct Program {
    pub name: &'static str,
    pub run: fn(bool),
    source: &'static str,
}

impl Program {
    /// The kind of failure that its header expects, and whether it polls on purpose.
    pub fn expectation(&self) -> (&'static str, bool) {
        let line = self
            .source
            .lines()
            .find_map(|it| it.strip_prefix("// Expect: "));
        let line = line.expect("each program has an Expect line");
        match line.strip_suffix(" (with allow_polling)") {
            Some(kind) => (kind, true),
            None => (line, false),
        }
    }
}

mod atomic_flag_behind_poll;
mod barrier_generation;
mod close_leaves_taker;
mod drop_under_lock;
mod earlier_timer_unnoticed;
mod edge_only_signal;
mod expiry_races_submit;
mod idle_wakes_one;
mod if_for_while_spurious;
mod if_for_while_stolen;
mod keep_alive_masks_submit;
mod linger_flush_at_close;
mod lock_order_inversion;
mod poll_masks_lost_wakeup;
mod read_twice_behind_writer;
mod shared_condvar;
mod shutdown_races_submit;
mod sleep_as_sync;
mod sleeper_counted_late;
mod stop_flag_outside_lock;
mod timeout_eats_notify;
mod upgrade_without_recheck;
mod wake_batch_cap;
mod wakeup_taken_for_timeout;

macro_rules! list {
    ($($name:ident)*) => {
        [$(Program {
            name: stringify!($name),
            run: $name::run,
            source: include_str!(concat!(stringify!($name), ".rs")),
        }),*]
    };
}

pub const ALL: &[Program] = &list! {
    atomic_flag_behind_poll barrier_generation close_leaves_taker drop_under_lock
    earlier_timer_unnoticed edge_only_signal expiry_races_submit idle_wakes_one
    if_for_while_spurious if_for_while_stolen keep_alive_masks_submit linger_flush_at_close
    lock_order_inversion poll_masks_lost_wakeup read_twice_behind_writer shared_condvar
    shutdown_races_submit sleep_as_sync sleeper_counted_late stop_flag_outside_lock
    timeout_eats_notify upgrade_without_recheck wake_batch_cap wakeup_taken_for_timeout
};

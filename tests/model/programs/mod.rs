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
mod backoff_ignores_cancel;
mod barrier_generation;
mod close_leaves_taker;
mod discard_frees_no_waiter;
mod drop_under_lock;
mod earlier_timer_unnoticed;
mod edge_only_signal;
mod epoch_read_after_look;
mod expiry_races_submit;
mod failed_leader_strands_followers;
mod full_batch_lingers;
mod idle_wakes_one;
mod if_for_while_spurious;
mod if_for_while_stolen;
mod keep_alive_masks_submit;
mod lease_expires_despite_renewal;
mod linger_flush_at_close;
mod lock_order_inversion;
mod permit_wakes_wrong_size;
mod poll_masks_lost_wakeup;
mod pulse_missed;
mod read_twice_behind_writer;
mod resume_wakes_wrong_condvar;
mod shared_condvar;
mod shutdown_races_submit;
mod sleep_as_sync;
mod sleeper_counted_late;
mod stop_flag_outside_lock;
mod ticker_waits_before_looking;
mod timeout_eats_notify;
mod upgrade_without_recheck;
mod wake_batch_cap;
mod wakeup_taken_for_timeout;
mod writer_gives_up_silently;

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
    atomic_flag_behind_poll backoff_ignores_cancel barrier_generation close_leaves_taker
    discard_frees_no_waiter drop_under_lock earlier_timer_unnoticed edge_only_signal
    epoch_read_after_look expiry_races_submit failed_leader_strands_followers full_batch_lingers
    idle_wakes_one if_for_while_spurious if_for_while_stolen keep_alive_masks_submit
    lease_expires_despite_renewal linger_flush_at_close lock_order_inversion permit_wakes_wrong_size
    poll_masks_lost_wakeup pulse_missed read_twice_behind_writer resume_wakes_wrong_condvar
    shared_condvar shutdown_races_submit sleep_as_sync sleeper_counted_late stop_flag_outside_lock
    ticker_waits_before_looking timeout_eats_notify upgrade_without_recheck wake_batch_cap
    wakeup_taken_for_timeout writer_gives_up_silently
};

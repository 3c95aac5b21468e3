//! Handles, task sets and timers: conveniences on the pool, outside the audited kernel.

#![forbid(unsafe_code)]

mod cell;
mod handle;
mod race;
mod sets;
mod state;
mod timer;
mod work;

pub use handle::{Handle, JoinError, Status};
pub use state::{AfterRun, Cancellation, TaskState};

//! The layer between the test, the scheduler and Linux. All `unsafe` code is here.
//!
//! - `entry` takes a call from the test, and `hooks` say what each call means.
//! - `turn` lets one thread run at a time.
//! - `server` forks a process for each run, after a `warm_up`, and `log` carries the run's records back.
//! - `memory` reads the test's stacks and heap, and `heap` keeps the runtime's own data apart.
//! - `os` makes system calls.
//!
//! One assumption holds throughout: a hook's caller passes what the libc function of that name
//! requires. A pointer that libc would read or write, the hook may.

mod entry;
mod heap;
mod hooks;
mod log;
mod memory;
pub mod os;
mod server;
mod turn;
mod warm_up;

pub use entry::wipe_stacks;
pub use log::Log;
pub use memory::{Stack, heap_and_statics};
pub use server::stop_in_debugger;

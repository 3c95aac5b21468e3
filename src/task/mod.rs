//! Handles, task sets, scopes and timers: conveniences on the pool, outside the audited kernel.

mod cell;
mod group;
mod handle;
mod race;
mod scope;
mod scoped_result;
mod sets;
mod state;
mod submit;
mod task_set;
mod timer;
mod work;

pub use handle::{Handle, JoinError, Status};
pub use scope::Scope;
pub use state::{AfterRun, Cancellation, TaskState};
pub use task_set::TaskSet;
pub use timer::Repeat;

//! The swappable primitives.
//!
//! The rest of the crate is generic over [`Backend`], so the code that runs on [`Std`] is the code
//! that the model checkers explore.

#![forbid(unsafe_code)]
#![allow(clippy::disallowed_types, clippy::disallowed_methods)]

mod alarm;
mod clock;
mod standard;
mod watched;

pub use crate::kernel::{Backend, Guard, Local, Mutex, Pause};
pub(crate) use alarm::Alarm;
pub use clock::Clock;
pub(crate) use clock::time_until;
pub use standard::Std;
pub(crate) use watched::{Locked, Watched};

//! What `cargo wakeproof` loads into a test's process.
//!
//! The test's threads are real, and only the one that has the *turn* runs. The compiler has made
//! each atomic operation a call, and the runtime stands in for the parts of libc that block. Each
//! such call is a *step*, at which the `scheduler` may give the turn to another thread.
//!
//! `scheduler` makes every decision, in safe code. `sys` is the layer under it, and holds all the
//! `unsafe`. [`protocol`] is what the command and the runtime say to each other.

#![cfg(supported)]
#![deny(unsafe_code, clippy::undocumented_unsafe_blocks)]
// Only the shared library, which is built with `preload`, has entry points.
#![cfg_attr(not(preload), allow(dead_code))]

pub mod protocol;
mod scheduler;
#[allow(unsafe_code)]
mod sys;
pub mod wire;

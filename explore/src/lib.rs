//! What wakeproof's two checkers, `wakeproof::model` and `cargo wakeproof test`, have in common.
//!
//! A checker runs a program many times. In each run a [`Sampler`] says which thread goes next. When
//! a run fails, [`shrink`] takes out the choices that do not matter, a [`TokenFormat`] turns the
//! rest into one word that replays it, and a [`Report`] lays out what happened.
//!
//! Threads and objects are plain numbers here. Nothing in this crate runs a thread.

#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod report;
mod rng;
mod sampler;
mod shrink;
mod token;

pub use report::{Report, counted, grouped};
pub use rng::Rng;
pub use sampler::{Access, Sampler, Strategy};
pub use shrink::{Attempt, shrink};
pub use token::{BadToken, Fnv, TokenFormat};

/// Where this crate's source is, for the build script of `cargo-wakeproof`.
#[doc(hidden)]
pub const SOURCE_DIR: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/src");

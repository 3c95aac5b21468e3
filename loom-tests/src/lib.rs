//! Scenarios for the queue and the pool, each written once and generic over the backend.
//!
//! `cargo verify` runs every one of [`scenarios::all`] on every [`Engine`] that suits it, and
//! `cargo test` runs the same list with a small budget. `docs/verify.md` says how to add one.

pub mod backends;
mod engine;
mod model_search;
mod scenario;
pub mod scenarios;
mod support;
pub mod textbook;

pub use engine::{Coverage, Effort, Engine, Reach};
pub use scenario::Scenario;

//! A bounded queue and a worker pool, written against swappable sync primitives.

#![deny(unsafe_code, missing_docs)]
#![deny(clippy::disallowed_types, clippy::disallowed_methods)]

pub mod sync;

pub use sync::{Backend, Std};

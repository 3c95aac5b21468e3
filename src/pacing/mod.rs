//! When threads spin, yield or touch memory. This is about speed alone: no decision depends on it.

#![forbid(unsafe_code)]
#![allow(clippy::disallowed_types, clippy::disallowed_methods)]

pub(crate) mod backoff;
mod batch;
mod hints;
pub(crate) mod memory;
pub(crate) mod spent;
mod yielding;

pub(crate) use hints::Hints;

//! The edges of the audited kernel, in one small binary that is quick to build for each mutant.

#[path = "../support/mod.rs"]
mod support;

#[allow(dead_code, unused_imports, reason = "`storage` uses only some of it")]
#[path = "../../src/store/mod.rs"]
mod store;
// The store imports this from the crate's root.
use wakeproof::protocol;

mod backends;
mod calls;
mod storage;

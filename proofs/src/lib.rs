//! Machine-checked proofs of the code that wakeproof ships. `docs/audit.md` is the guide.

pub mod conformance;
pub mod search;
pub mod solver;
pub mod spec;
pub mod symbolic;

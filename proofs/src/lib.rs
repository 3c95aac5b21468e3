//! Machine-checked proofs of the protocol that wakeproof ships. `docs/audit.md` is the guide.

pub mod liveness;
pub mod machine;
pub mod solver;
pub mod symbolic;

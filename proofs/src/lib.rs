//! Machine-checked proofs of the protocol that wakeproof ships.

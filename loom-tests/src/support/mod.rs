//! What scenarios are built from.
//!
//! Records are kept behind std's locks, which no checker sees: keeping them adds no scheduling
//! point, and orders no threads that the code under test leaves unordered.

mod thread;

pub use thread::spawn;

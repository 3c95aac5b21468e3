//! What the crate keeps for each thread.

/// The state that the crate keeps for each thread. A backend stores one and never looks inside.
#[derive(Default)]
pub struct Local {}

impl Local {
    /// The state of a new thread.
    #[must_use]
    pub const fn new() -> Self {
        Local {}
    }
}

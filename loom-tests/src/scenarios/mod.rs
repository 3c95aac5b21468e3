//! The scenarios. Each file lists its own at the top.
//!
//! A lost wakeup shows as a deadlock, so a scenario joins its receivers before it closes anything:
//! a close would wake them and hide the loss.

mod baseline;

use crate::Scenario;

/// Every scenario, at every choice of its parameters.
pub fn all() -> Vec<Scenario> {
    [baseline::all()].concat()
}

//! The backends that scenarios run on.
//!
//! [`Loom`] and [`Shuttle`] hand each operation straight to a checker, so a run on them does not
//! trust `wakeproof::model`. The price is that their clock stands still: only a zero timeout ever
//! expires, and nothing wakes spuriously. [`Model`] has both.

mod patient;
mod plain;

pub use patient::Patient;
pub(crate) use plain::take_spawn_count;
pub use plain::{Loom, Shuttle};
pub use wakeproof::model::Model;

/// No wrapper, where a macro needs one.
pub(crate) type Itself<B> = B;

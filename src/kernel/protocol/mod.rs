//! The decisions, with no locks, items or clock. This is the code that the proof runs.
//!
//! It is generic over the numbers, the store and the wait list. The library gives it `u64` and real
//! ones. The proof gives it symbols, and a store and a list that only keep a tally.

mod counts;

mod call;

mod round;

mod queue;

mod pool;

mod count;

pub use round::round;
pub use {call::*, count::Count, counts::*};

use round::Section;

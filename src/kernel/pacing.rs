//! The one way in for whatever is about speed alone.

use super::*;

/// When a monitor's callers spin or yield before they look again. It can read the counts and not
/// change them, so any answer is correct, provided that each pause ends and patience runs out.
pub(crate) trait Pacing: Sized {
    /// What it keeps under the outlet lock.
    type Tuner;
    /// What it keeps for one blocking call.
    type Patience: Default;

    fn new(capacity: u64) -> (Self, Self::Tuner);
    /// Under the intake lock, after a fast put.
    fn after_put(&self);
    /// The same after a fast put of `count` items has failed: whether room is likely to come soon.
    fn expects_room(&self, counts: &Counts<u64>, count: u64) -> bool;
    /// Under both locks. `before` is how many items the intake held, and if the caller had waited.
    fn after_round(&self, tuner: &mut Self::Tuner, counts: &Counts<u64>, before: (u64, bool));
    /// After a fast take has failed: may step out for a moment, so that the next swap brings more.
    fn gather<E: Extra, B: Backend>(entry: Entry<E, B, Self>) -> Entry<E, B, Self>;
    /// Under both locks: whether a caller that must wait will pause rather than sleep.
    fn will_pause<B: Backend>(patience: &mut Self::Patience, accepted: u64) -> bool;
    /// Lets a bounded time pass, with no lock held.
    fn pause<E: Extra, B: Backend>(on: &Monitor<E, B, Self>, _: &mut Self::Patience, _: Role);
}

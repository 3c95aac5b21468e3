//! The one way in for whatever is about speed alone.

use super::{Backend, Counts, Outlet, Role};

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
    /// Under both locks, after a round that began with `batch` items in the intake.
    fn after_round(&self, tuner: &mut Self::Tuner, counts: &Counts<u64>, batch: u64, waited: bool);

    /// Under the intake lock, after a fast put of `count` items has failed: whether to linger.
    fn expects_room(&self, counts: &Counts<u64>, count: u64) -> bool;
    /// Lets a moment pass. True if the fast put is worth a second try.
    fn linger<B: Backend>(&self) -> bool;

    /// After a fast take has failed: for how long to let items gather.
    fn spins_to_gather<B: Backend>(tuner: &mut Self::Tuner, outlet: &Outlet<u64>) -> Option<u32>;

    /// Under both locks: whether a caller that must wait will pause rather than sleep.
    fn will_pause<B: Backend>(patience: &mut Self::Patience, accepted: u64) -> bool;
    /// Lets a bounded time pass, with no lock held. `counts` takes one.
    fn pause<B: Backend>(
        &self,
        patience: &mut Self::Patience,
        role: Role,
        counts: &dyn Fn() -> Counts<u64>,
    );
}

//! What a checking backend is shown of a monitor.

use crate::protocol::{Outlet, Queued, State, Wakes};

/// A monitor's counts as a lock is about to be released, beside what its store really holds.
#[derive(Clone, Copy, Debug)]
pub enum Unlock {
    /// The end of a two-lock section. A monitor's first unlock is one of these.
    Section {
        /// The counts under the intake lock.
        state: State<u64>,
        /// The counts under the outlet lock.
        outlet: Outlet<u64>,
        /// The items in each place.
        stored: Queued<u64>,
        /// The offers that have not ended.
        stored_offers: u64,
        /// The notifies that the thread now owes.
        wakes: Wakes<u64>,
    },
    /// The end of a fast put.
    FastPut {
        /// The counts under the intake lock.
        state: State<u64>,
        /// The items in the senders' buffer.
        stored: u64,
        /// The notifies that the thread now owes to receivers.
        wakes: u64,
    },
    /// The end of a fast take.
    FastTake {
        /// The counts under the outlet lock.
        outlet: Outlet<u64>,
        /// The items in the receivers' buffer.
        stored: u64,
    },
}

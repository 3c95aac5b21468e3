//! Sends the boxes of large closures back to be freed by a submitter.
//!
//! An allocator is slow when one thread always allocates and another always frees. A submitter that
//! frees a box just before it needs one gets that same box from its thread's cache.

use spin::mutex::SpinMutex;

/// A box that no longer holds anything of the user's.
pub(crate) type Spent = Box<dyn Send>;

/// A larger closure is freed where it ran. So a pool keeps little memory for this.
pub(crate) const LARGEST_SPENT: usize = 256;
/// How many boxes a worker gathers before it hands them in.
const BATCH: usize = 32;
const MOST_KEPT: usize = 1024;

/// Nobody waits for its lock: whoever finds it held does without.
#[derive(Default)]
#[repr(align(128))]
pub(crate) struct SpentBoxes(SpinMutex<Vec<Spent>>);

impl SpentBoxes {
    /// For a submitter that is about to allocate.
    #[inline]
    pub(crate) fn free_one(&self) {
        drop(self.0.try_lock().and_then(|mut kept| kept.pop()));
    }

    /// For a worker, which has its own `batch`.
    #[inline]
    pub(crate) fn hand_in(&self, spent: Spent, batch: &mut Vec<Spent>) {
        batch.push(spent);
        if batch.len() >= BATCH {
            if let Some(mut kept) = self.0.try_lock().filter(|kept| kept.len() < MOST_KEPT) {
                kept.append(batch);
            }
            batch.clear();
        }
    }
}

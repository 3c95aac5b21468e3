//! Moving items into and out of a monitor's two buffers, for the queue's store and the pool's.

#![forbid(unsafe_code)]

use std::collections::VecDeque;
use std::{iter, mem};

use crate::kernel::{Contents, Extra, Limits};
use crate::pacing::memory;

/// Why a store may expect an item.
pub(crate) const COUNTED: &str = "a counted item is in the store";

/// The capacity as users see it, where `None` is unbounded.
pub(crate) fn bound(limits: &Limits<u64>) -> Option<usize> {
    Some(limits.capacity as usize).filter(|&capacity| capacity != usize::MAX)
}

impl<E: Extra, H> Contents<'_, E, H> {
    /// Exchanges the buffers. The outlet is empty, so the conversions move no item.
    #[inline]
    pub(crate) fn swap_buffers(&mut self) {
        self.outlet.clear();
        let emptied = Vec::from(mem::take(self.outlet));
        *self.outlet = mem::replace(self.intake, emptied).into();
    }
}

/// Appends an item. It is made once there is space, so that it is written straight into its place.
#[inline]
pub(crate) fn push<T>(intake: &mut Vec<T>, make: impl FnOnce() -> T) {
    memory::before_push(intake, 1);
    intake.extend(iter::once_with(make));
}

/// Appends the first `count` of `items`.
#[inline]
pub(crate) fn push_many<T>(intake: &mut Vec<T>, count: usize, items: &mut VecDeque<T>) {
    memory::before_push(intake, count);
    if count < items.len() {
        return intake.extend(items.drain(..count));
    }
    // From a `Vec` it is one copy.
    let mut all = Vec::from(mem::take(items));
    intake.append(&mut all);
    *items = all.into();
}

/// Pops an item that the counts say is there.
#[inline]
pub(crate) fn pop<T>(outlet: &mut VecDeque<T>) -> T {
    memory::before_pop(outlet, 1, memory::swap_with_itself);
    outlet.pop_front().expect(COUNTED)
}

/// Moves `count` items that the counts say are there.
#[inline]
pub(crate) fn pop_many<T>(outlet: &mut VecDeque<T>, count: usize, into: &mut impl Extend<T>) {
    memory::before_pop(outlet, count, memory::swap_with_itself);
    into.extend(outlet.drain(..count));
    memory::release_spare(outlet);
}

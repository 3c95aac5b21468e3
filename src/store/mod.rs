//! The items themselves. The store decides nothing: it carries out what `protocol` has granted.

#![forbid(unsafe_code)]

mod backlog;
mod memory;
mod offers;

use std::collections::VecDeque;
use std::{iter, mem};

pub(crate) use backlog::{Entry, Ranked, Ticket, pop_task};
pub(crate) use offers::{Offers, Standing};

use crate::protocol::Place;
use memory::Touch;

const COUNTED: &str = "a counted item is in the store";

/// The two first-in, first-out buffers. Every item in the outlet is older than any in the intake.
pub(crate) struct Buffers<'a, T> {
    pub(crate) outlet: &'a mut VecDeque<T>,
    pub(crate) intake: &'a mut Vec<T>,
}

impl<T> Buffers<'_, T> {
    /// The buffer to pop from after a take from `place`, which is the outlet or the intake.
    #[inline]
    pub(crate) fn front(&mut self, place: Place) -> &mut VecDeque<T> {
        self.front_with(place, memory::swap_with_itself)
    }

    #[inline(always)]
    fn front_with(&mut self, place: Place, touch: impl Touch<T>) -> &mut VecDeque<T> {
        if place == Place::Intake {
            // Only tombstones can be left. The conversions move no item.
            self.outlet.clear();
            let emptied = Vec::from(mem::take(self.outlet));
            *self.outlet = mem::replace(self.intake, emptied).into();
            memory::fetch_front(self.outlet, 0, touch);
        }
        self.outlet
    }

    /// Empties both, oldest item first.
    pub(crate) fn take_all(&mut self) -> impl Iterator<Item = T> + use<T> {
        let outlet = mem::take(self.outlet);
        outlet.into_iter().chain(mem::take(self.intake))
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
pub(crate) fn push_many<T>(intake: &mut Vec<T>, count: u64, items: &mut VecDeque<T>) {
    let count = count as usize;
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
pub(crate) fn pop_many<T>(outlet: &mut VecDeque<T>, count: u64, into: &mut Vec<T>) {
    memory::before_pop(outlet, count as usize, memory::swap_with_itself);
    into.extend(outlet.drain(..count as usize));
    memory::release_spare(outlet);
}

//! The items themselves. The store decides nothing: it carries out what `protocol` has granted.

#![forbid(unsafe_code)]

mod backlog;
mod offers;

use std::collections::VecDeque;
use std::mem;

pub(crate) use backlog::{Entry, Ranked, Ticket, pop_task};
pub(crate) use offers::{Offers, Standing};

use crate::protocol::Place;

/// The two first-in, first-out buffers. Every item in the outlet is older than any in the intake.
pub(crate) struct Buffers<'a, T> {
    pub(crate) outlet: &'a mut VecDeque<T>,
    pub(crate) intake: &'a mut VecDeque<T>,
}

impl<T> Buffers<'_, T> {
    /// The buffer to pop from after a take from `place`, which is the outlet or the intake.
    #[inline]
    pub(crate) fn front(&mut self, place: Place) -> &mut VecDeque<T> {
        if place == Place::Intake {
            mem::swap(self.outlet, self.intake);
        }
        self.outlet
    }

    /// The buffer that is `place`, which is the outlet or the intake.
    pub(crate) fn at(&mut self, place: Place) -> &mut VecDeque<T> {
        if place == Place::Outlet {
            self.outlet
        } else {
            self.intake
        }
    }

    /// Empties both, oldest item first.
    pub(crate) fn take_all(&mut self) -> impl Iterator<Item = T> + use<T> {
        let outlet = mem::take(self.outlet);
        outlet.into_iter().chain(mem::take(self.intake))
    }
}

/// Pops an item that the counts say is there.
#[inline]
pub(crate) fn pop<T>(buffer: &mut VecDeque<T>) -> T {
    release_spare(buffer);
    buffer.pop_front().expect("a counted item is in the store")
}

/// Moves `count` items that the counts say are there.
#[inline]
pub(crate) fn pop_many<T>(buffer: &mut VecDeque<T>, count: u64, into: &mut Vec<T>) {
    into.extend(buffer.drain(..count as usize));
    release_spare(buffer);
}

/// Gives memory back once a large buffer is mostly empty. A buffer of ordinary size is kept, so
/// that steady traffic allocates nothing.
#[inline]
fn release_spare<T>(buffer: &mut VecDeque<T>) {
    const KEPT_BYTES: usize = 256 * 1024;
    let kept = KEPT_BYTES / size_of::<T>().max(1);
    if buffer.capacity() / 2 > kept && buffer.len() < buffer.capacity() / 4 {
        buffer.shrink_to(kept.max(2 * buffer.len()));
    }
}

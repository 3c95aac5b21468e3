//! A queue's items. The store decides nothing: it carries out what the kernel has granted.

use std::collections::{BTreeMap, VecDeque};
use std::mem;

use crate::buffer::{self, COUNTED};
use crate::kernel::{Contents, Extra, Place, Queued, Store};
use crate::pacing::memory;

/// What a queue keeps under the intake lock, besides the counts and the buffer.
pub(super) struct QueueState<T> {
    pub(super) senders: usize,
    pub(super) receivers: usize,
    /// The items held out at a rendezvous, by the id of their call.
    offers: BTreeMap<u64, T>,
}

impl<T> QueueState<T> {
    pub(super) fn new() -> Self {
        QueueState {
            senders: 1,
            receivers: 1,
            offers: BTreeMap::new(),
        }
    }
}

impl<T> Extra for QueueState<T> {
    type Item = T;
    type Outlet = ();

    fn census<H>(contents: &Contents<Self, H>) -> (Queued<u64>, u64) {
        let stored = Queued {
            outlet: contents.outlet.len() as u64,
            intake: contents.intake.len() as u64,
            ..Queued::default()
        };
        (stored, contents.extra.offers.len() as u64)
    }
}

/// The items that a caller brings or takes away: an `Option` for one, a `VecDeque` for many.
pub(super) trait Hand<T> {
    fn give(&mut self) -> T;
    /// Takes back the item that it gave last.
    fn take_back(&mut self, item: T);
    fn receive(&mut self, item: T);
    fn give_many(&mut self, intake: &mut Vec<T>, count: usize);
    fn receive_many(&mut self, outlet: &mut VecDeque<T>, count: usize);
}

impl<T> Hand<T> for Option<T> {
    #[inline]
    fn give(&mut self) -> T {
        self.take().expect("the sender holds an item")
    }

    fn take_back(&mut self, item: T) {
        *self = Some(item);
    }

    #[inline]
    fn receive(&mut self, item: T) {
        *self = Some(item);
    }

    #[inline]
    fn give_many(&mut self, intake: &mut Vec<T>, count: usize) {
        if count > 0 {
            buffer::push(intake, || self.give());
        }
    }

    #[inline]
    fn receive_many(&mut self, outlet: &mut VecDeque<T>, count: usize) {
        debug_assert_eq!(count, 1);
        *self = Some(buffer::pop(outlet));
    }
}

impl<T> Hand<T> for VecDeque<T> {
    fn give(&mut self) -> T {
        self.pop_front().expect("the sender holds an item")
    }

    fn take_back(&mut self, item: T) {
        self.push_front(item);
    }

    fn receive(&mut self, item: T) {
        self.push_back(item);
    }

    fn give_many(&mut self, intake: &mut Vec<T>, count: usize) {
        buffer::push_many(intake, count, self);
    }

    fn receive_many(&mut self, outlet: &mut VecDeque<T>, count: usize) {
        // A hand with no memory of its own would have to allocate, and copy.
        if self.capacity() == 0 && count == outlet.len() {
            return mem::swap(self, outlet);
        }
        buffer::pop_many(outlet, count, self);
    }
}

impl<T, H: Hand<T>> Store<u64> for Contents<'_, QueueState<T>, H> {
    #[inline]
    fn push(&mut self, _: Place, count: u64, _number: u64) {
        self.hand.give_many(self.intake, count as usize);
    }

    #[inline]
    fn pop(&mut self, _: Place, count: u64) {
        if count > 0 {
            self.hand.receive_many(self.outlet, count as usize);
        }
    }

    #[inline]
    fn swap(&mut self) {
        self.swap_buffers();
        memory::fetch_front(self.outlet, 0, memory::swap_with_itself);
    }

    fn post_offer(&mut self, id: u64) {
        self.extra.offers.insert(id, self.hand.give());
    }

    fn withdraw_offer(&mut self, id: u64) -> bool {
        let offer = self.extra.offers.remove(&id);
        offer.map(|item| self.hand.take_back(item)).is_some()
    }

    fn take_offers(&mut self, count: u64) -> u64 {
        let mut last = 0;
        for _ in 0..count {
            let (id, item) = self.extra.offers.pop_first().expect(COUNTED);
            self.hand.receive(item);
            last = id;
        }
        last
    }

    fn remove(&mut self) -> Option<Place> {
        unreachable!("a queue has no tasks")
    }

    fn evict(&mut self, _: u64) -> Option<Place> {
        unreachable!("a queue has no tasks")
    }

    fn finish(&mut self) {
        unreachable!("a queue has no tasks")
    }

    fn resolved(&mut self) -> u64 {
        unreachable!("a queue has no tasks")
    }
}

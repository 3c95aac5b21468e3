//! The items that senders hold out at a rendezvous.

use std::collections::VecDeque;

/// Offers in the order they were posted. Each stays until it is taken or its sender removes it.
pub(crate) struct Offers<T> {
    entries: VecDeque<(u64, T)>,
    /// How many entries at the front are void, and wait only for their senders.
    void: usize,
    posted: u64,
}

/// What has become of an offer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Standing {
    Open,
    Void,
    Taken,
}

impl<T> Offers<T> {
    pub(crate) fn new() -> Self {
        Offers {
            entries: VecDeque::new(),
            void: 0,
            posted: 0,
        }
    }

    /// How many can still be taken.
    pub(crate) fn open(&self) -> usize {
        self.entries.len() - self.void
    }

    /// Adds an offer and returns its number.
    pub(crate) fn post(&mut self, item: T) -> u64 {
        self.posted += 1;
        self.entries.push_back((self.posted, item));
        self.posted
    }

    pub(crate) fn take_oldest(&mut self) -> T {
        self.remove(self.void)
    }

    /// Voids all but the `open` newest.
    pub(crate) fn void_all_but(&mut self, open: u64) {
        self.void = self.entries.len() - open as usize;
    }

    pub(crate) fn standing(&self, number: u64) -> Standing {
        match self.position(number) {
            None => Standing::Taken,
            Some(position) if position < self.void => Standing::Void,
            Some(_) => Standing::Open,
        }
    }

    /// Gives an offer that was not taken back to its sender.
    pub(crate) fn withdraw(&mut self, number: u64) -> T {
        let position = self.position(number).expect("the offer was not taken");
        self.void -= usize::from(position < self.void);
        self.remove(position)
    }

    fn position(&self, number: u64) -> Option<usize> {
        let search = self.entries.binary_search_by_key(&number, |entry| entry.0);
        search.ok()
    }

    fn remove(&mut self, position: usize) -> T {
        let entry = self.entries.remove(position);
        entry.expect(super::COUNTED).1
    }
}

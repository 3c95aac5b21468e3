//! A buffer of tasks that can also give one up from the middle.
//!
//! Numbers rise along a buffer, so a search finds a task. Removing it leaves a tombstone. The last
//! entry is never one, so a buffer with no task is empty.

use std::collections::VecDeque;
use std::hint::black_box;

use crate::buffer::COUNTED;
use crate::pacing::memory::{before_pop, fetch_front, release_spare};

/// A task of priority 0, or its tombstone.
pub(super) struct Entry<T> {
    pub(super) number: u64,
    task: Option<T>,
}

/// How many tombstones a buffer holds.
#[derive(Default)]
pub(super) struct Tombstones(usize);

impl<T> Entry<T> {
    #[inline]
    pub(super) fn new(number: u64, task: T) -> Self {
        let task = Some(task);
        Entry { number, task }
    }

    pub(super) fn is_live(&self) -> bool {
        self.task.is_some()
    }
}

#[inline]
fn touch<T>(entries: &mut [Entry<T>], index: usize) {
    entries[index].number = black_box(entries[index].number);
}

/// Warms the cache for a buffer that has just become the outlet.
#[inline]
pub(super) fn fetch<T>(buffer: &mut VecDeque<Entry<T>>) {
    fetch_front(buffer, 0, touch);
}

/// Pops a task that the counts say is there, and the tombstones before it. Also gives its number.
#[inline]
pub(super) fn pop<T>(buffer: &mut VecDeque<Entry<T>>, tombstones: &mut Tombstones) -> (u64, T) {
    loop {
        before_pop(buffer, 1, touch);
        let Entry { number, task } = buffer.pop_front().expect(COUNTED);
        match task {
            Some(task) => return (number, task),
            None => tombstones.0 -= 1,
        }
    }
}

/// Removes a task if it is there, in amortised logarithmic time. The front is left as it is.
pub(super) fn remove<T>(
    buffer: &mut VecDeque<Entry<T>>,
    tombstones: &mut Tombstones,
    number: u64,
) -> Option<T> {
    // Numbers are mostly consecutive, and then no search is needed.
    let guess = number.checked_sub(buffer.front()?.number)? as usize;
    let position = match buffer.get(guess) {
        Some(entry) if entry.number == number => guess,
        _ => buffer
            .binary_search_by_key(&number, |entry| entry.number)
            .ok()?,
    };
    let task = buffer[position].task.take()?;
    tombstones.0 += 1;
    while buffer.back().is_some_and(|last| !last.is_live()) {
        buffer.pop_back();
        tombstones.0 -= 1;
    }
    if 2 * tombstones.0 > buffer.len() {
        buffer.retain(Entry::is_live);
        tombstones.0 = 0;
    }
    release_spare(buffer);
    Some(task)
}

/// Drops the tombstones at the front, so that the oldest task is found at once.
pub(super) fn trim_front<T>(buffer: &mut VecDeque<Entry<T>>, tombstones: &mut Tombstones) {
    while buffer.front().is_some_and(|first| !first.is_live()) {
        buffer.pop_front();
        tombstones.0 -= 1;
    }
}

//! How the buffers use memory and caches. Nothing here changes which items a buffer holds.
//!
//! A buffer's cache lines were last used by the other side, on another core. An unlock waits for
//! the memory accesses before it, so one item at a time means one miss at a time. Touching a
//! window of lines at once overlaps the misses.

use std::collections::VecDeque;
use std::hint::black_box;
use std::mem::MaybeUninit;

const LINE_BYTES: usize = 64;
const WINDOW_BYTES: usize = 2048;
/// A buffer of up to twice this size is kept, so that steady traffic allocates nothing.
const KEPT_BYTES: usize = 256 * 1024;
/// But never so few large items that each pass regrows it, nor more small ones than a batch has.
const FEWEST_KEPT: usize = 128;
const MOST_KEPT: usize = 4096;

/// Writes to the item at an index and leaves it as it was. Safe code has no prefetch.
pub(crate) trait Touch<T>: Fn(&mut [T], usize) + Copy {}

impl<T, F: Fn(&mut [T], usize) + Copy> Touch<T> for F {}

/// A [`Touch`] for any item.
#[inline]
pub(crate) fn swap_with_itself<T>(items: &mut [T], index: usize) {
    items.swap(index, black_box(index));
}

/// How many items fit in `bytes`, and at least one.
const fn items_in<T>(bytes: usize) -> usize {
    match bytes.checked_div(size_of::<T>()) {
        Some(0) | None => 1,
        Some(items) => items,
    }
}

const fn window<T>() -> usize {
    items_in::<T>(WINDOW_BYTES).next_power_of_two()
}

/// The lines of one large item are fetched together anyway.
const fn is_small<T>() -> bool {
    size_of::<T>() <= 2 * LINE_BYTES
}

#[inline]
pub(crate) fn before_push<T>(intake: &mut Vec<T>, count: usize) {
    // Windows start at the second item, since a lone item gains nothing.
    let to_next_window = 1usize.wrapping_sub(intake.len()) % window::<T>();
    if is_small::<T>() && to_next_window < count {
        claim_spare(intake, to_next_window + window::<T>());
    }
}

#[inline]
pub(crate) fn before_pop<T>(outlet: &mut VecDeque<T>, count: usize, touch: impl Touch<T>) {
    let to_next_window = outlet.len() % window::<T>();
    if to_next_window < count {
        release_spare(outlet);
        fetch_front(outlet, to_next_window, touch);
    }
}

#[inline(never)]
fn claim_spare<T>(intake: &mut Vec<T>, count: usize) {
    let ahead = intake.spare_capacity_mut().iter_mut().take(count);
    for slot in ahead.step_by(items_in::<T>(LINE_BYTES)) {
        *slot = MaybeUninit::zeroed();
    }
}

/// Touches the next window, which is `before` items away.
#[inline]
pub(crate) fn fetch_front<T>(outlet: &mut VecDeque<T>, before: usize, touch: impl Touch<T>) {
    let step = items_in::<T>(LINE_BYTES);
    if is_small::<T>() && outlet.len() > step {
        let items = outlet.as_mut_slices().0;
        for index in (step..items.len().min(before + window::<T>())).step_by(step) {
            touch(items, index);
        }
    }
}

/// Gives memory back once a large buffer is mostly empty.
pub(crate) fn release_spare<T>(buffer: &mut VecDeque<T>) {
    let kept = items_in::<T>(KEPT_BYTES).clamp(FEWEST_KEPT, MOST_KEPT);
    if buffer.capacity() / 2 > kept && buffer.len() < buffer.capacity() / 4 {
        buffer.shrink_to(kept.max(2 * buffer.len()));
    }
}

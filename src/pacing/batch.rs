//! How long receivers that outrun a stream of items let a batch gather before each swap.
//!
//! A swap costs the senders as much as dozens of items, and a wait too long leaves them idle. What
//! is best depends on the senders and on the distance between the cores, so it is found by trial.

use std::time::Duration;

use crate::kernel::Backend;

pub(crate) struct BatchTuner {
    /// For how many more swaps to believe that there is a stream.
    swaps_left: u8,
    /// An index of [`SPINS`].
    level: u8,
    /// Whether this trial waits longer than the last.
    is_longer: bool,
    swaps: u8,
    last_nanos_per_item: f32,
    items: u64,
    since: Duration,
}

const SPINS: [u32; 11] = [2, 4, 8, 12, 20, 32, 48, 72, 112, 168, 256];
const SWAPS_PER_TRIAL: u8 = 32;
/// A longer wait adds latency, so it must be this much faster.
const WORTHWHILE: f32 = 1.02;

impl BatchTuner {
    #[inline]
    pub(super) fn new(capacity: u64) -> Self {
        let longest = capacity.min(192) / 4;
        BatchTuner {
            swaps_left: 0,
            level: SPINS.partition_point(|&spins| u64::from(spins) < longest) as u8,
            is_longer: false,
            swaps: 0,
            last_nanos_per_item: f32::INFINITY,
            items: 0,
            since: Duration::ZERO,
        }
    }

    /// After a round that swapped `batch` items into the outlet. Only a receiver that had to wait
    /// knows that the sender is another thread.
    #[inline]
    pub(super) fn note_swap(&mut self, batch: u64, has_waited: bool) {
        self.swaps_left = match batch {
            1 => 0,
            _ if has_waited => u8::MAX,
            _ => self.swaps_left.saturating_sub(1),
        };
        self.items += batch;
        self.swaps = self.swaps.saturating_add(u8::from(self.swaps_left > 0));
    }

    /// For how many spins to let a batch gather.
    #[inline]
    pub(super) fn spins<B: Backend>(&mut self) -> Option<u32> {
        if self.swaps >= SWAPS_PER_TRIAL {
            self.next_trial(B::now());
        }
        (self.swaps_left > 0).then(|| SPINS[usize::from(self.level)])
    }

    #[cold]
    fn next_trial(&mut self, now: Duration) {
        let nanos_per_item = (now - self.since).as_nanos() as f32 / self.items as f32;
        let (short, long) = match self.is_longer {
            true => (self.last_nanos_per_item, nanos_per_item),
            false => (nanos_per_item, self.last_nanos_per_item),
        };
        self.is_longer = self.level == 0 || long * WORTHWHILE < short;
        self.level = match self.is_longer {
            true => (self.level + 1).min(SPINS.len() as u8 - 1),
            false => self.level - 1,
        };
        (self.swaps, self.items, self.since) = (0, 0, now);
        self.last_nanos_per_item = nanos_per_item;
    }
}

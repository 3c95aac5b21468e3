//! When a monitor's threads pause. This is about speed alone: no decision depends on it.

use crate::protocol::{Phase, Role, State};
use crate::sync::Hint;

/// What pausing threads watch.
#[derive(Default)]
pub(super) struct Hints {
    pub(super) items: Hint,
    pub(super) room: Hint,
    offer_ended: Hint,
}

impl Hints {
    /// Before a section settles.
    #[inline]
    pub(super) fn note_offers(&self, counts: &State<u64>, waits_as: Option<Role>) {
        if counts.offer_ended || waits_as == Some(Role::Offerer) {
            self.offer_ended.set(counts.offer_ended);
        }
    }

    /// After a section has settled.
    #[inline]
    pub(super) fn show(&self, counts: &State<u64>) {
        let ending = counts.phase != Phase::Open;
        self.items
            .set(counts.queued.total() + counts.offers > 0 || ending);
        self.room.set(counts.room > 0 || ending);
    }

    pub(super) fn is_ready(&self, role: Role) -> bool {
        match role {
            Role::Receiver => self.items.get(),
            Role::Offerer => self.offer_ended.get(),
            // Fast takes make room and end tasks unseen, so these look again after every pause.
            Role::Sender | Role::Idle | Role::Done => true,
        }
    }
}

/// Whether receivers are outrunning a stream of items. They then let a batch gather before each
/// swap, since a swap costs the senders as much as dozens of items.
#[derive(Default)]
pub(super) struct Stream {
    /// For how many more swaps to believe it.
    swaps: u8,
    capacity: u64,
}

impl Stream {
    /// After a section that swapped `batch` items into the outlet. Only a receiver that had to wait
    /// knows that the sender is another thread.
    #[inline]
    pub(super) fn note_swap(&mut self, batch: u64, capacity: u64, waited: bool) {
        self.capacity = capacity;
        self.swaps = match batch {
            1 => 0,
            _ if waited => u8::MAX,
            _ => self.swaps.saturating_sub(1),
        };
    }

    /// The queue's capacity, if a batch should be let gather.
    #[inline]
    pub(super) fn capacity(&self) -> Option<u64> {
        (self.swaps > 0).then_some(self.capacity)
    }
}

/// Whether a put of `count` that the fast path refused is likely to fit after the next swap.
#[inline]
pub(super) fn room_comes_soon(counts: &State<u64>, count: u64) -> bool {
    let staffed = counts.threads >= counts.limits.max;
    counts.phase == Phase::Open && staffed && count <= counts.limit() && counts.load() > 0
}

/// Whether a long pause, which began when `accepted` had that value, held the other threads up.
pub(super) fn has_stalled(counts: &State<u64>, role: Role, accepted: u64) -> bool {
    let workers_have_work = role == Role::Sender && counts.receivers.waiting == 0;
    !workers_have_work && counts.accepted - accepted <= 2 * counts.limit().clamp(16, 2048)
}

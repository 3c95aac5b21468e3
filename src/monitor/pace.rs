//! When a monitor's threads pause. This is about speed alone: no decision depends on it.

use std::time::Duration;

use crate::protocol::{Phase, Role, State};
use crate::sync::{Backend, Hint};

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

/// How long receivers that outrun a stream of items let a batch gather before each swap. A swap
/// costs the senders as much as dozens of items, and a wait too long leaves them idle. What is best
/// depends on the senders and on the distance between the cores, so it is found by trial.
pub(super) struct Stream {
    /// For how many more swaps to believe in the stream.
    trust: u8,
    /// An index of [`SPINS`].
    level: u8,
    /// Whether this trial waits longer than the last.
    longer: bool,
    swaps: u8,
    items: u64,
    since: Duration,
    last_nanos_per_item: f32,
}

const SPINS: [u32; 11] = [2, 4, 8, 12, 20, 32, 48, 72, 112, 168, 256];
const SWAPS_PER_TRIAL: u8 = 32;
/// A longer wait adds latency, so it must be this much faster.
const WORTHWHILE: f32 = 1.02;

impl Stream {
    pub(super) fn new(capacity: u64) -> Self {
        let shorter = SPINS
            .iter()
            .filter(|&&spins| u64::from(spins) < capacity.min(192) / 4);
        Stream {
            trust: 0,
            level: shorter.count() as u8,
            longer: false,
            swaps: 0,
            items: 0,
            since: Duration::ZERO,
            last_nanos_per_item: f32::INFINITY,
        }
    }

    /// After a section that swapped `batch` items into the outlet. Only a receiver that had to wait
    /// knows that the sender is another thread.
    #[inline]
    pub(super) fn note_swap<B: Backend>(&mut self, batch: u64, waited: bool) {
        self.trust = match batch {
            1 => 0,
            _ if waited => u8::MAX,
            _ => self.trust.saturating_sub(1),
        };
        self.items += batch;
        self.swaps += u8::from(self.trust > 0);
        if self.swaps == SWAPS_PER_TRIAL {
            self.next_trial(B::now());
        }
    }

    #[cold]
    fn next_trial(&mut self, now: Duration) {
        let nanos_per_item = (now - self.since).as_nanos() as f32 / self.items as f32;
        let (short, long) = match self.longer {
            true => (self.last_nanos_per_item, nanos_per_item),
            false => (nanos_per_item, self.last_nanos_per_item),
        };
        self.longer = self.level == 0 || long * WORTHWHILE < short;
        self.level = match self.longer {
            true => (self.level + 1).min(SPINS.len() as u8 - 1),
            false => self.level - 1,
        };
        (self.swaps, self.items, self.since) = (0, 0, now);
        self.last_nanos_per_item = nanos_per_item;
    }

    /// For how many spins a batch should be let gather.
    #[inline]
    pub(super) fn spins(&self) -> Option<u32> {
        (self.trust > 0).then(|| SPINS[usize::from(self.level)])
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

/// How much of the backend's patience one call has used.
#[derive(Default)]
pub(super) struct Patience {
    pub(super) round: u32,
    /// How many items had been accepted at its last look.
    pub(super) accepted: u64,
    refunds: u8,
}

const MAX_REFUNDS: u8 = 8;
/// Items in one pause that show a sender and a receiver running side by side.
const BRISK: u64 = 4;

impl Patience {
    /// Whether to pause rather than sleep. A thread that keeps losing items or room to its rivals
    /// stays awake for longer: asleep, it would cost the winners a system call at once.
    #[inline]
    pub(super) fn lasts<B: Backend>(&mut self, accepted: u64) -> bool {
        if self.round > 1 && accepted - self.accepted >= BRISK && self.refunds < MAX_REFUNDS {
            (self.round, self.refunds) = (1, self.refunds + 1);
        }
        self.accepted = accepted;
        self.round < B::patience()
    }
}

//! What a monitor's pausing threads watch, and for how long they pause.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

use super::batch::BatchTuner;
use crate::kernel::{Backend, Counts, Entry, Extra, Monitor, Pacing, Pause, Phase, Role};

/// Guesses that a pause can end, read with no lock. A wrong one makes a pause shorter or longer, and
/// nothing else: every decision is still taken under the locks.
#[derive(Default)]
pub(crate) struct Hints {
    items: Hint,
    room: Hint,
    /// So many offers are waiting that a new one will not be taken within a pause.
    crowd: Hint,
    /// The low bits of `accepted` at a rendezvous. They change when an offer is taken.
    accepted: AtomicU32,
}

#[derive(Default)]
struct Hint(AtomicBool);

impl Hint {
    #[inline]
    fn get(&self) -> bool {
        self.0.load(Relaxed)
    }

    /// Writes only a change, so that readers keep their copy of the cache line.
    #[inline]
    fn set(&self, value: bool) {
        if self.get() != value {
            self.0.store(value, Relaxed);
        }
    }
}

/// How much of the backend's patience one call has used.
#[derive(Default)]
pub(crate) struct Pauses {
    round: u32,
    /// How many items had been accepted at its last look.
    accepted: u64,
    retries: u8,
}

const CROWD: u64 = 32;
const MAX_RETRIES: u8 = 8;
/// So many items in one pause show a sender and a receiver running side by side.
const BRISK: u64 = 4;

impl Hints {
    /// Lets a moment pass. True if a fast put that found no room is worth a second try.
    pub(crate) fn linger<B: Backend>(&self) -> bool {
        B::linger(&|| self.room.get())
    }
}

impl Pacing for Hints {
    type Tuner = BatchTuner;
    type Patience = Pauses;

    #[inline]
    fn new(capacity: u64) -> (Self, BatchTuner) {
        (Hints::default(), BatchTuner::new(capacity))
    }

    #[inline]
    fn after_put(&self) {
        self.items.set(true);
    }

    #[inline]
    fn after_round(&self, tuner: &mut BatchTuner, counts: &Counts<u64>, before: (u64, bool)) {
        let (batch, has_waited) = before;
        if batch > 0 && counts.queued.intake == 0 {
            tuner.note_swap(batch, has_waited);
        }
        let is_ending = counts.phase != Phase::Open;
        let (queued, limit) = (counts.queued.total(), counts.limit());
        let (has_items, has_room) = (queued + counts.offers > 0, queued + counts.busy < limit);
        let accepted = counts.accepted as u32;
        self.items.set(has_items | is_ending);
        self.room.set(has_room | is_ending);
        if limit == 0 {
            self.accepted.store(accepted, Relaxed);
            self.crowd.set(counts.offers > CROWD);
        }
    }

    #[inline]
    fn expects_room(&self, counts: &Counts<u64>, count: u64) -> bool {
        let (load, limit) = (counts.load(), counts.limit());
        let is_staffed = counts.threads >= counts.limits.max;
        let is_full = count <= limit && load > limit - count;
        let expects = counts.phase == Phase::Open && is_staffed && is_full;
        if expects {
            self.room.set(false);
        }
        expects
    }

    #[inline]
    fn gather<E: Extra, B: Backend>(mut entry: Entry<E, B, Self>) -> Entry<E, B, Self> {
        // With items in the outlet, the fast take failed because someone is waiting for this round.
        let (len, tuner) = entry.outlet_parts();
        let Some(spins) = tuner.spins::<B>().filter(|_| len == 0) else {
            return entry;
        };
        let monitor = entry.monitor;
        drop(entry);
        B::gather(spins);
        monitor.enter()
    }

    /// A thread that keeps losing items or room to its rivals stays awake for longer: asleep, it
    /// would cost the winners a system call at once.
    #[inline]
    fn will_pause<B: Backend>(pauses: &mut Pauses, accepted: u64) -> bool {
        if pauses.round > 1 && accepted - pauses.accepted >= BRISK && pauses.retries < MAX_RETRIES {
            (pauses.round, pauses.retries) = (1, pauses.retries + 1);
        }
        pauses.accepted = accepted;
        let will_pause = pauses.round < B::patience();
        if !will_pause {
            *pauses = Pauses::default();
        }
        will_pause
    }

    fn pause<E: Extra, B: Backend>(monitor: &Monitor<E, B, Self>, pauses: &mut Pauses, role: Role) {
        // Only receivers and rendezvous senders spin first, in round 0. Other senders have already
        // spun on the fast path, and `wait_idle` and `join` wait far longer than a spin lasts.
        let spins = matches!(role, Role::Receiver | Role::Offerer | Role::TryOfferer);
        let (hints, accepted) = (&monitor.pacing, pauses.accepted);
        if role == Role::Offerer && hints.crowd.get() {
            return *pauses = Pauses {
                round: u32::MAX,
                retries: MAX_RETRIES,
                accepted,
            };
        }
        pauses.round = B::pause(Pause {
            round: pauses.round.max(u32::from(!spins)),
            is_ready: &|| match role {
                Role::Receiver => hints.items.get(),
                Role::Offerer | Role::TryOfferer => hints.accepted.load(Relaxed) != accepted as u32,
                // Fast takes make room and end tasks unseen, so the rest look after every pause.
                _ => true,
            },
            has_stalled: &|| monitor.with_intake(|counts, _| has_stalled(counts, role, accepted)),
        });
    }
}

/// Whether a long pause, which began when `accepted` had that value, held the other threads up.
fn has_stalled(counts: &Counts<u64>, role: Role, accepted: u64) -> bool {
    let workers_have_work = role == Role::Sender && counts.waiting(Role::Receiver) == 0;
    !workers_have_work && counts.accepted - accepted <= 2 * counts.limit().clamp(16, 2048)
}

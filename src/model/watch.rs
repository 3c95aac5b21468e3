//! The link from the proof to the running code: the proof's invariant, tested at each unlock.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use wakeproof_check::adapter;

use super::sync::Condvar;
use crate::invariant::{self, Broken, Sleepers, World};
use crate::protocol::Role;
use crate::sync::Unlock;

/// The condition variable of the [`Model`](super::Model) backend, and what is known of its monitor.
#[derive(Debug)]
pub struct Watched {
    pub(super) condvar: Condvar,
    /// Notifies that a section has called for, and that have not been seen to return.
    owed: AtomicU64,
    /// In a monitor's first condition variable: the world at its last unlock.
    last: Mutex<Option<Box<World<u64>>>>,
}

impl Watched {
    #[track_caller]
    pub(super) fn new() -> Watched {
        Watched {
            condvar: Condvar::new(),
            owed: AtomicU64::new(0),
            last: Mutex::new(None),
        }
    }

    /// Notes a notify. One that belongs to no monitor was never owed.
    pub(super) fn note_notified(&self) {
        (self.owed).store(self.owed.load(Relaxed).saturating_sub(1), Relaxed);
    }
}

/// Fails the execution if the invariant is broken. It is no panic, which a pool might catch.
pub(super) fn inspect(condvars: &[Watched; 5], unlock: Unlock) {
    if !adapter::is_active() {
        return;
    }
    let before = condvars[0]
        .last
        .lock()
        .expect("it is never poisoned")
        .take();
    let mut world = observe(before.as_deref(), unlock, condvars);
    deduce(&mut world);
    let step = (before.iter()).try_for_each(|before| invariant::check_step(before, &world));
    if let Err(broken) = invariant::check(&world).and(step) {
        fail(broken, &world);
    }
    *condvars[0].last.lock().expect("it is never poisoned") = Some(Box::new(world));
}

/// What can be seen: the counts, the store, the blocked threads and the notifies. A fast path
/// shows one half of the monitor, and the other half is as it last was.
fn observe(before: Option<&World<u64>>, unlock: Unlock, condvars: &[Watched; 5]) -> World<u64> {
    let last = || *before.expect("a monitor's first unlock ends a section");
    let mut owes = [0; 5];
    let mut world = match unlock {
        Unlock::Section {
            state,
            outlet,
            stored,
            stored_offers,
            wakes,
        } => {
            owes = invariant::by_role(wakes);
            World {
                state,
                outlet,
                stored,
                stored_offers,
                ..World::new(state.limits)
            }
        }
        Unlock::FastPut {
            state,
            stored,
            wakes,
        } => {
            owes[Role::Receiver as usize] = wakes;
            let mut world = World { state, ..last() };
            world.stored.intake = stored;
            world
        }
        Unlock::FastTake { outlet, stored } => {
            let mut world = World { outlet, ..last() };
            world.stored.outlet = stored;
            world
        }
    };
    world.condvars = std::array::from_fn(|role| Sleepers {
        blocked: condvars[role].condvar.blocked_threads() as u64,
        woken: 0,
        owed: condvars[role].owed.fetch_add(owes[role], Relaxed) + owes[role],
    });
    world
}

/// What cannot be seen is whatever the counts leave over. If they fall short instead, nothing is
/// left, and the invariant's equation fails.
fn deduce(world: &mut World<u64>) {
    let state = world.state;
    for (role, waiters) in [
        (Role::Receiver, state.receivers),
        (Role::Sender, state.senders),
    ] {
        let sleepers = &mut world.condvars[role as usize];
        sleepers.woken = waiters.waiting.saturating_sub(sleepers.blocked);
    }
    (world.running, world.spawning, world.helpers) = (state.busy, state.starting, state.helpers);
    world.arriving = (state.threads).saturating_sub(state.busy + state.receivers.waiting);
    world.finished = state.accepted.saturating_sub(world.load() + state.removed);
    world.overdue = (world.sleepers(Role::Offerer).blocked).saturating_sub(world.stored_offers);
}

#[cold]
fn fail(broken: Broken, world: &World<u64>) {
    let report = format!("wakeproof broke its own invariant, {broken}.\n{world:?}");
    adapter::fail(report);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Backend;
    use crate::model::{Checker, FailureKind, Model};
    use crate::protocol::{Growth, Limits};

    /// The report on a new queue whose first unlock is changed by `tamper`, if there is one.
    fn report(tamper: fn(&mut World<u64>)) -> Option<String> {
        let failure = Checker::new().run(move || {
            let mut world = World::new(Limits {
                capacity: 1,
                core: 0,
                max: 0,
                growth: Growth::default(),
            });
            let wakes = world.state.settle(&mut world.outlet);
            tamper(&mut world);
            let unlock = || Unlock::Section {
                state: world.state,
                outlet: world.outlet,
                stored: world.stored,
                stored_offers: world.stored_offers,
                wakes,
            };
            let condvars = [(); 5].map(|()| Model::new_condvar());
            // Catching must not hide it.
            let inspect = std::panic::AssertUnwindSafe(|| Model::inspect(&condvars, unlock));
            drop(std::panic::catch_unwind(inspect));
        });
        let failure = failure.err()?;
        assert_eq!(failure.kind(), FailureKind::Panic);
        Some(failure.to_string())
    }

    #[test]
    fn a_sound_monitor_passes() {
        assert_eq!(report(|_| ()), None);
    }

    #[test]
    fn an_item_that_is_not_counted_fails_the_check() {
        let report = report(|world| world.stored.intake = 1).unwrap();
        assert!(report.contains("invariant, StoreMatches"), "{report}");
    }

    #[test]
    fn a_sender_left_asleep_beside_room_fails_the_check() {
        let report = report(|world| world.state.senders.waiting = 1).unwrap();
        assert!(report.contains("invariant, SendersWoken"), "{report}");
    }
}

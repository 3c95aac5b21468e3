//! The link from the proof to the running code: the proof's invariant, tested after each round.

use wakeproof_check::adapter;

use crate::invariant::{World, first_broken};
use crate::kernel::View;

/// Fails the execution if the invariant is broken. It is no panic, which a pool might catch.
pub(super) fn inspect(view: View) {
    let world = World::from(view);
    if let Some(broken) = first_broken(&world).filter(|_| adapter::is_active()) {
        adapter::fail(format!(
            "wakeproof broke its own invariant, {broken}.\n{world:?}"
        ));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Backend;
    use crate::kernel::{Counts, Limits, Role};
    use crate::model::{Checker, FailureKind, Model};

    /// The report on a new queue whose view is changed by `tamper`, if there is one.
    fn report(tamper: fn(&mut View)) -> Option<String> {
        let failure = Checker::new().run(move || {
            let limits = Limits {
                capacity: 1,
                ..Limits::default()
            };
            let mut view = View {
                counts: Counts::new(limits),
                outlet: Default::default(),
                stored: Default::default(),
                listed: [0; 4],
            };
            tamper(&mut view);
            // Catching must not hide it.
            drop(std::panic::catch_unwind(|| Model::inspect(|| view)));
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
        let report = report(|view| view.stored.0.intake = 1).unwrap();
        assert!(report.contains("invariant, CountsMatch"), "{report}");
    }

    #[test]
    fn a_sender_left_asleep_beside_room_fails_the_check() {
        let report = report(|view| view.listed[Role::Sender as usize] = 1).unwrap();
        assert!(report.contains("invariant, SendersWoken"), "{report}");
    }
}

//! Shows a checking backend the counts beside what the store really holds. On `Std` it is no code.

use super::{Annex, IntakeHalf, Monitor, OutletHalf};
use crate::protocol::{Place, Queued, Wakes};
use crate::sync::{Backend, Unlock};

impl<A: Annex, B: Backend> Monitor<A, B> {
    #[inline]
    pub(super) fn inspect_put(&self, intake: &IntakeHalf<A>, wakes: u64) {
        B::inspect(&self.condvars, || Unlock::FastPut {
            state: intake.counts,
            stored: counted::<A>(intake.buffer.iter()),
            wakes,
        });
    }

    #[inline]
    pub(super) fn inspect_take(&self, outlet: &OutletHalf<A>) {
        B::inspect(&self.condvars, || Unlock::FastTake {
            outlet: outlet.counts,
            stored: counted::<A>(outlet.buffer.iter()),
        });
    }

    #[inline]
    pub(super) fn inspect(
        &self,
        outlet: &OutletHalf<A>,
        intake: &IntakeHalf<A>,
        wakes: Wakes<u64>,
    ) {
        B::inspect(&self.condvars, || Unlock::Section {
            state: intake.counts,
            outlet: outlet.counts,
            stored: Queued {
                urgent: intake.annex.ranked(Place::Urgent) as u64,
                outlet: counted::<A>(outlet.buffer.iter()),
                intake: counted::<A>(intake.buffer.iter()),
                deferred: intake.annex.ranked(Place::Deferred) as u64,
            },
            stored_offers: intake.annex.open_offers() as u64,
            wakes,
        });
    }
}

fn counted<'a, A: Annex<Item: 'a>>(buffer: impl Iterator<Item = &'a A::Item>) -> u64 {
    buffer.filter(|item| A::is_counted(item)).count() as u64
}

//! The objects that some steps use, small enough to copy.

use crate::runtime::{ObjectId, Touch};

/// Objects share bits, so two footprints may seem to conflict when they do not. That costs
/// executions, and hides none.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Footprint {
    reads: u128,
    writes: u128,
    /// One more than the highest object that it has.
    end: ObjectId,
    /// It also has some unknown objects, each numbered at least this.
    unknown_from: Option<ObjectId>,
}

impl Footprint {
    pub(super) fn of(touches: &[Touch]) -> Self {
        let mut footprint = Footprint::default();
        touches.iter().for_each(|&touch| footprint.add(touch));
        footprint
    }

    pub(super) fn add(&mut self, Touch { object, mode }: Touch) {
        let bit = 1 << (object % u128::BITS as usize);
        match mode.changes() {
            true => self.writes |= bit,
            false => self.reads |= bit,
        }
        self.end = self.end.max(object + 1);
    }

    /// Adds an object that in another execution may have any number from `first` on.
    pub(super) fn add_unknown(&mut self, first: ObjectId) {
        self.unknown_from = Some(first);
    }

    pub(super) fn merge(&mut self, other: Footprint) {
        self.reads |= other.reads;
        self.writes |= other.writes;
        self.end = self.end.max(other.end);
    }

    /// Whether these steps, from an earlier execution, may not commute with one of this execution.
    pub(super) fn conflicts_with(&self, step: &Footprint) -> bool {
        self.writes & (step.reads | step.writes) != 0
            || self.reads & step.writes != 0
            || self.unknown_from.is_some_and(|first| step.end > first)
    }
}

//! The systematic search: every schedule within a [`Bound`], up to the order of steps that commute.
//!
//! A [`Tree`] searches one bound. This file says which bounds are searched, and in what order.

mod footprint;
mod history;
mod memory;
mod tree;

use std::ops::ControlFlow;

use crate::Bound;
use crate::runtime::{Execution, Lab, Setup, Stop};
use crate::tally::{Budget, Tally};
use tree::Tree;

/// The bounds, as preemptions and faults, that are tried on the way to a larger one. Most bugs need
/// few of either, so a search that is cut short has still covered the likeliest schedules.
const RUNGS: [(usize, usize); 9] = [
    (0, 0),
    (1, 0),
    (0, 1),
    (1, 1),
    (2, 0),
    (2, 1),
    (1, 2),
    (2, 2),
    (2, 3),
];

/// A search with no preemption bound wastes least, so it gets one part in this many of the budget
/// before any rung is tried.
const HEAD_START: usize = 3;

/// How far a search got.
#[derive(Default)]
pub(crate) struct Searched {
    pub(crate) tally: Tally,
    /// The bounds that were searched to the end, oldest first. None includes another.
    pub(crate) bounds: Vec<Bound>,
}

struct Search {
    goal: Bound,
    budget: Budget,
    setup: Setup,
    searched: Searched,
    /// The trees that have been begun. At most one has a preemption bound, and one has none.
    trees: [Option<Box<Tree>>; 2],
}

impl Searched {
    pub(crate) fn covers(&self, bound: Bound) -> bool {
        self.bounds.iter().any(|done| done.includes(bound))
    }
}

impl Search {
    /// The bound that the next execution belongs to.
    fn next_bound(&self) -> Option<Bound> {
        let (goal, searched) = (self.goal, &self.searched);
        if searched.covers(goal) || self.budget.is_spent(&searched.tally) {
            return None;
        }
        let is_open = |bound: &Bound| !searched.covers(*bound);
        let last = match goal.preemptions {
            Some(_) => goal,
            None => (0..=goal.faults)
                .map(|faults| Bound { faults, ..goal })
                .find(is_open)?,
        };
        if goal.preemptions.is_none() && !self.budget.part(HEAD_START).is_spent(&searched.tally) {
            return Some(last);
        }
        let mut rungs = RUNGS.into_iter().map(|(preemptions, faults)| Bound {
            preemptions: Some(preemptions.min(goal.preemptions.unwrap_or(usize::MAX))),
            faults: faults.min(goal.faults),
        });
        rungs.find(is_open).or(Some(last))
    }

    fn complete(&mut self, mut bound: Bound, tree: &Tree) {
        if !tree.has_refused_a_fault() && self.budget.shard.count == 1 {
            bound.faults = self.goal.faults;
        }
        self.searched.bounds.retain(|&done| !bound.includes(done));
        self.searched.bounds.push(bound);
    }
}

/// Raises the bound until it reaches `goal` or the budget is spent.
pub(crate) fn search(
    lab: &Lab,
    execution: Box<Execution>,
    (goal, budget): (Bound, Budget),
    setup: Setup,
) -> Result<Searched, Stop> {
    let search = Search {
        goal,
        budget,
        setup,
        searched: Searched::default(),
        trees: [None, None],
    };
    let outcome = lab.repeat(execution, search, |search, runner| {
        let Some(bound) = search.next_bound() else {
            return ControlFlow::Break(());
        };
        let slot = usize::from(bound.preemptions.is_some());
        let tree = search.trees[slot].take();
        let tree = tree.unwrap_or_else(|| Box::new(Tree::new(bound, search.budget.shard)));
        let mut tree = runner.run(tree, search.setup);
        let execution = runner.execution();
        search.searched.tally.add(execution);
        if tree.has_lost_its_way(execution) {
            execution.verdict = Some(crate::runtime::Verdict::Nondeterministic);
        } else if execution.notes.peeked && !search.setup.unlock_points {
            // The search so far has left out points that turn out to matter.
            search.setup.unlock_points = true;
            (search.trees, search.searched.bounds) = Default::default();
        } else if tree.advance() {
            search.trees[slot] = Some(tree);
        } else {
            search.complete(bound, &tree);
        }
        ControlFlow::Continue(())
    });
    outcome.map(|(search, _)| search.searched)
}

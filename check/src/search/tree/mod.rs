//! A depth-first search of the schedules within one bound.
//!
//! The tree keeps the path of the last execution. The next one follows it to the deepest node with
//! a branch left, takes that, and goes on by default. A fault is a branch like any other.
//!
//! Two reductions leave out branches whose executions are equivalent to others:
//!
//! - With no preemption bound, *source sets* (Abdulla and others, "Optimal Dynamic Partial Order
//!   Reduction"). For each race, one thread that can turn it round is tried at the earlier step.
//! - That may lead through an execution that is beyond a preemption bound. So with a bound, every
//!   free switch is tried, and every preemption that [`Memory`] cannot rule out.
//!
//! Both use *sleep sets*: a thread that has been tried at a node is not tried again below its
//! siblings, until a step conflicts with what it did.

mod walk;

use std::ops::Range;

use super::footprint::Footprint;
use super::history::{History, StepIndex};
use super::memory::Memory;
use crate::Bound;
use crate::runtime::{ThreadIndex, mix};
use crate::tally::Shard;
use walk::Cursor;

#[derive(Clone, Copy, PartialEq)]
enum State {
    /// Nothing has called for it so far.
    Idle,
    Wanted,
    Tried,
    Asleep,
}

/// A thread that can run at some node.
#[derive(Clone, Copy)]
struct Branch {
    thread: ThreadIndex,
    state: State,
    /// Names its next step, for [`Memory`].
    name: u64,
    /// What that step must look like when the path is followed again.
    signature: u64,
    /// What it does, if that is known well enough for it to sleep. With a preemption bound, that is
    /// all that it does until it gives way: moving less to the front would cost a preemption.
    footprint: Option<Footprint>,
}

enum Choice {
    /// Which thread runs. The branches are a range of `Tree::branches`.
    Thread {
        branches: Range<usize>,
        /// Whether the first is the thread that was running, and any other is a preemption.
        preempts: bool,
        state: u64,
    },
    /// Which fault happens, where 0 is none.
    Fault { options: usize },
}

struct Node {
    choice: Choice,
    /// Counted from the node's first option.
    taken: usize,
    /// How many steps came before it.
    steps: usize,
    spent: Spent,
}

/// What the path has used up above some node.
#[derive(Clone, Copy, Default)]
struct Spent {
    preemptions: usize,
    faults: usize,
    /// How often more than one thread could run.
    forks: usize,
    /// A digest of the choices.
    path: u64,
    /// Whether it has left the top of the tree, which every shard searches in full.
    is_dealt: bool,
}

pub(crate) struct Tree {
    bound: Bound,
    shard: Shard,
    nodes: Vec<Node>,
    branches: Vec<Branch>,
    history: History,
    memory: Memory,
    has_refused_a_fault: bool,
    cursor: Cursor,
    races: Vec<StepIndex>,
    openers: Vec<(ThreadIndex, StepIndex, bool)>,
}

impl Tree {
    pub(super) fn new(bound: Bound, shard: Shard) -> Self {
        Tree {
            bound,
            shard,
            nodes: Vec::new(),
            branches: Vec::new(),
            history: History::default(),
            memory: Memory::default(),
            has_refused_a_fault: false,
            cursor: Cursor::default(),
            races: Vec::new(),
            openers: Vec::new(),
        }
    }

    /// False if more faults would add no schedule.
    pub(super) fn has_refused_a_fault(&self) -> bool {
        self.has_refused_a_fault
    }

    /// Sets the path of the next execution. False if the search is complete.
    pub(super) fn advance(&mut self) -> bool {
        self.cursor = Cursor::default();
        while let Some(mut node) = self.nodes.pop() {
            if self.take_next_option(&mut node) {
                self.history.truncate(node.steps);
                self.nodes.push(node);
                return true;
            }
            if let Choice::Thread { branches, .. } = node.choice {
                self.branches.truncate(branches.start);
            }
        }
        false
    }

    /// What the path has used up once it takes `option` at `node`. `None` if that is another
    /// shard's. The top of the tree ends at a fault or a preemption, or else after a few forks.
    fn spend(&self, node: &Node, option: usize) -> Option<Spent> {
        let mut spent = node.spent;
        match &node.choice {
            Choice::Fault { .. } => spent.faults += usize::from(option > 0),
            Choice::Thread {
                preempts, branches, ..
            } => {
                spent.preemptions += usize::from(*preempts && option > 0);
                spent.forks += usize::from(branches.len() > 1);
            }
        }
        if spent.is_dealt {
            return Some(spent);
        }
        spent.path = mix(spent.path, option as u64);
        spent.is_dealt = match self.bound.preemptions {
            Some(_) => spent.faults + spent.preemptions > 0,
            None => spent.faults > 0 || spent.forks > self.shard.count.ilog2() as usize + 4,
        };
        let is_ours = spent.path % self.shard.count as u64 == self.shard.index as u64;
        (!spent.is_dealt || is_ours).then_some(spent)
    }

    fn spent(&self) -> Spent {
        let top = Spent {
            is_dealt: self.shard.count == 1,
            ..Spent::default()
        };
        self.nodes
            .last()
            .and_then(|last| self.spend(last, last.taken))
            .unwrap_or(top)
    }

    fn take_next_option(&mut self, node: &mut Node) -> bool {
        let next = match &node.choice {
            Choice::Fault { options } => {
                (node.taken + 1..*options).find(|&option| self.spend(node, option).is_some())
            }
            Choice::Thread { branches, .. } => {
                (0..branches.len()).find(|&option| self.try_branch(node, option))
            }
        };
        next.inspect(|&option| node.taken = option).is_some()
    }

    /// Marks the branch as tried, if it has to be.
    fn try_branch(&mut self, node: &Node, option: usize) -> bool {
        let Choice::Thread {
            branches,
            preempts,
            state,
        } = &node.choice
        else {
            return false;
        };
        let branch = self.branches[branches.start + option];
        if matches!(branch.state, State::Tried | State::Asleep) {
            return false;
        }
        let Some(spent) = self.spend(node, option) else {
            return false;
        };
        let is_top = !node.spent.is_dealt;
        let is_wanted = match self.bound.preemptions {
            None => is_top || branch.state == State::Wanted,
            Some(most) if spent.preemptions > most => false,
            // A step with no alternative is not worth remembering.
            Some(_) if is_top || branches.len() == 1 => true,
            Some(most) => {
                let running = self.branches[branches.start].name;
                (!*preempts || option == 0 || self.memory.is_worth_preempting(running))
                    && self
                        .memory
                        .is_new(*state, branch.name, most - spent.preemptions)
            }
        };
        if is_wanted {
            self.branches[branches.start + option].state = State::Tried;
        }
        is_wanted
    }
}

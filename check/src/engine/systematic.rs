//! loom: every schedule within a bound, for each set of faults within a bound.
//!
//! loom is shown one mutex for each of our primitives, locked and dropped just before we use that
//! primitive. That is all its partial-order reduction needs to tell which steps commute.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::rc::Rc;
use std::sync::Arc;

use corosensei::stack::DefaultStack;

use super::{Body, Budget, STACK_SIZE, Tally};
use crate::runtime::{self, Deviation, Engine, Grain, ObjectId, Policy, Verdict, with};
use crate::{Bound, EngineCoverage, Progress};

/// loom counts a thread's steps in 16 bits, and reserves room for all of them.
const LONGEST_EXECUTION: usize = 5_000;
const MOST_POINTS: usize = 30_000;

const TOO_MANY_THREADS: &str = "loom can follow at most 5 threads";
const TOO_LONG: &str = "an execution is too long for loom";
const _: () = assert!(loom::MAX_THREADS == 5);

/// What loom has made for the running execution.
#[derive(Default)]
struct Loom {
    threads: RefCell<Vec<loom::thread::Thread>>,
    conflicts: RefCell<Vec<Rc<loom::sync::Mutex<()>>>>,
    points: Cell<usize>,
}

thread_local! {
    static SPARE_STACKS: RefCell<Vec<DefaultStack>> = const { RefCell::new(Vec::new()) };
    static FINDINGS: RefCell<Findings> = RefCell::default();
}

/// loom gives its first thread 32 KiB and cannot be told otherwise, so threads bring their own.
fn on_own_stack(size: Option<usize>, thread: impl FnOnce()) {
    let size = size.unwrap_or(0).max(STACK_SIZE);
    let spare = SPARE_STACKS.with_borrow_mut(|spare| spare.pop_if(|_| size == STACK_SIZE));
    let mut stack =
        spare.unwrap_or_else(|| DefaultStack::new(size).expect("no memory for a stack"));
    corosensei::on_stack(&mut stack, thread);
    if size == STACK_SIZE {
        SPARE_STACKS.with_borrow_mut(|spare| spare.push(stack));
    }
}

impl Loom {
    /// Tells loom of the threads that we have unblocked. Comes before every switch.
    fn catch_up(&self) {
        self.points.set(self.points.get() + 1);
        let woken = with(|execution| {
            if self.points.get() > MOST_POINTS {
                execution.give_up(Verdict::Beyond(TOO_LONG));
            }
            std::mem::take(&mut execution.woken)
        });
        for thread in woken {
            self.threads.borrow()[thread].unpark();
        }
    }
}

impl Engine for Loom {
    fn spawn(&self, stack_size: Option<usize>, thread: Box<dyn FnOnce() + Send>) {
        if self.threads.borrow().len() == loom::MAX_THREADS {
            with(|execution| execution.give_up(Verdict::Beyond(TOO_MANY_THREADS)));
        }
        let handle = loom::thread::spawn(move || on_own_stack(stack_size, thread));
        self.threads.borrow_mut().push(handle.thread().clone());
    }

    fn offer(&self, conflict: ObjectId) {
        self.catch_up();
        let mut conflicts = self.conflicts.borrow_mut();
        while conflicts.len() <= conflict {
            conflicts.push(Rc::default());
        }
        let mutex = conflicts[conflict].clone();
        drop(conflicts);
        drop(mutex.lock());
    }

    fn suspend(&self) {
        self.catch_up();
        loom::thread::park();
    }

    fn exit(&self) {
        self.catch_up();
    }
}

/// A set of faults, in order.
type Plan = Vec<Deviation>;

#[derive(Default)]
struct Findings {
    tally: Tally,
    /// The faults that could be added to the plan being searched.
    offered: BTreeSet<Deviation>,
    running: bool,
}

/// Takes note of the execution that has just ended, if one has.
fn collect() {
    with(|execution| {
        FINDINGS.with_borrow_mut(|findings| {
            if !std::mem::take(&mut findings.running) {
                return;
            }
            findings.tally.add(execution);
            if let Policy::Plan {
                faults, offered, ..
            } = &mut execution.policy
                && faults.iter().all(|it| execution.deviations.contains(it))
            {
                offered.retain(|new| faults.iter().all(|old| old.turn != new.turn));
                findings.offered.extend(offered.iter());
            }
        });
    });
}

struct Search {
    body: Body,
    budget: Budget,
    /// Whether loom branches at unlocks.
    releases: bool,
    patience: usize,
    /// The plans already searched at the current preemption bound, and what each offered.
    searched: BTreeMap<Plan, BTreeSet<Deviation>>,
}

impl Search {
    /// Searches the schedules of one plan. `None` if the budget ran out.
    fn schedules(&self, plan: &Plan, preemptions: Option<usize>) -> Option<BTreeSet<Deviation>> {
        let before = FINDINGS.with_borrow(|findings| findings.tally);
        let affordable = self.budget.steps.saturating_sub(before.steps) / before.longest.max(1);
        let allowed = (self.budget.executions - before.executions).min(affordable);

        // Every field is set, so that no LOOM_* variable can cut the search short unseen.
        let mut loom = loom::model::Builder::new();
        // At its bound loom makes no more choices, not even the free ones after a thread blocks or
        // ends. It counts in 8 bits.
        loom.preemption_bound = preemptions
            .map(|most| most + 1)
            .filter(|&it| it <= u8::MAX.into());
        loom.max_branches = MOST_POINTS + 100;
        loom.max_permutations = Some(allowed.saturating_add(1));
        loom.checkpoint_interval = 1;
        (loom.max_duration, loom.checkpoint_file) = (None, None);
        (loom.location, loom.log) = (false, false);

        let grain = Grain {
            releases: self.releases,
            clock: plan.iter().any(Deviation::moves_clock),
            gaps: false,
        };
        let (body, plan, patience) = (Arc::clone(&self.body), plan.clone(), self.patience);
        loom.check(move || {
            collect();
            FINDINGS.with_borrow_mut(|findings| findings.running = true);
            let policy = Policy::Plan {
                faults: plan.clone(),
                patience,
                offered: BTreeSet::new(),
            };
            with(|execution| execution.restart(policy, grain));
            let engine = Loom::default();
            engine.threads.borrow_mut().push(loom::thread::current());
            runtime::use_engine(Rc::new(engine));
            on_own_stack(None, || runtime::run_main(&*body));
        });
        collect();

        // loom returns in the same way whether it finished or hit the limit.
        FINDINGS.with_borrow_mut(|findings| {
            let offered = std::mem::take(&mut findings.offered);
            (findings.tally.executions - before.executions < allowed).then_some(offered)
        })
    }

    /// Searches every plan within `bound` that belongs to this shard. `None` if the budget ran out.
    fn plans(&mut self, bound: Bound) -> Option<()> {
        let mut queue = VecDeque::from([Plan::new()]);
        let mut seen = BTreeSet::new();
        while let Some(plan) = queue.pop_front() {
            if !self.searched.contains_key(&plan) {
                let offered = self.schedules(&plan, bound.preemptions)?;
                self.searched.insert(plan.clone(), offered);
            }
            if plan.len() == bound.faults {
                continue;
            }
            let shard = self.budget.shard;
            for &fault in &self.searched[&plan] {
                let mut larger = [&plan[..], &[fault]].concat();
                larger.sort();
                // Plans are dealt out by their first fault, in a way that every shard agrees on.
                let card = fault.turn.thread + 5 * fault.turn.nth + 3 * fault.answer;
                let ours = !plan.is_empty() || card % shard.count == shard.index;
                if ours && seen.insert(larger.clone()) {
                    queue.push_back(larger);
                }
            }
        }
        Some(())
    }
}

/// The bounds to search on the way to `goal`. Each includes the ones before it.
fn ladder(goal: Bound) -> Vec<Bound> {
    let rungs = [(0, 0), (0, 1), (1, 1), (1, 2), (2, 2), (2, 3)];
    let mut ladder = Vec::from(rungs.map(|(preemptions, faults): (usize, usize)| Bound {
        preemptions: Some(preemptions.min(goal.preemptions.unwrap_or(usize::MAX))),
        faults: faults.min(goal.faults),
    }));
    ladder.push(goal);
    ladder.dedup();
    ladder
}

/// Raises the bound until it reaches `preemptions` or the budget is spent. `sampled` is what is
/// known of the program so far. `publish` is told of each bound, in case loom has to be abandoned.
pub(crate) fn search(
    body: Body,
    budget: Budget,
    preemptions: Option<usize>,
    sampled: Tally,
    publish: impl Fn(EngineCoverage),
) {
    let report = |bound, progress| {
        let tally = FINDINGS.with_borrow(|findings| findings.tally);
        publish(EngineCoverage::systematic(tally, bound, progress));
    };
    if sampled.threads > loom::MAX_THREADS {
        return report(None, Progress::Skipped(TOO_MANY_THREADS));
    }
    if sampled.longest > LONGEST_EXECUTION {
        return report(None, Progress::Skipped(TOO_LONG));
    }
    FINDINGS.with_borrow_mut(|findings| findings.tally.longest = sampled.longest);

    let mut search = Search {
        body,
        budget,
        releases: with(|execution| execution.peeks),
        patience: with(|execution| execution.enough_patience()).unwrap_or(0),
        searched: BTreeMap::new(),
    };
    let ladder = ladder(Bound {
        preemptions,
        faults: budget.faults,
    });
    let mut completed = 0_usize;
    loop {
        let reached = completed.checked_sub(1).map(|rung| ladder[rung]);
        let Some(&bound) = ladder.get(completed) else {
            return report(reached, Progress::Complete);
        };
        report(reached, Progress::CutShort);
        if reached.map(|it| it.preemptions) != Some(bound.preemptions) {
            search.searched.clear();
        }
        let finished = search.plans(bound).is_some();
        if !search.releases && with(|execution| execution.peeks) {
            // The searches so far left out points that turn out to matter.
            (search.releases, completed) = (true, 0);
        } else if finished {
            completed += 1;
        } else {
            return report(reached, Progress::CutShort);
        }
    }
}

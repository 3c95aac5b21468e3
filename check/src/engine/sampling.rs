//! shuttle: random and PCT schedules in turn, for any number of threads. Replays run here too.

use std::cell::Cell;
use std::rc::Rc;

use fastrand::Rng;
use shuttle::scheduler::{PctScheduler, RandomScheduler, Schedule, Scheduler, Task, TaskId};
use shuttle::{Config, FailurePersistence, MaxSteps, Runner};

use super::{Body, Budget, STACK_SIZE, Tally};
use crate::runtime::{self, Deviation, Engine, Execution, Grain, ObjectId, Policy};
use crate::runtime::{Rehearsals, with};

/// To shuttle every thread is always runnable: [`Filter`] hides the blocked ones.
struct Shuttle;

impl Engine for Shuttle {
    fn spawn(&self, stack_size: Option<usize>, thread: Box<dyn FnOnce() + Send>) {
        let size = stack_size.unwrap_or(0).max(STACK_SIZE);
        let spawned = shuttle::thread::Builder::new()
            .stack_size(size)
            .spawn(thread);
        spawned.expect("shuttle never fails to start a thread");
    }

    fn offer(&self, _conflict: ObjectId) {
        shuttle::thread::yield_now();
    }

    fn suspend(&self) {
        shuttle::thread::yield_now();
    }

    fn exit(&self) {}
}

/// Sets up each execution, and picks among the threads that can really run.
trait Strategy {
    /// False if there are to be no more.
    fn start(&mut self, execution: &mut Execution) -> bool;
    /// `None` leaves it to the script.
    fn pick(&mut self, runnable: &[&Task], current: Option<TaskId>) -> Option<TaskId>;
}

struct Filter<S>(S);

impl<S: Strategy> Scheduler for Filter<S> {
    fn new_execution(&mut self) -> Option<Schedule> {
        with(|execution| self.0.start(execution)).then(Schedule::default)
    }

    fn next_task(&mut self, tasks: &[&Task], current: Option<TaskId>, _: bool) -> Option<TaskId> {
        with(|execution| {
            execution.woken.clear();
            let Some(successor) = execution.successor() else {
                // One of shuttle's own points, as it starts or ends a thread.
                let stays = tasks.iter().any(|task| Some(task.id()) == current);
                return if stays { current } else { Some(tasks[0].id()) };
            };
            let mut runnable = tasks.to_vec();
            runnable.retain(|task| execution.can_run(task.id().into()));
            self.0.pick(&runnable, current).or(Some(successor.into()))
        })
    }

    fn next_u64(&mut self) -> u64 {
        unreachable!("only shuttle's own primitives ask for random data")
    }
}

fn run(strategy: impl Strategy + 'static, body: Body) {
    let mut config = Config::new();
    config.stack_size = STACK_SIZE;
    config.max_steps = MaxSteps::None;
    config.failure_persistence = FailurePersistence::None;
    runtime::use_engine(Rc::new(Shuttle));
    Runner::new(Filter(strategy), config).run(move || runtime::run_main(&*body));
}

struct Replay(Option<Policy>);

impl Strategy for Replay {
    fn start(&mut self, execution: &mut Execution) -> bool {
        let script = self.0.take();
        (script.map(|script| execution.restart(script, Grain::default()))).is_some()
    }

    fn pick(&mut self, _: &[&Task], _: Option<TaskId>) -> Option<TaskId> {
        None
    }
}

/// Runs the one schedule that has these deviations. Any that do not fit are ignored.
pub(crate) fn replay(body: Body, deviations: &[Deviation]) {
    run(Replay(Some(Policy::script(deviations))), body);
}

/// The bug depths that PCT aims at. It and the random scheduler miss different bugs.
const PCT_DEPTHS: [usize; 4] = [1, 2, 3, 5];

/// The default schedule runs first, and twice, which exposes a body that does not replay.
const WARM_UP: usize = 2;

struct Portfolio {
    budget: Budget,
    rehearsals: Rehearsals,
    rng: Rng,
    random: RandomScheduler,
    /// Each with whether it has had a choice to make: PCT cannot start again before it has.
    pct: Vec<(PctScheduler, bool)>,
    member: Member,
    started: bool,
    tally: Rc<Cell<Tally>>,
}

enum Member {
    Default,
    Random,
    Pct(usize),
}

impl Strategy for Portfolio {
    fn start(&mut self, execution: &mut Execution) -> bool {
        let mut tally = self.tally.get();
        if std::mem::replace(&mut self.started, true) {
            tally.add(execution);
            self.tally.set(tally);
        }
        if tally.executions >= self.budget.executions || tally.steps >= self.budget.steps {
            // Dropped before its last execution, it would print a "failing seed".
            while self.random.new_execution().is_some() {}
            return false;
        }
        let warm_up = match self.rehearsals {
            Rehearsals::Sometimes => WARM_UP,
            Rehearsals::Always => 0,
        };
        let Some(round) = tally.executions.checked_sub(warm_up) else {
            execution.restart(Policy::script(&[]), Grain::default());
            return true;
        };
        let slot = round % (PCT_DEPTHS.len() + 2);
        self.member = match self.pct.get_mut(slot) {
            Some((pct, has_chosen)) => {
                if *has_chosen {
                    pct.new_execution();
                }
                Member::Pct(slot)
            }
            None => {
                self.random.new_execution();
                Member::Random
            }
        };
        let grain = Grain {
            releases: execution.peeks,
            clock: true,
            gaps: self.rng.usize(..4) == 0,
        };
        let policy = Policy::random(
            &mut self.rng,
            self.budget.faults,
            execution.enough_patience(),
            self.rehearsals,
        );
        execution.restart(policy, grain);
        true
    }

    fn pick(&mut self, runnable: &[&Task], current: Option<TaskId>) -> Option<TaskId> {
        match self.member {
            Member::Default => None,
            Member::Random => self.random.next_task(runnable, current, false),
            Member::Pct(slot) => {
                let (pct, has_chosen) = &mut self.pct[slot];
                *has_chosen |= runnable.len() > 1;
                pct.next_task(runnable, current, false)
            }
        }
    }
}

/// Runs sampled schedules until the budget is spent.
pub(crate) fn sample(body: Body, budget: Budget, seed: u64, rehearsals: Rehearsals) -> Tally {
    let mut rng = Rng::with_seed(seed);
    for _ in 0..budget.shard.index {
        rng = rng.fork();
    }
    let pct = PCT_DEPTHS.map(|depth| {
        let mut pct = PctScheduler::new_from_seed(rng.u64(..), depth, usize::MAX);
        pct.new_execution();
        (pct, false)
    });
    let tally = Rc::new(Cell::default());
    let portfolio = Portfolio {
        budget,
        rehearsals,
        random: RandomScheduler::new_from_seed(rng.u64(..), budget.executions / 3 + 2),
        pct: pct.into(),
        rng,
        member: Member::Default,
        started: false,
        tally: tally.clone(),
    };
    run(portfolio, body);
    tally.get()
}

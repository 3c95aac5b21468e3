//! Random schedules, with random faults.

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use wakeproof_explore::{Access, Rng, Sampler, Strategy};

use crate::runtime::{Execution, Lab, PATIENCE, Policy, Question, SPURIOUS, Script, Setup, Stop};
use crate::runtime::{ThreadIndex, Turn, Verdict};
use crate::tally::{Budget, Tally};

/// What to sample.
#[derive(Clone, Copy)]
pub(crate) struct Plan {
    pub(crate) budget: Budget,
    pub(crate) seed: u64,
    pub(crate) faults: usize,
    /// One sample in this many has every wait first return spuriously. That shows the lost-wakeup
    /// pass what a waiter does when nothing has changed.
    pub(crate) rehearse_one_in: usize,
}

impl Plan {
    /// The default schedule runs first, and twice, which exposes a body that does not replay. It
    /// has no rehearsals, so it is left out if every sample needs them.
    fn warm_up(&self) -> usize {
        if self.rehearse_one_in == 1 { 0 } else { 2 }
    }
}

pub(crate) struct Sampled {
    pub(crate) tally: Tally,
    /// The least patience that has let every spin run out, if any has.
    pub(crate) patience: Option<usize>,
}

/// The policy of one sample.
struct Sample {
    sampler: Sampler,
    rng: Rng,
    runnable: Vec<ThreadIndex>,
    picks: usize,
    faults_left: usize,
    /// One question in this many is answered with a fault.
    rarity: usize,
    /// If waits are rehearsed: the threads whose next wait is the real one.
    rehearsed: Option<BTreeSet<ThreadIndex>>,
}

impl Policy for Sample {
    fn pick(&mut self, execution: &Execution, _: Turn) -> Option<ThreadIndex> {
        self.runnable.clear();
        self.runnable.extend(execution.runnable());
        if self.runnable.len() == 1 {
            return None;
        }
        self.picks += 1;
        let current = Some(execution.current).filter(|&it| execution.can_run(it));
        let access = |thread| match execution.next_op(thread).target {
            None => Access::Nothing,
            Some(touch) if touch.mode.changes() => Access::Write(touch.object),
            Some(touch) => Access::Read(touch.object),
        };
        Some(self.sampler.pick(current, &self.runnable, access))
    }

    fn answer(&mut self, turn: Turn, options: usize) -> usize {
        if let (Question::Wait, Some(rehearsed)) = (turn.question, &mut self.rehearsed)
            && !rehearsed.remove(&turn.thread)
        {
            rehearsed.insert(turn.thread);
            return SPURIOUS;
        }
        match turn.question {
            Question::Waiter => self.rng.below(options),
            _ if self.faults_left > 0 && self.rng.one_in(self.rarity) => {
                self.faults_left -= 1;
                1 + self.rng.below(options - 1)
            }
            _ => 0,
        }
    }
}

struct Sampling {
    plan: Plan,
    setup: Setup,
    sampled: Sampled,
    /// How many choices of thread a recent sample had.
    picks: usize,
}

impl Sampling {
    fn draw(&self) -> (Sample, Setup) {
        let Plan { budget, faults, .. } = self.plan;
        let run = self.sampled.tally.executions;
        let number = run as u64 * budget.shard.count as u64 + budget.shard.index as u64;
        let mut rng = Rng::for_run(self.plan.seed, number);
        // With a spin that never runs out, high patience makes for long executions, so it is rare.
        let rationed = rng.choose(&[0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 2]);
        let setup = Setup {
            unlock_points: self.sampled.tally.peeked,
            gaps: rng.one_in(4),
            patience: self.sampled.patience.unwrap_or(rationed),
            ..self.setup
        };
        let picks = self.picks * (1 + usize::from(setup.gaps));
        let sample = Sample {
            sampler: Sampler::new(
                Strategy::for_run(run as u64),
                Rng::new(rng.next_u64()),
                picks,
            ),
            runnable: Vec::new(),
            picks: 0,
            faults_left: rng
                .below(faults.saturating_mul(2).saturating_add(1))
                .min(faults),
            rarity: rng.choose(&[2, 3, 6, 12, 40]),
            rehearsed: (faults > 0 && rng.one_in(self.plan.rehearse_one_in)).then(BTreeSet::new),
            rng,
        };
        (sample, setup)
    }

    fn note(&mut self, execution: &mut Execution) {
        let Sampled { tally, patience } = &mut self.sampled;
        tally.add(execution);
        if execution.notes.backed_off && *patience == Some(execution.schedule.setup.patience) {
            *patience = patience.map(|it| it + 1).filter(|&it| it < PATIENCE.len());
        }
        if let [first, second] = &tally.specimens[..]
            && tally.executions == self.plan.warm_up()
            && first.digest != second.digest
        {
            execution.verdict.get_or_insert(Verdict::Nondeterministic);
        }
    }
}

/// Runs sampled schedules until the budget is spent.
pub(crate) fn sample(
    lab: &Lab,
    execution: Box<Execution>,
    plan: Plan,
    setup: Setup,
) -> Result<Sampled, Stop> {
    let sampling = Sampling {
        plan,
        setup,
        sampled: Sampled {
            tally: Tally::default(),
            patience: Some(0),
        },
        picks: 0,
    };
    let outcome = lab.repeat(execution, sampling, |sampling, runner| {
        if sampling.plan.budget.is_spent(&sampling.sampled.tally) {
            return ControlFlow::Break(());
        }
        if sampling.sampled.tally.executions < sampling.plan.warm_up() {
            runner.run(Box::new(Script::new(&[])), sampling.setup);
            sampling.picks = runner.execution().steps;
        } else {
            let (sample, setup) = sampling.draw();
            let picks = runner.run(Box::new(sample), setup).picks;
            if !setup.gaps {
                sampling.picks = picks.max(sampling.picks * 7 / 8);
            }
        }
        sampling.note(runner.execution());
        ControlFlow::Continue(())
    });
    outcome.map(|(sampling, _)| sampling.sampled)
}

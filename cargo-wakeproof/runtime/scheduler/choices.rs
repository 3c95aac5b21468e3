//! Where a run's choices come from: a sampler, or a script.

use std::collections::BTreeMap;

use wakeproof_explore::{Access, Rng, Sampler, Strategy};

use crate::protocol::{Action, Moment, Schedule, ThreadId};

pub enum Chooser {
    Sampled(Box<Sampling>),
    Scripted(BTreeMap<(Moment, Action), ThreadId>),
}

pub struct Sampling {
    sampler: Sampler,
    rng: Rng,
    /// Whether `yield_now` gives way in this run. The kernel promises neither that nor the opposite.
    yields_give_way: bool,
    faults_left: usize,
    /// The step at which the next fault is due, and the most steps between two.
    next_fault: u64,
    fault_gap: usize,
    /// Whether they come as a thread begins to wait instead, when a race with its wait is closest.
    faults_at_waits: bool,
    is_first_run: bool,
}

/// The first run has no preemption, and measures the test. Two runs in five then preempt that schedule
/// at each of its picks in turn, for as long as there are any.
fn strategy(seed: u64, run: u64, picks: usize) -> Strategy {
    // As a prime, it visits every pick once, and spreads the first few over the whole run.
    const STRIDE: u64 = 2_654_435_761;
    let (turn, picks) = (run / 5 * 2 + run % 5 / 3, picks as u64);
    match run % 5 {
        _ if run == 0 => Strategy::OnePreemption { at: usize::MAX },
        1 | 3 if turn < picks => Strategy::OnePreemption {
            at: ((turn + seed % picks) * STRIDE % picks) as usize,
        },
        // Five has no factor in common with the length of their cycle.
        _ => Strategy::for_run(run),
    }
}

impl Chooser {
    pub fn new(schedule: &Schedule) -> Self {
        match *schedule {
            Schedule::Sampled {
                seed,
                run,
                expected_picks,
            } => {
                let mut rng = Rng::for_run(seed, run);
                let strategy = strategy(seed, run, expected_picks);
                // Other strategies switch more than the first run, so threads contend and spin.
                let expected_picks = expected_picks * rng.choose(&[1, 2, 2, 4]);
                let is_in_turn = matches!(strategy, Strategy::OnePreemption { .. });
                let fault_gap = rng.choose(&[16, 64, expected_picks, 2 * expected_picks]);
                Chooser::Sampled(Box::new(Sampling {
                    sampler: Sampler::new(strategy, Rng::new(rng.next_u64()), expected_picks),
                    yields_give_way: !is_in_turn && rng.one_in(2),
                    // A fault would move the steps that are being tried in turn.
                    faults_left: rng.choose(&[0, 0, 0, 1, 1, 2, 3, 6]) * usize::from(!is_in_turn),
                    next_fault: rng.below(2 * expected_picks) as u64,
                    fault_gap,
                    faults_at_waits: rng.one_in(2),
                    is_first_run: run == 0,
                    rng,
                }))
            }
            Schedule::Scripted { ref choices } => {
                let entries = choices.iter().map(|it| ((it.at, it.action), it.target));
                Chooser::Scripted(entries.collect())
            }
            Schedule::Plain => unreachable!("a plain run has no scheduler"),
        }
    }

    /// Which of `ready` runs next. `None` leaves it to the default.
    pub fn next_thread(
        &mut self,
        at: Moment,
        current: Option<ThreadId>,
        yields: bool,
        ready: &[ThreadId],
        access: impl Fn(ThreadId) -> Access,
    ) -> Option<ThreadId> {
        let Chooser::Sampled(sampling) = self else {
            return self.target(at, Action::Run, ready);
        };
        let next = sampling.sampler.pick(current, ready, access);
        let gives_way = yields && sampling.yields_give_way && Some(next) == current;
        Some(if gives_way {
            sampling.rng.choose(ready)
        } else {
            next
        })
    }

    /// Which of `options`, of which there is at least one, `action` is done to.
    pub fn target(&mut self, at: Moment, action: Action, options: &[ThreadId]) -> Option<ThreadId> {
        match self {
            Chooser::Sampled(sampling) => Some(sampling.rng.choose(options)),
            Chooser::Scripted(script) => {
                (script.get(&(at, action)).copied()).filter(|target| options.contains(target))
            }
        }
    }

    /// The kind of fault to try at this step, which is number `step` of the run.
    #[inline]
    pub fn fault_due(
        &mut self,
        at: Moment,
        step: u64,
        blocks: bool,
        threads: usize,
    ) -> Option<Action> {
        const FAULTS: [Action; 2] = [Action::WakeSpuriously, Action::Expire];
        match self {
            Chooser::Sampled(it) if it.faults_left == 0 => None,
            Chooser::Sampled(it) if it.faults_at_waits => {
                // Spread them over a long run.
                let one_in = 1 + it.fault_gap / 256;
                (blocks && it.rng.one_in(one_in)).then(|| it.rng.choose(&FAULTS))
            }
            Chooser::Sampled(it) if step < it.next_fault => None,
            Chooser::Sampled(it) => {
                // If there is no thread to do it to, try again soon. Looking takes a step per thread.
                it.next_fault = step + it.rng.below(4 + threads) as u64;
                Some(it.rng.choose(&FAULTS))
            }
            Chooser::Scripted(script) => {
                let mut here = script.range((at, FAULTS[0])..=(at, FAULTS[1]));
                here.next().map(|(&(_, action), _)| action)
            }
        }
    }

    pub fn note_fault(&mut self, step: u64) {
        if let Chooser::Sampled(it) = self {
            it.faults_left = it.faults_left.saturating_sub(1);
            it.next_fault = step + it.rng.below(it.fault_gap) as u64;
        }
    }

    /// True once, in a search's first run.
    pub fn take_first_run(&mut self) -> bool {
        match self {
            Chooser::Sampled(it) => std::mem::take(&mut it.is_first_run),
            Chooser::Scripted(_) => false,
        }
    }
}

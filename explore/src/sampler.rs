//! Random schedules. The strategies miss different bugs, so a search takes them in turn.

use std::ops::Range;

use crate::Rng;

/// A switch costs far more than a step. So in a run longer than this, a strategy that switches
/// often does so in one stretch of this many steps, and seldom outside it.
const BUSY_STEPS: usize = 4_000;
/// About how many switches such a run has outside that stretch.
const QUIET_SWITCHES: usize = 100;

/// How one run's schedule is drawn.
///
/// ```
/// use wakeproof_explore::Strategy;
///
/// assert_eq!(Strategy::for_run(0), Strategy::PartialOrder);
/// assert!((0..3).any(|run| matches!(Strategy::for_run(run), Strategy::Pct { .. })));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strategy {
    /// Partial-order sampling. Each pending step has a random priority, which is drawn again when
    /// a step that conflicts with it is taken. Good at races between a few nearby steps.
    PartialOrder,
    /// A random walk that stays on its thread for a while.
    Sticky {
        /// It draws a thread afresh at one step in this many.
        switch_one_in: usize,
    },
    /// Probabilistic concurrency testing. The thread of highest priority runs, and at a few random
    /// steps it drops to the lowest. Good at bugs that need one thread held back for long.
    Pct {
        /// One more than the number of drops.
        depth: usize,
    },
    /// A thread runs until it blocks, but for one preemption. Then the thread that ran last goes on,
    /// or else the oldest, so one that has been woken is slow to start, as on a real machine. Runs are
    /// the same up to the preemption, so a search can try each step in turn. Good at a narrow window
    /// in a long run. [`for_run`](Self::for_run) does not draw it.
    OnePreemption {
        /// The call of [`Sampler::pick`], from 0, at or after which it comes.
        at: usize,
    },
}

impl Strategy {
    /// The strategy for the run with this number.
    #[must_use]
    pub fn for_run(run: u64) -> Self {
        let variant = (run / 3 % 4) as usize;
        match run % 3 {
            0 => Strategy::PartialOrder,
            1 => Strategy::Pct {
                depth: [2, 3, 1, 5][variant],
            },
            _ => Strategy::Sticky {
                switch_one_in: [8, 3, 20, 60][variant],
            },
        }
    }
}

/// What a thread's next step touches. Two steps conflict if one writes what the other touches.
///
/// ```
/// use wakeproof_explore::Access;
///
/// assert!(Access::Write(1).conflicts_with(Access::Read(1)));
/// assert!(!Access::Read(1).conflicts_with(Access::Read(1)));
/// assert!(!Access::Write(1).conflicts_with(Access::Write(2)));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Nothing that is shared, or nothing that is known.
    Nothing,
    /// It only reads this object.
    Read(usize),
    /// It may change this object.
    Write(usize),
}

impl Access {
    /// Whether the order of the two steps can matter.
    #[must_use]
    #[inline]
    pub fn conflicts_with(self, other: Access) -> bool {
        use Access::{Read, Write};
        matches!((self, other), (Write(a), Read(b) | Write(b)) | (Read(a), Write(b)) if a == b)
    }
}

/// Draws the schedule of one run.
///
/// It is not fair: the caller leaves a thread that spins out of `runnable` until others have run.
///
/// ```
/// use wakeproof_explore::{Access, Rng, Sampler, Strategy};
///
/// let first = |run| {
///     let mut sampler = Sampler::new(Strategy::for_run(run), Rng::for_run(0, run), 10);
///     sampler.pick(None, &[3, 5], |_| Access::Nothing)
/// };
/// assert!((0..20).any(|run| first(run) == 3) && (0..20).any(|run| first(run) == 5));
/// ```
#[derive(Clone, Debug)]
pub struct Sampler {
    strategy: Strategy,
    rng: Rng,
    steps: usize,
    expected_steps: usize,
    busy: Range<usize>,
    /// By thread. The highest runs.
    priorities: Vec<u64>,
    /// The steps at which PCT lowers a priority or a thread is preempted, last first.
    drops: Vec<usize>,
}

impl Sampler {
    /// `expected_steps` is about how often [`pick`](Self::pick) was called in an earlier run.
    #[must_use]
    pub fn new(strategy: Strategy, mut rng: Rng, expected_steps: usize) -> Self {
        let mut drops = match strategy {
            Strategy::Pct { depth } => (1..depth).map(|_| rng.below(expected_steps)).collect(),
            Strategy::OnePreemption { at } => vec![at],
            _ => Vec::new(),
        };
        drops.sort_unstable_by(|a, b| b.cmp(a));
        // The start and the end of a run, where threads start and stop, get more than their share.
        let last_start = expected_steps.saturating_sub(BUSY_STEPS);
        let anywhere = rng.below(last_start);
        let start = rng.choose(&[0, last_start, anywhere, anywhere]);
        Sampler {
            strategy,
            rng,
            steps: 0,
            expected_steps,
            busy: start..start + 2 * BUSY_STEPS,
            priorities: Vec::new(),
            drops,
        }
    }

    /// Which of `runnable` takes the next step.
    ///
    /// `current` took the last step, and is `None` unless it is in `runnable`. Threads are numbered
    /// from 0, without large gaps. Panics if `runnable` is empty.
    pub fn pick(
        &mut self,
        current: Option<usize>,
        runnable: &[usize],
        next_access: impl Fn(usize) -> Access,
    ) -> usize {
        let step = self.steps;
        self.steps += 1;
        match self.strategy {
            Strategy::Pct { .. } => self.pct(step, runnable),
            Strategy::OnePreemption { .. } => self.one_preemption(step, current, runnable),
            _ if !self.busy.contains(&step) => {
                let length = self.expected_steps.max(step);
                self.sticky(current, runnable, length / QUIET_SWITCHES)
            }
            Strategy::Sticky { switch_one_in } => self.sticky(current, runnable, switch_one_in),
            Strategy::PartialOrder => self.partial_order(runnable, next_access),
        }
    }

    fn sticky(&mut self, current: Option<usize>, runnable: &[usize], one_in: usize) -> usize {
        match current {
            Some(current) if !self.rng.one_in(one_in) => current,
            _ => self.rng.choose(runnable),
        }
    }

    fn pct(&mut self, step: usize, runnable: &[usize]) -> usize {
        while self.drops.pop_if(|at| *at <= step).is_some() {
            // Below every drawn priority, and below the threads that dropped earlier.
            let thread = self.highest(runnable);
            self.priorities[thread] = self.drops.len() as u64;
        }
        self.highest(runnable)
    }

    /// A thread's priority is when it was last picked.
    fn one_preemption(&mut self, step: usize, current: Option<usize>, runnable: &[usize]) -> usize {
        let others = runnable.iter().copied().filter(|&it| Some(it) != current);
        let chosen = match current {
            Some(_) if runnable.len() > 1 && self.drops.pop_if(|at| *at <= step).is_some() => {
                self.rng.choose(&Vec::from_iter(others))
            }
            Some(current) => current,
            None => {
                let last_ran = |thread: usize| self.priorities.get(thread).map_or(0, |it| *it);
                let first = others.max_by_key(|&it| (last_ran(it), usize::MAX - it));
                first.expect("a thread can run")
            }
        };
        self.priorities
            .resize(self.priorities.len().max(chosen + 1), 0);
        self.priorities[chosen] = step as u64 + 1;
        chosen
    }

    fn partial_order(&mut self, runnable: &[usize], access: impl Fn(usize) -> Access) -> usize {
        let chosen = self.highest(runnable);
        let taken = access(chosen);
        for &thread in runnable {
            if thread == chosen || taken.conflicts_with(access(thread)) {
                self.priorities[thread] = self.draw_priority();
            }
        }
        chosen
    }

    fn highest(&mut self, runnable: &[usize]) -> usize {
        let mut best = runnable[0];
        for &thread in runnable {
            while self.priorities.len() <= thread {
                let priority = self.draw_priority();
                self.priorities.push(priority);
            }
            if self.priorities[thread] > self.priorities[best] {
                best = thread;
            }
        }
        best
    }

    fn draw_priority(&mut self) -> u64 {
        self.rng.next_u64() | 1 << 63
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    /// The order in which two threads take `steps` steps each, all on one object.
    fn schedule(strategy: Strategy, run: u64, steps: usize) -> Vec<usize> {
        let mut sampler = Sampler::new(strategy, Rng::for_run(0, run), 2 * steps);
        let (mut left, mut order) = ([steps; 2], Vec::new());
        while left != [0, 0] {
            let runnable: Vec<_> = (0..2).filter(|&thread| left[thread] > 0).collect();
            let current = order.last().copied().filter(|it| runnable.contains(it));
            let thread = sampler.pick(current, &runnable, |_| Access::Write(0));
            left[thread] -= 1;
            order.push(thread);
        }
        order
    }

    fn switches(order: &[usize]) -> usize {
        order.windows(2).filter(|pair| pair[0] != pair[1]).count()
    }

    #[test]
    fn each_strategy_reaches_every_order_of_a_small_program() {
        for strategy in [0, 5, 10].map(Strategy::for_run) {
            let orders: BTreeSet<_> = (0..5_000).map(|run| schedule(strategy, run, 3)).collect();
            assert_eq!(orders.len(), 20, "{strategy:?}");
        }
    }

    #[test]
    fn pct_switches_at_most_once_for_each_level_of_depth() {
        let counts = (0..200).map(|run| switches(&schedule(Strategy::Pct { depth: 3 }, run, 50)));
        assert_eq!(counts.max(), Some(3));
    }

    #[test]
    fn one_preemption_comes_at_its_step() {
        let order = schedule(Strategy::OnePreemption { at: 2 }, 0, 3);
        assert_eq!(order, [0, 0, 1, 1, 1, 0]);
    }

    #[test]
    fn a_long_run_has_a_bounded_number_of_switches() {
        let count = switches(&schedule(Strategy::PartialOrder, 0, 100_000));
        assert!((1..2 * BUSY_STEPS).contains(&count), "{count}");
    }
}

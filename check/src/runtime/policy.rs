//! Who answers an execution's questions, other than which thread runs next.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

use super::waits::SPURIOUS;
use super::{Deviation, Question, Turn};

pub(crate) enum Policy {
    /// A replay. It also says which thread runs next.
    Script(BTreeMap<Turn, usize>),
    /// One of loom's searches: these faults and no others.
    Plan {
        faults: Vec<Deviation>,
        patience: usize,
        /// The faults that this execution could have had as well.
        offered: BTreeSet<Deviation>,
    },
    /// One of shuttle's samples.
    Random(Sample),
}

/// In which samples every wait first returns spuriously.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Rehearsals {
    Sometimes,
    Always,
}

pub(crate) struct Sample {
    rng: Rng,
    faults_left: usize,
    patience: usize,
    /// One question in this many is answered with a fault.
    rarity: usize,
    /// Whether every wait first returns spuriously, which shows the lost-wakeup pass what the
    /// waiter does when nothing has changed. Holds the threads whose next wait is the real one.
    rehearsed: Option<BTreeSet<usize>>,
}

impl Policy {
    pub(crate) fn script(deviations: &[Deviation]) -> Self {
        Policy::Script(deviations.iter().map(|it| (it.turn, it.answer)).collect())
    }

    /// `patience` is the least that has let every spin run out, if any has.
    pub(crate) fn random(
        rng: &mut Rng,
        faults: usize,
        patience: Option<usize>,
        rehearsals: Rehearsals,
    ) -> Self {
        // With a spin that never runs out, high patience makes for long executions, so it is rare.
        let rationed = [0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 2][rng.usize(..12)];
        let rehearse = faults > 0 && (rehearsals == Rehearsals::Always || rng.usize(..4) == 0);
        Policy::Random(Sample {
            faults_left: rng.usize(..=faults.saturating_mul(2)).min(faults),
            patience: patience.unwrap_or(rationed),
            rarity: [2, 3, 6, 12, 40][rng.usize(..5)],
            rehearsed: rehearse.then(BTreeSet::new),
            rng: rng.fork(),
        })
    }

    pub(super) fn scripted(&self, turn: Turn) -> Option<usize> {
        match self {
            Policy::Script(script) => script.get(&turn).copied(),
            _ => None,
        }
    }

    /// One of `0..options`, where 0 is the default.
    pub(super) fn answer(&mut self, turn: Turn, options: usize) -> usize {
        let answer = match self {
            Policy::Script(script) => script.get(&turn).copied(),
            Policy::Plan { patience, .. } if turn.question == Question::Patience => Some(*patience),
            Policy::Plan {
                faults, offered, ..
            } => {
                if turn.question.is_fault() {
                    offered.extend((1..options).map(|answer| Deviation { turn, answer }));
                }
                let planned = faults.iter().find(|fault| fault.turn == turn);
                planned.map(|fault| fault.answer)
            }
            Policy::Random(sample) => Some(sample.answer(turn, options)),
        };
        answer.filter(|&answer| answer < options).unwrap_or(0)
    }
}

impl Sample {
    fn answer(&mut self, turn: Turn, options: usize) -> usize {
        if let (Question::Wait, Some(rehearsed)) = (turn.question, &mut self.rehearsed)
            && !rehearsed.remove(&turn.thread)
        {
            rehearsed.insert(turn.thread);
            return SPURIOUS;
        }
        match turn.question {
            Question::Waiter => self.rng.usize(..options),
            Question::Patience => self.patience,
            _ if self.faults_left > 0 && options > 1 && self.rng.usize(..self.rarity) == 0 => {
                self.faults_left -= 1;
                self.rng.usize(1..options)
            }
            _ => 0,
        }
    }
}

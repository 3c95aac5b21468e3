//! An execution as the answers to a series of questions.
//!
//! Every question has a default answer, so a schedule is the short list of its other answers. They
//! are counted for each thread, which keeps the rest meaningful when shrinking removes one.

use std::hash::{Hash, Hasher};

use super::{Step, ThreadIndex};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Question {
    /// Which thread runs at this point? By default the same one.
    Next,
    /// The same, at points that come and go with the schedule: where a thread blocks or ends, and
    /// tries a lock again. By default the same one, or else the first that can.
    Instead,
    /// Does this wait sleep, return spuriously, or time out before other threads run?
    Wait,
    /// Does this sleep end before other threads run?
    Sleep,
    /// Has the timeout of this wait passed by the time its woken thread runs?
    Late,
    /// Which waiter does this `notify_one` wake? By default the longest.
    Waiter,
    /// Does this `compare_exchange_weak` fail spuriously?
    Weak,
    /// How long may a thread spin before the others must run?
    Patience,
    /// Is this waiter spared the lost-wakeup probe?
    Spare,
}

impl Question {
    pub(crate) const ALL: [Question; 9] = {
        use Question::*;
        [
            Next, Instead, Wait, Sleep, Late, Waiter, Weak, Patience, Spare,
        ]
    };

    /// Whether answers other than the default count against the fault budget of a search.
    pub(super) fn is_fault(self) -> bool {
        use Question::*;
        matches!(self, Wait | Sleep | Late | Waiter | Weak)
    }
}

/// The `nth` time that `thread` meets `question`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Turn {
    pub(crate) thread: ThreadIndex,
    pub(crate) question: Question,
    pub(crate) nth: usize,
}

/// An answer other than the default.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Deviation {
    pub(crate) turn: Turn,
    pub(crate) answer: usize,
}

impl Deviation {
    /// Whether the clock moves while threads are running.
    pub(crate) fn moves_clock(&self) -> bool {
        match self.turn.question {
            Question::Wait => self.answer == super::waits::TIME_OUT,
            question => matches!(question, Question::Sleep | Question::Late),
        }
    }
}

/// Catches a body that does not replay: given the same answers as in the execution before, it has
/// to ask for the same operations.
#[derive(Default)]
pub(super) struct Echo {
    before: Vec<Mark>,
    now: Vec<Mark>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mark {
    Answer(usize),
    Operation(super::Event, super::ObjectId, Option<super::Site>),
}

impl Echo {
    pub(super) fn restart(&mut self) {
        std::mem::swap(&mut self.before, &mut self.now);
        self.now.clear();
    }

    /// Records `mark`. False if the execution before did something else after the same answers.
    pub(super) fn repeats(&mut self, mark: Mark) -> bool {
        let earlier = self.before.get(self.now.len()).copied();
        self.now.push(mark);
        match (earlier, mark) {
            (None, _) => true,
            (Some(Mark::Answer(earlier)), Mark::Answer(answer)) => {
                if earlier != answer {
                    self.before.clear();
                }
                true
            }
            (Some(earlier), _) => earlier == mark,
        }
    }
}

/// A digest of who did what. It leaves out line numbers, so that a token survives a `dbg!`.
pub(crate) fn fingerprint(steps: &[Step]) -> u32 {
    let mut digest = Fnv::default();
    for step in steps {
        (step.thread, step.event, step.object).hash(&mut digest);
    }
    digest.0
}

/// FNV-1a. Unlike std's hasher it is the same in every release, and on 32 and 64 bits.
pub(crate) struct Fnv(u32);

impl Default for Fnv {
    fn default() -> Self {
        Fnv(0x811c_9dc5)
    }
}

impl Hasher for Fnv {
    fn write(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            self.0 = (self.0 ^ u32::from(byte)).wrapping_mul(0x0100_0193);
        }
    }

    fn write_usize(&mut self, number: usize) {
        self.write(&(number as u64).to_le_bytes());
    }

    fn finish(&self) -> u64 {
        self.0.into()
    }
}

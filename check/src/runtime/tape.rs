//! An execution as the answers to a series of questions.
//!
//! Every question has a default answer, so a schedule is the short list of its other answers. They
//! are counted for each thread, which keeps the rest meaningful when shrinking removes one.

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};
use std::mem::discriminant;

use super::{Event, Execution, Policy, Setup, ThreadIndex};

/// Any answer but the default is a fault, except to `Next` and `Spare`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Question {
    /// Which thread runs at this point? By default the same one, or else the first that can.
    Next,
    /// Does this wait sleep, return spuriously, or have its timer race with the other threads?
    Wait,
    /// The same, of a wait that goes on after time has passed.
    WaitAgain,
    /// Does this timer race? It is asked of sleeps, and of waits that cannot be spurious.
    Timer,
    /// Is it later than its deadline when this thread next reads the clock?
    Late,
    /// Which waiter does this `notify_one` wake? By default the longest. `adapter::pick` asks it too.
    Waiter,
    /// Does this `compare_exchange_weak` fail spuriously?
    Weak,
    /// Is this waiter spared the lost-wakeup probe?
    Spare,
}

impl Question {
    pub(crate) const ALL: [Question; 8] = {
        use Question::*;
        [Next, Wait, WaitAgain, Timer, Late, Waiter, Weak, Spare]
    };
}

/// The `nth` time that `thread` meets `question`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Turn {
    pub(crate) thread: ThreadIndex,
    pub(crate) question: Question,
    pub(crate) nth: usize,
}

/// An answer other than the default.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Deviation {
    pub(crate) turn: Turn,
    pub(crate) answer: usize,
}

/// All that it takes to run an execution again, and to see that it went the same way.
#[derive(Clone, Debug, Default)]
pub(crate) struct Schedule {
    pub(crate) setup: Setup,
    pub(crate) deviations: Vec<Deviation>,
    pub(crate) events: usize,
    /// Of who did what. It leaves out line numbers, so that a token survives a `dbg!`.
    pub(crate) digest: u64,
}

impl Schedule {
    pub(super) fn note(&mut self, thread: ThreadIndex, event: Event, object: usize) {
        let mut digest = Mixer(self.digest ^ (thread as u64) << 32 ^ (object as u64) << 8);
        discriminant(&event).hash(&mut digest);
        (self.digest, self.events) = (digest.0, self.events + 1);
    }
}

/// The policy of a replay. Deviations that do not fit are ignored.
pub(crate) struct Script(BTreeMap<Turn, usize>);

impl Script {
    pub(crate) fn new(deviations: &[Deviation]) -> Self {
        Script(deviations.iter().map(|it| (it.turn, it.answer)).collect())
    }
}

impl Policy for Script {
    fn pick(&mut self, execution: &Execution, turn: Turn) -> Option<ThreadIndex> {
        self.scripted(turn).filter(|&it| execution.can_run(it))
    }

    fn answer(&mut self, turn: Turn, options: usize) -> usize {
        self.scripted(turn).filter(|&it| it < options).unwrap_or(0)
    }

    fn scripted(&self, turn: Turn) -> Option<usize> {
        self.0.get(&turn).copied()
    }
}

/// A digest of two numbers, in their order. It is the same on every platform.
#[inline]
pub(crate) fn mix(first: u64, second: u64) -> u64 {
    let sum = (first ^ 0x243f_6a88_85a3_08d3).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let sum = (sum ^ sum >> 32 ^ second).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let sum = (sum ^ sum >> 29).wrapping_mul(0x94d0_49bb_1331_11eb);
    sum ^ sum >> 32
}

/// Takes the number of an enum's variant, which std gives only to a hasher.
struct Mixer(u64);

impl Hasher for Mixer {
    fn write(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.write_isize(byte.into()));
    }

    fn write_isize(&mut self, number: isize) {
        self.0 = mix(self.0, number as u64);
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

//! What is proved: the states, the steps between them, and what each step must show.
//!
//! No step is written here a second time. A step calls the shipped `round`, `put_fast` or
//! `take_fast`, and gives it a store and a wait list that only keep a tally.

mod calls;
mod clauses;
mod ledger;
mod promises;
mod state;
mod steps;
mod store;
mod wait_list;

use std::fmt;

use wakeproof::invariant::Claim::{self, *};
use wakeproof::kernel::Count;

pub(crate) use clauses::{invariant, is_small};
pub(crate) use ledger::take_ledger;
pub(crate) use state::{Slot, State};
pub use steps::Step;

use crate::symbolic::Symbol;

/// The proof's one assumption about size: every count of items, calls or threads is below this.
const LARGEST: u64 = 1 << 60;

/// What a monitor is used as.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subject {
    Queue,
    Pool,
}

impl Subject {
    pub const ALL: [Subject; 2] = [Subject::Queue, Subject::Pool];

    /// The claims that are about it.
    pub fn claims(self) -> impl Iterator<Item = Claim> {
        let both = [
            ReceiversWoken,
            SendersWoken,
            NoSpareWakeup,
            TimeoutsHold,
            NoDeadlock,
            CapacityBound,
            FullExact,
            EmptyExact,
            ExactlyOnce,
            InOrder,
            CountsMatch,
            Lifecycle,
            WorkIsTaken,
            NoOverflow,
        ];
        let own: &[Claim] = match self {
            Subject::Queue => &[OfferersWoken, OfferMatched],
            Subject::Pool => &[
                IdleWoken,
                DoneWoken,
                TaskHasWorker,
                GrowthRule,
                ThreadLimits,
                ShutdownEnds,
            ],
        };
        both.into_iter().chain(own.iter().copied())
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Subject::Queue => "queue",
            Subject::Pool => "pool",
        })
    }
}

fn zero() -> Symbol {
    Symbol::of(0)
}

fn one() -> Symbol {
    Symbol::of(1)
}

/// Reads a count as a flag.
fn is(flag: Symbol) -> bool {
    !flag.is_zero()
}

//! Every field of a [`Frame`], by name. The patterns are exhaustive, so a field that is added to
//! the protocol cannot be left out of the proof.

use std::fmt::Debug;

use wakeproof::invariant::{Sleepers, World};
use wakeproof::protocol::{Growth, Limits, Outlet, Phase, Queued, State, Waiters};

use super::Frame;

/// A group and a field within it.
pub type Name = (&'static str, &'static str);

const CONDVARS: [&str; 5] = ["receivers", "senders", "offerers", "idlers", "joiners"];

/// Reads or writes each field in turn.
pub trait Visitor<C> {
    fn count(&mut self, name: Name, value: &mut C);
    fn one_of<T: Copy + PartialEq + Debug>(&mut self, name: Name, value: &mut T, options: &[T]);
}

/// Where `value` is among the options that [`Visitor::one_of`] was given.
pub fn index_of<T: PartialEq>(value: &T, options: &[T]) -> usize {
    let index = options.iter().position(|option| option == value);
    index.expect("every option is listed")
}

macro_rules! fields {
    ($visitor:ident, $group:expr, $type:ident { $($count:ident),* $(; $($flag:ident),* $(; $($rest:ident),*)?)? } = $value:expr) => {
        let $type { $($count,)* $($($flag,)* $($($rest,)*)?)? } = $value;
        $($visitor.count(($group, stringify!($count)), $count);)*
        $($($visitor.one_of(($group, stringify!($flag)), $flag, &[false, true]);)*)?
    };
}

impl<C> Frame<C> {
    /// Shows `visitor` every field, always in the same order.
    #[rustfmt::skip] // Each pattern lists its counts; then its flags; then what it leaves for later.
    pub fn visit(&mut self, visitor: &mut impl Visitor<C>) {
        let Frame { world, sending, falling_asleep } = self;
        fields!(visitor, "real", World {
            stored_offers, promised, overdue, finished, running, arriving, spawning, helpers;;
            state, outlet, stored, condvars
        } = world);
        fields!(visitor, "outlet", Outlet { len; watch } = outlet);
        fields!(visitor, "stored", Queued { urgent, outlet, intake, deferred } = stored);
        for (group, sleepers) in CONDVARS.into_iter().zip(condvars) {
            fields!(visitor, group, Sleepers { blocked, woken, owed } = sleepers);
        }
        for (group, (sending, sleeper)) in CONDVARS.into_iter().zip(sending.iter_mut().zip(falling_asleep)) {
            visitor.count((group, "sending"), sending);
            visitor.count((group, "falling_asleep"), sleeper);
        }
        fields!(visitor, "state", State {
            room, accepted, offers, removed, drained, threads, busy, starting, helpers;
            offerers_asleep, idle_asleep, done_asleep, offer_ended, resized;
            receivers, senders, queued, limits, phase
        } = state);
        visitor.one_of(("state", "phase"), phase, &[Phase::Open, Phase::Draining, Phase::Closed]);
        fields!(visitor, "receivers", Waiters { waiting, signalled } = receivers);
        fields!(visitor, "senders", Waiters { waiting, signalled } = senders);
        fields!(visitor, "limits", Limits { capacity, core, max;; growth } = limits);
        visitor.one_of(("limits", "growth"), growth, &[Growth::ThreadsFirst, Growth::QueueFirst]);
        fields!(visitor, "queued", Queued { urgent, outlet, intake, deferred } = queued);
    }
}

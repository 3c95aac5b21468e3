//! The wait list, as the proof has it: how many sleep in each counted role, and one arbitrary waiter
//! in the others.
//!
//! This is the specification of [`WaitList`]. `conformance` holds the real list to the same.

use wakeproof::invariant::Claim::CountsMatch;
use wakeproof::kernel::{Count, Role, WaitList, Waiters};

use super::ledger::{assume, either, require};
use super::{State, is, one, zero};
use crate::symbolic::{Symbol, decide, formula};

/// Any call may become the watched one, so what is proved of it holds of each. Flags are 0 or 1.
#[derive(Clone, Copy, Default)]
pub struct Watched {
    /// The [`tag`] of its role, which is never a counted one, or 0 if no call is watched.
    pub role: Symbol,
    pub id: Symbol,
    pub is_listed: Symbol,
    /// Whether its offer is in the store.
    pub has_offer: Symbol,
    /// What a `wait_idle` keeps between its rounds.
    pub mark: Symbol,
    /// Whether a step has ended with no load since that call began.
    pub has_seen_idle: Symbol,
}

pub fn tag(role: Role) -> Symbol {
    Symbol::of(role as u64)
}

impl Watched {
    pub fn waits_as(&self, role: Role) -> bool {
        self.role == tag(role)
    }
}

/// The call that is making the step.
#[derive(Clone, Copy, Default)]
pub struct Caller {
    pub id: Symbol,
    pub is_watched: bool,
    /// `Some` if it has no choice in whether it has time.
    pub has_time: Option<bool>,
}

pub struct GhostList {
    /// The list's part of it is kept up to date.
    pub state: State,
    caller: Caller,
    /// The caller's role, from `add` until `remove`, even if it has been woken in this step.
    pub listed_as: Option<Role>,
    /// The role in which it asked to be listed.
    pub added_as: Option<Role>,
    /// The answer that it was given, if it asked for the time.
    pub had_time: Option<bool>,
    /// How many were woken in each counted role.
    pub woken: [Symbol; 4],
}

impl GhostList {
    /// `role` is what the caller was waiting for. It may have been woken since, or not.
    pub fn new(mut state: State, caller: Caller, role: Option<Role>) -> Self {
        let is_listed = match role {
            None => false,
            Some(_) if caller.is_watched => decide(formula(|| is(state.watched.is_listed))),
            Some(_) => either("still_listed"),
        };
        if let Some(waiters) = role.and_then(|role| state.world.waiters.get_mut(role as usize)) {
            let Waiters { asleep, awake } = *waiters;
            assume(|| !(if is_listed { asleep } else { awake }).is_zero());
            waiters.awake -= Symbol::of((!is_listed).into());
        }
        GhostList {
            state,
            caller,
            listed_as: role.filter(|_| is_listed),
            added_as: None,
            had_time: None,
            woken: [zero(); 4],
        }
    }

    fn counted(&mut self, role: Role) -> Option<&mut Waiters<Symbol>> {
        self.state.world.waiters.get_mut(role as usize)
    }

    fn unlist(&mut self, role: Role, count: Symbol) {
        if let Some(waiters) = self.counted(role) {
            waiters.asleep -= count;
        }
        let asleep = self.state.world.waiting(Role::Receiver).asleep;
        self.state.untimed = self.state.untimed.at_most(asleep);
    }

    fn require_own(&self, id: Symbol) {
        require(CountsMatch, "a call is listed under its own id", || {
            id == self.caller.id
        });
    }
}

impl WaitList<Symbol> for GhostList {
    fn has_time(&mut self) -> bool {
        let known = self.had_time.or(self.caller.has_time);
        *self
            .had_time
            .insert(known.unwrap_or_else(|| either("has_time")))
    }

    fn add(&mut self, role: Role, id: Symbol) -> bool {
        self.require_own(id);
        require(CountsMatch, "a call is listed once", || {
            self.listed_as.is_none() && self.added_as.is_none()
        });
        let sleeps = either("sleeps");
        (self.added_as, self.listed_as) = (Some(role), sleeps.then_some(role));
        if let Some(waiters) = self.counted(role) {
            waiters.asleep += Symbol::of(sleeps.into());
            waiters.awake += Symbol::of((!sleeps).into());
        } else if self.caller.is_watched {
            let watched = &mut self.state.watched;
            (watched.role, watched.id) = (tag(role), id);
            watched.is_listed = Symbol::of(sleeps.into());
        }
        if sleeps && role == Role::Receiver && self.had_time.is_none() {
            self.state.untimed += one();
        }
        sleeps
    }

    fn remove(&mut self, role: Role, id: Symbol) -> bool {
        self.require_own(id);
        if self
            .listed_as
            .take_if(|&mut listed| listed == role)
            .is_none()
        {
            return false;
        }
        self.unlist(role, one());
        if self.caller.is_watched {
            self.state.watched.is_listed = zero();
        }
        true
    }

    /// The unwatched waiters of the other roles are not tallied, so they may be there or not.
    fn is_empty(&mut self) -> bool {
        let (world, watched) = (self.state.world, self.state.watched);
        let is_empty = either("list_is_empty");
        let has_sleeper = || is(watched.is_listed) || world.waiters.iter().any(|it| is(it.asleep));
        assume(|| !is_empty || !has_sleeper());
        is_empty
    }

    fn wake(&mut self, role: Role, count: Symbol) {
        let waiters = self
            .counted(role)
            .expect("only counted roles are woken by number");
        let asleep = waiters.asleep;
        require(CountsMatch, "only sleepers are woken", || count <= asleep);
        waiters.awake += count;
        self.woken[role as usize] += count;
        self.unlist(role, count);
    }

    fn wake_through(&mut self, role: Role, id: Symbol) {
        assert!(self.counted(role).is_none(), "{role:?} is woken by number");
        let watched = self.state.watched;
        let is_woken = formula(|| watched.waits_as(role) && watched.id <= id);
        self.state.watched.is_listed.set_if(is_woken, zero());
    }
}

//! Who is waiting, and who must be woken.

use std::mem;

use super::{Count, Outlet, Phase, State};

/// What a thread waits for. Each role has its own condition variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    /// An item, or a reason to stop: receivers and idle workers.
    Receiver,
    /// Room, or a reason to stop.
    Sender,
    /// The end of its offer.
    Offerer,
    /// A moment with no load.
    Idle,
    /// Termination.
    Done,
}

/// The threads in a role that is woken one at a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Waiters<C> {
    /// Threads between a section that ended in a wait and their next section.
    pub waiting: C,
    /// How many of those are sure to look again with no further notify.
    pub signalled: C,
}

/// The notifies that a thread owes for the changes that it made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[must_use = "a notify that is not sent is a lost wakeup"]
pub struct Wakes<C> {
    /// Calls of `notify_one` for [`Role::Receiver`].
    pub receivers: C,
    /// Calls of `notify_one` for [`Role::Sender`].
    pub senders: C,
    /// A `notify_all` for [`Role::Offerer`].
    pub offerers: bool,
    /// A `notify_all` for [`Role::Idle`].
    pub idle: bool,
    /// A `notify_all` for [`Role::Done`].
    pub done: bool,
}

impl<C: Count> Waiters<C> {
    /// Whether some waiter may sleep on until it is notified.
    #[inline]
    pub fn any_unsignalled(&self) -> bool {
        self.waiting > self.signalled
    }

    /// Sees to it that `wanted` waiters look again, or all if there are fewer. Returns how many
    /// notifies that takes.
    #[inline]
    pub(super) fn raise(&mut self, wanted: C) -> C {
        let owed = wanted.at_most(self.waiting).saturating_sub(self.signalled);
        self.signalled += owed;
        owed
    }
}

impl<C: Count> State<C> {
    /// Starts a section: learns what fast takes have done since the last one.
    #[inline]
    pub fn enter(&mut self, outlet: &Outlet<C>) {
        self.queued.outlet = outlet.len;
    }

    /// Counts a thread that will sleep once this section has settled.
    #[inline]
    pub fn sleep(&mut self, role: Role) {
        match role {
            Role::Receiver => self.receivers.waiting += C::of(1),
            Role::Sender => self.senders.waiting += C::of(1),
            Role::Offerer => self.offerers_asleep = true,
            Role::Idle => self.idle_asleep = true,
            Role::Done => self.done_asleep = true,
        }
    }

    /// Counts a thread that will only pause once this section has settled. It needs no notify, and
    /// it spares a sleeper one.
    #[inline]
    pub fn pause(&mut self, role: Role) {
        if let Some(waiters) = self.waiters(role) {
            waiters.waiting += C::of(1);
            waiters.signalled += C::of(1);
        }
    }

    /// Uncounts a thread that is back from a sleep or a pause, whatever ended it. The thread must
    /// look again in this same section.
    #[inline]
    pub fn resume(&mut self, role: Role) {
        if let Some(waiters) = self.waiters(role) {
            waiters.waiting -= C::of(1);
            waiters.signalled = waiters.signalled.saturating_sub(C::of(1));
        }
    }

    #[inline]
    fn waiters(&mut self, role: Role) -> Option<&mut Waiters<C>> {
        match role {
            Role::Receiver => Some(&mut self.receivers),
            Role::Sender => Some(&mut self.senders),
            Role::Offerer | Role::Idle | Role::Done => None,
        }
    }

    /// Ends a section: wakes whoever could now go on, and says what the fast paths may do.
    #[inline]
    pub fn settle(&mut self, outlet: &mut Outlet<C>) -> Wakes<C> {
        self.close_if_drained();
        let (load, limit) = (self.load(), self.limit());
        let open = self.phase == Phase::Open;
        let overstaffed = self.threads > self.limits.max;

        // ReceiversWoken.
        let resized = mem::take(&mut self.resized);
        let receivers = if self.phase == Phase::Closed || overstaffed || resized {
            self.receivers.waiting
        } else {
            self.queued.total() + self.offers
        };
        // SendersWoken. At a rendezvous no room will ever come: senders must offer instead.
        let senders = if !open || limit.is_zero() {
            self.senders.waiting
        } else {
            limit.saturating_sub(load)
        };
        if load.is_zero() {
            self.drained = self.accepted;
        }
        let wakes = Wakes {
            receivers: self.receivers.raise(receivers),
            senders: self.senders.raise(senders),
            // OfferersWoken, IdleWoken, DoneWoken.
            offerers: mem::take(&mut self.offer_ended) && mem::take(&mut self.offerers_asleep),
            idle: load.is_zero() && mem::take(&mut self.idle_asleep),
            done: self.is_terminated() && mem::take(&mut self.done_asleep),
        };

        self.room = if open {
            self.covered().saturating_sub(load)
        } else {
            C::of(0)
        };
        outlet.len = self.queued.outlet;
        outlet.watch =
            self.senders.any_unsignalled() || overstaffed || !self.queued.urgent.is_zero();
        wakes
    }
}

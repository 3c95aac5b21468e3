//! What the two ends of a queue share: each call, as a fast path and then a call of the kernel.

use std::collections::VecDeque;
use std::mem;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use super::store::{Hand, QueueState};
use super::timer::Source;
use super::{RecvTimeoutError, SendError, SendTimeoutError};
use crate::buffer::{self, bound};
use crate::kernel::{Backend, Call, Deadline, Entry, Known, Limits, Outcome, Phase};
use crate::kernel::{discard, discard_payload};
use crate::monitor::Monitor;
use crate::pacing::Hints;

#[repr(C)] // Receivers read `source`, so it lies beside their half of the monitor.
pub(super) struct Channel<T, B: Backend> {
    pub(super) source: Source<T, B>,
    pub(super) monitor: Monitor<QueueState<T>, B>,
}

impl<T, B: Backend> Channel<T, B> {
    #[inline]
    pub(super) fn new(capacity: usize) -> Self {
        let limits = Limits {
            capacity: capacity as u64,
            ..Limits::default()
        };
        Channel {
            monitor: Monitor::new(limits, QueueState::new()),
            source: Source::Senders,
        }
    }

    #[inline]
    pub(super) fn send_fast(&self, item: T, deadline: Deadline) -> Result<(), T> {
        let Some((mut put, _)) = self.monitor.reserve(1, deadline) else {
            return Err(item);
        };
        buffer::push(&mut put.0.buffer, || item);
        Ok(())
    }

    #[inline]
    pub(super) fn send(&self, item: T, deadline: Deadline) -> Result<(), SendTimeoutError<T>> {
        // Not through `send_fast`, whose result would cost a large item two more copies.
        if let Some((mut put, _)) = self.monitor.reserve(1, deadline) {
            buffer::push(&mut put.0.buffer, || item);
            return Ok(());
        }
        // Only now, since the flag is in the receivers' cache line.
        if deadline == Deadline::Now && self.monitor.is_known(Known::Full) {
            return Err(SendTimeoutError::Timeout(item));
        }
        let mut hand = Some(item);
        match self.send_slow(&mut hand, deadline) {
            Outcome::Done => Ok(()),
            Outcome::Closed => Err(SendTimeoutError::Disconnected(hand.give())),
            _ => Err(SendTimeoutError::Timeout(hand.give())),
        }
    }

    #[inline(never)]
    fn send_slow(&self, hand: &mut Option<T>, deadline: Deadline) -> Outcome {
        self.block(Call::Send(1), hand, deadline)
    }

    /// Gives the item for which there is no room: the oldest, or else `item` itself.
    #[inline]
    pub(super) fn force_send(&self, item: T) -> Result<Option<T>, SendError<T>> {
        let mut hand = self.send_fast(item, Deadline::Now).err();
        if hand.is_some()
            && self.block(Call::ForceSend, &mut hand, Deadline::Now) == Outcome::Closed
        {
            return Err(SendError(hand.give()));
        }
        Ok(hand)
    }

    /// Sends from the front of `items` until none is left, or the queue is closed.
    pub(super) fn send_many(&self, items: &mut VecDeque<T>) {
        let count = items.len();
        if let Some((mut put, _)) = self.monitor.reserve(count as u64, Deadline::Never) {
            return buffer::push_many(&mut put.0.buffer, count, items);
        }
        self.block(Call::Send(count as u64), items, Deadline::Never);
    }

    #[inline]
    pub(super) fn try_recv(&self) -> Result<T, RecvTimeoutError> {
        if self.monitor.is_known(Known::Empty) {
            return Err(RecvTimeoutError::Timeout);
        }
        self.recv(Deadline::Now)
    }

    #[inline]
    pub(super) fn recv(&self, deadline: Deadline) -> Result<T, RecvTimeoutError> {
        let mut entry = self.monitor.enter();
        if let Some(item) = entry.take_fast(1, |outlet, ()| buffer::pop(outlet)) {
            return Ok(item);
        }
        let mut hand = None;
        Self::recv_slow(entry, 1, &mut hand, deadline)?;
        Ok(hand.give())
    }

    /// Appends from 1 to `limit` items, and says how many.
    pub(super) fn recv_many(
        &self,
        into: &mut Vec<T>,
        limit: usize,
        deadline: Deadline,
    ) -> Result<usize, RecvTimeoutError> {
        let mut entry = self.monitor.enter();
        let pop = |outlet: &mut _, _: &mut _| buffer::pop_many(outlet, limit, into);
        if entry.take_fast(limit as u64, pop).is_some() {
            return Ok(limit);
        }
        let before = into.len();
        let mut hand = VecDeque::from(mem::take(into));
        let received = Self::recv_slow(entry, limit, &mut hand, deadline);
        *into = hand.into();
        received.map(|()| into.len() - before)
    }

    #[inline(never)]
    fn recv_slow(
        mut entry: Entry<QueueState<T>, B, Hints>,
        limit: usize,
        hand: &mut impl Hand<T>,
        deadline: Deadline,
    ) -> Result<(), RecvTimeoutError> {
        if deadline != Deadline::Now {
            entry = entry.gather();
        }
        match entry.block((Call::Receive(limit as u64), hand), &mut { deadline }) {
            Outcome::Done => Ok(()),
            Outcome::Closed => Err(RecvTimeoutError::Disconnected),
            _ => Err(RecvTimeoutError::Timeout),
        }
    }

    #[inline(always)]
    fn block(&self, call: Call<u64>, hand: &mut impl Hand<T>, deadline: Deadline) -> Outcome {
        self.monitor.enter().block((call, hand), &mut { deadline })
    }

    /// Runs a call that moves no item.
    #[inline(always)]
    fn control(&self, call: Call<u64>) -> Outcome {
        self.block(call, &mut None, Deadline::Now)
    }

    pub(super) fn len(&self) -> usize {
        self.monitor.look(|counts, _| counts.load()) as usize
    }

    pub(super) fn is_full(&self) -> bool {
        self.monitor
            .look(|counts, _| counts.load() >= counts.limit())
    }

    pub(super) fn capacity(&self) -> Option<usize> {
        self.monitor.with_intake(|counts, _| bound(&counts.limits))
    }

    pub(super) fn is_closed(&self) -> bool {
        self.monitor.with_intake(|counts, _| counts.phase) == Phase::Closed
    }

    pub(super) fn set_capacity(&self, capacity: usize) {
        self.control(Call::SetCapacity(capacity as u64));
    }

    pub(super) fn close(&self) -> bool {
        self.control(Call::Close) == Outcome::Done
    }

    pub(super) fn add_sender(&self) {
        self.monitor.with_intake(|_, state| state.senders += 1);
    }

    pub(super) fn add_receiver(&self) {
        self.monitor.with_intake(|_, state| state.receivers += 1);
    }

    pub(super) fn drop_sender(&self) {
        let must_close = self.monitor.with_intake(|counts, state| {
            state.senders -= 1;
            state.senders == 0 && counts.phase == Phase::Open
        });
        if must_close {
            self.close();
        }
    }

    pub(super) fn drop_receiver(&self) {
        let must_abort = self.monitor.with_intake(|counts, state| {
            state.receivers -= 1;
            state.receivers == 0 && (counts.phase == Phase::Open || counts.load() > 0)
        });
        if must_abort {
            let mut orphans = VecDeque::new();
            self.block(Call::Abort, &mut orphans, Deadline::Now);
            drop_all::<T, B>(orphans);
        }
    }
}

/// Drops every item, and then passes on the first panic, unless the thread is already unwinding.
fn drop_all<T, B: Backend>(items: VecDeque<T>) {
    let mut items = items.into_iter();
    if let Err(first) = catch_unwind(AssertUnwindSafe(|| items.by_ref().for_each(drop))) {
        items.for_each(discard);
        if B::panicking() {
            discard_payload(first);
        } else {
            resume_unwind(first);
        }
    }
}

//! A call that waits on a queue by a waker: a future, or one arm of a `select!`.

use std::task::{Poll, Waker};
use std::time::Duration;

use super::channel::Channel;
use super::store::Hand;
use super::{RecvError, SendError};
use crate::buffer;
use crate::kernel::{Backend, Call, Deadline, Outcome, Waiter};

/// A call's place among a queue's waiters. After `Pending` the queue counts on it, so its owner must
/// make the same call again, or [`leave`](Self::leave). Only a round uncounts it, so until then it
/// takes no fast path.
pub(super) struct Waiting(Waiter<u64>);

/// How a receive went. Nothing wakes it when the queue's timer is due: its owner sees to that.
pub(super) enum Receipt<T> {
    Ready(Result<T, RecvError>),
    Pending { timer_due_in: Option<Duration> },
}

impl Waiting {
    #[inline]
    pub(super) fn of_thread() -> Self {
        Waiting(Waiter::default())
    }

    #[inline]
    pub(super) fn of_future() -> Self {
        Waiting(Waiter {
            is_future: true,
            ..Waiter::default()
        })
    }

    #[inline]
    fn is_counted(&self) -> bool {
        self.0.role.is_some()
    }

    #[inline]
    pub(super) fn send<T, B: Backend>(
        &mut self,
        channel: &Channel<T, B>,
        hand: &mut Option<T>,
        waker: &Waker,
    ) -> Poll<Result<(), SendError<T>>> {
        if !self.is_counted() {
            let item = hand.take().expect("a send was polled after it had ended");
            match channel.send_fast(item, Deadline::Now) {
                Ok(()) => return Poll::Ready(Ok(())),
                Err(item) => *hand = Some(item),
            }
        }
        match self.round(channel, Call::Send(1), hand, Some(waker)) {
            Outcome::Wait(_) => Poll::Pending,
            Outcome::Done => Poll::Ready(Ok(())),
            _ => Poll::Ready(Err(SendError(hand.give()))),
        }
    }

    #[inline]
    pub(super) fn recv<T, B: Backend>(
        &mut self,
        channel: &Channel<T, B>,
        waker: &Waker,
    ) -> Receipt<T> {
        if !self.is_counted() {
            let pop = |outlet: &mut _, _: &mut _| buffer::pop(outlet);
            if let Some(item) = channel.monitor.enter().take_fast(1, pop) {
                return Receipt::Ready(Ok(item));
            }
        }
        let mut hand = None;
        match self.round(channel, Call::Receive(1), &mut hand, Some(waker)) {
            Outcome::Wait(_) => self.ask_timer(channel),
            _ => Receipt::Ready(hand.ok_or(RecvError)),
        }
    }

    fn ask_timer<T, B: Backend>(&mut self, channel: &Channel<T, B>) -> Receipt<T> {
        match channel.timer().map_or(Err(None), |timer| timer.take()) {
            Ok(item) => {
                self.leave(channel, &mut None);
                Receipt::Ready(Ok(item))
            }
            Err(timer_due_in) => Receipt::Pending { timer_due_in },
        }
    }

    /// Gives up, and passes on any wakeup. An offer that nobody has taken comes back to `hand`.
    #[inline]
    pub(super) fn leave<T, B: Backend>(&mut self, channel: &Channel<T, B>, hand: &mut Option<T>) {
        if self.is_counted() {
            self.round(channel, Call::Look, hand, None);
        }
    }

    #[inline(never)]
    fn round<T, B: Backend>(
        &mut self,
        channel: &Channel<T, B>,
        mut call: Call<u64>,
        hand: &mut Option<T>,
        waker: Option<&Waker>,
    ) -> Outcome {
        // Cloning or dropping a waker runs the user's code, so neither is done under the locks.
        let mut waker = waker.cloned();
        let caller = (&mut call, &mut self.0, hand);
        channel.monitor.enter().poll(caller, &mut waker)
    }
}

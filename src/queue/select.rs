//! What `select!` runs: one thread that waits on several queues.
//!
//! It first tries each queue. To sleep, it becomes a waiter on every one, with one parker as the
//! waker for all. A wakeup brings no item, only a reason to look, so it takes at most one. It then
//! leaves the other queues, which pass on any wakeup that they gave it, before any arm is run.

use std::task::Waker;
use std::time::Duration;

use super::channel::Channel;
use super::waiting::{Receipt, Waiting};
use super::{Receiver, RecvError, RecvTimeoutError};
use crate::kernel::{Backend, Deadline, Known, Parker, Pause, Phase};

/// One `recv` arm. It has no destructor, so the arm's body may move or replace the receiver.
pub struct RecvArm<'a, T, B: Backend> {
    channel: &'a Channel<T, B>,
    waiting: Waiting,
    /// What was received, if this arm was chosen.
    pub received: Option<Result<T, RecvError>>,
}

/// A [`RecvArm`] with any type of item.
pub trait Arm<B> {
    /// Receives without waiting. True if the arm is now chosen.
    fn try_recv(&mut self) -> bool;
    /// Receives, or else becomes a waiter and gives the time until its timer is due, if it has one.
    fn recv_or_wait(&mut self, waker: &Waker) -> Result<(), Option<Duration>>;
    /// Stops being a waiter.
    fn leave(&mut self);
    /// After a failed `try_recv`: whether another is worth making. Takes no lock.
    fn may_be_ready(&self) -> bool;
    /// A number that grows whenever the queue accepts an item or is closed.
    fn version(&self) -> u64;
}

type Arms<'a, 'arm, B> = [&'a mut (dyn Arm<B> + 'arm)];

/// Which arm is chosen if several are ready.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    /// Any, with equal chances.
    Random,
    /// The first.
    AsWritten,
}

impl<'a, T, B: Backend> RecvArm<'a, T, B> {
    /// An arm that has not been tried.
    #[inline]
    pub fn new(receiver: &'a Receiver<T, B>) -> Self {
        RecvArm {
            channel: &receiver.channel,
            waiting: Waiting::of_thread(),
            received: None,
        }
    }
}

impl<T, B: Backend> Arm<B> for RecvArm<'_, T, B> {
    #[inline]
    fn try_recv(&mut self) -> bool {
        self.received = match self.channel.try_take() {
            Err(RecvTimeoutError::Timeout) => return false,
            taken => Some(taken.or(Err(RecvError))),
        };
        true
    }

    fn recv_or_wait(&mut self, waker: &Waker) -> Result<(), Option<Duration>> {
        match self.waiting.recv(self.channel, waker) {
            Receipt::Ready(received) => self.received = Some(received),
            Receipt::Pending { timer_due_in } => return Err(timer_due_in),
        }
        Ok(())
    }

    fn leave(&mut self) {
        self.waiting.leave(self.channel, &mut None);
    }

    fn may_be_ready(&self) -> bool {
        !self.channel.monitor.is_known(Known::Empty)
    }

    fn version(&self) -> u64 {
        let monitor = &self.channel.monitor;
        monitor.with_intake(|counts, _| counts.accepted + u64::from(counts.phase != Phase::Open))
    }
}

/// Receives for exactly one arm, or for none if `timeout` runs out.
#[inline]
pub fn select<B: Backend>(arms: &mut Arms<B>, order: Order, timeout: Option<Duration>) {
    if order == Order::Random {
        (1..arms.len()).for_each(|last| arms.swap(last, B::pick(last + 1)));
    }
    if !try_each(arms) {
        wait(arms, timeout.map_or(Deadline::Never, Deadline::after));
    }
}

/// A blocking receive from a timer, which is a `select!` with one arm.
#[cold]
pub(super) fn recv_from_timer<T, B: Backend>(
    receiver: &Receiver<T, B>,
    deadline: Deadline,
) -> Result<T, RecvTimeoutError> {
    let mut arm = RecvArm::new(receiver);
    if !arm.try_recv() {
        wait(&mut [&mut arm], deadline);
    }
    let received = arm.received.ok_or(RecvTimeoutError::Timeout)?;
    received.or(Err(RecvTimeoutError::Disconnected))
}

#[inline]
fn try_each<B>(arms: &mut Arms<B>) -> bool {
    arms.iter_mut().any(|arm| arm.try_recv())
}

#[inline(never)]
fn wait<B: Backend>(arms: &mut Arms<B>, mut deadline: Deadline) {
    let is_chosen = deadline != Deadline::Now
        && (pause(arms, &mut deadline) || sleep(arms, &mut deadline) || try_each(arms));
    if !is_chosen && arms.len() > 1 {
        try_until_all_are_empty(arms);
    }
}

/// Stays awake for a moment, as a `recv` does. True if an arm was chosen.
fn pause<B: Backend>(arms: &mut Arms<B>, deadline: &mut Deadline) -> bool {
    let mut round = 0;
    while round < B::patience() && deadline.timeout::<B>().is_ok() {
        round = B::pause(Pause {
            round,
            is_ready: &|| arms.iter().any(|arm| arm.may_be_ready()),
            has_stalled: &|| true,
        });
        if try_each(arms) {
            return true;
        }
    }
    false
}

/// Waits on every queue until an arm is chosen, which is true, or the deadline has passed.
fn sleep<B: Backend>(arms: &mut Arms<B>, deadline: &mut Deadline) -> bool {
    let parker = Parker::<B>::new();
    let waker = Waker::from(parker.clone());
    let is_chosen = 'waiting: loop {
        let Ok(mut timeout) = deadline.timeout::<B>() else {
            break false;
        };
        for arm in arms.iter_mut() {
            match arm.recv_or_wait(&waker) {
                Ok(()) => break 'waiting true,
                Err(timer_due_in) => timeout = timeout.into_iter().chain(timer_due_in).min(),
            }
        }
        // Until: a queue has an item or is closed, a timer is due, or the deadline has passed.
        // Woken by: the `settle` of any of the queues.
        // ReceiversWoken: each has counted us, and the parker keeps a wakeup that has come since.
        parker.park(timeout);
    };
    arms.iter_mut().for_each(|arm| arm.leave());
    is_chosen
}

/// Queues that were each empty when tried need never have been empty together. They were, at the
/// last try, if none accepted an item meanwhile. Only then may the `default` arm run.
fn try_until_all_are_empty<B>(arms: &mut Arms<B>) {
    let versions =
        |arms: &Arms<B>| (arms.iter().map(|arm| arm.version())).fold(0, u64::wrapping_add);
    let mut before = versions(arms);
    while !try_each(arms) {
        let after = versions(arms);
        if after == before {
            return;
        }
        before = after;
    }
}

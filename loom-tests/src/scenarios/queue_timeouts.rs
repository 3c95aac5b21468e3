//! Timed calls on a queue. Only the model backend has a clock that moves.

use wakeproof::{Backend, RecvTimeoutError, SendTimeoutError, TrySendError};

use crate::scenario::{Scenario, scenarios};
use crate::support::{Put, Queue, TICK, Take, assert_each_once};

pub fn all() -> Vec<Scenario> {
    scenarios! {
        ReceiversWoken: timed a_timeout_never_swallows_a_receivers_wakeup(capacity in 0..=2);
        SendersWoken: timed a_timeout_never_swallows_a_senders_wakeup(capacity in 1..=2);
        OfferersWoken: timed a_timeout_never_swallows_a_senders_wakeup(capacity in [0]);
        OfferMatched: timed try_send_ends_when_its_receiver_times_out();
        ExactlyOnce: timed an_item_is_received_or_returned_at_a_timeout(capacity in 0..=1);
    }
}

/// A timed receiver can be chosen for the only notify just as its time runs out.
fn a_timeout_never_swallows_a_receivers_wakeup<B: Backend>(capacity: usize) {
    let queue = Queue::<B>::new(capacity);
    let timed = queue.spawn("recv_timeout", recv_within_a_tick);
    let untimed = queue.spawn("recv", |queue| queue.take(Take::Recv, 1));
    queue.put(Put::Send, 0..1);
    let next = timed.join().map_or(0, |item| {
        assert_eq!(item, 0);
        queue.put(Put::Send, 1..2);
        1
    });
    assert_eq!(untimed.join(), [next]);
}

fn a_timeout_never_swallows_a_senders_wakeup<B: Backend>(capacity: usize) {
    let queue = Queue::<B>::full(capacity);
    let timed = queue.spawn("send_timeout", move |q| send_within_a_tick(q, capacity));
    let untimed = queue.spawn("send", move |q| {
        q.put(Put::Send, capacity + 1..capacity + 2)
    });
    let first = queue.take(Take::Recv, 1);
    let second = timed
        .join()
        .map_or_else(|| queue.take(Take::Recv, 1), |item| vec![item]);
    untimed.join();
    assert_each_once([first, second, queue.rest()], capacity + 2);
}

/// `try_send` waits for the receiver that it counted on, which must take the item though it is late.
fn try_send_ends_when_its_receiver_times_out<B: Backend>() {
    let queue = Queue::<B>::new(0);
    let receiver = queue.spawn("recv_timeout", recv_within_a_tick);
    let refused = queue.sender.try_send(0).err().map(TrySendError::into_inner);
    assert_each_once([refused, receiver.join()], 1);
}

/// At capacity 0 this is a withdrawal of the offer against its take.
fn an_item_is_received_or_returned_at_a_timeout<B: Backend>(capacity: usize) {
    let queue = Queue::<B>::full(capacity);
    let sender = queue.spawn("send_timeout", move |q| send_within_a_tick(q, capacity));
    let outcomes = [recv_within_a_tick(&queue), sender.join()].map(Vec::from_iter);
    assert_each_once(outcomes.into_iter().chain([queue.rest()]), capacity + 1);
}

/// The item, unless the time ran out, which it must not do early.
fn recv_within_a_tick<B: Backend>(queue: &Queue<B>) -> Option<usize> {
    let start = B::now();
    let received = queue.receiver.recv_timeout(TICK);
    if let Err(error) = received {
        assert_eq!(error, RecvTimeoutError::Timeout);
        assert!(B::now() >= start + TICK, "the timeout fired early");
    }
    received.ok()
}

/// The item again if the time ran out, which it must not do early.
fn send_within_a_tick<B: Backend>(queue: &Queue<B>, item: usize) -> Option<usize> {
    let start = B::now();
    let error = queue.sender.send_timeout(item, TICK).err()?;
    assert_eq!(error, SendTimeoutError::Timeout(item));
    assert!(B::now() >= start + TICK, "the timeout fired early");
    Some(error.into_inner())
}

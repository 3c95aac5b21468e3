//! Futures that are dropped, ignored or moved. Those that are simply awaited are in `queue_wakeups`.

use wakeproof::{Backend, TrySendError};

use crate::scenario::{Scenario, scenarios};
use crate::support::{Put, Queue, Take, assert_each_once, block_on, pending};

pub fn all() -> Vec<Scenario> {
    scenarios! {
        ReceiversWoken: small a_dropped_receive_passes_its_wakeup_on(capacity in 0..=2);
        ReceiversWoken: small an_ignored_receive_keeps_no_thread_asleep(capacity in 0..=2, take in [Take::Recv, Take::Select]);
        ReceiversWoken: small a_receive_wakes_its_latest_waker(capacity in 0..=2);
        SendersWoken: small a_dropped_send_passes_its_wakeup_on(capacity in 1..=2);
        SendersWoken: small an_ignored_send_keeps_no_thread_asleep(capacity in 1..=2);
        SendersWoken: small a_send_wakes_its_latest_waker(capacity in 1..=2);
        OfferersWoken: small an_ignored_send_keeps_no_thread_asleep(capacity in [0]);
        OfferersWoken: small a_send_wakes_its_latest_waker(capacity in [0]);
        ExactlyOnce: small a_dropped_offer_is_received_or_withdrawn();
        OfferMatched: small try_send_never_waits_for_a_future();
    }
}

/// The dropped future is the oldest, so the only wakeup for futures goes to it.
fn a_dropped_receive_passes_its_wakeup_on<B: Backend>(capacity: usize) {
    let queue = Queue::<B>::new(capacity);
    let dropped = pending(queue.receiver.recv_async());
    let receiver = queue.spawn("recv_async", |queue| queue.take(Take::Async, 1));
    let sender = queue.spawn("sender", |queue| queue.put(Put::Send, 0..1));
    drop(dropped);
    assert_eq!(receiver.join(), [0]);
    sender.join();
}

fn an_ignored_receive_keeps_no_thread_asleep<B: Backend>(capacity: usize, take: Take) {
    let queue = Queue::<B>::new(capacity);
    let _ignored = pending(queue.receiver.recv_async());
    let receiver = queue.spawn("receiver", move |queue| queue.take(take, 1));
    queue.put(Put::Send, 0..1);
    assert_eq!(receiver.join(), [0]);
}

fn a_receive_wakes_its_latest_waker<B: Backend>(capacity: usize) {
    let queue = Queue::<B>::new(capacity);
    let moved = pending(queue.receiver.recv_async());
    let sender = queue.spawn("sender", |queue| queue.put(Put::Send, 0..1));
    assert_eq!(block_on::<B, _>(moved), Ok(0));
    sender.join();
}

fn a_dropped_send_passes_its_wakeup_on<B: Backend>(capacity: usize) {
    let queue = Queue::<B>::full(capacity);
    let dropped = pending(queue.sender.send_async(99));
    let sender = queue.spawn("send_async", move |q| {
        q.put(Put::Async, capacity..capacity + 1)
    });
    let receiver = queue.spawn("receiver", |queue| queue.take(Take::Recv, 1));
    drop(dropped);
    sender.join();
    assert_each_once([receiver.join(), queue.rest()], capacity + 1);
}

/// At capacity 0 the ignored future's item is on offer, and is received first.
fn an_ignored_send_keeps_no_thread_asleep<B: Backend>(capacity: usize) {
    let queue = Queue::<B>::full(capacity);
    let _ignored = pending(queue.sender.send_async(0));
    let sender = queue.spawn("sender", |queue| queue.put(Put::Send, 7..8));
    let taken = queue.take(Take::Recv, if capacity == 0 { 2 } else { 1 });
    sender.join();
    assert_eq!([taken, queue.rest()].concat().last(), Some(&7));
}

fn a_send_wakes_its_latest_waker<B: Backend>(capacity: usize) {
    let queue = Queue::<B>::full(capacity);
    let moved = pending(queue.sender.send_async(capacity));
    let receiver = queue.spawn("receiver", |queue| queue.take(Take::Recv, 1));
    assert_eq!(block_on::<B, _>(moved), Ok(()));
    assert_each_once([receiver.join(), queue.rest()], capacity + 1);
}

/// Once the drop has returned, the item is with the receiver or gone.
fn a_dropped_offer_is_received_or_withdrawn<B: Backend>() {
    let queue = Queue::<B>::new(0);
    let dropped = pending(queue.sender.send_async(0));
    let receiver = queue.spawn("receiver", |queue| queue.receiver.recv().ok());
    drop(dropped);
    assert_eq!(queue.rest(), []);
    queue.sender.close();
    assert!(matches!(receiver.join(), None | Some(0)));
}

fn try_send_never_waits_for_a_future<B: Backend>() {
    let queue = Queue::<B>::new(0);
    let sender = queue.spawn("try_send", |queue| queue.sender.try_send(0));
    let _ignored = pending(queue.receiver.recv_async());
    assert_eq!(sender.join(), Err(TrySendError::Full(0)));
}

//! Each untimed way to block on a queue, against each way to be woken.
//!
//! At capacity 0 a blocked sender is an offerer, so the senders' scenarios appear under both claims.

use std::sync::Arc;

use wakeproof::generic::bounded;
use wakeproof::{Backend, RecvError, SendError, TrySendError};

use crate::scenario::{Scenario, scenarios};
use crate::support::{End, Put, Queue, Take, assert_each_once, block_on, spawn};

const PUTS: [Put; 5] = [Put::Send, Put::Batch, Put::Try, Put::Force, Put::Async];
const BLOCKING_PUTS: [Put; 2] = [Put::Send, Put::Batch];
const WAITING_PUTS: [Put; 3] = [Put::Send, Put::Batch, Put::Async];
const TAKES: [Take; 5] = [
    Take::Recv,
    Take::Batch,
    Take::Try,
    Take::Async,
    Take::Select,
];
const WAITING_TAKES: [Take; 4] = [Take::Recv, Take::Batch, Take::Async, Take::Select];
const WAKER_TAKES: [Take; 2] = [Take::Async, Take::Select];
const BLOCKING_TAKES: [Take; 2] = [Take::Recv, Take::Batch];
const ENDS: [End; 2] = [End::Close, End::DropLast];

pub fn all() -> Vec<Scenario> {
    scenarios! {
        ReceiversWoken: small a_put_wakes_a_receiver(capacity in 0..=2, put in PUTS, take in WAITING_TAKES);
        ReceiversWoken: patient a_put_wakes_a_receiver(capacity in 0..=1, put in [Put::Send], take in [Take::Select]);
        ReceiversWoken: small closing_wakes_a_receiver(capacity in 0..=2, end in ENDS, take in WAKER_TAKES);
        ReceiversWoken: small two_items_wake_two_receivers(capacity in 0..=2, put in BLOCKING_PUTS);
        ReceiversWoken: patient two_items_wake_two_receivers(capacity in 0..=2, put in [Put::Send]);
        ReceiversWoken: small closing_wakes_every_receiver(capacity in 0..=2, end in ENDS);
        ReceiversWoken: patient closing_wakes_every_receiver(capacity in [1], end in [End::Close]);

        SendersWoken: small a_take_wakes_a_sender(capacity in 1..=2, put in WAITING_PUTS, take in TAKES);
        SendersWoken: small closing_returns_a_futures_item(capacity in 1..=2, end in ENDS);
        SendersWoken: small raising_the_capacity_wakes_a_future(capacity in 1..=2);
        SendersWoken: small two_takes_wake_two_senders(capacity in 1..=2, take in BLOCKING_TAKES);
        SendersWoken: patient two_takes_wake_two_senders(capacity in 1..=2, take in [Take::Recv]);
        SendersWoken: small a_fast_take_wakes_a_sender(put in [Put::Send, Put::Async], take in BLOCKING_TAKES);
        SendersWoken: patient a_fast_take_wakes_a_sender(put in [Put::Send], take in [Take::Recv]);
        SendersWoken: small closing_returns_every_senders_item(capacity in 1..=2, end in ENDS);
        SendersWoken: small raising_the_capacity_wakes_every_sender(capacity in 1..=2);
        SendersWoken: small a_sender_outlasts_the_change_to_a_rendezvous(put in [Put::Send, Put::Async]);

        OfferersWoken: small a_take_wakes_a_sender(capacity in [0], put in WAITING_PUTS, take in TAKES);
        OfferersWoken: small closing_returns_a_futures_item(capacity in [0], end in ENDS);
        OfferersWoken: small raising_the_capacity_wakes_a_future(capacity in [0]);
        OfferersWoken: small two_takes_wake_two_senders(capacity in [0], take in BLOCKING_TAKES);
        OfferersWoken: patient two_takes_wake_two_senders(capacity in [0], take in [Take::Recv]);
        OfferersWoken: small closing_returns_every_senders_item(capacity in [0], end in ENDS);
        OfferersWoken: small raising_the_capacity_wakes_every_sender(capacity in [0]);
        OfferMatched: small try_sends_never_share_a_receiver();
        OfferMatched: patient try_sends_never_share_a_receiver();
        OfferMatched: small try_send_ends_when_its_receiver_is_served_by_another();
    }
}

/// Two items, since the first put of a new queue is a section and the second can be a fast one.
fn a_put_wakes_a_receiver<B: Backend>(capacity: usize, put: Put, take: Take) {
    let queue = Queue::<B>::new(capacity);
    for item in 0..2 {
        let receiver = queue.spawn("receiver", move |queue| queue.take(take, 1));
        queue.put(put, item..item + 1);
        assert_eq!(receiver.join(), [item]);
    }
}

fn two_items_wake_two_receivers<B: Backend>(capacity: usize, put: Put) {
    let queue = Queue::<B>::new(capacity);
    let receivers = BLOCKING_TAKES.map(|take| queue.spawn("receiver", move |q| q.take(take, 1)));
    queue.put(put, 0..2);
    assert_each_once(receivers.map(|receiver| receiver.join()), 2);
}

fn closing_wakes_every_receiver<B: Backend>(capacity: usize, end: End) {
    let (sender, receiver) = bounded::<usize, B>(capacity);
    let receiver = Arc::new(receiver);
    let (first, second) = (receiver.clone(), receiver.clone());
    let single = spawn::<B, _>("recv", move || first.recv());
    let batch = spawn::<B, _>("recv_many", move || second.recv_many(&mut Vec::new(), 2));
    match end {
        End::Close => assert!(sender.close()),
        End::DropLast => drop(sender),
    }
    assert_eq!(single.join(), Err(RecvError));
    assert_eq!(batch.join(), Err(RecvError));
}

fn closing_wakes_a_receiver<B: Backend>(capacity: usize, end: End, take: Take) {
    let (sender, receiver) = bounded::<usize, B>(capacity);
    let receiver = spawn::<B, _>("receiver", move || (take.one(&receiver), receiver));
    match end {
        End::Close => assert!(sender.close()),
        End::DropLast => drop(sender),
    }
    assert_eq!(receiver.join().0, Err(RecvError));
}

fn a_take_wakes_a_sender<B: Backend>(capacity: usize, put: Put, take: Take) {
    let queue = Queue::<B>::full(capacity);
    let sender = queue.spawn("sender", move |q| q.put(put, capacity..capacity + 1));
    assert_eq!(queue.take(take, 1), [0]);
    sender.join();
    assert_eq!(queue.rest(), Vec::from_iter(1..=capacity));
}

fn two_takes_wake_two_senders<B: Backend>(capacity: usize, take: Take) {
    let queue = Queue::<B>::full(capacity);
    let senders = [(Put::Send, capacity), (Put::Batch, capacity + 1)]
        .map(|(put, item)| queue.spawn("sender", move |queue| queue.put(put, item..item + 1)));
    let taken = queue.take(take, 2);
    senders.into_iter().for_each(|sender| sender.join());
    assert_each_once([taken, queue.rest()], capacity + 2);
}

/// The first take leaves item 1 in the receivers' buffer, where a take needs only the outlet lock.
fn a_fast_take_wakes_a_sender<B: Backend>(put: Put, take: Take) {
    let queue = Queue::<B>::full(2);
    assert_eq!(queue.take(take, 1), [0]);
    let sender = queue.spawn("sender", move |queue| queue.put(put, 2..4));
    assert_eq!(queue.take(take, 1), [1]);
    sender.join();
    assert_eq!(queue.rest(), [2, 3]);
}

fn closing_returns_every_senders_item<B: Backend>(capacity: usize, end: End) {
    let (sender, receiver) = bounded::<usize, B>(capacity);
    (0..capacity).for_each(|item| sender.send(item).unwrap());
    let sender = Arc::new(sender);
    let (first, second) = (sender.clone(), sender.clone());
    let single = spawn::<B, _>("send", move || first.send(7));
    let batch = spawn::<B, _>("send_many", move || {
        let mut items = vec![8, 9];
        (second.send_many(&mut items), items)
    });
    match end {
        End::Close => assert!(receiver.close()),
        End::DropLast => drop(receiver),
    }
    assert_eq!(single.join(), Err(SendError(7)));
    assert_eq!(batch.join(), (Err(SendError(())), vec![8, 9]));
}

fn closing_returns_a_futures_item<B: Backend>(capacity: usize, end: End) {
    let (sender, receiver) = bounded::<usize, B>(capacity);
    (0..capacity).for_each(|item| sender.send(item).unwrap());
    let sender = spawn::<B, _>("send_async", move || {
        (block_on::<B, _>(sender.send_async(7)), sender)
    });
    match end {
        End::Close => assert!(receiver.close()),
        End::DropLast => drop(receiver),
    }
    assert_eq!(sender.join().0, Err(SendError(7)));
}

fn raising_the_capacity_wakes_a_future<B: Backend>(capacity: usize) {
    let queue = Queue::<B>::full(capacity);
    let sender = queue.spawn("send_async", move |q| {
        q.put(Put::Async, capacity..capacity + 1)
    });
    queue.receiver.set_capacity(capacity + 1);
    sender.join();
    assert_each_once([queue.rest()], capacity + 1);
}

fn raising_the_capacity_wakes_every_sender<B: Backend>(capacity: usize) {
    let queue = Queue::<B>::full(capacity);
    let senders = [(Put::Send, capacity), (Put::Batch, capacity + 1)]
        .map(|(put, item)| queue.spawn("sender", move |queue| queue.put(put, item..item + 1)));
    queue.receiver.set_capacity(capacity + 2);
    senders.into_iter().for_each(|sender| sender.join());
    assert_each_once([queue.rest()], capacity + 2);
}

/// At capacity 0 no room ever comes, so a sender that sleeps for room must be woken to offer.
fn a_sender_outlasts_the_change_to_a_rendezvous<B: Backend>(put: Put) {
    let queue = Queue::<B>::full(1);
    let sender = queue.spawn("sender", move |queue| queue.put(put, 1..2));
    queue.receiver.set_capacity(0);
    assert_eq!(queue.take(Take::Recv, 2), [0, 1]);
    sender.join();
}

/// A `try_send` that counted on a receiver already spoken for would wait for ever.
fn try_sends_never_share_a_receiver<B: Backend>() {
    let queue = Queue::<B>::new(0);
    let receiver = queue.spawn("receiver", |queue| queue.receiver.recv());
    let rival = queue.spawn("rival", |queue| queue.sender.try_send(1));
    let refused = [queue.sender.try_send(0), rival.join()].map(|sent| match sent {
        Ok(()) => None,
        Err(TrySendError::Full(item)) => Some(item),
        Err(TrySendError::Disconnected(_)) => panic!("the queue is open"),
    });
    queue.sender.close();
    assert_each_once([refused[0], refused[1], receiver.join().ok()], 2);
}

/// The receiver that a `try_send` counted on can instead get an item sent after a capacity change.
fn try_send_ends_when_its_receiver_is_served_by_another<B: Backend>() {
    let queue = Queue::<B>::new(0);
    let receiver = queue.spawn("receiver", |queue| queue.take(Take::Recv, 1));
    let offerer = queue.spawn("try_send", |queue| queue.sender.try_send(0));
    queue.sender.set_capacity(2);
    queue.put(Put::Send, 1..2);
    let refused = Vec::from_iter(offerer.join().err().map(TrySendError::into_inner));
    assert_each_once([refused, receiver.join(), queue.rest()], 2);
}

//! What comes out of a queue: each item once, in each sender's order, within the capacity.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use wakeproof::generic::bounded;
use wakeproof::{Backend, SendError, TryRecvError, TrySendError};

use crate::scenario::{Scenario, scenarios};
use crate::support::{Put, Queue, Take, assert_each_once, spawn};

pub fn all() -> Vec<Scenario> {
    scenarios! {
        ExactlyOnce: small items_arrive_once_and_in_order(capacity in 0..=2, senders in [2], receivers in [2], items in [2]);
        ExactlyOnce: patient items_arrive_once_and_in_order(capacity in 0..=1, senders in [2], receivers in [2], items in [2]);
        ExactlyOnce: large items_arrive_once_and_in_order(capacity in 0..=2, senders in [3], receivers in [5], items in [15]);
        ExactlyOnce: large items_arrive_once_and_in_order(capacity in [2], senders in [8], receivers in [8], items in [16]);
        ExactlyOnce: small an_item_sent_during_close_is_received_or_returned(capacity in 0..=2);
        ExactlyOnce: small an_item_is_evicted_or_received(capacity in 1..=2);
        ExactlyOnce: small the_last_of_two_senders_disconnects();

        InOrder: small items_arrive_once_and_in_order(capacity in [0, 1, 2, usize::MAX], senders in [1], receivers in [1], items in [4]);
        InOrder: small items_arrive_once_and_in_order(capacity in [2], senders in [2], receivers in [1], items in [4]);
        InOrder: small batches_keep_their_order(capacity in 0..=2);

        CapacityBound: small racing_try_sends_fill_exactly_the_capacity(capacity in 0..=2);
        FullExact: small full_and_empty_are_exact_beside_the_fast_paths();
        CapacityBound: small a_lowered_capacity_binds_the_fast_put();
    }
}

/// The senders share `items` equally, and so do the receivers.
fn items_arrive_once_and_in_order<B: Backend>(
    capacity: usize,
    senders: usize,
    receivers: usize,
    items: usize,
) {
    let queue = Queue::<B>::new(capacity);
    let (each_sends, each_receives) = (items / senders, items / receivers);
    // Sends that have returned can outnumber receives that have begun by the capacity at most.
    let (returned, begun) = (Arc::new(AtomicUsize::new(0)), Arc::new(AtomicUsize::new(0)));

    let send = |sender: usize| {
        let (returned, begun) = (returned.clone(), begun.clone());
        move |queue: &Queue<B>| {
            for item in sender * each_sends..(sender + 1) * each_sends {
                queue.sender.send(item).unwrap();
                let held = (returned.fetch_add(1, Relaxed) + 1).saturating_sub(begun.load(Relaxed));
                assert!(held <= capacity, "the queue holds {held} items");
            }
        }
    };
    let receive = || {
        let begun = begun.clone();
        move |queue: &Queue<B>| {
            Vec::from_iter((0..each_receives).map(|_| {
                begun.fetch_add(1, Relaxed);
                queue.receiver.recv().unwrap()
            }))
        }
    };
    let receiving = Vec::from_iter((0..receivers).map(|_| queue.spawn("receiver", receive())));
    let sending = Vec::from_iter((1..senders).map(|sender| queue.spawn("sender", send(sender))));
    send(0)(&queue);
    sending.into_iter().for_each(|sender| sender.join());

    let received = Vec::from_iter(receiving.into_iter().map(|receiver| receiver.join()));
    for items in &received {
        assert_in_each_senders_order(items, each_sends);
    }
    assert_each_once(received, items);
    assert_eq!(queue.rest(), []);
}

/// Sender `n` sent the `n`th run of `each_sends` numbers.
fn assert_in_each_senders_order(items: &[usize], each_sends: usize) {
    let mut by_sender = items.to_vec();
    by_sender.sort_by_key(|item| item / each_sends);
    assert!(by_sender.is_sorted(), "out of order: {items:?}");
}

fn batches_keep_their_order<B: Backend>(capacity: usize) {
    let queue = Queue::<B>::new(capacity);
    let senders = [0..2, 2..4].map(|items| queue.spawn("sender", |q| q.put(Put::Batch, items)));
    let received = queue.take(Take::Batch, 4);
    senders.into_iter().for_each(|sender| sender.join());
    assert_in_each_senders_order(&received, 2);
    assert_each_once([received], 4);
}

/// A receiver fails only once the queue is closed and empty.
fn an_item_sent_during_close_is_received_or_returned<B: Backend>(capacity: usize) {
    let queue = Queue::<B>::new(capacity);
    let receiver = queue.spawn("receiver", |queue| Vec::from_iter(&queue.receiver));
    let sender = queue.spawn("sender", |queue| {
        let errors = (0..2).filter_map(|item| queue.sender.send(item).err());
        Vec::from_iter(errors.map(SendError::into_inner))
    });
    assert!(queue.sender.close());
    assert_eq!([receiver.join(), sender.join()].concat(), [0, 1]);
}

fn an_item_is_evicted_or_received<B: Backend>(capacity: usize) {
    let queue = Queue::<B>::full(capacity);
    let receiver = queue.spawn("receiver", |queue| queue.take(Take::Recv, 2));
    let evicted = queue.sender.force_send(capacity).unwrap();
    queue.put(Put::Send, capacity + 1..capacity + 2);
    let received = [receiver.join(), queue.rest()].concat();
    assert!(received.is_sorted());
    assert_each_once([Vec::from_iter(evicted), received], capacity + 2);
}

fn the_last_of_two_senders_disconnects<B: Backend>() {
    let (first, receiver) = bounded::<usize, B>(2);
    let senders = [(first.clone(), 0), (first, 1)]
        .map(|(sender, item)| spawn::<B, _>("sender", move || sender.send(item).unwrap()));
    assert_each_once([receiver], 2);
    senders.into_iter().for_each(|sender| sender.join());
}

fn racing_try_sends_fill_exactly_the_capacity<B: Backend>(capacity: usize) {
    let queue = Queue::<B>::new(capacity);
    let refused = |items: [usize; 2]| {
        move |queue: &Queue<B>| {
            let errors = items.map(|item| queue.sender.try_send(item).err());
            Vec::from_iter(errors.into_iter().flatten().map(TrySendError::into_inner))
        }
    };
    let rival = queue.spawn("rival", refused([2, 3]));
    let refused = [refused([0, 1])(&queue), rival.join()].concat();
    assert_eq!(refused.len(), 4 - capacity);
    assert_each_once([refused, queue.rest()], 4);
}

/// Each thread makes the room, or the item, that it then asks for. Each fast path knows only half
/// of the queue, and must not answer from that half.
fn full_and_empty_are_exact_beside_the_fast_paths<B: Backend>() {
    let queue = Queue::<B>::full(2);
    let cycle = |item| {
        move |queue: &Queue<B>| {
            let taken = queue.receiver.try_recv().expect("it is not empty");
            queue.sender.try_send(item).expect("it is not full");
            taken
        }
    };
    let rival = queue.spawn("rival", cycle(2));
    let taken = vec![cycle(3)(&queue), rival.join()];
    assert_eq!(queue.sender.try_send(9), Err(TrySendError::Full(9)));
    assert_each_once([taken, queue.rest()], 4);
    assert_eq!(queue.receiver.try_recv(), Err(TryRecvError::Empty));
}

fn a_lowered_capacity_binds_the_fast_put<B: Backend>() {
    let queue = Queue::<B>::new(3);
    queue.put(Put::Send, 0..1);
    let rival = queue.spawn("rival", |queue| queue.sender.try_send(1));
    queue.sender.set_capacity(1);
    assert_eq!(queue.sender.try_send(9), Err(TrySendError::Full(9)));
    let refused = Vec::from_iter(rival.join().err().map(TrySendError::into_inner));
    assert_each_once([refused, queue.rest()], 2);
}

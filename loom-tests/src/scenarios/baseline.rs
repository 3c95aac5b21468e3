//! The textbook monitor, with and without its classic bug.

use std::sync::Arc;

use wakeproof::Backend;

use crate::scenario::{Scenario, scenarios};
use crate::support::spawn;
use crate::textbook::{Textbook, Wake};

pub fn all() -> Vec<Scenario> {
    scenarios! {
        Baseline: small textbook_delivers_every_item(wake in [Wake::All]);
        Baseline: buggy textbook_delivers_every_item(wake in [Wake::One]);
        Baseline: small textbook_close_wakes_both_sides();
    }
}

/// With `Wake::One`, a receiver's notify can go to the other receiver while the sender sleeps on.
/// loom wakes only the oldest waiter, and needs this many items to get the waiters in that order.
fn textbook_delivers_every_item<B: Backend>(wake: Wake) {
    let queue = Arc::new(Textbook::<u8, B>::waking(wake, 1));
    let receivers = [(); 2].map(|()| {
        let queue = queue.clone();
        spawn::<B, _>("receiver", move || [queue.recv(), queue.recv()])
    });
    for item in 0..4 {
        assert_eq!(queue.send(item), Ok(()));
    }
    let mut received = receivers.map(|receiver| receiver.join());
    assert!(received.iter().all(|items| items.is_sorted()));
    let received = received.as_flattened_mut();
    received.sort();
    assert_eq!(received, [0, 1, 2, 3].map(Some));
}

fn textbook_close_wakes_both_sides<B: Backend>() {
    let queue = Arc::new(Textbook::<u8, B>::new(1));
    let (sending, receiving) = (queue.clone(), queue.clone());
    let sender = spawn::<B, _>("sender", move || {
        Vec::from_iter((0..2).filter(|&item| sending.send(item).is_ok()))
    });
    let receiver = spawn::<B, _>("receiver", move || {
        Vec::from_iter(std::iter::from_fn(|| receiving.recv()))
    });
    queue.close();
    assert_eq!(sender.join(), receiver.join());
}

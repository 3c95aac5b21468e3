//! Ends that are cloned and dropped at once. The queue closes when the last of a side goes, and no
//! sooner.

use std::sync::Arc;

use wakeproof::generic::bounded;
use wakeproof::{Backend, RecvError, SendError};

use crate::scenario::{Scenario, scenarios};
use crate::support::spawn;

pub fn all() -> Vec<Scenario> {
    scenarios! {
        SendersWoken: small the_last_of_racing_receivers_closes(capacity in 1..=2);
        OfferersWoken: small the_last_of_racing_receivers_closes(capacity in [0]);
        ReceiversWoken: small the_last_of_racing_senders_closes(capacity in 0..=2);
        ExactlyOnce: small racing_clones_of_a_receiver_are_all_counted();
        ExactlyOnce: small racing_clones_of_a_sender_are_all_counted();
    }
}

/// If each took the other for the last, the sender would wait for ever.
fn the_last_of_racing_receivers_closes<B: Backend>(capacity: usize) {
    let (sender, receiver) = bounded::<usize, B>(capacity);
    (0..capacity).for_each(|item| sender.send(item).unwrap());
    let droppers = [receiver.clone(), receiver].map(|end| spawn::<B, _>("drop", move || drop(end)));
    assert_eq!(sender.send(7), Err(SendError(7)));
    droppers.into_iter().for_each(|dropper| dropper.join());
    assert_eq!(sender.len(), 0);
}

fn the_last_of_racing_senders_closes<B: Backend>(capacity: usize) {
    let (sender, receiver) = bounded::<usize, B>(capacity);
    let droppers = [sender.clone(), sender].map(|end| spawn::<B, _>("drop", move || drop(end)));
    assert_eq!(receiver.recv(), Err(RecvError));
    droppers.into_iter().for_each(|dropper| dropper.join());
}

fn racing_clones_of_a_receiver_are_all_counted<B: Backend>() {
    let (sender, receiver) = bounded::<usize, B>(1);
    clone_and_drop_at_once::<B, _>(receiver, || sender.is_closed());
}

fn racing_clones_of_a_sender_are_all_counted<B: Backend>() {
    let (sender, receiver) = bounded::<usize, B>(1);
    clone_and_drop_at_once::<B, _>(sender, || receiver.is_closed());
}

/// A clone races another clone, and a drop. A lost update closes the queue early, or never.
fn clone_and_drop_at_once<B: Backend, End: Clone + Send + Sync + 'static>(
    end: End,
    is_closed: impl Fn() -> bool,
) {
    let end = Arc::new(end);
    let shared = end.clone();
    let rival = spawn::<B, _>("rival", move || drop(End::clone(&shared)));
    let last = End::clone(&end);
    rival.join();
    drop(end);
    assert!(!is_closed(), "closed while an end was left");
    drop(last);
    assert!(is_closed(), "open with no end left");
}

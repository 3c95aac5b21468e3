//! `select!` on two live queues, and the queue's timers.

use std::sync::Arc;

use wakeproof::generic::{after, tick};
use wakeproof::sync::Clock;
use wakeproof::{Backend, RecvError, TryRecvError, TrySendError, select, select_biased};

use crate::scenario::{Scenario, scenarios};
use crate::support::{Put, Queue, TICK, Take, assert_each_once, block_on, pending, spawn};

pub fn all() -> Vec<Scenario> {
    scenarios! {
        ExactlyOnce: small a_select_takes_from_one_queue(capacity in 0..=2);
        ExactlyOnce: small default_runs_only_if_all_are_empty_at_once(capacity in 1..=2);
        ReceiversWoken: small a_select_passes_on_the_wakeup_of_an_arm_not_chosen(capacity in 0..=2);
        ReceiversWoken: patient a_select_passes_on_the_wakeup_of_an_arm_not_chosen(capacity in [1]);
        OfferMatched: small try_send_ends_when_its_select_chooses_another_arm();
        TimerWoken: timed a_timer_fires_once_and_never_early(take in [Take::Recv, Take::Batch, Take::Select, Take::Async]);
        TimerWoken: timed two_receivers_share_the_ticks();
        TimerWoken: small closing_a_timer_wakes_its_receiver(take in [Take::Recv, Take::Async]);
        TimerWoken: timed a_dropped_future_leaves_a_timer_its_item();
    }
}

fn a_select_takes_from_one_queue<B: Backend>(capacity: usize) {
    let queues = [(); 2].map(|()| Queue::<B>::new(capacity));
    let senders = [0, 1].map(|n| queues[n].spawn("sender", move |q| q.put(Put::Send, n..n + 1)));
    let first = select! {
        recv(queues[0].receiver) -> item => item.unwrap(),
        recv(queues[1].receiver) -> item => item.unwrap(),
    };
    assert_each_once([vec![first], queues[1 - first].take(Take::Recv, 1)], 2);
    senders.into_iter().for_each(|sender| sender.join());
}

/// The rival fills the queue that is tried first, and then empties the other.
fn default_runs_only_if_all_are_empty_at_once<B: Backend>(capacity: usize) {
    let (first, second) = (Queue::<B>::new(capacity), Queue::<B>::new(capacity));
    second.put(Put::Send, 0..1);
    let emptied = second.clone();
    let rival = first.spawn("rival", move |filled| {
        filled.put(Put::Send, 1..2);
        _ = emptied.receiver.try_recv();
    });
    select_biased! {
        recv(first.receiver) -> item => assert_eq!(item, Ok(1)),
        recv(second.receiver) -> item => assert_eq!(item, Ok(0)),
        default => panic!("there was an item at every moment"),
    }
    rival.join();
}

/// The item, unless the stop signal was chosen.
fn item_or_stop<B: Backend>(queue: &Queue<B>, stop: &Queue<B>) -> Option<usize> {
    select_biased! {
        recv(stop.receiver) -> _ => None,
        recv(queue.receiver) -> item => Some(item.unwrap()),
    }
}

/// A select that the stop signal has woken is still listed on the other queue, and can be given that
/// queue's only wakeup.
fn a_select_passes_on_the_wakeup_of_an_arm_not_chosen<B: Backend>(capacity: usize) {
    let (queue, stop) = (Queue::<B>::new(capacity), Queue::<B>::new(0));
    let watched = stop.clone();
    let selector = queue.spawn("select", move |queue| item_or_stop(queue, &watched));
    let receiver = queue.spawn("recv", |queue| queue.take(Take::Recv, 1));
    stop.sender.close();
    queue.put(Put::Send, 0..1);
    let next = selector.join().map_or(0, |item| {
        queue.put(Put::Send, 1..2);
        item + 1
    });
    assert_eq!(receiver.join(), [next]);
}

fn try_send_ends_when_its_select_chooses_another_arm<B: Backend>() {
    let (queue, stop) = (Queue::<B>::new(0), Queue::<B>::new(0));
    let watched = stop.clone();
    let selector = queue.spawn("select", move |queue| item_or_stop(queue, &watched));
    stop.sender.close();
    let refused = queue.sender.try_send(0).err().map(TrySendError::into_inner);
    assert_each_once([refused, selector.join()], 1);
}

fn a_timer_fires_once_and_never_early<B: Clock>(take: Take) {
    let start = B::instant();
    let timer = after::<B>(TICK);
    let due = take.one(&timer).unwrap();
    assert!(start + TICK <= due && due <= B::instant());
    assert!(timer.try_recv().err() == Some(TryRecvError::Empty));
}

/// The loser of the first tick is not told, and must find the time of the second for itself.
fn two_receivers_share_the_ticks<B: Clock>() {
    let ticks = Arc::new(tick::<B>(TICK));
    let shared = ticks.clone();
    let rival = spawn::<B, _>("rival", move || shared.recv().unwrap());
    let (ours, theirs) = (ticks.recv().unwrap(), rival.join());
    assert!(ours.max(theirs) - ours.min(theirs) >= TICK);
}

/// On a plain checker the clock stands still, so only the close can end the wait, and only the
/// cancelling of a future's alarm can end the alarm's thread.
fn closing_a_timer_wakes_its_receiver<B: Clock>(take: Take) {
    let timer = Arc::new(after::<B>(TICK));
    let shared = timer.clone();
    let receiver = spawn::<B, _>("receiver", move || take.one(&shared));
    assert!(timer.close());
    let received = receiver.join();
    assert!(received.is_err() || received.is_ok_and(|due| due <= B::instant()));
    assert!(timer.recv().err() == Some(RecvError));
}

fn a_dropped_future_leaves_a_timer_its_item<B: Clock>() {
    let timer = after::<B>(TICK);
    drop(pending(timer.recv_async()));
    assert!(block_on::<B, _>(timer.recv_async()).is_ok());
}

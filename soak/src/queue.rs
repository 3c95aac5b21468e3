//! A round of random calls on one queue.

use std::pin::pin;
use std::task::{Context, Poll, Waker};
use std::thread;
use std::time::Instant;

use fastrand::Rng;
use pollster::block_on;
use wakeproof::{Receiver, RecvTimeoutError, Sender, TryRecvError, after, bounded, never, select};

use crate::ledger::{Fates, Ledger, Promise, Token, defuse};
use crate::{CALLS, join_all, random_capacity, random_wait};

struct Item {
    sender: usize,
    number: usize,
    token: Token,
}

pub fn round(rng: &mut Rng, threads: usize) -> Fates {
    let (ledger, senders) = (Ledger::default(), rng.usize(1..threads));
    // Receivers that leave early abandon what is queued.
    let patience = if rng.u8(..5) == 0 {
        CALLS / threads
    } else {
        usize::MAX
    };
    let promise = if patience == usize::MAX {
        Promise::Accepted
    } else {
        Promise::Optional
    };
    thread::scope(|scope| {
        let mut started = Vec::new();
        let (tx, rx) = bounded(random_capacity(rng));
        for (sender, tx) in vec![tx; senders].into_iter().enumerate() {
            let (mut rng, mut arming, ledger) = (rng.fork(), rng.fork(), &ledger);
            let mut items = (0..).map(move |number| {
                let token = ledger.issue(arming.u8(..20) == 0);
                token.entry().promise(promise);
                Item {
                    sender,
                    number,
                    token,
                }
            });
            let calls = move || (0..CALLS / senders).for_each(|_| send(&tx, &mut rng, &mut items));
            started.push(scope.spawn(calls));
        }
        for rx in vec![rx; threads - senders] {
            let mut rng = rng.fork();
            started.push(scope.spawn(move || {
                receive(&rx, &mut rng, senders, patience);
                defuse(rx);
            }));
        }
        join_all(started);
    });
    ledger.audit(0)
}

fn send(tx: &Sender<Item>, rng: &mut Rng, items: &mut impl Iterator<Item = Item>) {
    let mut next = || items.next().expect("there is no end of items");
    let returned = match rng.usize(..100) {
        0..20 => Vec::from_iter(tx.send(next()).err().map(|error| error.0)),
        20..30 => Vec::from_iter(block_on(tx.send_async(next())).err().map(|error| error.0)),
        30..35 => Vec::from_iter(send_or_give_up(tx, next())),
        35..40 => {
            let sent = tx.send_deadline(next(), Instant::now() + random_wait(rng));
            Vec::from_iter(sent.err().map(|error| error.into_inner()))
        }
        40..55 => Vec::from_iter(tx.try_send(next()).err().map(|error| error.into_inner())),
        55..70 => {
            let sent = tx.send_timeout(next(), random_wait(rng));
            Vec::from_iter(sent.err().map(|error| error.into_inner()))
        }
        70..80 => Vec::from_iter(tx.force_send(next()).unwrap_or_else(|error| Some(error.0))),
        80..95 => {
            let mut batch: Vec<_> = (0..rng.u8(..10)).map(|_| next()).collect();
            assert_eq!(tx.send_many(&mut batch).is_ok(), batch.is_empty());
            batch
        }
        95..97 => return tx.set_capacity(random_capacity(rng)),
        _ if rng.usize(..CALLS / 10) == 0 => {
            tx.close();
            return;
        }
        _ => return drop(tx.clone()),
    };
    for item in returned {
        item.token.entry().promise(Promise::HandedBack);
        defuse(item);
    }
}

/// Polls a future, lets the other threads run, and polls it once more.
fn poll_twice<F: Future + Unpin>(future: &mut F) -> Poll<F::Output> {
    let mut poll = || pin!(&mut *future).poll(&mut Context::from_waker(Waker::noop()));
    let first = poll();
    if first.is_ready() {
        return first;
    }
    thread::yield_now();
    poll()
}

/// Gives the item if it came back. A send that is dropped drops its item, unless a receiver has it.
fn send_or_give_up(tx: &Sender<Item>, item: Item) -> Option<Item> {
    let entry = item.token.entry();
    let mut send = tx.send_async(item);
    let Poll::Ready(sent) = poll_twice(&mut send) else {
        entry.promise(Promise::Optional);
        defuse(send);
        return None;
    };
    sent.err().map(|error| error.0)
}

/// Makes up to `calls` calls, and stops when the queue is closed and empty.
fn receive(rx: &Receiver<Item>, rng: &mut Rng, senders: usize, calls: usize) {
    let (mut latest, mut got) = (vec![None; senders], Vec::new());
    for _ in 0..calls {
        let keep = |item| got.push(item);
        let open = match rng.u8(..11) {
            0 => rx.recv().map(keep).is_ok(),
            1 => rx.try_recv().map(keep) != Err(TryRecvError::Disconnected),
            2 => rx.recv_timeout(random_wait(rng)).map(keep) != Err(RecvTimeoutError::Disconnected),
            3 => {
                rx.recv_deadline(Instant::now() + random_wait(rng))
                    .map(keep)
                    != Err(RecvTimeoutError::Disconnected)
            }
            4 => {
                rx.recv_many_timeout(&mut got, rng.usize(..20), random_wait(rng))
                    != Err(RecvTimeoutError::Disconnected)
            }
            5 => block_on(rx.recv_async()).map(keep).is_ok(),
            6 => match poll_twice(&mut rx.recv_async()) {
                Poll::Ready(received) => received.map(keep).is_ok(),
                Poll::Pending => true,
            },
            7 => select! {
                recv(rx) -> received => received.map(keep).is_ok(),
                recv(rx) -> received => received.map(keep).is_ok(),
            },
            8 => select! {
                recv(rx) -> received => received.map(keep).is_ok(),
                recv(after(random_wait(rng))) -> _ => true,
            },
            9 => select! {
                recv(rx) -> received => received.map(keep).is_ok(),
                recv(never::<()>()) -> _ => unreachable!("`never` was ready"),
                default(random_wait(rng)) => true,
            },
            _ => rx.recv_many(&mut got, rng.usize(..20)).is_ok(),
        };
        for item in got.drain(..) {
            let previous = latest[item.sender].replace(item.number);
            assert!(
                previous < Some(item.number),
                "a sender's items were reordered"
            );
            item.token.run();
        }
        if !open {
            return;
        }
    }
}

//! A round of random calls on one queue.

use std::thread;

use fastrand::Rng;
use wakeproof::{Receiver, RecvTimeoutError, Sender, TryRecvError, bounded};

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
        0..40 => Vec::from_iter(tx.send(next()).err().map(|error| error.0)),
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

/// Makes up to `calls` calls, and stops when the queue is closed and empty.
fn receive(rx: &Receiver<Item>, rng: &mut Rng, senders: usize, calls: usize) {
    let (mut latest, mut got) = (vec![None; senders], Vec::new());
    for _ in 0..calls {
        let keep = |item| got.push(item);
        let open = match rng.u8(..4) {
            0 => rx.recv().map(keep).is_ok(),
            1 => rx.try_recv().map(keep) != Err(TryRecvError::Disconnected),
            2 => rx.recv_timeout(random_wait(rng)).map(keep) != Err(RecvTimeoutError::Disconnected),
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

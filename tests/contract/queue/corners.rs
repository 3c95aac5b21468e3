//! The queue's blocked calls against each way to end them, and items that misbehave.

use crate::support::*;
use std::panic::catch_unwind;
use std::thread;
use std::time::{Duration, Instant};
use wakeproof::{
    RecvError, RecvTimeoutError, SendError, SendTimeoutError, TryRecvError, bounded, unbounded,
};

#[test]
fn timeouts_never_fire_early() {
    watchdog(|| {
        for capacity in [0, 1] {
            let (tx, rx) = bounded(capacity);
            let start = Instant::now();
            assert_eq!(rx.recv_timeout(BRIEF), Err(RecvTimeoutError::Timeout));
            assert!(start.elapsed() >= BRIEF);
            tx.force_send(1).unwrap();
            let start = Instant::now();
            assert_eq!(tx.send_timeout(2, BRIEF), Err(SendTimeoutError::Timeout(2)));
            assert!(start.elapsed() >= BRIEF);
        }
    });
}

/// Each item wakes the receiver, and most are gone by the time it looks.
#[test]
fn a_stolen_wakeup_does_not_end_a_timed_wait() {
    watchdog(|| {
        let (tx, rx) = bounded(1);
        let other = rx.clone();
        let waiter = thread::spawn(move || {
            loop {
                let start = Instant::now();
                if other.recv_timeout(BRIEF).is_err() {
                    return start.elapsed();
                }
            }
        });
        for n in 0..2_000 {
            tx.force_send(n).unwrap();
            rx.try_iter().for_each(drop);
        }
        assert!(waiter.join().unwrap() >= BRIEF);
    });
}

#[test]
fn only_the_last_sender_closes() {
    watchdog(|| {
        let (tx, rx) = bounded::<u8>(1);
        drop(tx.clone());
        let (single, batch) = (rx.clone(), rx.clone());
        let single = blocked(move || single.recv_timeout(HOUR));
        let batch = blocked(move || batch.recv_many(&mut Vec::new(), 4));
        drop(tx);
        assert_eq!(single.join().unwrap(), Err(RecvTimeoutError::Disconnected));
        assert_eq!(batch.join().unwrap(), Err(RecvError));
        assert!(rx.is_closed() && !rx.close());
    });
}

#[test]
fn the_last_receiver_gives_blocked_senders_their_items_back() {
    watchdog(|| {
        for capacity in [0, 1] {
            let (tx, rx) = bounded(capacity);
            tx.force_send(0).unwrap();
            drop(rx.clone());
            let [plain, timed, batch] = [tx.clone(), tx.clone(), tx.clone()];
            let plain = blocked(move || plain.send(1));
            let timed = blocked(move || timed.send_timeout(2, HOUR));
            let batch = blocked(move || {
                let mut items = vec![3, 4];
                (batch.send_many(&mut items), items)
            });
            drop(rx);
            assert_eq!(plain.join().unwrap(), Err(SendError(1)));
            assert_eq!(
                timed.join().unwrap(),
                Err(SendTimeoutError::Disconnected(2))
            );
            assert_eq!(batch.join().unwrap(), (Err(SendError(())), vec![3, 4]));
            assert_eq!(tx.len(), 0);
        }
    });
}

#[test]
fn the_first_panicking_drop_reaches_the_caller_after_all_are_dropped() {
    watchdog(|| {
        let ((tx, rx), drops) = (unbounded(), Log::new());
        for n in 0..4 {
            let log = drops.clone();
            let item = on_drop(move || {
                log.push(n);
                assert!(n % 2 == 0, "item {n}");
            });
            tx.send(item).unwrap();
        }
        let payload = catch_unwind(|| drop(rx)).unwrap_err();
        assert_eq!(payload.downcast_ref::<String>().unwrap(), "item 1");
        assert_eq!(drops.entries(), [0, 1, 2, 3]);
        assert!(tx.is_closed() && tx.is_empty());
    });
}

#[test]
fn a_receiver_dropped_while_unwinding_does_not_abort() {
    watchdog(|| {
        let (tx, rx) = unbounded();
        tx.send_many(&mut vec![bomb(), bomb()]).unwrap();
        let unwound = catch_unwind(|| {
            let _rx = rx;
            panic!("owner");
        });
        assert_eq!(unwound.unwrap_err().downcast_ref(), Some(&"owner"));
    });
}

#[test]
fn one_batch_wakes_as_many_as_it_serves() {
    watchdog(|| {
        let (tx, rx) = bounded(3);
        let receivers = [(); 3].map(|()| {
            let rx = rx.clone();
            blocked(move || rx.recv().unwrap())
        });
        tx.send_many(&mut vec![1, 2, 4]).unwrap();
        assert_eq!(receivers.map(|r| r.join().unwrap()).iter().sum::<u8>(), 7);

        tx.send_many(&mut vec![0; 3]).unwrap();
        let senders = [1, 2, 4].map(|n| {
            let tx = tx.clone();
            blocked(move || tx.send(n).unwrap())
        });
        assert_eq!(rx.recv_many(&mut Vec::new(), usize::MAX), Ok(3));
        senders.into_iter().for_each(|s| s.join().unwrap());
        assert_eq!(rx.try_iter().sum::<u8>(), 7);
    });
}

#[test]
fn recv_many_waits_for_one_item_and_appends() {
    watchdog(|| {
        let (tx, rx) = bounded(4);
        let receiver = blocked(move || {
            let mut into = vec![0];
            (rx.recv_many(&mut into, 4), into)
        });
        tx.send(1).unwrap();
        assert_eq!(receiver.join().unwrap(), (Ok(1), vec![0, 1]));
    });
}

#[test]
fn batches_and_force_send_cross_a_rendezvous() {
    watchdog(|| {
        let (tx, rx) = bounded(0);
        let receiver = blocked(move || {
            let mut got = Vec::new();
            while rx.recv_many(&mut got, 3).is_ok() {}
            got
        });
        eventually("force_send meets it", || tx.force_send(0) == Ok(None));
        tx.send_many(&mut (1..50).collect()).unwrap();
        drop(tx);
        assert_eq!(receiver.join().unwrap(), (0..50).collect::<Vec<_>>());
    });
}

#[test]
fn a_waiting_rendezvous_sender_is_not_queued() {
    watchdog(|| {
        let (tx, rx) = bounded(0);
        let other = tx.clone();
        let sender = blocked(move || other.send(1));
        assert!(rx.is_empty() && rx.is_full());
        assert_eq!(tx.force_send(2), Ok(Some(2)));
        tx.close();
        assert_eq!(rx.try_recv(), Err(TryRecvError::Disconnected));
        assert_eq!(sender.join().unwrap(), Err(SendError(1)));
    });
}

#[test]
fn one_blocked_receiver_matches_one_try_send() {
    watchdog(|| {
        let (tx, rx) = bounded(0);
        for n in 0..200 {
            thread::scope(|scope| {
                let receiver = scope.spawn(|| rx.recv());
                while tx.try_send(n).is_err() {
                    thread::yield_now();
                }
                assert!(tx.try_send(-1).is_err());
                assert_eq!(receiver.join().unwrap(), Ok(n));
            });
        }
    });
}

#[test]
fn an_item_sent_to_a_receiver_that_is_timing_out_is_not_lost() {
    watchdog(|| {
        let (tx, rx) = bounded(0);
        let instant = Duration::from_micros(20);
        let sender = thread::spawn(move || {
            for n in 0..500 {
                while tx.try_send(n).is_err() && tx.send_timeout(n, instant).is_err() {}
            }
        });
        let mut got = Vec::new();
        loop {
            match rx.recv_timeout(instant) {
                Err(RecvTimeoutError::Disconnected) => break,
                item => got.extend(item),
            }
        }
        sender.join().unwrap();
        assert_eq!(got, (0..500).collect::<Vec<_>>());
    });
}

#[test]
fn blocked_senders_follow_the_capacity_to_and_from_zero() {
    watchdog(|| {
        let (tx, rx) = bounded(0);
        let other = tx.clone();
        let sender = blocked(move || other.send(1));
        rx.set_capacity(1);
        assert_eq!(sender.join().unwrap(), Ok(()));

        let sender = blocked(move || tx.send(2));
        rx.set_capacity(0);
        assert_eq!(rx.iter().collect::<Vec<_>>(), [1, 2]);
        assert_eq!(sender.join().unwrap(), Ok(()));
    });
}

#[test]
fn zero_sized_items_are_counted() {
    watchdog(|| {
        let (tx, rx) = unbounded();
        tx.send_many(&mut vec![(); 1_000_000]).unwrap();
        assert_eq!(rx.recv_many(&mut Vec::new(), 999_998), Ok(999_998));
        assert_eq!(rx.try_iter().count(), 2);
    });
}

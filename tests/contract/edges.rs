//! The kernel's edges, as its callers meet them.

use std::thread;
use std::time::{Duration, Instant};

use crate::support::{self, BRIEF, Gate, HOUR, Log, blocked, busy, eventually, single, watchdog};
use wakeproof::{
    Backend, OnFull, Pool, RecvTimeoutError, SendTimeoutError, Std, TryRecvError, TrySendError,
    bounded, cancel_requested, unbounded,
};

#[test]
fn items_keep_their_order_across_swaps_and_batches() {
    watchdog(|| {
        let (tx, rx) = bounded(4);
        tx.send_many(&mut vec![1, 2, 3]).unwrap();
        assert_eq!(rx.try_recv(), Ok(1));
        tx.send_many(&mut vec![4, 5]).unwrap();
        assert_eq!(tx.try_send(6), Err(TrySendError::Full(6)));
        assert_eq!(tx.force_send(6), Ok(Some(2)));
        let mut items = Vec::new();
        assert_eq!(rx.recv_many(&mut items, 9), Ok(4));
        assert_eq!(items, [3, 4, 5, 6]);
        assert_eq!(rx.try_recv(), Err(TryRecvError::Empty));
    });
}

#[test]
fn a_batch_larger_than_the_room_goes_in_parts() {
    watchdog(|| {
        let (tx, rx) = bounded(2);
        let sender = blocked(move || tx.send_many(&mut vec![1, 2, 3, 4, 5]));
        assert_eq!(Vec::from_iter(rx), [1, 2, 3, 4, 5]);
        sender.join().unwrap().unwrap();
    });
}

#[test]
fn only_the_largest_capacity_is_unbounded() {
    assert_eq!(bounded::<()>(2).0.capacity(), Some(2));
    assert_eq!(unbounded::<()>().0.capacity(), None);
}

#[test]
fn the_last_receiver_drops_the_items_of_both_buffers() {
    watchdog(|| {
        let (dropped, (tx, rx)) = (Log::new(), unbounded());
        let send = |item| assert!(tx.send(support::on_drop(dropped.task(item))).is_ok());
        send(1);
        send(2);
        drop(rx.try_recv());
        send(3);
        drop(rx);
        assert_eq!(dropped.entries(), [1, 2, 3]);
    });
}

#[test]
fn a_timeout_fires_and_never_early() {
    watchdog(|| {
        let (tx, rx) = bounded(0);
        let start = Instant::now();
        assert_eq!(rx.recv_timeout(BRIEF), Err(RecvTimeoutError::Timeout));
        assert_eq!(tx.send_timeout(1, BRIEF), Err(SendTimeoutError::Timeout(1)));
        assert!(start.elapsed() >= 2 * BRIEF);
    });
}

#[test]
fn a_long_timeout_waits_for_the_item() {
    watchdog(|| {
        for timeout in [HOUR, Duration::MAX] {
            let (tx, rx) = bounded(1);
            let receiver = blocked(move || rx.recv_timeout(timeout));
            tx.send(1).unwrap();
            assert_eq!(receiver.join().unwrap(), Ok(1));
        }
    });
}

#[test]
fn each_sender_learns_what_became_of_its_own_offer() {
    watchdog(|| {
        let (tx, rx) = bounded(0);
        let offer = |item| {
            let tx = tx.clone();
            blocked(move || tx.send(item))
        };
        let senders = [1, 2, 3, 4].map(offer);
        assert_eq!(tx.send_timeout(5, BRIEF), Err(SendTimeoutError::Timeout(5)));
        let taken = rx.recv().unwrap();
        rx.close();
        for (item, sender) in (1..).zip(senders) {
            let returned = sender.join().unwrap().err().map(|error| error.0);
            assert_eq!(returned, (item != taken).then_some(item));
        }
    });
}

#[test]
fn void_offers_are_made_again_and_none_is_lost() {
    watchdog(|| {
        let (tx, rx) = bounded(0);
        let senders = [1, 2, 3].map(|item| {
            let tx = tx.clone();
            blocked(move || tx.send(item))
        });
        rx.set_capacity(1);
        rx.set_capacity(0);
        let mut items = Vec::from_iter(rx.iter().take(3));
        items.sort_unstable();
        assert_eq!(items, [1, 2, 3]);
        (senders.into_iter()).for_each(|sender| sender.join().unwrap().unwrap());
    });
}

#[test]
fn an_offer_outlasts_a_change_that_leaves_the_capacity_at_zero() {
    watchdog(|| {
        let (tx, rx) = bounded(0);
        let sender = blocked(move || tx.send(1));
        rx.set_capacity(0);
        assert_eq!(rx.try_recv(), Ok(1));
        sender.join().unwrap().unwrap();
    });
}

#[test]
fn a_cancel_ends_its_submitters_wait_though_no_room_comes() {
    watchdog(|| {
        let builder = Pool::builder().threads(2, 2).capacity(0);
        let pool = builder.on_full(OnFull::Block).build().unwrap();
        let (bystander, answer) = (support::occupy(&pool, 1), Gate::new());
        let (client, gate) = (pool.client(), answer.clone());
        let member = move |item| {
            let gate = gate.clone();
            move || {
                gate.pass();
                Some(item)
            }
        };
        // The first member takes the other worker, and its answer cancels the second.
        let racer = blocked(move || client.invoke_any([1, 2].map(member)));
        answer.await_arrivals(1);
        pool.resize(1, 1).unwrap();
        answer.open();
        assert_eq!(racer.join().unwrap().unwrap(), Some(1));
        bystander.open();
    });
}

#[test]
fn eviction_takes_the_oldest_task_of_the_lowest_priority() {
    watchdog(|| {
        for (priorities, expected) in [
            ([0, 0, 1, 0], [2, 1, 3]),
            ([0, -1, -1, -1], [0, 2, 3]),
            ([2, 3, 2, 2], [1, 2, 3]),
            ([2, 3, 2, 1], [1, 0, 2]),
            ([0, 1, 0, -1], [1, 0, 2]),
            ([-2, -3, 0, -3], [2, 0, 3]),
        ] {
            let ((pool, gate), ran) = (busy(3, OnFull::DiscardOldest), Log::new());
            for (index, priority) in priorities.into_iter().enumerate() {
                let task = pool.task().priority(priority);
                task.execute(ran.task(index)).unwrap();
            }
            gate.open();
            pool.join().unwrap();
            assert_eq!(ran.entries(), expected, "{priorities:?}");
        }
    });
}

#[test]
fn cancel_frees_the_place_of_that_task_wherever_it_is() {
    watchdog(|| {
        let ((pool, first), ran) = (busy(16, OnFull::Reject), Log::new());
        let submit = |(index, priority)| {
            let task = pool.task().priority(priority);
            task.submit(ran.task(index)).unwrap()
        };
        // While `second` runs, these are in the outlet, and the later ones in the intake.
        let second = Gate::new();
        pool.execute(second.task()).unwrap();
        let early = [(0, 0), (1, 0), (2, -1), (3, 0), (4, 0)].map(submit);
        first.open();
        second.await_arrivals(1);
        let late = [(5, 0), (6, 1), (7, 0), (8, 0), (9, 1), (10, 0)].map(submit);
        let victims = [
            &early[3], &late[3], &early[0], &late[0], &early[2], &late[1],
        ];
        for (victim, left) in victims.into_iter().zip((0..11).rev()) {
            assert!(victim.cancel());
            assert_eq!(pool.stats().queued, left);
        }
        second.open();
        pool.join().unwrap();
        assert_eq!(ran.entries(), [9, 1, 4, 7, 10]);
    });
}

#[test]
fn shutdown_now_returns_tasks_in_order_and_asks_the_running_one_to_stop() {
    watchdog(|| {
        let (pool, ran) = (single(3, OnFull::Reject), Log::new());
        let (started, start) = bounded(1);
        let running = pool.submit(move || {
            started.send(cancel_requested()).unwrap();
            support::await_cancel_request();
        });
        assert_eq!(start.recv(), Ok(false));
        for priority in [-1, 0, 1] {
            let task = pool.task().priority(priority);
            task.execute(ran.task(priority)).unwrap();
        }
        (pool.shutdown_now().into_iter()).for_each(wakeproof::Request::execute);
        assert_eq!(ran.entries(), [1, 0, -1]);
        running.unwrap().join().unwrap();
    });
}

#[test]
fn a_spare_worker_stays_for_its_keep_alive_and_then_ends() {
    watchdog(|| {
        let builder = Pool::builder().threads(1, 2).keep_alive(BRIEF);
        let pool = builder.build().unwrap();
        let gate = support::occupy(&pool, 2);
        let start = Instant::now();
        gate.open();
        eventually("it expired", || pool.stats().threads == 1);
        assert!(start.elapsed() >= BRIEF);
        assert_eq!(pool.submit(|| 7).unwrap().join().unwrap(), 7);
    });
}

#[test]
fn a_panic_is_counted_and_reported() {
    watchdog(|| {
        let reports = Log::new();
        let log = reports.clone();
        let builder = Pool::builder().threads(1, 1);
        let pool = builder.on_panic(move |_| log.push(())).build().unwrap();
        pool.execute(|| panic!("on purpose")).unwrap();
        pool.execute(|| ()).unwrap();
        pool.join().unwrap();
        let stats = pool.stats();
        assert_eq!((stats.completed, stats.panicked), (1, 1));
        assert_eq!(reports.count(), 1);
    });
}

#[test]
fn std_joins_a_thread_and_knows_when_it_is_unwinding() {
    watchdog(|| {
        let seen = Log::new();
        let log = seen.clone();
        let body = move || {
            thread::sleep(BRIEF);
            log.push(Std::panicking());
            let _note = support::on_drop(move || log.push(Std::panicking()));
            panic!("on purpose");
        };
        Std::join(Std::spawn("edge".to_owned(), Box::new(body)).unwrap());
        assert_eq!(seen.entries(), [false, true]);
    });
}

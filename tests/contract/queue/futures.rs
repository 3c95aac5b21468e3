//! The queue's futures and its stream.

use crate::support::{BRIEF, HOUR, Log, on_drop, waker, watchdog};
use pollster::block_on;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::thread;
use std::time::Instant;
use wakeproof::{RecvError, SendError, after, bounded};

fn poll<F: Future + Unpin>(future: &mut F, waker: &Waker) -> Poll<F::Output> {
    Pin::new(future).poll(&mut Context::from_waker(waker))
}

#[test]
fn tasks_and_threads_share_a_queue() {
    watchdog(|| {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .build()
            .unwrap();
        for capacity in [0, 1, 2, 64] {
            let (tx, rx) = bounded::<u64>(capacity);
            let (async_tx, async_rx) = (tx.clone(), rx.clone());
            let sender = thread::spawn(move || (0..500).try_for_each(|n| tx.send(n)));
            let receiver = thread::spawn(move || rx.iter().sum::<u64>());
            runtime.spawn(async move {
                for n in 500..1000 {
                    async_tx.send_async(n).await.unwrap();
                }
            });
            let task = runtime.spawn(async move {
                let mut sum = 0;
                while let Ok(n) = async_rx.recv_async().await {
                    sum += n;
                }
                sum
            });
            let sum = runtime.block_on(task).unwrap() + receiver.join().unwrap();
            assert_eq!((sum, sender.join().unwrap()), ((0..1000).sum(), Ok(())));
        }
    });
}

#[test]
fn a_future_does_nothing_until_it_is_polled() {
    let (tx, rx) = bounded(1);
    drop(tx.send_async(1));
    tx.try_send(2).unwrap();
    drop(rx.recv_async());
    assert_eq!(rx.try_recv(), Ok(2));
}

#[test]
fn a_dropped_receive_loses_no_item_and_passes_its_wakeup_on() {
    let ((tx, rx), woken) = (bounded(1), Log::new());
    let mut futures = [0, 1].map(|name| {
        let (mut future, woken) = (rx.recv_async(), woken.clone());
        assert!(poll(&mut future, &waker(move || woken.push(name))).is_pending());
        Some(future)
    });
    tx.send('a').unwrap();
    assert_eq!(woken.entries(), [0]);
    futures[0] = None;
    assert_eq!(woken.entries(), [0, 1]);
    assert_eq!(block_on(futures[1].take().unwrap()), Ok('a'));
}

#[test]
fn a_dropped_send_drops_its_item_with_no_lock_held() {
    watchdog(|| {
        for capacity in 0..=1 {
            let ((tx, rx), lengths) = (bounded(capacity), Log::new());
            (0..capacity).for_each(|_| tx.send(on_drop(|| ())).unwrap());
            let (seen, log) = (rx.clone(), lengths.clone());
            let mut send = tx.send_async(on_drop(move || log.push(seen.len())));
            assert!(poll(&mut send, Waker::noop()).is_pending());
            drop(send);
            assert_eq!(
                (lengths.entries(), rx.try_iter().count()),
                (vec![capacity], capacity)
            );
        }
    });
}

#[test]
fn an_offer_that_was_taken_is_sent_whatever_follows() {
    let (tx, rx) = bounded(0);
    let (mut taken, mut left) = (tx.send_async(1), tx.send_async(2));
    assert!(poll(&mut taken, Waker::noop()).is_pending());
    assert!(poll(&mut left, Waker::noop()).is_pending());
    assert_eq!(rx.try_recv(), Ok(1));
    drop(rx);
    assert_eq!(
        [block_on(taken), block_on(left)],
        [Ok(()), Err(SendError(2))]
    );
}

#[test]
fn a_waker_may_use_the_queue_and_may_panic() {
    watchdog(|| {
        let ((tx, rx), lengths) = (bounded(1), Log::new());
        let (seen, log) = (tx.clone(), lengths.clone());
        let rude = waker(move || {
            log.push(seen.len());
            panic!("in a waker");
        });
        let mut recv = rx.recv_async();
        assert!(poll(&mut recv, &rude).is_pending());
        tx.send(1).unwrap();
        assert_eq!((lengths.entries(), block_on(recv)), (vec![1], Ok(1)));
    });
}

#[test]
fn a_future_keeps_only_its_latest_waker() {
    let (_tx, queue) = bounded::<Instant>(1);
    for rx in [queue, after(HOUR)] {
        let (held, mut recv) = (Arc::new(()), rx.recv_async());
        for _ in 0..3 {
            let held = held.clone();
            assert!(poll(&mut recv, &waker(move || _ = &held)).is_pending());
        }
        assert_eq!(Arc::strong_count(&held), 2);
        drop(recv);
        assert_eq!(Arc::strong_count(&held), 1);
    }
}

#[test]
fn a_timer_wakes_a_future_also_behind_a_later_one() {
    watchdog(|| {
        let late = after(HOUR);
        let mut waiting = late.recv_async();
        assert!(poll(&mut waiting, Waker::noop()).is_pending());
        for _ in 0..2 {
            let start = Instant::now();
            let due = block_on(after(BRIEF).recv_async()).unwrap();
            assert!(start + BRIEF <= due && due <= Instant::now());
        }
        late.close();
        assert_eq!(block_on(waiting), Err(RecvError));
    });
}

#[cfg(feature = "futures")]
#[test]
fn a_stream_gives_every_item_and_then_ends() {
    use futures_util::stream::{FusedStream, StreamExt};

    watchdog(|| {
        for capacity in 0..=2 {
            let (tx, rx) = bounded(capacity);
            let mut stream = rx.into_stream();
            assert!(poll(&mut stream.next(), Waker::noop()).is_pending());
            thread::spawn(move || tx.send_many(&mut vec![1, 2, 3]));
            assert!(!stream.is_terminated());
            assert_eq!(block_on(stream.by_ref().collect::<Vec<_>>()), [1, 2, 3]);
            assert!(stream.is_terminated() && block_on(stream.next()).is_none());
        }
    });
}

#[cfg(feature = "futures")]
#[test]
fn a_dropped_stream_passes_its_wakeup_on() {
    use futures_util::StreamExt;

    let ((tx, rx), woken) = (bounded(1), Log::new());
    let (mut stream, mut recv, log) = (rx.clone().into_stream(), rx.recv_async(), woken.clone());
    assert!(poll(&mut stream.next(), Waker::noop()).is_pending());
    assert!(poll(&mut recv, &waker(move || log.push(()))).is_pending());
    tx.send(1).unwrap();
    drop(stream);
    assert_eq!((woken.count(), block_on(recv)), (1, Ok(1)));
}

#[test]
fn futures_are_send_if_the_item_is_and_the_ends_are_one_pointer() {
    fn is_send_and_unpin(_: impl Send + Unpin) {}
    let (tx, rx) = bounded(1);
    is_send_and_unpin(tx.send_async((std::cell::Cell::new(0), std::marker::PhantomPinned)));
    is_send_and_unpin(rx.recv_async());
    assert_eq!(
        [size_of_val(&tx), size_of_val(&rx)],
        [size_of::<usize>(); 2]
    );
}

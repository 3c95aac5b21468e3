//! `select!`, timers and deadlines. `.ci/crossbeam` runs crossbeam-channel's tests of them as well.

use crate::support::{BRIEF, HOUR, blocked, eventually, watchdog};
use std::rc::Rc;
use std::time::{Duration, Instant};
use wakeproof::{Receiver, RecvError, RecvTimeoutError, SendTimeoutError, TryRecvError};
use wakeproof::{after, at, bounded, never, select, select_biased, tick, unbounded};

fn holding<T>(items: impl IntoIterator<Item = T>) -> Receiver<T> {
    let (tx, rx) = unbounded();
    tx.send_many(&mut Vec::from_iter(items)).unwrap();
    rx
}

#[test]
fn arms_take_every_form() {
    let (text, rx) = (String::from("borrowed"), Rc::new(holding(0..3)));
    let borrowed = holding([text.as_str()]);
    let (boxed, idle) = (Box::new(never::<()>()), None);
    let first = select! {
        default() => unreachable!(),
        recv(boxed,) -> _ => { unreachable!() }
        recv(idle.unwrap_or(&never::<u8>())) -> _ => if true { unreachable!() } else { 9 },
        recv(&&rx) -> rx => { rx }.unwrap()
    };
    let second = select_biased!(recv(borrowed) -> mut item => item.as_mut().map_or(0, |it| it.len()), default(HOUR,) => 0);
    assert_eq!((first, second, select!(default => 3)), (0, 8, 3));
}

#[test]
fn a_body_may_jump_and_may_replace_or_drop_its_receiver() -> Result<(), RecvError> {
    let (mut numbers, words, mut sum) = (holding(1..=4), never::<&str>(), 0);
    loop {
        select! {
            recv(numbers) -> number => match number {
                Ok(2) => continue,
                Ok(_) => sum += number?,
                Err(RecvError) => numbers = never(),
            },
            recv(words) -> _ => { drop(words); break }
            default => break,
        }
    }
    assert_eq!(sum, 8);
    Ok(())
}

#[test]
fn a_temporary_receiver_is_made_once_and_outlives_the_body() {
    let (tx, rx) = bounded(1);
    let mut rx = Some(rx);
    tx.send(1).unwrap();
    select!(recv(rx.take().unwrap()) -> _ => assert!(!tx.is_closed()));
    assert!(tx.is_closed());
}

/// Starting at a random arm and going round would give the first ready one three times in four.
#[test]
fn ready_arms_have_equal_chances_beside_idle_ones() {
    let (ready, idle, mut hits) = (holding(0..6000), never::<i32>(), [0; 3]);
    for _ in 0..6000 {
        select! {
            recv(idle) -> _ => unreachable!(),
            recv(idle) -> _ => unreachable!(),
            recv(ready) -> _ => hits[0] += 1,
            recv(ready) -> _ => hits[1] += 1,
            recv(ready) -> _ => hits[2] += 1,
        }
    }
    assert!(
        hits.iter().all(|hits| (1800..2200).contains(hits)),
        "{hits:?}"
    );
}

#[test]
fn a_select_is_a_blocked_receiver_until_its_body_runs() {
    watchdog(|| {
        let ((tx, rx), (other_tx, other)) = (bounded(0), bounded(0));
        let selector = blocked(move || {
            select! {
                recv(rx) -> item => (item, other_tx.try_send(2).is_ok()),
                recv(other) -> _ => unreachable!(),
                default(Duration::MAX) => unreachable!(),
            }
        });
        eventually("the select is counted", || tx.try_send(1).is_ok());
        assert_eq!(selector.join().unwrap(), (Ok(1), false));
    });
}

#[test]
fn a_timer_answers_every_kind_of_receive() {
    watchdog(|| {
        let (start, mut batch) = (Instant::now(), Vec::new());
        let ticks = tick(Duration::from_millis(1));
        assert_eq!(ticks.recv_many(&mut batch, 5), Ok(1));
        assert_eq!(ticks.recv_many_timeout(&mut batch, 5, HOUR), Ok(1));
        batch.push(ticks.recv_deadline(start + HOUR).unwrap());
        batch.extend(ticks.iter().take(2));
        assert!(batch.len() == 5 && batch.is_sorted() && batch[0] > start);
        assert_eq!(Vec::from_iter(at(start).try_iter()), [start]);
    });
}

#[test]
fn closing_a_timer_stops_it() {
    watchdog(|| {
        for timer in [after(HOUR), tick(HOUR), never()] {
            let waiting = timer.clone();
            let receiver = blocked(move || waiting.recv());
            assert!(!timer.is_closed() && timer.close());
            assert_eq!(receiver.join().unwrap(), Err(RecvError));
        }
        let due = after(Duration::ZERO);
        due.close();
        assert_eq!(
            (due.len(), due.try_recv()),
            (0, Err(TryRecvError::Disconnected))
        );
    });
}

#[test]
fn a_timer_that_means_forever_never_fires() {
    let distant = Instant::now() + HOUR * 24 * 365 * 200;
    for timer in [after(Duration::MAX), tick(Duration::MAX), at(distant)] {
        assert_eq!(timer.recv_timeout(BRIEF), Err(RecvTimeoutError::Timeout));
    }
}

#[test]
fn a_deadline_is_never_early_and_an_item_ends_the_wait() {
    watchdog(|| {
        let (tx, rx) = bounded(0);
        let deadline = Instant::now() + BRIEF;
        assert_eq!(
            tx.send_deadline(1, deadline),
            Err(SendTimeoutError::Timeout(1))
        );
        assert!(Instant::now() >= deadline);
        assert_eq!(
            rx.recv_deadline(deadline + BRIEF),
            Err(RecvTimeoutError::Timeout)
        );
        assert!(Instant::now() >= deadline + BRIEF);

        let sender = blocked(move || tx.send_deadline(2, deadline + HOUR));
        assert_eq!(
            (rx.recv_deadline(deadline + HOUR), sender.join().unwrap()),
            (Ok(2), Ok(()))
        );
        assert_eq!(
            rx.recv_deadline(deadline),
            Err(RecvTimeoutError::Disconnected)
        );
    });
}

//! What the kernel asks of a backend, and what it shows one.

use std::cell::Cell;
use std::time::Duration;
use std::{io, thread};

use crate::support::{Gate, HOUR, blocked, watchdog};
use wakeproof::kernel::View;
use wakeproof::sync::{Guard, Local, Pause};
use wakeproof::{Backend, Job, RecvTimeoutError, SendTimeoutError, Std, generic};

thread_local! {
    static CLOCK: Cell<Duration> = const { Cell::new(Duration::ZERO) };
    static ROUNDS: Cell<u32> = const { Cell::new(0) };
    static LINGERS: Cell<u32> = const { Cell::new(0) };
    static PAUSES: Cell<u32> = const { Cell::new(0) };
    static SLEEPS: Cell<u32> = const { Cell::new(0) };
}

/// A backend whose timed waits move the thread's own clock, and whose other waits end spuriously.
macro_rules! backend {
    ($name:ident { $($overrides:item)* }) => {
        struct $name;

        impl Backend for $name {
            type Lock = ();
            type Held<'a> = ();
            type Condvar = ();
            type JoinHandle = thread::JoinHandle<()>;

            fn new_lock() {}
            fn acquire((): &()) {}
            fn new_condvar() {}
            fn notify_one((): &()) {}
            fn notify_all((): &()) {}

            fn wait<'a, T>(
                (): &(),
                guard: Guard<'a, T, Self>,
                timeout: Option<Duration>,
            ) -> Guard<'a, T, Self> {
                SLEEPS.set(SLEEPS.get() + 1);
                guard.while_released(|()| match timeout {
                    Some(timeout) => CLOCK.set(CLOCK.get() + timeout),
                    None => thread::sleep(Duration::from_millis(1)),
                })
            }

            fn now() -> Duration {
                CLOCK.get()
            }

            fn spawn(name: String, body: Box<dyn FnOnce() + Send>) -> io::Result<Self::JoinHandle> {
                Std::spawn(name, body)
            }

            fn join(thread: Self::JoinHandle) {
                Std::join(thread);
            }

            fn panicking() -> bool {
                Std::panicking()
            }

            fn with_local<R>(f: impl FnOnce(&Local) -> R) -> R {
                Std::with_local(f)
            }

            $($overrides)*
        }
    };
}

// It holds the counts against what it is shown of the store.
backend!(Inspector {
    fn inspect(view: impl FnOnce() -> View) {
        let View { counts, stored, listed, .. } = view();
        assert_eq!((counts.queued, counts.offers), stored);
        assert_eq!(counts.waiters.map(|waiters| waiters.asleep), listed);
        ROUNDS.set(ROUNDS.get() + 1);
    }
});

const PATIENCE: u32 = 3;

// It takes every pause that it is offered, and counts them.
backend!(Patient {
    fn patience() -> u32 {
        PATIENCE
    }

    fn pause(pause: Pause) -> u32 {
        PAUSES.set(PAUSES.get() + 1);
        assert!(PAUSES.get() <= PATIENCE, "it paused past its patience");
        let [next, on_std] = [Inspector::pause(pause), Std::pause(pause)];
        assert!(next.min(on_std) > pause.round, "a pause used no patience");
        next
    }

    fn linger(_: &dyn Fn() -> bool) -> bool {
        LINGERS.set(LINGERS.get() + 1);
        assert_eq!(LINGERS.get(), 1, "one call lingered twice");
        true
    }
});

/// How often this thread has lingered, paused and slept, since it was last asked.
fn delays() -> [u32; 3] {
    [LINGERS.take(), PAUSES.take(), SLEEPS.take()]
}

#[test]
fn a_wait_pauses_for_a_while_and_then_sleeps() {
    watchdog(|| {
        let (tx, rx) = generic::bounded::<_, Patient>(1);
        assert_eq!(rx.recv_timeout(HOUR), Err(RecvTimeoutError::Timeout));
        assert_eq!(delays(), [0, PATIENCE, 1]);
        tx.send(1).unwrap();
        assert_eq!(tx.send_timeout(2, HOUR), Err(SendTimeoutError::Timeout(2)));
        let [_, _, sleeps] = delays();
        assert_eq!(sleeps, 1);
    });
}

#[test]
fn a_send_that_may_not_wait_does_not_pause_either() {
    watchdog(|| {
        let (tx, _rx) = generic::bounded::<_, Patient>(1);
        tx.send(1).unwrap();
        tx.try_send(2).unwrap_err();
        tx.send_timeout(2, Duration::ZERO).unwrap_err();
        assert_eq!(delays(), [0, 0, 0]);
    });
}

#[test]
fn the_longest_timeout_still_fires() {
    watchdog(|| {
        let (_tx, rx) = generic::bounded::<(), Inspector>(1);
        let longest = Duration::from_secs(u32::MAX.into());
        assert_eq!(rx.recv_timeout(longest), Err(RecvTimeoutError::Timeout));
        assert_eq!(CLOCK.get(), longest);
    });
}

/// The proof allows a fast path that always declines, since a round then does its work.
#[test]
fn the_fast_paths_serve_a_queue_that_nobody_waits_on() {
    let (tx, rx) = generic::bounded::<_, Inspector>(9);
    (1..=9).for_each(|item| tx.send(item).unwrap());
    assert_eq!(ROUNDS.take(), 0);
    (1..=9).for_each(|item| assert!(tx.try_send(item).is_err()));
    assert_eq!(ROUNDS.take(), 1, "it is then known to be full");
    (1..=9).for_each(|item| assert_eq!(rx.recv(), Ok(item)));
    assert_eq!(ROUNDS.take(), 1, "only the swap takes a round");
    (1..=9).for_each(|_| assert!(rx.try_recv().is_err()));
    assert_eq!(ROUNDS.take(), 1, "it is then known to be empty");
}

#[test]
fn a_checker_is_shown_a_queues_items_and_open_offers() {
    watchdog(|| {
        let (tx, rx) = generic::bounded::<_, Inspector>(3);
        (1..=3).for_each(|item| tx.send(item).unwrap());
        assert_eq!(Vec::from_iter(rx.try_iter()), [1, 2, 3]);
        rx.set_capacity(0);
        let sender = blocked(move || tx.send(4));
        rx.close();
        assert_eq!(sender.join().unwrap().unwrap_err().0, 4);
    });
}

#[test]
fn a_checker_is_shown_a_pools_tasks_and_not_its_tombstones() {
    watchdog(|| {
        let builder = generic::Builder::<Job, Inspector>::new();
        let (pool, gate) = (
            builder.threads(1, 1).capacity(9).build().unwrap(),
            Gate::new(),
        );
        pool.execute(gate.task()).unwrap();
        gate.await_arrivals(1);
        let submit = |priority| pool.task().priority(priority).submit(|| ()).unwrap();
        let tasks = [0, 0, 0, 1, 1, -1].map(submit);
        assert!(tasks[1].cancel());
        assert_eq!(pool.stats().queued, 5);
        gate.open();
        pool.join().unwrap();
    });
}

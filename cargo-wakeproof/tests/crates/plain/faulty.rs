//! Tests that have to fail. Each name starts with the kind of failure. A comment `<- NAME` marks a
//! line that the report of that test has to point to.

use std::collections::HashSet;
use std::io::Read;
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Condvar, Mutex, mpsc};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

const TICK: Duration = Duration::from_millis(10);

/// Runs both, the first on a thread of its own.
fn both(other: impl FnOnce() + Send, this: impl FnOnce()) {
    thread::scope(|scope| {
        let builder = thread::Builder::new().name("a name of over fifteen bytes".to_owned());
        builder.spawn_scoped(scope, other).unwrap();
        this();
    });
}

/// A count that two threads add to, and that is sometimes 1.
fn racy_count() -> usize {
    let count = AtomicUsize::new(0);
    let add = || count.store(count.load(SeqCst) + 1, SeqCst);
    both(add, add);
    count.into_inner()
}

#[test]
fn deadlock_of_two_locks() {
    let locks = [Mutex::new(()), Mutex::new(())];
    let take = |first: usize| {
        let _held = locks[first].lock();
        println!("holding lock {first}");
        drop(locks[1 - first].lock()); // <- deadlock_of_two_locks
    };
    both(|| take(0), || take(1));
}

#[test]
fn deadlock_in_recv() {
    let (_sender, receiver) = mpsc::channel::<()>();
    let waiter = thread::spawn(move || receiver.recv()); // <- deadlock_in_recv
    _ = waiter.join();
}

#[test]
#[should_panic]
fn deadlock_where_a_panic_is_expected() {
    let lock = Mutex::new(());
    let _held = [lock.lock(), lock.lock()]; // <- deadlock_where_a_panic_is_expected
}

#[test]
fn deadlock_on_a_socket() {
    let (_writer, mut reader) = UnixStream::pair().unwrap();
    _ = reader.read(&mut [0]); // <- deadlock_on_a_socket
}

#[test]
fn panic_after_a_lost_update() {
    assert_eq!(racy_count(), 2); // <- panic_after_a_lost_update
}

#[test]
fn panic_in_some_orders_of_a_hash_set() {
    both(|| (), || ());
    assert_ne!(HashSet::<u8>::from_iter(0..9).iter().next(), Some(&7));
}

#[test]
fn panic_after_a_lost_update_of_a_file() {
    let path = env::temp_dir().join("count");
    fs::write(&path, "").unwrap();
    let add = || fs::write(&path, fs::read_to_string(&path).unwrap() + "+").unwrap();
    both(add, add);
    assert_eq!(fs::read_to_string(&path).unwrap(), "++");
}

#[test]
fn panic_with_no_thread() {
    panic!("always"); // <- panic_with_no_thread
}

#[test]
fn panic_after_a_busy_wait() {
    let (stop, count) = (AtomicBool::new(false), AtomicUsize::new(0));
    let work = || {
        while !stop.load(SeqCst) {
            count.fetch_add(1, SeqCst);
        }
    };
    both(work, || {
        (thread::sleep(TICK / 2), stop.store(true, SeqCst)).1
    });
    assert_eq!(count.into_inner(), usize::MAX);
}

#[test]
fn error_is_returned() -> Result<(), &'static str> {
    (racy_count() == 2)
        .then_some(())
        .ok_or("an update was lost")
}

#[test]
#[should_panic]
fn error_as_it_does_not_panic() {
    assert_eq!(racy_count(), 1);
}

#[test]
fn abort_after_a_lost_update() {
    if racy_count() == 1 {
        std::process::abort(); // <- abort_after_a_lost_update
    }
}

#[test]
fn abort_by_stack_overflow() {
    fn dive(depth: usize) -> usize {
        if depth == 0 {
            0
        } else {
            std::hint::black_box(dive(depth - 1)) + 1
        }
    }
    dive(usize::MAX * (2 - racy_count()));
}

#[test]
fn livelock_on_a_flag_that_is_never_set() {
    let done = AtomicBool::new(false);
    both(|| (), || while !done.load(SeqCst) {}); // <- livelock_on_a_flag_that_is_never_set
}

#[test]
fn livelock_of_two_pollers() {
    let done = Mutex::new(false);
    let poll = || {
        while !*done.lock().unwrap() {
            thread::yield_now();
        }
    };
    both(poll, poll);
}

#[test]
fn livelock_behind_a_sleep() {
    let done = AtomicBool::new(false);
    while !done.load(SeqCst) {
        thread::sleep(TICK);
    }
}

#[test]
fn livelock_behind_a_timeout() {
    let (_sender, receiver) = mpsc::channel::<()>();
    both(|| (), || while receiver.recv_timeout(TICK).is_err() {});
}

#[test]
fn livelock_that_reads_the_clock() {
    let start = Instant::now();
    while Instant::now() >= start {}
}

#[test]
fn livelock_that_counts_its_attempts() {
    let (count, attempts) = (racy_count(), AtomicUsize::new(0));
    while count < 2 {
        attempts.fetch_add(1, SeqCst);
    }
}

#[test]
fn lost_wakeup_behind_a_long_timeout() {
    let (ready, changed) = (Mutex::new(false), Condvar::new());
    let wait = || {
        let guard = ready.lock().unwrap();
        drop(changed.wait_timeout_while(guard, 500 * TICK, |it| !*it)); // <- lost_wakeup_behind_a_long_timeout
    };
    both(wait, || *ready.lock().unwrap() = true);
}

#[test]
fn lost_wakeup_of_a_parked_thread() {
    let done = AtomicBool::new(false);
    let wait = || {
        while !done.load(SeqCst) {
            thread::park_timeout(TICK); // <- lost_wakeup_of_a_parked_thread
        }
    };
    both(wait, || done.store(true, SeqCst));
}

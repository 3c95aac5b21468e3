//! A thread on `Std` pauses in other ways once it has slept long, or has spun in vain many times.
//! The scenarios are too short to get there, so these tests go on until it has.

use std::thread;
use std::time::Duration;

use wakeproof::{Pool, bounded};

/// One on each side of the length at which a sleep counts as long.
const SHORT: Duration = Duration::from_micros(20);
const LONG: Duration = Duration::from_millis(1);
/// Past the counts at which the back-off changes its ways.
const MANY: usize = 140;

/// Does `step` twice after each of two long sleeps, so that the second races a wait of the other side.
fn in_bursts(mut step: impl FnMut()) {
    for _ in 0..2 {
        thread::sleep(LONG);
        step();
        step();
    }
}

fn pass_items(capacity: usize, send: fn(&mut dyn FnMut()), receive: fn(&mut dyn FnMut())) {
    let (sender, receiver) = bounded(capacity);
    thread::scope(|scope| {
        // Both ends outlive the threads, since a disconnection would hide a lost wakeup.
        scope.spawn(|| send(&mut || sender.send(()).unwrap()));
        receive(&mut || receiver.recv().unwrap());
    });
}

fn four_times(step: &mut dyn FnMut()) {
    (0..4).for_each(|_| step());
}

#[test]
fn a_receiver_that_slept_long_is_woken() {
    for capacity in [0, 1, 4] {
        pass_items(capacity, |step| in_bursts(step), four_times);
    }
}

#[test]
fn a_sender_that_slept_long_is_woken() {
    for capacity in [0, 1] {
        pass_items(capacity, four_times, |step| in_bursts(step));
    }
}

#[test]
fn a_worker_and_a_joiner_that_slept_long_are_woken() {
    let pool = Pool::fixed(1).unwrap();
    in_bursts(|| {
        pool.submit(|| thread::sleep(LONG)).unwrap().join().unwrap();
        pool.submit(|| ()).unwrap().join().unwrap();
    });
}

#[test]
fn a_long_exchange_ends() {
    let many_times = |step: &mut dyn FnMut()| (0..MANY).for_each(|_| step());
    for capacity in [0, 1] {
        pass_items(capacity, many_times, many_times);
    }
}

/// Has `call` time out again and again, each time on a fresh thread's first long run of timeouts.
fn time_out_often(call: impl Fn(Duration) -> bool + Sync) {
    for timeout in [SHORT, LONG] {
        let calls = || assert!((0..MANY).all(|_| call(timeout)), "it did not time out");
        thread::scope(|scope| _ = scope.spawn(calls));
    }
}

#[test]
fn recv_timeout_keeps_timing_out() {
    for capacity in [0, 1] {
        let (_sender, receiver) = bounded::<()>(capacity);
        time_out_often(|timeout| receiver.recv_timeout(timeout).is_err());
    }
}

#[test]
fn send_timeout_keeps_timing_out() {
    for capacity in [0, 1] {
        let (sender, _receiver) = bounded(capacity);
        _ = sender.try_send(());
        time_out_often(|timeout| sender.send_timeout((), timeout).is_err());
    }
}

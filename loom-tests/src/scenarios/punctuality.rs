//! Waits end neither early nor late.
//!
//! The model wakes a thread on time after a wait of a second or more, so these can assert the
//! moment. They count in [`SPAN`]s.

use std::ops::ControlFlow;
use std::time::Duration;

use wakeproof::generic::{after, never};
use wakeproof::sync::Clock;
use wakeproof::{Backend, Repeat, select_biased};

use crate::scenario::{Scenario, scenarios};
use crate::support::{Queue, Rig, pool};

/// Not a whole number of any unit, and more nanoseconds than 32 bits hold, so that rounding shows.
const SPAN: Duration = Duration::new(7, 1_234_567);

/// A call that takes a timeout.
#[derive(Clone, Copy, Debug)]
enum Timed {
    Recv,
    Batch,
    Send,
    Offer,
}

pub fn all() -> Vec<Scenario> {
    scenarios! {
        TimeoutsHold: timed a_queue_call_gives_up_on_time(call in [Timed::Recv, Timed::Batch, Timed::Send, Timed::Offer]);
        TimeoutsHold: timed a_wakeup_in_vain_does_not_move_the_deadline();
        TimerWoken: timed a_select_ends_at_its_earliest_limit(spans in [[1, 2, 3], [2, 1, 3], [3, 2, 1]]);
        TimerWoken: timed the_run_after_a_late_one_is_on_time();
        ThreadLimits: timed the_keep_alive_starts_afresh_after_each_task();
    }
}

/// The runner's clock creeps while threads run, so a moment more is allowed, but none less.
#[track_caller]
fn assert_lasted(elapsed: Duration, spans: u32) {
    let on_time = SPAN * spans..SPAN * spans + SPAN / 10;
    assert!(on_time.contains(&elapsed), "{elapsed:?}, not {on_time:?}");
}

fn sleep<B: Backend>(spans: u32) {
    never::<(), B>().recv_timeout(SPAN * spans).unwrap_err();
}

fn a_queue_call_gives_up_on_time<B: Backend>(call: Timed) {
    let (queue, start) = (Queue::<B>::new(0), B::now());
    let has_given_up = match call {
        Timed::Recv => queue.receiver.recv_timeout(SPAN).is_err(),
        Timed::Batch => (queue.receiver.recv_many_timeout(&mut Vec::new(), 2, SPAN)).is_err(),
        Timed::Send => Queue::<B>::full(1).sender.send_timeout(1, SPAN).is_err(),
        Timed::Offer => queue.sender.send_timeout(0, SPAN).is_err(),
    };
    assert!(has_given_up);
    assert_lasted(B::now() - start, 1);
}

/// Half way through the wait an item comes, which its sender may take back first.
fn a_wakeup_in_vain_does_not_move_the_deadline<B: Backend>() {
    let (queue, start) = (Queue::<B>::new(1), B::now());
    let rival = queue.spawn("rival", |queue| {
        sleep::<B>(1);
        queue.sender.send(0).unwrap();
        queue.rest()
    });
    let received = queue.receiver.recv_timeout(SPAN * 2);
    let spans = if received.is_ok() { 1 } else { 2 };
    assert_lasted(B::now() - start, spans);
    assert_eq!(rival.join().is_empty(), received.is_ok());
}

fn a_select_ends_at_its_earliest_limit<B: Clock>(spans: [u32; 3]) {
    let start = B::now();
    let chosen = select_biased! {
        recv(after::<B>(SPAN * spans[0])) -> _ => spans[0],
        recv(after::<B>(SPAN * spans[1])) -> _ => spans[1],
        default(SPAN * spans[2]) => spans[2],
    };
    assert_eq!(chosen, 1);
    assert_lasted(B::now() - start, 1);
}

/// The period is two spans, and the first run lasts for five.
fn the_run_after_a_late_one_is_on_time<B: Backend>() {
    let (rig, start) = (Rig::<B>::new(pool(1, 1, 0)), B::now());
    let mut is_first = true;
    let run = move || {
        if !std::mem::take(&mut is_first) {
            return ControlFlow::Break(B::now() - start);
        }
        sleep::<B>(5);
        ControlFlow::Continue(())
    };
    let handle = rig.task().repeat(Repeat::Rate(SPAN * 2), run).unwrap();
    assert_lasted(handle.join().unwrap(), 6);
    rig.finish();
}

fn the_keep_alive_starts_afresh_after_each_task<B: Backend>() {
    let rig = Rig::<B>::new(pool(0, 1, 0).keep_alive(SPAN * 2));
    let (has_gone, start) = (rig.exits(1), B::now());
    rig.execute(|| ()).unwrap();
    sleep::<B>(1);
    rig.execute(|| ()).unwrap();
    has_gone.wait();
    assert_lasted(B::now() - start, 3);
    rig.finish();
}

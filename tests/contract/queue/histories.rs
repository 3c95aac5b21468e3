//! Short histories recorded on real threads, checked for linearizability: some order of the calls,
//! which keeps every call that ended before another began ahead of it, must satisfy the model.
//!
//! A rendezvous and `send_many` are left out, since neither takes effect at one instant.

use super::sequential::{Call, Model, Reply};
use crate::support::watchdog;
use fastrand::Rng;
use std::collections::HashSet;
use std::ops::Range;
use std::sync::Barrier;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::thread;
use std::time::Duration;
use wakeproof::bounded;

const THREADS: u32 = 4;
const CALLS_EACH: usize = 6;

#[derive(Debug)]
struct Event {
    call: Call,
    reply: Reply,
    /// Readings of a shared counter, from before and after the call.
    during: Range<u32>,
}

fn is_linearizable(capacity: usize, history: &[Event]) -> bool {
    // A state is the set of events that are placed, as bits, and the model after them.
    let mut open = vec![(0_u32, Model::new(capacity))];
    let mut seen = HashSet::new();
    while let Some((placed, model)) = open.pop() {
        let rest = || (history.iter().enumerate()).filter(|(index, _)| placed & 1 << index == 0);
        let Some(first_end) = rest().map(|(_, event)| event.during.end).min() else {
            return true;
        };
        for (index, event) in rest().filter(|(_, event)| event.during.start < first_end) {
            let mut next = (placed | 1 << index, model.clone());
            if next.1.apply(&event.call).as_ref() == Some(&event.reply) && seen.insert(next.clone())
            {
                open.push(next);
            }
        }
    }
    false
}

/// The first thread never blocks and ends by closing the queue, so every thread ends.
fn script(thread: u32, rng: &mut Rng) -> Vec<Call> {
    let mut items = thread * 1000..;
    let calls = std::iter::repeat_with(|| Call::random(rng, &mut items));
    let allowed = calls.filter(|call| match call {
        Call::SendMany(_) | Call::SetCapacity(0) => false,
        Call::Send(_) | Call::Recv | Call::RecvMany(_) => thread != 0,
        Call::SendAsync(_) | Call::RecvAsync | Call::Select => thread != 0,
        _ => true,
    });
    let close = (thread == 0).then_some(Call::Close);
    allowed.take(CALLS_EACH).chain(close).collect()
}

fn record(capacity: usize, rng: &mut Rng) -> Vec<Event> {
    let (tx, rx) = bounded(capacity);
    let (clock, start) = (AtomicU32::new(0), Barrier::new(THREADS as usize));
    let timed = |call: Call| {
        let began = clock.fetch_add(1, SeqCst);
        let reply = call.make(&tx, &rx, Duration::from_micros(50));
        let during = began..clock.fetch_add(1, SeqCst);
        // A script is shorter than a time slice, so threads would seldom interleave otherwise.
        thread::yield_now();
        Event {
            call,
            reply,
            during,
        }
    };
    let play = |script: Vec<Call>| {
        start.wait();
        script.into_iter().map(timed).collect::<Vec<_>>()
    };
    thread::scope(|scope| {
        let scripts = (0..THREADS).map(|thread| script(thread, rng));
        let threads: Vec<_> = scripts.map(|script| scope.spawn(|| play(script))).collect();
        (threads.into_iter())
            .flat_map(|thread| thread.join().unwrap())
            .collect()
    })
}

#[test]
fn recorded_histories_are_linearizable() {
    watchdog(|| {
        let mut overlapping = 0;
        for seed in 0..300 {
            let mut rng = Rng::with_seed(seed);
            let capacity = rng.usize(1..=3);
            let history = record(capacity, &mut rng);
            let legal = is_linearizable(capacity, &history);
            assert!(legal, "seed {seed}, capacity {capacity}: {history:#?}");
            overlapping += usize::from(history.iter().any(|event| event.during.len() > 1));
        }
        assert!(overlapping > 0, "no two calls ever overlapped");
    });
}

#[test]
fn the_checker_rejects_bad_histories() {
    let event = |call, reply, during| Event {
        call,
        reply,
        during,
    };
    let sent = |item, during| event(Call::Send(item), Reply::Done, during);
    let got = |item, during| event(Call::Recv, Reply::Items(vec![item]), during);
    let empty = |during| event(Call::TryRecv, Reply::NotNow(vec![]), during);

    // Each bad history is beside a good one that differs in little but its timing.
    assert!(is_linearizable(
        2,
        &[sent(1, 0..3), sent(2, 1..2), got(2, 4..5)]
    ));
    assert!(
        !is_linearizable(2, &[sent(1, 0..1), sent(2, 2..3), got(2, 4..5)]),
        "reordered"
    );
    assert!(is_linearizable(1, &[sent(1, 0..3), empty(1..2)]));
    assert!(!is_linearizable(1, &[sent(1, 0..1), empty(2..3)]), "lost");
    assert!(is_linearizable(
        1,
        &[sent(1, 0..1), sent(2, 2..5), got(1, 3..4)]
    ));
    assert!(
        !is_linearizable(1, &[sent(1, 0..1), sent(2, 2..3), got(1, 4..5)]),
        "over capacity"
    );
    assert!(
        !is_linearizable(1, &[sent(1, 0..5), got(1, 1..4), got(1, 2..3)]),
        "doubled"
    );
}

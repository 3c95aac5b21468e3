//! Waiting for the last of a pool's timers, and for the last of its threads.

use std::time::Duration;

use wakeproof::Backend;
use wakeproof::generic::unbounded;

use crate::scenario::{Scenario, scenarios};
use crate::support::{Latch, Log, Rig, pool, spawn};

pub fn all() -> Vec<Scenario> {
    scenarios! {
        TimerWoken: small the_last_timer_wakes_every_drain();
        DoneWoken: large join_waits_for_workers_that_retired_long_ago(workers in [18]);
    }
}

fn the_last_timer_wakes_every_drain<B: Backend>() {
    let rig = Rig::<B>::new(pool(0, 1, 0));
    let distant = rig.schedule(Duration::MAX, || ()).unwrap();
    let waiters = [(); 2].map(|()| rig.spawn("drain", |desk| desk.drain()));
    assert!(distant.handle.cancel());
    assert_eq!(waiters.map(|waiter| waiter.join()), [Ok(()); 2]);
    distant.join();
    rig.finish_dropping(1);
}

/// So many retire that the pool hands them to a thread that joins them. The first is slow to end.
fn join_waits_for_workers_that_retired_long_ago<B: Backend>(workers: usize) {
    let (release, log) = (Latch::<B>::new(1), Log::default());
    let (retired, retirements) = unbounded::<(), B>();
    let (held, ends) = (release.clone(), log.clone());
    let builder = pool::<B>(0, 1, 0).keep_alive(Duration::ZERO);
    let builder = builder.spawn_with(move |name, body| {
        let hold = name.ends_with("-0").then(|| held.clone());
        let (retired, ends) = (retired.clone(), ends.clone());
        let thread = move || {
            body();
            retired.send(()).unwrap();
            hold.inspect(|hold| hold.wait());
            ends.note("ended");
        };
        B::spawn(name, Box::new(thread))
    });
    let pool = builder.build().unwrap();
    for _ in 0..workers {
        pool.execute(|| ()).unwrap();
        retirements.recv().unwrap();
    }
    let releaser = spawn::<B, _>("releaser", release.arriving());
    pool.join().unwrap();
    assert_eq!(log.events().len(), workers, "a thread outlived the join");
    releaser.join();
}

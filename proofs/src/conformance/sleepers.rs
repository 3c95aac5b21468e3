//! The real wait list, with crowds of sleepers: each round wakes just so many, and calls each waker.

use std::fmt::Write;
use std::pin::Pin;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Barrier};
use std::task::{Context, Poll, Wake, Waker};
use std::thread;

use wakeproof::generic::{Builder, bounded};
use wakeproof::{Job, Std};

use super::backend::{Inspected, await_asleep};

const CROWDS: [usize; 5] = [1, 2, 20, 300, 70_000];
const THREADS: usize = 300;

#[derive(Default)]
struct Flag(AtomicBool);

impl Wake for Flag {
    fn wake(self: Arc<Self>) {
        self.0.store(true, SeqCst);
    }
}

/// A future with a waker of its own.
struct Sleeper<F>(Pin<Box<F>>, Arc<Flag>);

impl<F: Future> Sleeper<F> {
    /// Polls a future, which must wait.
    fn new(future: F) -> Self {
        let mut sleeper = Sleeper(Box::pin(future), Arc::default());
        assert!(sleeper.poll().is_pending(), "it must wait");
        sleeper
    }

    fn poll(&mut self) -> Poll<F::Output> {
        self.1.0.store(false, SeqCst);
        let waker = Waker::from(self.1.clone());
        self.0.as_mut().poll(&mut Context::from_waker(&waker))
    }

    fn is_woken(&self) -> bool {
        self.1.0.load(SeqCst)
    }
}

/// After `event`, exactly the `count` oldest sleepers are woken, and each of them can go on.
fn expect_woken<F: Future>(crowd: &mut Vec<Sleeper<F>>, count: usize, event: impl FnOnce()) {
    event();
    let woken = crowd.iter().filter(|sleeper| sleeper.is_woken()).count();
    assert_eq!(woken, count, "woken, of {}", crowd.len());
    for mut sleeper in crowd.drain(..count) {
        assert!(sleeper.is_woken(), "the oldest are woken first");
        assert!(sleeper.poll().is_ready(), "a woken sleeper can go on");
    }
}

pub fn crowds_of_futures_are_woken() -> usize {
    for half in CROWDS {
        let (tx, rx) = bounded::<usize, Std>(half);
        let receivers = &mut Vec::from_iter((0..2 * half).map(|_| Sleeper::new(rx.recv_async())));
        let fill = || tx.send_many(&mut vec![0; half]).unwrap();
        expect_woken(receivers, half, fill);
        expect_woken(receivers, half, || _ = tx.close());

        // Senders wait for room, and then with offers.
        for capacity in [half, 0] {
            let (tx, rx) = bounded::<usize, Std>(capacity);
            tx.send_many(&mut vec![0; capacity]).unwrap();
            let senders =
                &mut Vec::from_iter((0..2 * half).map(|n| Sleeper::new(tx.send_async(n))));
            let take = || assert_eq!(rx.recv_many(&mut Vec::new(), half), Ok(half));
            expect_woken(senders, half, take);
            expect_woken(senders, half, || _ = rx.close());
        }
    }
    6 * CROWDS.iter().sum::<usize>()
}

/// A thread that is left asleep fails by the backend's watchdog.
pub fn crowds_of_threads_are_woken() -> usize {
    let (tx, rx) = bounded::<(), Inspected>(THREADS);
    thread::scope(|scope| {
        (0..THREADS).for_each(|_| _ = scope.spawn(|| rx.recv().unwrap()));
        await_asleep(THREADS);
        tx.send_many(&mut vec![(); THREADS]).unwrap();
    });

    let builder = Builder::<Job, Inspected>::new().threads(THREADS, THREADS);
    let pool = builder.capacity(0).build().unwrap();
    await_asleep(THREADS);
    let [started, released] = [(); 2].map(|()| Arc::new(Barrier::new(THREADS + 1)));
    for _ in 0..THREADS {
        let barriers = [started.clone(), released.clone()];
        pool.execute(move || barriers.iter().for_each(|it| _ = it.wait()))
            .unwrap();
    }
    started.wait();
    thread::scope(|scope| {
        (0..THREADS).for_each(|_| _ = scope.spawn(|| pool.execute(|| ()).unwrap_err()));
        await_asleep(THREADS);
        pool.shutdown();
        await_asleep(0);
        for _ in 0..THREADS {
            scope.spawn(|| pool.wait_idle().unwrap());
            scope.spawn(|| pool.join().unwrap());
        }
        await_asleep(2 * THREADS);
        released.wait();
    });
    5 * THREADS
}

/// If idle workers took turns, none would be idle for its keep-alive. This is no scenario, because
/// a worker that wakes spuriously may take a task out of turn.
pub fn a_trickle_goes_to_one_worker() -> usize {
    const WORKERS: usize = 8;
    let builder = Builder::<Job, Inspected>::new().threads(WORKERS, WORKERS);
    let pool = builder.build().unwrap();
    // Once they have met they are all past their start, so each can only fall asleep idle.
    let met = Arc::new(Barrier::new(WORKERS + 1));
    for met in vec![met.clone(); WORKERS] {
        pool.execute(move || _ = met.wait()).unwrap();
    }
    met.wait();
    let runners = [(); 2 * WORKERS].map(|()| {
        await_asleep(WORKERS);
        let task = pool.submit(|| thread::current().id());
        task.unwrap().join().unwrap()
    });
    assert_eq!(runners, [runners[0]; 2 * WORKERS]);
    runners.len()
}

/// A run in which one sender starves: each time that it is woken, a newcomer has taken the room.
pub fn starvation() -> String {
    let (tx, rx) = bounded::<&str, Std>(1);
    tx.send("first").unwrap();
    let mut starving = Sleeper::new(tx.send_async("starving"));
    let mut trace = "sender 1 finds the queue full, and sleeps\n".to_owned();
    for _ in 0..2 {
        let taken = rx.recv().unwrap();
        assert!(starving.is_woken());
        writeln!(trace, "the receiver takes {taken:?}, which wakes sender 1").unwrap();
        tx.try_send("newcomer").unwrap();
        assert!(starving.poll().is_pending());
        trace += "sender 2 fills the queue; sender 1 finds it full, and sleeps\n";
    }
    trace + "... and so on, for ever\n"
}

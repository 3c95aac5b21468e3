//! Lists that are swept once they are long, or shared by a whole process, lose nothing.

use std::panic;
use std::pin::pin;
use std::sync::{Arc, mpsc};
use std::task::{Context, Wake, Waker};
use std::time::Duration;

use wakeproof::generic::{Builder, Pool, after};
use wakeproof::{Job, JoinError, Std};

use super::backend::{Inspected, WATCHDOG};

/// Enough for a scope to sweep its lists twice.
const TASKS: usize = 4_000;
const ROUNDS: usize = 50;
const SOON: Duration = Duration::from_millis(1);
const DISTANT: Duration = Duration::from_secs(86_400);

fn one_worker() -> Pool<Job, Inspected> {
    let builder = Builder::new().threads(1, 1).capacity(TASKS);
    builder.on_panic(|_| ()).build().unwrap()
}

/// The scope is on the only worker, so all its tasks stay queued until it runs them itself.
pub fn a_large_scope_forgets_no_task() -> usize {
    let pool = one_worker();
    let failing = [0, TASKS / 2, TASKS - 1];
    for nth in failing {
        let client = pool.client();
        let parent = pool.submit(move || {
            client.scope(|scope| {
                for n in 0..TASKS {
                    let task = move || (n == nth).then(|| panic::resume_unwind(Box::new(())));
                    drop(scope.submit::<_, Option<()>>(task).unwrap());
                }
            })
        });
        let scoped = parent.unwrap().join().unwrap();
        assert!(matches!(scoped, Err(JoinError::Panicked(_))), "task {nth}");
    }
    failing.len() * TASKS
}

/// Each round cancels enough timers for the pool to sweep their heap.
pub fn a_repeat_outlasts_a_sweep() -> usize {
    let (pool, (ran, runs)) = (one_worker(), mpsc::channel());
    let periodic = pool.schedule_every(SOON, move || _ = ran.send(())).unwrap();
    for _ in 0..ROUNDS {
        let timers = Vec::from_iter((0..200).map(|_| pool.schedule(DISTANT, || ()).unwrap()));
        assert!(timers.iter().all(|timer| timer.cancel()));
        runs.try_iter().for_each(drop);
        runs.recv_timeout(WATCHDOG).expect("it runs again");
    }
    assert!(periodic.cancel());
    ROUNDS
}

struct Bell(mpsc::Sender<()>);

impl Wake for Bell {
    fn wake(self: Arc<Self>) {
        _ = self.0.send(());
    }
}

/// On `Std` one thread wakes the futures of all timers. Under a checker each future has its own.
pub fn a_sooner_alarm_rings_first() -> usize {
    let distant = after::<Std>(DISTANT);
    let mut waiting = pin!(distant.recv_async());
    let unheeded = &mut Context::from_waker(Waker::noop());
    assert!(waiting.as_mut().poll(unheeded).is_pending());

    let (bell, rings) = mpsc::channel();
    let waker = Waker::from(Arc::new(Bell(bell)));
    let context = &mut Context::from_waker(&waker);
    for _ in 0..ROUNDS {
        let timer = after::<Std>(SOON);
        let mut future = pin!(timer.recv_async());
        while future.as_mut().poll(context).is_pending() {
            rings.recv_timeout(WATCHDOG).expect("it is woken");
        }
    }
    ROUNDS
}

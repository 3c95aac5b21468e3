//! Workers starting and ending: growth, expiry, resizing and failed spawns.
//!
//! A keep-alive of zero expires a worker as soon as it is idle, which needs no clock. Each scenario
//! waits for its tasks before it shuts the pool down, so a stranded task shows as a deadlock.

use std::time::Duration;

use wakeproof::{Backend, BuildError, Growth, Reason, Status};

use crate::scenario::{Scenario, scenarios};
use crate::support::{Desk, Latch, Rig, SpawnFault, TICK, pool};

const GROWTHS: [Growth; 2] = [Growth::ThreadsFirst, Growth::QueueFirst];
const FAULTS: [SpawnFault; 2] = [SpawnFault::Error, SpawnFault::BodyDropped];
const AT_ONCE: Duration = Duration::ZERO;

pub fn all() -> Vec<Scenario> {
    scenarios! {
        TaskHasWorker: small expiry_against_submit(keep_alive in [AT_ONCE], capacity in 0..=1, growth in GROWTHS);
        TaskHasWorker: patient expiry_against_submit(keep_alive in [AT_ONCE], capacity in [1], growth in [Growth::ThreadsFirst]);
        TaskHasWorker: timed expiry_against_submit(keep_alive in [TICK], capacity in 0..=1, growth in [Growth::ThreadsFirst]);
        TaskHasWorker: small failed_spawn_against_submit(fault in FAULTS, max in 1..=2);
        TaskHasWorker: small failed_spawn_against_expiry();
        TaskHasWorker: small growing_staffs_the_backlog(capacity in 0..=1);
        TaskHasWorker: small shrink_against_submit();

        ThreadLimits: small workers_expiring_together_leave_the_core(keep_alive in [AT_ONCE]);
        ThreadLimits: timed workers_expiring_together_leave_the_core(keep_alive in [TICK]);
        ThreadLimits: small racing_submitters_never_pass_the_maximum();
        ThreadLimits: small shrink_under_backlog();
        ThreadLimits: small shrink_against_spawn();
        ThreadLimits: small a_failed_build_leaves_no_thread(fault in FAULTS);

        ReceiversWoken: small resizing_wakes_an_idle_worker(keep_alive in [AT_ONCE], max in [2]);
        ReceiversWoken: small resizing_wakes_an_idle_worker(keep_alive in [Duration::MAX], max in [1]);
        ReceiversWoken: timed a_spawn_gives_a_sleeping_worker_a_deadline();
        ReceiversWoken: timed resizing_wakes_an_idle_worker(keep_alive in [TICK], max in [2]);
    }
}

/// Submits a task and waits for it to run.
fn run_one<B: Backend>(desk: &Desk<B>) -> Result<(), Reason> {
    let ran = Latch::<B>::new(1);
    desk.execute(ran.arriving()).map(|()| ran.wait())
}

/// The only worker expires just as the second task counts on it.
fn expiry_against_submit<B: Backend>(keep_alive: Duration, capacity: usize, growth: Growth) {
    let rig = Rig::<B>::new(pool(0, 1, capacity).keep_alive(keep_alive).growth(growth));
    run_one(&rig).unwrap();
    run_one(&rig).unwrap();
    rig.finish();
}

/// One submitter must not count on the thread that the other is failing to start.
fn failed_spawn_against_submit<B: Backend>(fault: SpawnFault, max: usize) {
    let rig = Rig::<B>::failing(pool(0, max, 2), 0, fault).unwrap();
    let rival = rig.spawn("rival", run_one);
    let results = [run_one(&rig), rival.join()];
    assert!(results.contains(&Err(Reason::NoThread)), "{results:?}");
    assert!(results.contains(&Ok(())), "{results:?}");
    rig.finish();
}

/// A task whose thread fails to start falls back on the first worker, which may have expired.
fn failed_spawn_against_expiry<B: Backend>() {
    let builder = pool(0, 2, 1).keep_alive(AT_ONCE);
    let rig = Rig::<B>::failing(builder, 1, SpawnFault::Error).unwrap();
    rig.execute(|| ()).unwrap();
    assert!(matches!(run_one(&rig), Ok(()) | Err(Reason::NoThread)));
    rig.finish();
}

/// The second task is queued, or its submitter is blocked, until the maximum is raised.
fn growing_staffs_the_backlog<B: Backend>(capacity: usize) {
    let rig = Rig::<B>::new(pool(1, 1, capacity));
    let both = Latch::<B>::new(2);
    rig.execute(both.meeting()).unwrap();
    let resizer = rig.spawn("resize", |desk| desk.resize(1, 2).unwrap());
    rig.execute(both.meeting()).unwrap();
    both.wait();
    resizer.join();
    rig.finish();
}

/// The worker that is woken for a task retires instead, and must leave the task to the other.
fn shrink_against_submit<B: Backend>() {
    let rig = Rig::<B>::new(pool(2, 2, 1));
    let resizer = rig.spawn("resize", |desk| desk.resize(1, 1).unwrap());
    run_one(&rig).unwrap();
    resizer.join();
    rig.finish();
}

/// Both workers see that there is one too many.
fn workers_expiring_together_leave_the_core<B: Backend>(keep_alive: Duration) {
    let rig = Rig::<B>::new(pool(1, 2, 0).keep_alive(keep_alive));
    let (both, one_has_gone) = (Latch::<B>::new(2), rig.exits(1));
    rig.execute(both.meeting()).unwrap();
    rig.execute(both.meeting()).unwrap();
    one_has_gone.wait();
    rig.wait_idle().unwrap();
    assert_eq!(rig.stats().threads, 1);
    rig.finish();
}

fn racing_submitters_never_pass_the_maximum<B: Backend>() {
    let rig = Rig::<B>::new(pool(0, 1, 1));
    let rival = rig.spawn("rival", |desk| desk.try_execute(|| ()));
    assert_eq!([rig.try_execute(|| ()), rival.join()], [Ok(()); 2]);
    assert_eq!(rig.stats().largest, 1);
    rig.finish();
}

/// The first worker to finish retires, even with the backlog in reach of its fast take.
fn shrink_under_backlog<B: Backend>() {
    let rig = Rig::<B>::new(pool(2, 2, 1));
    let (started, release) = (Latch::<B>::new(2), Latch::new(1));
    rig.execute(started.announcing(&release)).unwrap();
    rig.execute(started.announcing(&release)).unwrap();
    let backlog = rig.submit(rig.with(|desk| assert_eq!(desk.stats().threads, 1)));
    started.wait();
    rig.resize(1, 1).unwrap();
    release.arrive();
    assert_eq!(backlog.unwrap().join(), Status::Completed);
    rig.finish();
}

/// Once a lowered maximum is in force, no spawn that began under the old one may add a worker.
fn shrink_against_spawn<B: Backend>() {
    let rig = Rig::<B>::new(pool(1, 2, 1));
    let release = Latch::<B>::new(1);
    rig.execute(release.waiting()).unwrap();
    let submitter = rig.spawn("submitter", |desk| desk.execute(|| ()));
    rig.resize(1, 1).unwrap();
    let largest = rig.stats().largest;
    assert_eq!(submitter.join(), Ok(()));
    assert_eq!(rig.stats().largest, largest);
    release.arrive();
    rig.finish();
}

fn a_failed_build_leaves_no_thread<B: Backend>(fault: SpawnFault) {
    let built = Rig::<B>::failing(pool(2, 2, 1), 1, fault);
    assert!(matches!(built, Err(BuildError::Spawn(_))));
}

/// An idle core worker sleeps with no deadline, and must learn that it is now one too many.
fn resizing_wakes_an_idle_worker<B: Backend>(keep_alive: Duration, max: usize) {
    let rig = Rig::<B>::new(pool(2, 2, 1).keep_alive(keep_alive));
    let one_has_gone = rig.exits(1);
    rig.resize(1, max).unwrap();
    one_has_gone.wait();
    assert_eq!(rig.stats().threads, 1);
    rig.finish();
}

/// The first worker can clear the backlog and fall asleep, within the core, while the second is
/// starting. If the second then gets the long task, it is the first that must expire.
fn a_spawn_gives_a_sleeping_worker_a_deadline<B: Backend>() {
    let rig = Rig::<B>::new(pool(1, 1, 1).keep_alive(TICK));
    let (one_has_gone, release) = (rig.exits(1), Latch::<B>::new(1));
    (0..2).for_each(|_| rig.execute(|| ()).unwrap());
    rig.resize(1, 2).unwrap();
    rig.execute(release.waiting()).unwrap();
    if rig.stats().largest == 2 {
        one_has_gone.wait();
    }
    release.arrive();
    rig.finish();
}

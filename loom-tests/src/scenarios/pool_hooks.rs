//! The hooks that a pool calls on its workers.

use wakeproof::Backend;

use crate::scenario::{Scenario, scenarios};
use crate::support::{Latch, Log, Rig, deliberate_panic, pool};

pub fn all() -> Vec<Scenario> {
    scenarios! {
        TaskHasWorker: small start_hooks_run_side_by_side_and_hold_no_submitter_up();
        DoneWoken: small workers_tear_down_side_by_side();
        IdleWoken: small wait_idle_waits_for_the_hook_of_each_task();
    }
}

fn start_hooks_run_side_by_side_and_hold_no_submitter_up<B: Backend>() {
    let all = Latch::<B>::new(3);
    let hooks = all.clone();
    let rig = Rig::<B>::new(pool(1, 2, 0).on_thread_start(move || hooks.meeting()()));
    (0..2).for_each(|_| rig.execute(|| ()).unwrap());
    all.arrive();
    rig.finish();
}

fn workers_tear_down_side_by_side<B: Backend>() {
    let both = Latch::<B>::new(2);
    Rig::<B>::new(pool(2, 2, 0).on_thread_stop(move || both.meeting()())).finish();
}

fn wait_idle_waits_for_the_hook_of_each_task<B: Backend>() {
    let log = Log::default();
    let hook = log.clone();
    let rig = Rig::<B>::new(pool(1, 1, 1).on_task_end(move |_| {
        hook.note("hook");
        deliberate_panic();
    }));
    (0..2).for_each(|_| rig.execute(log.noting("task")).unwrap());
    rig.wait_idle().unwrap();
    assert_eq!(log.events(), ["task", "hook", "task", "hook"]);
    rig.finish();
}

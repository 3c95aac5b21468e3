//! Tasks that submit to their own pool, and wait for what they submit.

use wakeproof::{Backend, OnFull, Reason, Status};

use crate::scenario::{Scenario, scenarios};
use crate::support::{Log, Rig, pool};

pub fn all() -> Vec<Scenario> {
    scenarios! {
        CapacityBound: small subtasks_pass_the_capacity_and_run_after_their_parent(capacity in 0..=1);
        CapacityBound: small an_outsider_waits_while_subtasks_hold_the_pool_above_its_limit();
        CapacityBound: small a_set_on_a_worker_holds_no_more_members_than_fit();

        OneFate: small caller_runs_queues_when_the_stack_is_used_up();
        HandleWoken: small a_join_moves_to_a_new_thread_when_the_stack_is_used_up();
        HandleWoken: small invoke_any_runs_its_member_though_the_pool_is_not_full();
    }
}

fn subtasks_pass_the_capacity_and_run_after_their_parent<B: Backend>(capacity: usize) {
    let (rig, log) = (Rig::<B>::new(pool(1, 1, capacity)), Log::default());
    let notes = log.clone();
    let parent = rig.with(move |desk| {
        (0..2).for_each(|_| desk.execute(notes.noting("child")).unwrap());
        assert_eq!(desk.try_execute(|| ()), Err(Reason::Full));
        notes.note("parent");
    });
    rig.execute(parent).unwrap();
    rig.execute(|| ()).unwrap();
    rig.wait_idle().unwrap();
    rig.finish();
    assert_eq!(log.events(), ["parent", "child", "child"]);
}

/// The parent's end frees a place, but the pool is still at its limit until the child's.
fn an_outsider_waits_while_subtasks_hold_the_pool_above_its_limit<B: Backend>() {
    let (rig, log) = (Rig::<B>::new(pool(1, 1, 0)), Log::default());
    let child = log.noting("child");
    rig.execute(rig.with(|desk| desk.execute(child).unwrap()))
        .unwrap();
    rig.execute(|| ()).unwrap();
    assert_eq!(log.events(), ["child"]);
    rig.finish();
}

fn a_set_on_a_worker_holds_no_more_members_than_fit<B: Backend>() {
    let rig = Rig::<B>::new(pool(2, 2, 0));
    let parent = rig.with(|desk| {
        let members = (0..3).map(|n| {
            assert!(desk.stats().queued <= 1);
            desk.returning(n)
        });
        assert!(
            desk.invoke_all(members)
                .into_iter()
                .map(Result::unwrap)
                .eq(0..3)
        );
    });
    assert_eq!(rig.submit(parent).unwrap().join(), Status::Completed);
    rig.finish();
}

/// The rig's factory chooses the real stacks, so a size of 0 only leaves no budget for nesting.
fn caller_runs_queues_when_the_stack_is_used_up<B: Backend>() {
    let rig = Rig::<B>::new(pool(1, 1, 0).on_full(OnFull::CallerRuns).stack_size(0));
    let log = Log::default();
    let (child, parent) = (log.noting("child"), log.noting("parent"));
    rig.execute(rig.with(|desk| (desk.execute(child).unwrap(), parent()).1))
        .unwrap();
    rig.finish();
    assert_eq!(log.events(), ["parent", "child"]);
}

/// The new thread counts as a worker, and `join` waits for it too.
fn a_join_moves_to_a_new_thread_when_the_stack_is_used_up<B: Backend>() {
    let rig = Rig::<B>::new(pool(1, 1, 0).stack_size(0));
    let relief_and_worker = rig.exits(2);
    let child = rig.with(|desk| desk.execute(|| ()).unwrap());
    let parent = rig.with(|desk| assert_eq!(desk.submit(child).unwrap().join(), Status::Completed));
    rig.execute(parent).unwrap();
    rig.finish();
    relief_and_worker.wait();
}

/// No idle worker will come for the member, so the caller must see a backlog.
fn invoke_any_runs_its_member_though_the_pool_is_not_full<B: Backend>() {
    let rig = Rig::<B>::new(pool(1, 1, 4));
    let parent = rig.with(|desk| {
        assert_eq!(desk.invoke_any([desk.returning(Some(1))]).unwrap(), Some(1));
    });
    assert_eq!(rig.submit(parent).unwrap().join(), Status::Completed);
    rig.finish();
}

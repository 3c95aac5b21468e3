//! The liveness search finds what is there, and passes the shipped protocol.

use proofs::liveness::{self, Setup, textbook};
use wakeproof::protocol::{Growth, Limits, Outlet, State, Wakes};

const ELASTIC: Limits<u64> = Limits {
    capacity: 1,
    core: 0,
    max: 2,
    growth: Growth::QueueFirst,
};

fn expect_pass(setup: Setup) {
    setup.check().unwrap_or_else(|report| panic!("{report}"));
}

#[test]
fn small_queues_keep_their_promises() {
    expect_pass(Setup::queue(2, 2, 2));
    expect_pass(Setup::queue(1, 2, 0).with_try_sender());
}

#[test]
fn small_pools_keep_their_promises() {
    expect_pass(Setup::pool(1, ELASTIC).with_subtasks(1));
    expect_pass(Setup::pool(1, ELASTIC).with_resize(1, 1));
}

#[test]
fn the_published_deadlocks_are_reproduced() {
    assert_eq!(textbook::reproduce_published_results(), Ok(8 * 8 * 8));
}

#[test]
fn work_that_nobody_takes_is_a_stall() {
    let report = Setup::queue(1, 0, 1).check().unwrap_err();
    assert!(report.contains("WorkIsTaken fails"), "{report}");
}

#[test]
fn a_lost_notify_is_reported_with_the_way_there() {
    fn forgets_senders(state: &mut State<u64>, outlet: &mut Outlet<u64>) -> Wakes<u64> {
        let senders = 0;
        Wakes {
            senders,
            ..state.settle(outlet)
        }
    }
    let mut setup = Setup::queue(1, 1, 1);
    setup.settle = forgets_senders;
    let report = setup.check().unwrap_err();
    assert!(report.contains("Sender: finds it full"), "{report}");
    assert!(report.contains("Broken: SendersWoken"), "{report}");
}

#[test]
fn a_sender_with_no_rival_is_served() {
    assert!(liveness::starvation(1, 2).unwrap().is_none());
}

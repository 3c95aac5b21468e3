//! The proof's steps and checks on plain numbers, in seeded random order. This shows that every
//! step can be reached from a new monitor, and it rejects most faults in a few milliseconds.

use std::collections::BTreeSet;

use wakeproof::invariant::{self, World};
use wakeproof::protocol::{Growth, Limits};

use super::steps::{self, Argument, Case, Shape, Subject};
use crate::machine::{self, Frame, Stop};

const WALKS: u64 = 400;
const LENGTH: usize = 120;

impl Argument for u64 {
    fn any(_: &str) -> u64 {
        Self::one_of("", &[0, 0, 1, 1, 1, 2, 3, 5])
    }

    fn one_of<T: Copy>(_: &str, options: &[T]) -> T {
        options[fastrand::usize(..options.len())]
    }
}

fn step(world: World<u64>, case: &Case<u64>) -> Result<World<u64>, Stop> {
    let mut frame = Frame::new(world);
    (case.run)(&mut frame)?;
    if case.shape == Shape::Section {
        frame.settle(machine::shipped)?;
    }
    frame.release();
    invariant::check(&frame.world)?;
    Ok(frame.world)
}

fn walk(subject: Subject) {
    let cases = steps::cases(subject);
    let mut untaken = BTreeSet::from_iter(cases.iter().map(|case| case.name));
    let (start, others) = cases.split_first().unwrap();
    for seed in 0..WALKS {
        fastrand::seed(seed);
        // Each walk leaves some steps out, or nearly all would soon be closed.
        let mut allowed = Vec::from_iter(others.iter().filter(|_| fastrand::u8(..3) > 0));
        allowed.retain(|case| seed % 2 == 0 || !["close", "abort"].contains(&case.name));
        let mut world = None;
        for _ in 0..LENGTH {
            let case = world.map_or(start, |_| u64::one_of("", &allowed));
            match step(world.unwrap_or_else(any_world), case) {
                Ok(next) => {
                    untaken.remove(case.name);
                    world = Some(next);
                }
                Err(Stop::Disabled) => {}
                Err(Stop::Broken(broken)) => panic!("{broken}, by {} from {world:?}", case.name),
            }
        }
    }
    assert!(untaken.is_empty(), "never taken: {untaken:?}");
}

/// What the first step replaces.
fn any_world() -> World<u64> {
    World::new(Limits {
        capacity: 0,
        core: 0,
        max: 0,
        growth: Growth::default(),
    })
}

#[test]
fn random_steps_of_a_queue_keep_every_claim() {
    walk(Subject::Queue);
}

#[test]
fn random_steps_of_a_pool_keep_every_claim() {
    walk(Subject::Pool);
}

//! The proof's steps and checks on plain numbers, in seeded random order. This shows that every
//! step and every kind of call can be reached from a new monitor, and it rejects most faults in a
//! few milliseconds.

use std::collections::BTreeSet;

use wakeproof::invariant::{self, World};
use wakeproof::protocol::{Growth, Limits};

use super::steps::{self, Action, Argument, Shape, Subject};
use crate::machine::{self, Call, Frame, PoolCall, QueueCall, Step, Stop};

const WALKS: u64 = 3000;
const LENGTH: usize = 120;

impl Argument for u64 {
    fn any(_: &str) -> u64 {
        Self::one_of("", &[0, 0, 1, 1, 1, 2, 3, 5])
    }

    fn one_of<T: Copy>(_: &str, options: &[T]) -> T {
        options[fastrand::usize(..options.len())]
    }
}

/// The names of an enum's variants, and a function that names a value's. The match is exhaustive,
/// so the list cannot leave one out.
macro_rules! variants {
    ($names:ident, $name_of:ident, $type:ident: $($variant:ident)*) => {
        const $names: &[&str] = &[$(stringify!($variant)),*];

        fn $name_of(value: $type<u64>) -> &'static str {
            match value {
                $($type::$variant { .. } => stringify!($variant),)*
            }
        }
    };
}

variants!(STEPS, step_name, Step: FastPut FastTake Section Notify Wake);
variants!(QUEUE_CALLS, queue_call_name, QueueCall:
    Send ForceSend AwaitOffer Receive ReceiveMany SetCapacity Close Abort Look);
variants!(POOL_CALLS, pool_call_name, PoolCall:
    Submit Displace Remove Grow BeginSpawn TopUp EndSpawn BeginHelper EndHelper Arrive Finish Seek
    Resize SetCapacity ShutDown Abort WaitIdle Join Look);

/// The variants that `action` is made of.
fn variants_in(action: Action<u64>) -> Vec<&'static str> {
    match action {
        Action::Start(_) | Action::Rest => Vec::new(),
        Action::Step(step @ Step::Section { call, .. }) => match call {
            Call::Queue(call) => vec![step_name(step), queue_call_name(call)],
            Call::Pool(call) => vec![step_name(step), pool_call_name(call)],
        },
        Action::Step(step) => vec![step_name(step)],
    }
}

fn step(world: World<u64>, shape: Shape, action: Action<u64>) -> Result<World<u64>, Stop> {
    let mut frame = Frame::new(world);
    action.run(&mut frame)?;
    if shape == Shape::Section {
        frame.settle(machine::shipped)?;
    }
    frame.release();
    invariant::check(&frame.world)?;
    Ok(frame.world)
}

fn walk(subject: Subject, calls: &[&'static str]) {
    let cases = steps::cases(subject);
    let mut untaken = BTreeSet::from_iter(cases.iter().map(|case| case.name));
    untaken.extend(STEPS.iter().chain(calls));
    let (start, others) = cases.split_first().unwrap();
    for seed in 0..WALKS {
        fastrand::seed(seed);
        // Each walk leaves some steps out, or nearly all would soon be closed.
        let mut allowed = Vec::from_iter(others.iter().filter(|_| fastrand::u8(..3) > 0));
        allowed.retain(|case| seed % 2 == 0 || !["close", "abort"].contains(&case.name));
        let mut world = None;
        for _ in 0..LENGTH {
            let case = world.map_or(start, |_| u64::one_of("", &allowed));
            let action = case.action();
            match step(world.unwrap_or_else(any_world), case.shape, action) {
                Ok(next) => {
                    for name in variants_in(action).into_iter().chain([case.name]) {
                        untaken.remove(name);
                    }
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
    walk(Subject::Queue, QUEUE_CALLS);
}

#[test]
fn random_steps_of_a_pool_keep_every_claim() {
    walk(Subject::Pool, POOL_CALLS);
}

//! Tasks that borrow from the stack: wakeproof's `scope` beside rayon's.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::pool::with_results;
use super::pools::Executor;
use super::task::{Tally, answer, blocks};
use super::{Contender, Runner, Sample, Shape, Workload};

/// How a program uses its scopes. Each task writes one answer into the caller's buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ScopeWork {
    /// The body starts [`LARGE`] tasks.
    Flat,
    /// The body starts [`SMALL`] tasks.
    Small,
    /// The body starts one task, and each task two more, [`LARGE`] in all.
    Tree,
}

pub const LARGE: usize = 4096;
pub const SMALL: usize = 8;

pub fn runner(contender: Contender) -> Option<Runner> {
    match contender {
        Contender::Wakeproof => Some(ours),
        Contender::Rayon => Some(rayons),
        _ => None,
    }
}

/// Times `fill`, which must replace each number in a buffer with its answer.
fn time(work: ScopeWork, shape: &Shape, items: u64, fill: impl Fn(&mut [u64]) + Sync) -> Sample {
    with_results(shape, items, &|share: Range<u64>| {
        let (mut tally, mut buffer) = (Tally::default(), Vec::new());
        for block in blocks(
            share,
            if work == ScopeWork::Small {
                SMALL
            } else {
                LARGE
            },
        ) {
            // Inverted, so that a task that did not run spoils the sum.
            buffer.extend(block.map(|number| !number));
            fill(&mut buffer);
            tally.merge(buffer.drain(..).collect());
        }
        tally
    })
}

fn work_of(workload: Workload) -> ScopeWork {
    let Workload::Scope(work) = workload else {
        unreachable!("only a scope's cell has this runner")
    };
    work
}

/// Answers the first number, and gives the halves of the rest that are not empty.
#[inline]
fn split(slots: &mut [u64]) -> impl Iterator<Item = &mut [u64]> {
    let (first, rest) = slots.split_first_mut().expect("a task has a number");
    *first = answer(!*first);
    let halves = <[_; 2]>::from(rest.split_at_mut(rest.len() / 2));
    halves.into_iter().filter(|half| !half.is_empty())
}

fn ours(workload: Workload, shape: &Shape, items: u64) -> Sample {
    fn tree<'s>(scope: &'s wakeproof::Scope<'s, '_>, slots: &'s mut [u64]) {
        let started = scope.execute(move || split(slots).for_each(|half| tree(scope, half)));
        started.expect("the pool accepts");
    }
    let (work, pool) = (work_of(workload), wakeproof::Pool::started(shape));
    time(work, shape, items, |slots| {
        let scoped = pool.scope(|scope| match work {
            ScopeWork::Tree => tree(scope, slots),
            _ => slots.iter_mut().for_each(|slot| {
                (scope.execute(|| *slot = answer(!*slot))).expect("the pool accepts");
            }),
        });
        scoped.expect("the tasks run");
    })
}

fn rayons(workload: Workload, shape: &Shape, items: u64) -> Sample {
    fn tree<'s>(scope: &rayon::Scope<'s>, slots: &'s mut [u64]) {
        scope.spawn(|scope| split(slots).for_each(|half| tree(scope, half)));
    }
    let (work, pool) = (work_of(workload), rayon::ThreadPool::started(shape));
    time(work, shape, items, |slots| {
        pool.scope(|scope| match work {
            ScopeWork::Tree => tree(scope, slots),
            _ => (slots.iter_mut()).for_each(|slot| scope.spawn(|_| *slot = answer(!*slot))),
        });
    })
}

//! Programs that do not recurse, and so must not overflow a stack. An overflow aborts the process.

use crate::support::*;
use std::hint::black_box;
use std::ops::ControlFlow;
use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::task::{Context, Waker};
use std::time::Duration;
use std::{io, thread};
use wakeproof::{Builder, Client, Handle, OnFull, Pool, Repeat, Request};

/// Submits tasks that each join the one before, and joins the last.
fn join_a_chain(pool: Client, length: u32) -> u32 {
    let link = |last: Handle<u32>, _| pool.submit(move || last.join().unwrap() + 1).unwrap();
    let last = (0..length).fold(pool.submit(|| 0).unwrap(), link);
    last.join().unwrap()
}

#[test]
fn a_task_joins_the_end_of_a_long_chain() {
    alone(|| {
        let pool = Pool::fixed(1).unwrap();
        assert_eq!(on_worker(&pool, |pool| join_a_chain(pool, 20_000)), 20_000);
    });
}

/// One factory has small stacks, and the other starts no thread but the worker.
#[test]
fn a_long_chain_ends_whatever_the_factory() {
    alone(|| {
        for fails in [false, true] {
            let has_started = AtomicBool::new(false);
            let builder = Pool::builder().threads(1, 1).spawn_with(move |_, body| {
                if has_started.swap(true, SeqCst) && fails {
                    return Err(io::Error::other("no more threads"));
                }
                thread::Builder::new().stack_size(256 << 10).spawn(body)
            });
            let pool = builder.build().unwrap();
            assert_eq!(
                on_worker(&pool, |pool| join_a_chain(pool, 100_000)),
                100_000
            );
        }
    });
}

#[test]
fn a_long_chain_ends_on_a_small_stack() {
    alone(|| {
        let builder = Pool::builder().threads(1, 1).stack_size(128 << 10);
        let pool = builder.build().unwrap();
        assert_eq!(on_worker(&pool, |pool| join_a_chain(pool, 50_000)), 50_000);
    });
}

#[test]
fn a_long_chain_of_caller_runs_ends() {
    fn step(pool: Client, done: Gate, left: u32) {
        let next = pool.clone();
        match left {
            0 => done.open(),
            _ => pool.execute(move || step(next, done, left - 1)).unwrap(),
        }
    }
    alone(|| {
        let (pool, done) = (single(0, OnFull::CallerRuns), Gate::new());
        step(pool.client(), done.clone(), 100_000);
        done.pass();
    });
}

/// A debug build copies a value at each call that it passes through.
const LARGE: usize = 64 << 10;

#[derive(Clone, Copy)]
struct Block([u8; LARGE]);

static BLOCK: Block = Block([1; LARGE]);

impl Request for Block {
    fn execute(self) {
        assert_eq!(self.0[LARGE - 1], 1);
    }
}

/// A task that holds a block, and returns it.
fn carrier() -> impl Fn() -> Block + Send + Sync {
    let block = BLOCK;
    move || *black_box(&block)
}

/// A task that holds a block.
fn holder() -> impl Fn() + Send + Sync {
    let block = BLOCK;
    move || assert_eq!(black_box(&block).0[0], 1)
}

fn finish_at_once<F: Future>(future: F) {
    assert!(
        pin!(future)
            .poll(&mut Context::from_waker(Waker::noop()))
            .is_ready()
    );
}

/// Each call is a test, and is made from outside the pool and from inside.
macro_rules! carry_a_block {
    ($($name:ident: |$pool:ident| $call:expr;)*) => {$(
        #[test]
        fn $name() {
            alone(|| {
                let (pool, call) = (Pool::fixed(1).unwrap(), |$pool: Client| _ = $call);
                call(pool.client());
                on_worker(&pool, call);
                pool.drain().unwrap();
                assert_eq!(pool.stats().panicked, 0);
            });
        }
    )*};
}

mod large_values_pass_through {
    use super::*;

    carry_a_block! {
        a_thread: |_pool| thread::spawn(carrier()).join().unwrap().execute();
        execute: |pool| pool.task().priority(1).execute(holder()).unwrap();
        submit: |pool| pool.submit(carrier()).unwrap().join().unwrap().execute();
        submit_async: |pool| finish_at_once(pool.submit_async(carrier()));
        execute_async: |pool| finish_at_once(pool.execute_async(holder()));
        schedule: |pool| pool.schedule(Duration::ZERO, carrier()).unwrap().join().unwrap().execute();
        schedule_every: |pool| pool.schedule_every(HOUR, holder()).unwrap().cancel();
        repeat: |pool| {
            let carry = carrier();
            let once = move || ControlFlow::Break(carry());
            pool.task().repeat(Repeat::Rate(HOUR), once).unwrap().join().unwrap().execute();
        };
        invoke_all: |pool| pool.invoke_all([carrier()]).remove(0).unwrap().execute();
        invoke_any: |pool| {
            let carry = carrier();
            pool.invoke_any([move || Some(carry())]).unwrap().unwrap().execute();
        };
        map: |pool| pool.map((0..1).map(|_| BLOCK), 1, |block| block).next().unwrap().unwrap().execute();
        task_set: |pool| {
            let mut set = pool.task_set();
            set.submit(carrier()).unwrap();
            set.join_next().unwrap().unwrap().execute();
        };
        scope: |pool| pool.scope(|scope| {
            scope.execute(holder()).unwrap();
            scope.submit(carrier()).unwrap().join().unwrap().execute();
        }).unwrap();
        a_refusal: |_pool| {
            let closed = Pool::cached().unwrap().client();
            closed.submit(carrier()).err().unwrap().into_inner()().execute();
        };
        send: |_pool| {
            let pool = Builder::new().threads(0, 1).capacity(1).build().unwrap();
            (0..20).for_each(|n| pool.task().priority(n % 2).send(BLOCK).unwrap());
            finish_at_once(Builder::new().build().unwrap().send_async(BLOCK));
        };
        each_policy: |_pool| {
            let custom = OnFull::Custom(Box::new(Block::execute));
            for policy in [OnFull::Reject, OnFull::CallerRuns, OnFull::DiscardOldest, custom] {
                let gate = Gate::new();
                let held = gate.clone();
                let builder = Builder::new().threads(1, 1).capacity(1).on_full(policy);
                let pool = builder.on_thread_start(move || held.pass()).build().unwrap();
                (0..4).for_each(|_| drop(pool.send(BLOCK)));
                assert_eq!(pool.shutdown_now().len(), 2);
                gate.open();
            }
        };
    }
}

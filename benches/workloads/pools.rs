//! wakeproof's pool and its peers behind one interface.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Arc, Barrier};
use std::thread::{self, JoinHandle};

use crossfire::oneshot::{RxOneshot, oneshot};
use rayon::prelude::*;
use wakeproof::Request;

use super::channels::Channel;
use super::task::{Tally, answer, blocks, halves};
use super::{IN_FLIGHT, Shape};

/// A pool of a fixed size that runs closures, and stops when dropped.
pub trait Executor: Sized + Sync + 'static {
    /// Only bounded pools heed the capacity.
    fn new(shape: &Shape) -> Self;
    fn execute(&self, task: impl FnOnce() + Send + 'static);

    /// A pool whose workers have all run, so that none is still starting.
    fn started(shape: &Shape) -> Self {
        let pool = Self::new(shape);
        pool.hold_workers(shape).wait();
        pool
    }

    /// Keeps every worker busy until the caller waits at the barrier.
    fn hold_workers(&self, shape: &Shape) -> Arc<Barrier> {
        let barrier = Arc::new(Barrier::new(shape.receivers + 1));
        for _ in 0..shape.receivers {
            let barrier = Arc::clone(&barrier);
            self.execute(move || _ = barrier.wait());
        }
        barrier
    }
}

/// A pool that gives results back. Each task is [`answer`].
pub trait Submitter: Executor {
    type Handle;

    fn submit(&self, number: u64) -> Self::Handle;
    fn join(&self, handle: Self::Handle) -> u64;

    /// Keeps `window` tasks in flight, and joins the oldest.
    fn pipeline(&self, numbers: Range<u64>, window: usize) -> Tally {
        let mut tally = Tally::default();
        let mut handles = VecDeque::with_capacity(window);
        for number in numbers {
            if handles.len() == window {
                tally.add(self.join(handles.pop_front().expect("a full window")));
            }
            handles.push_back(self.submit(number));
        }
        handles
            .into_iter()
            .for_each(|handle| tally.add(self.join(handle)));
        tally
    }

    fn map(&self, numbers: Range<u64>) -> Tally {
        self.pipeline(numbers, IN_FLIGHT)
    }

    /// Takes at most [`IN_FLIGHT`] numbers.
    fn invoke_all(&self, numbers: Range<u64>) -> Tally {
        self.pipeline(numbers, IN_FLIGHT)
    }
}

/// A pool in which a task can wait for its subtasks without deadlock.
pub trait ForkJoin: Executor {
    /// The sum of the answers, with one task for each number.
    fn sum(&'static self, numbers: Range<u64>) -> u64;
}

/// For pools with no handles of their own: a one-shot channel costs one allocation and no lock.
macro_rules! results_by_oneshot {
    () => {
        type Handle = RxOneshot<u64>;

        #[inline]
        fn submit(&self, number: u64) -> Self::Handle {
            let (sender, receiver) = oneshot();
            self.execute(move || sender.send(answer(number)));
            receiver
        }

        #[inline]
        fn join(&self, handle: Self::Handle) -> u64 {
            handle.recv().expect("the task runs")
        }
    };
}

/// wakeproof's pool, with every setting but its size at the default.
pub fn build<R: Request>(shape: &Shape) -> wakeproof::Pool<R> {
    let builder = wakeproof::Builder::new().threads(shape.receivers, shape.receivers);
    builder
        .capacity(shape.capacity)
        .build()
        .expect("the pool starts")
}

impl Executor for wakeproof::Pool {
    fn new(shape: &Shape) -> Self {
        build(shape)
    }

    #[inline]
    fn execute(&self, task: impl FnOnce() + Send + 'static) {
        wakeproof::Client::execute(self, task).expect("the pool accepts");
    }
}

impl Submitter for wakeproof::Pool {
    type Handle = wakeproof::Handle<u64>;

    #[inline]
    fn submit(&self, number: u64) -> Self::Handle {
        wakeproof::Client::submit(self, move || answer(number)).expect("the pool accepts")
    }

    #[inline]
    fn join(&self, handle: Self::Handle) -> u64 {
        handle.join().expect("the task runs")
    }

    fn map(&self, numbers: Range<u64>) -> Tally {
        let results = wakeproof::Client::map(self, numbers, IN_FLIGHT, answer);
        results
            .map(|result| result.expect("the task runs"))
            .collect()
    }

    fn invoke_all(&self, numbers: Range<u64>) -> Tally {
        let results =
            wakeproof::Client::invoke_all(self, numbers.map(|number| move || answer(number)));
        results
            .into_iter()
            .map(|result| result.expect("the task runs"))
            .collect()
    }
}

impl ForkJoin for wakeproof::Pool {
    fn sum(&'static self, numbers: Range<u64>) -> u64 {
        fn fork(client: &'static wakeproof::Client, numbers: Range<u64>) -> wakeproof::Handle<u64> {
            client
                .submit(move || sum(client, numbers))
                .expect("the pool accepts")
        }
        fn sum(client: &'static wakeproof::Client, numbers: Range<u64>) -> u64 {
            let Some((left, right)) = halves(&numbers) else {
                return answer(numbers.start);
            };
            let right = fork(client, right);
            sum(client, left).wrapping_add(right.join().expect("the task runs"))
        }
        fork(self, numbers).join().expect("the task runs")
    }
}

impl Executor for threadpool::ThreadPool {
    fn new(shape: &Shape) -> Self {
        threadpool::ThreadPool::new(shape.receivers)
    }

    #[inline]
    fn execute(&self, task: impl FnOnce() + Send + 'static) {
        threadpool::ThreadPool::execute(self, task);
    }
}

impl Submitter for threadpool::ThreadPool {
    results_by_oneshot!();
}

impl Executor for rayon::ThreadPool {
    fn new(shape: &Shape) -> Self {
        let builder = rayon::ThreadPoolBuilder::new().num_threads(shape.receivers);
        builder.build().expect("the pool starts")
    }

    #[inline]
    fn execute(&self, task: impl FnOnce() + Send + 'static) {
        self.spawn(task);
    }
}

impl Submitter for rayon::ThreadPool {
    results_by_oneshot!();

    /// rayon has no lazy ordered map. Large blocks give it its full speed in bounded memory.
    fn map(&self, numbers: Range<u64>) -> Tally {
        let mut tally = Tally::default();
        blocks(numbers, 1 << 16).for_each(|block| tally.merge(self.invoke_all(block)));
        tally
    }

    fn invoke_all(&self, numbers: Range<u64>) -> Tally {
        // Only a range of `usize` is an indexed iterator, which collects in place.
        let numbers = (numbers.start as usize..numbers.end as usize).into_par_iter();
        let results: Vec<u64> =
            self.install(|| numbers.map(|number| answer(number as u64)).collect());
        results.into_iter().collect()
    }
}

impl ForkJoin for rayon::ThreadPool {
    fn sum(&'static self, numbers: Range<u64>) -> u64 {
        fn sum(numbers: Range<u64>) -> u64 {
            let Some((left, right)) = halves(&numbers) else {
                return answer(numbers.start);
            };
            let (left, right) = rayon::join(|| sum(left), || sum(right));
            left.wrapping_add(right)
        }
        self.install(|| sum(numbers))
    }
}

impl Executor for tokio::runtime::Runtime {
    fn new(shape: &Shape) -> Self {
        let mut builder = tokio::runtime::Builder::new_current_thread();
        builder
            .max_blocking_threads(shape.receivers)
            .build()
            .expect("the runtime starts")
    }

    #[inline]
    fn execute(&self, task: impl FnOnce() + Send + 'static) {
        self.spawn_blocking(task);
    }
}

impl Submitter for tokio::runtime::Runtime {
    type Handle = tokio::task::JoinHandle<u64>;

    #[inline]
    fn submit(&self, number: u64) -> Self::Handle {
        self.spawn_blocking(move || answer(number))
    }

    #[inline]
    fn join(&self, handle: Self::Handle) -> u64 {
        self.handle().block_on(handle).expect("the task runs")
    }
}

/// No pool: a new thread for each task.
pub struct ThreadPerTask;

impl Executor for ThreadPerTask {
    fn new(_: &Shape) -> Self {
        ThreadPerTask
    }

    fn execute(&self, task: impl FnOnce() + Send + 'static) {
        thread::spawn(task);
    }
}

impl Submitter for ThreadPerTask {
    type Handle = JoinHandle<u64>;

    fn submit(&self, number: u64) -> Self::Handle {
        thread::spawn(move || answer(number))
    }

    fn join(&self, handle: Self::Handle) -> u64 {
        handle.join().expect("the task runs")
    }
}

/// The pool that people write by hand: threads that loop over a channel. It catches no panics.
pub struct HandMade<R: Request, C: Channel<R>> {
    // Dropped first, which ends the workers.
    sender: C::Sender,
    _workers: JoinOnDrop,
}

struct JoinOnDrop(Vec<JoinHandle<()>>);

impl Drop for JoinOnDrop {
    fn drop(&mut self) {
        self.0
            .drain(..)
            .for_each(|worker| worker.join().expect("the worker ends"));
    }
}

impl<R: Request, C: Channel<R>> HandMade<R, C> {
    pub fn spawn(shape: &Shape) -> Self {
        let (mut senders, receivers) = C::open(shape.capacity, 1, shape.receivers);
        let workers = receivers.into_iter().map(|receiver| {
            let work: Box<dyn FnOnce() + Send> = Box::new(move || {
                while let Some(request) = C::recv(&receiver) {
                    request.execute();
                }
            });
            thread::spawn(work)
        });
        HandMade {
            sender: senders.remove(0),
            _workers: JoinOnDrop(workers.collect()),
        }
    }

    #[inline]
    pub fn send(&self, request: R) {
        C::send(&self.sender, request);
    }
}

pub struct Boxed(Box<dyn FnOnce() + Send>);

impl Request for Boxed {
    #[inline]
    fn execute(self) {
        self.0();
    }
}

impl<C: Channel<Boxed, Sender: Sync>> Executor for HandMade<Boxed, C> {
    fn new(shape: &Shape) -> Self {
        Self::spawn(shape)
    }

    #[inline]
    fn execute(&self, task: impl FnOnce() + Send + 'static) {
        self.send(Boxed(Box::new(task)));
    }
}

impl<C: Channel<Boxed, Sender: Sync>> Submitter for HandMade<Boxed, C> {
    results_by_oneshot!();
}

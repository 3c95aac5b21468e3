//! Runs one execution, with a stack for each of its threads.
//!
//! The execution itself is the turn: it sits in a thread-local of the OS thread that may run.

use std::any::Any;
use std::cell::RefCell;
use std::mem::{self, ManuallyDrop};
use std::panic::{self, AssertUnwindSafe, Location};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, LazyLock};
use std::{env, thread};

use generator::{Generator, Gn};

use super::{Execution, Policy, Setup, Status, ThreadIndex, Verdict, locals, outside, threads};

/// The program under test.
pub(crate) type Body = Arc<dyn Fn() + Send + Sync>;

/// The code of one thread.
pub(super) type Job = Box<dyn FnOnce() + Send>;

/// What the threads of an execution really are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Carrier {
    /// Fast, but they share std's thread-locals.
    #[default]
    Coroutines,
    OsThreads,
}

/// As much as std gives a thread. Only the pages that are used take memory.
pub(super) static STACK_SIZE: LazyLock<usize> = LazyLock::new(|| {
    let asked = env::var("RUST_MIN_STACK").ok();
    asked.and_then(|it| it.parse().ok()).unwrap_or(2 << 20)
});

/// Room on each stack for the checker's own frames.
const HEADROOM: usize = 256 << 10;

/// How an OS thread is given the execution, and hands it back.
struct Link {
    given: Receiver<Box<Execution>>,
    back: Sender<Box<Execution>>,
}

// Neither has a destructor, so both can be used by the destructors of the program's thread-locals.
std::thread_local! {
    static RUNNING: RefCell<Option<ManuallyDrop<Box<Execution>>>> = const { RefCell::new(None) };
    static LINK: RefCell<Option<ManuallyDrop<Link>>> = const { RefCell::new(None) };
}

/// Whether the caller is inside a check.
#[inline]
pub(crate) fn is_active() -> bool {
    RUNNING.with(|running| running.try_borrow().map_or(true, |it| it.is_some()))
}

/// Changes the running execution. Panics outside a check.
#[inline]
pub(crate) fn with<R>(change: impl FnOnce(&mut Execution) -> R) -> R {
    peek(change).unwrap_or_else(|| outside::refuse())
}

/// As [`with`], but `None` outside a check, and from inside `with`.
#[inline]
pub(super) fn peek<R>(change: impl FnOnce(&mut Execution) -> R) -> Option<R> {
    RUNNING.with(|running| Some(change(running.try_borrow_mut().ok()?.as_mut()?)))
}

fn give(execution: Box<Execution>) {
    RUNNING.set(Some(ManuallyDrop::new(execution)));
}

fn take() -> Box<Execution> {
    ManuallyDrop::into_inner(RUNNING.take().expect("this thread has the turn"))
}

/// Returns when the calling thread is picked again.
pub(super) fn suspend() {
    let Some(link) = LINK.take() else {
        #[expect(
            deprecated,
            reason = "the other form needs a handle, which a primitive lacks"
        )]
        return generator::yield_with(());
    };
    drop(link.back.send(take()));
    match link.given.recv() {
        Ok(execution) => give(execution),
        // The execution is over, and unwinding from here would run the program's `Drop`s.
        Err(_) => loop {
            thread::park();
        },
    }
    LINK.set(Some(link));
}

/// Ends an OS thread's part in the execution, after the program's thread-locals are dropped.
struct LastWord;

impl Drop for LastWord {
    fn drop(&mut self) {
        threads::finish();
        let link = ManuallyDrop::into_inner(LINK.take().expect("it was set first"));
        drop(link.back.send(take()));
    }
}

fn start_os_thread(job: Job, stack_size: usize) -> Link {
    std::thread_local!(static LAST_WORD: LastWord = const { LastWord });
    let ((to_it, given), (back, from_it)) = (mpsc::channel(), mpsc::channel());
    let builder = thread::Builder::new().stack_size(stack_size + 2 * HEADROOM);
    let started = builder.spawn(move || {
        give(given.recv().expect("a thread is started to be run"));
        LINK.set(Some(ManuallyDrop::new(Link { given, back })));
        // Thread-locals are dropped in the opposite order to that of their first use.
        locals::forget_all();
        LAST_WORD.with(|_| ());
        job();
    });
    started.expect("the model checker could not start a thread");
    Link {
        given: from_it,
        back: to_it,
    }
}

struct Coroutine {
    stack_size: usize,
    generator: Generator<'static, (), ()>,
}

/// Runs executions on the calling OS thread, one after another.
pub(crate) struct Runner {
    body: Body,
    /// The last one, while none runs.
    execution: Option<Box<Execution>>,
    /// By thread. They are used again by the next execution.
    coroutines: Vec<Option<Coroutine>>,
    links: Vec<Option<Link>>,
}

impl Runner {
    pub(super) fn new(body: Body, execution: Box<Execution>) -> Self {
        Runner {
            body,
            execution: Some(execution),
            coroutines: Vec::new(),
            links: Vec::new(),
        }
    }

    /// The execution that has just been run.
    pub(crate) fn execution(&mut self) -> &mut Execution {
        self.execution.as_mut().expect("none is running")
    }

    pub(super) fn into_execution(self) -> Box<Execution> {
        self.execution.expect("none is running")
    }

    /// Runs the body once, and hands the policy back.
    pub(crate) fn run<P: Policy>(&mut self, policy: Box<P>, setup: Setup) -> Box<P> {
        let mut execution = self.execution.take().expect("none is running");
        execution.restart(policy, setup);
        let main = threads::main_job(self.body.clone());
        execution.add_thread(Some("main".into()), *STACK_SIZE, Location::caller(), main);
        execution.start_step();
        give(execution);
        while let Some((thread, stack_size, job)) = with(|execution| {
            let (current, is_over) = (execution.current, execution.is_over());
            let thread = Some(execution.me()).filter(|_| !is_over)?;
            let job = thread.job.take().map(ManuallyDrop::into_inner);
            Some((current, thread.stack_size, job))
        }) {
            match setup.carrier {
                Carrier::Coroutines => self.resume_coroutine(thread, stack_size, job),
                Carrier::OsThreads => self.resume_os_thread(thread, stack_size, job),
            }
        }
        self.abandon_the_rest();
        let execution = self.execution.insert(take());
        execution.excuse_panic();
        let policy: Box<dyn Any> = execution.policy.take().expect("it was given one");
        policy.downcast().expect("it is the one that was given")
    }

    fn resume_coroutine(&mut self, thread: ThreadIndex, stack_size: usize, job: Option<Job>) {
        let slot = slot(&mut self.coroutines, thread);
        if let Some(job) = job {
            let code = || {
                job();
                threads::finish();
            };
            match slot {
                Some(old) if old.stack_size == stack_size => old.generator.init_code(code),
                _ => {
                    // An odd number of words would have the whole stack filled in.
                    let words = ((stack_size + HEADROOM) / size_of::<usize>()) & !1;
                    let generator = Gn::new_opt(words, code);
                    *slot = Some(Coroutine {
                        stack_size,
                        generator,
                    });
                }
            }
        }
        let generator = &mut slot.as_mut().expect("it has started").generator;
        if let Err(payload) = panic::catch_unwind(AssertUnwindSafe(|| generator.resume())) {
            if payload.downcast_ref() != Some(&generator::Error::StackErr) {
                panic::resume_unwind(payload);
            }
            mem::forget(slot.take());
            with(|execution| execution.give_up(Verdict::Overflow(thread)));
        }
    }

    fn resume_os_thread(&mut self, thread: ThreadIndex, stack_size: usize, job: Option<Job>) {
        let slot = slot(&mut self.links, thread);
        if let Some(job) = job {
            *slot = Some(start_os_thread(job, stack_size));
        }
        let link = slot.as_ref().expect("it has started");
        drop(link.back.send(take()));
        give(link.given.recv().expect("a thread hands the turn back"));
    }

    /// Gets rid of the threads that have not ended, as the end of a process would: with no `Drop`.
    fn abandon_the_rest(&mut self) {
        self.links.clear();
        locals::forget_all();
        let unfinished = |it: &mut Coroutine| !it.generator.is_done();
        let left =
            Vec::from_iter((self.coroutines.iter_mut()).flat_map(|it| it.take_if(unfinished)));
        if !left.is_empty() {
            // A generator that is dropped during a panic frees its stack and does not unwind it.
            drop(panic::catch_unwind(AssertUnwindSafe(move || {
                let _left = left;
                panic::resume_unwind(Box::new(()));
            })));
        }
    }
}

impl Execution {
    /// An OS thread that has not ended with its execution stays parked until the process ends.
    pub(crate) fn left_parked(&self) -> usize {
        match self.schedule.setup.carrier {
            Carrier::Coroutines => 0,
            Carrier::OsThreads => {
                let started = self.threads.iter().filter(|it| it.job.is_none());
                started.filter(|it| it.status != Status::Finished).count()
            }
        }
    }
}

fn slot<T>(slots: &mut Vec<Option<T>>, thread: ThreadIndex) -> &mut Option<T> {
    if slots.len() <= thread {
        slots.resize_with(thread + 1, || None);
    }
    &mut slots[thread]
}

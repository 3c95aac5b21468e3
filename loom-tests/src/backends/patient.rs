//! A wrapper that turns on the kernel's look-again-before-sleeping path.

use std::io;
use std::marker::PhantomData;
use std::time::Duration;

use wakeproof::Backend;
use wakeproof::kernel::View;
use wakeproof::sync::{Guard, Local, Mutex};

/// `B` with a patience of one: a blocking call unlocks and looks once more before it sleeps, as it
/// does many times on `Std`, and a sender tries its fast path twice.
/// The pause is empty, because a yield would hide schedules from loom.
pub struct Patient<B>(PhantomData<B>);

impl<B: Backend> Backend for Patient<B> {
    type Lock = Mutex<(), B>;
    type Held<'a> = Guard<'a, (), B>;
    type Condvar = B::Condvar;
    type JoinHandle = B::JoinHandle;

    fn patience() -> u32 {
        1
    }

    fn linger(_is_ready: &dyn Fn() -> bool) -> bool {
        true
    }

    #[track_caller]
    fn new_lock() -> Self::Lock {
        Mutex::new(())
    }

    #[track_caller]
    fn acquire(lock: &Self::Lock) -> Self::Held<'_> {
        lock.lock()
    }

    #[track_caller]
    fn new_condvar() -> Self::Condvar {
        B::new_condvar()
    }

    fn wait<'a, T>(
        condvar: &Self::Condvar,
        guard: Guard<'a, T, Self>,
        timeout: Option<Duration>,
    ) -> Guard<'a, T, Self> {
        guard.while_released(|held| B::wait(condvar, held, timeout))
    }

    #[track_caller]
    fn notify_one(condvar: &Self::Condvar) {
        B::notify_one(condvar);
    }

    #[track_caller]
    fn notify_all(condvar: &Self::Condvar) {
        B::notify_all(condvar);
    }

    fn now() -> Duration {
        B::now()
    }

    #[track_caller]
    fn spawn(name: String, body: Box<dyn FnOnce() + Send>) -> io::Result<Self::JoinHandle> {
        B::spawn(name, body)
    }

    #[track_caller]
    fn join(thread: Self::JoinHandle) {
        B::join(thread);
    }

    fn panicking() -> bool {
        B::panicking()
    }

    fn cores() -> usize {
        B::cores()
    }

    fn with_local<R>(f: impl FnOnce(&Local) -> R) -> R {
        B::with_local(f)
    }

    fn inspect(view: impl FnOnce() -> View) {
        B::inspect(view);
    }
}

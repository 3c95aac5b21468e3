//! Plain loom and plain shuttle. Both copy std's signatures, so one macro serves for the two.

use std::cell::Cell;
use std::io;
use std::sync::PoisonError;
use std::time::Duration;

use wakeproof::Backend;
use wakeproof::sync::{Guard, Local};

thread_local! {
    // Both checkers run all of an execution's threads as coroutines on one OS thread.
    static SPAWNED: Cell<usize> = const { Cell::new(0) };
}

/// How many threads were spawned since the last call.
pub(crate) fn take_spawn_count() -> usize {
    SPAWNED.take()
}

macro_rules! plain_backend {
    ($(#[$doc:meta])* $name:ident, $checker:ident, stack_size: $stack_size:expr) => {
        $(#[$doc])*
        pub struct $name;

        impl Backend for $name {
            type Lock = $checker::sync::Mutex<()>;
            type Held<'a> = $checker::sync::MutexGuard<'a, ()>;
            type Condvar = $checker::sync::Condvar;
            type JoinHandle = $checker::thread::JoinHandle<()>;

            fn new_lock() -> Self::Lock {
                Self::Lock::new(())
            }

            fn acquire(lock: &Self::Lock) -> Self::Held<'_> {
                lock.lock().unwrap_or_else(PoisonError::into_inner)
            }

            fn new_condvar() -> Self::Condvar {
                Self::Condvar::new()
            }

            fn wait<'a, T>(
                condvar: &Self::Condvar,
                guard: Guard<'a, T, Self>,
                timeout: Option<Duration>,
            ) -> Guard<'a, T, Self> {
                guard.while_released(|held| {
                    if timeout == Some(Duration::ZERO) {
                        return held;
                    }
                    condvar.wait(held).unwrap_or_else(PoisonError::into_inner)
                })
            }

            fn notify_one(condvar: &Self::Condvar) {
                condvar.notify_one();
            }

            fn notify_all(condvar: &Self::Condvar) {
                condvar.notify_all();
            }

            fn now() -> Duration {
                Duration::ZERO
            }

            fn spawn(name: String, body: Box<dyn FnOnce() + Send>) -> io::Result<Self::JoinHandle> {
                SPAWNED.set(SPAWNED.get() + 1);
                let builder = $checker::thread::Builder::new();
                builder.name(name).stack_size($stack_size).spawn(body)
            }

            fn join(thread: Self::JoinHandle) {
                // Either checker fails the execution at a panic, before any join could see it.
                drop(thread.join());
            }

            fn panicking() -> bool {
                std::thread::panicking()
            }

            fn with_local<R>(f: impl FnOnce(&Local) -> R) -> R {
                $checker::thread_local!(static LOCAL: Local = Local::new());
                LOCAL.with(f)
            }
        }

        impl wakeproof::sync::Clock for $name {
            type Instant = Duration;

            fn instant() -> Duration {
                Self::now()
            }
        }
    };
}

plain_backend! {
    /// loom's primitives. Its `notify_one` always wakes the oldest waiter.
    Loom, loom, stack_size: 1 << 14 // loom counts words
}

plain_backend! {
    /// shuttle's primitives. Its `notify_one` may wake any waiter.
    Shuttle, shuttle, stack_size: 1 << 18
}

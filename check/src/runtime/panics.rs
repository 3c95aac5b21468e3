//! Which model thread is unwinding, and from what.
//!
//! std counts panics for each OS thread, and all the coroutines of an execution share one. A panic
//! hook tells us who starts to unwind; std's count falling to zero tells us that all have stopped.

use std::any::Any;
use std::cell::Cell;
use std::io::{self, Write};
use std::panic::{self, PanicHookInfo};
use std::sync::Mutex;
use std::thread;

use super::{Carrier, Event, Execution, Verdict, carrier, is_active, stop, with};
use crate::sync::unpoisoned;

#[derive(Default)]
pub(crate) struct Panics {
    pub(crate) unwinding: bool,
    /// How many the hook has seen.
    pub(super) count: usize,
    /// The latest, with its place and message.
    pub(crate) latest: Option<String>,
    /// The one before, if the latest began while that one was unwinding.
    pub(crate) interrupted: Option<String>,
    /// Whether one ended the thread.
    pub(crate) fatal: bool,
}

/// What std says to the hook just before it aborts a thread that panicked while unwinding.
const ABOUT_TO_ABORT: &str = "panic in a destructor during cleanup";

/// The payload of a panic that only tests the hook.
const HOOK_TEST: &str = "wakeproof::model is testing whether its panic hook has been replaced";

/// Keeps the panics of a search off the terminal, and leaves every other panic as it was.
///
/// A panic that a pool catches is seen only by the hook, so one that was replaced is put back.
pub(super) fn install_hook() {
    static WAS_INSTALLED: Mutex<bool> = Mutex::new(false);
    std::thread_local!(static WAS_HEARD: Cell<bool> = const { Cell::new(false) });
    let mut was_installed = unpoisoned(WAS_INSTALLED.lock());
    if std::mem::replace(&mut *was_installed, true) {
        drop(panic::catch_unwind(|| panic::panic_any(HOOK_TEST)));
        if WAS_HEARD.take() {
            return;
        }
    }
    let original = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        if message_of(info.payload()) == HOOK_TEST {
            WAS_HEARD.set(true);
        } else if carrier::peek(|execution| execution.note_panic(info)) != Some(true) {
            original(info);
        }
    }));
}

pub(super) fn message_of(payload: &(dyn Any + Send)) -> &str {
    let owned = || payload.downcast_ref::<String>().map(String::as_str);
    (payload.downcast_ref::<&str>().copied().or_else(owned)).unwrap_or("(not a string)")
}

pub(crate) fn panicking() -> bool {
    thread::panicking() && (!is_active() || with(Execution::is_unwinding))
}

/// Stands in for the payload that `join` gives to a thread that is unwinding, so in a `Drop`. If
/// that unwraps it, this is dropped by the second panic, in time to stop the abort.
struct Tripwire {
    panics: usize,
    _payload: Box<dyn Any + Send>,
}

impl Drop for Tripwire {
    fn drop(&mut self) {
        if is_active() && with(|execution| execution.panicked_since(self.panics)) {
            stop(Verdict::Abort(with(|execution| execution.current)));
        }
    }
}

/// What `join` returns for a thread that panicked with `payload`.
pub(crate) fn joined_payload(payload: Box<dyn Any + Send>) -> Box<dyn Any + Send> {
    match with(|execution| (execution.is_unwinding(), execution.me().panics.count)) {
        (true, panics) => Box::new(Tripwire {
            panics,
            _payload: payload,
        }),
        (false, _) => payload,
    }
}

impl Execution {
    /// Whether the current thread is unwinding from a panic after its first `panics`.
    pub(super) fn panicked_since(&mut self, panics: usize) -> bool {
        self.is_unwinding() && self.me().panics.count > panics
    }

    /// False if the panic is none of the program's, or is to be printed all the same.
    fn note_panic(&mut self, info: &PanicHookInfo<'_>) -> bool {
        let message = message_of(info.payload());
        let Some(thread) = self.threads.get(self.current) else {
            return false;
        };
        if message == ABOUT_TO_ABORT {
            let [first, second] = [&thread.panics.interrupted, &thread.panics.latest]
                .map(|panic| panic.as_deref().unwrap_or_default());
            // Past the test harness's capture, which the abort would lose.
            let _ = writeln!(
                io::stderr(),
                "wakeproof::model: a thread panicked{first}\nAs it unwound, a Drop panicked{second}\n\
                 Rust aborts on that. Skip the Drop's assertion if thread::panicking()."
            );
            return false;
        }
        self.log(Event::Panic, thread.life, None);
        let place = info.location().map(|it| format!(" at {it}"));
        let panics = &mut self.me().panics;
        let before = (panics.latest).replace(format!("{}: {message}", place.unwrap_or_default()));
        panics.interrupted = before.filter(|_| panics.unwinding);
        panics.unwinding = true;
        panics.count += 1;
        self.may_be_unwinding = true;
        if !self.rules.allow_panics {
            self.give_up(Verdict::Panic(self.current));
        }
        true
    }

    /// A panic has reached the root of the current thread.
    pub(super) fn note_death(&mut self, payload: &(dyn Any + Send)) {
        let message = message_of(payload);
        let panics = &mut self.me().panics;
        // `resume_unwind` bypasses the hook, and the program may have replaced it.
        if !(panics.latest.as_ref()).is_some_and(|latest| latest.ends_with(message)) {
            panics.latest = Some(format!(": {message}"));
        }
        panics.unwinding = false;
        panics.fatal = true;
    }

    /// Brings each thread's `unwinding` up to date. Runs before every switch.
    #[inline]
    pub(super) fn track_unwinding(&mut self) {
        let panicking = thread::panicking();
        if self.schedule.setup.carrier == Carrier::OsThreads {
            self.me().panics.unwinding = panicking;
        } else if !panicking && self.may_be_unwinding {
            (self.threads.iter_mut()).for_each(|thread| thread.panics.unwinding = false);
        } else if panicking && !self.threads.iter().any(|thread| thread.panics.unwinding) {
            self.me().panics.unwinding = true;
        }
        self.may_be_unwinding = panicking;
        // `resume_unwind` goes past the hook.
        if panicking && !self.rules.allow_panics {
            self.verdict.get_or_insert(Verdict::Panic(self.current));
        }
    }

    #[inline]
    pub(super) fn is_unwinding(&mut self) -> bool {
        self.track_unwinding();
        self.me().panics.unwinding
    }

    /// The thread whose panic is the cause, even if what ended the execution was a hang after it.
    pub(crate) fn culprit(&self) -> Option<usize> {
        match self.verdict {
            Some(Verdict::Panic(thread) | Verdict::Abort(thread)) => Some(thread),
            Some(Verdict::Stuck | Verdict::StepLimit | Verdict::LostWakeup(_)) => {
                self.threads[0].panics.unwinding.then_some(0)
            }
            _ => None,
        }
    }

    /// After a long timer has fired early, only a hang is a failure: the timer may be a watchdog.
    pub(super) fn excuse_panic(&mut self) {
        if let Some(thread) = self.culprit().filter(|_| self.notes.long_jump) {
            (self.excused, self.verdict) = (Some(thread), None);
        }
    }
}

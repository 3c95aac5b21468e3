//! Which model thread is unwinding, and from what.
//!
//! std counts panics for each OS thread, and all the threads of an execution share one. A panic
//! hook tells us who starts to unwind; std's count falling to zero tells us that all have stopped.

use std::any::Any;
use std::io::{self, Write};
use std::panic::{self, PanicHookInfo};
use std::sync::Once;
use std::thread;

use super::event::ROSTER;
use super::{Event, Execution, ThreadIndex, Verdict, is_active, session, with};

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
    /// Whether `join` has handed that one to another thread.
    pub(super) joined: bool,
}

/// What std says to the hook just before it aborts a thread that panicked while unwinding.
const ABOUT_TO_ABORT: &str = "panic in a destructor during cleanup";

/// Keeps the panics of a search off the terminal, and leaves every other panic as it was.
pub(crate) fn install_hook() {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| {
        let original = panic::take_hook();
        // shuttle's first run adds a hook that prints on every later panic in the process. Let that
        // happen now, and replace it.
        shuttle::check_dfs(|| (), Some(1));
        panic::set_hook(Box::new(move |info| {
            // This must never park, as `with` may: std holds the hook's lock, and the test
            // harness takes that before it exits.
            if session::peek(|execution| execution.note_panic(info)) != Some(true) {
                original(info);
            }
        }));
    });
}

pub(crate) fn message_of(payload: &(dyn Any + Send)) -> &str {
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
        if is_active() {
            with(|execution| {
                if execution.panicked_since(self.panics) {
                    execution.give_up(Verdict::Abort(execution.current));
                }
            });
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
        self.log(Event::Panic, ROSTER, None);
        let place = info.location().map(|it| format!(" at {it}"));
        let panics = &mut self.me().panics;
        let before = (panics.latest).replace(format!("{}: {message}", place.unwrap_or_default()));
        panics.interrupted = before.filter(|_| panics.unwinding);
        panics.unwinding = true;
        panics.count += 1;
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
    pub(super) fn track_unwinding(&mut self) {
        if !thread::panicking() {
            for thread in &mut self.threads {
                thread.panics.unwinding = false;
            }
        } else if !self.threads.iter().any(|thread| thread.panics.unwinding) {
            self.me().panics.unwinding = true;
        }
    }

    pub(super) fn is_unwinding(&mut self) -> bool {
        self.track_unwinding();
        self.me().panics.unwinding
    }

    /// A thread that died of a panic which no `join` has received.
    pub(crate) fn unjoined_panic(&self) -> Option<ThreadIndex> {
        (self.threads.iter()).position(|thread| thread.panics.fatal && !thread.panics.joined)
    }
}

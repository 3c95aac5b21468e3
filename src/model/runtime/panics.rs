//! Which model thread is unwinding, and from what.
//!
//! std counts panics for each OS thread, and all the threads of an execution share one. A panic
//! hook tells us who starts to unwind; std's count falling to zero tells us that all have stopped.

use std::any::Any;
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
            if session::in_program() && with(|execution| !execution.threads.is_empty()) {
                with(|execution| execution.note_panic(info));
            } else {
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

impl Execution {
    fn note_panic(&mut self, info: &PanicHookInfo<'_>) {
        let message = message_of(info.payload());
        if message == ABOUT_TO_ABORT {
            return self.give_up(Verdict::Abort(self.current));
        }
        self.log(Event::Panic, ROSTER, None);
        let place = info.location().map(|it| format!(" at {it}"));
        let panics = &mut self.me().panics;
        let before = (panics.latest).replace(format!("{}: {message}", place.unwrap_or_default()));
        panics.interrupted = before.filter(|_| panics.unwinding);
        panics.unwinding = true;
        panics.count += 1;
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

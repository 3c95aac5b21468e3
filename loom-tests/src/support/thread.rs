//! Threads that return a value, on any backend.

use std::sync::{Arc, Mutex};

use wakeproof::Backend;

/// A running thread of a scenario.
#[must_use = "a scenario joins every thread that it starts"]
pub struct Thread<T, B: Backend> {
    handle: B::JoinHandle,
    result: Arc<Mutex<Option<T>>>,
}

/// Starts a thread. Its name shows in reports.
#[track_caller]
pub fn spawn<B: Backend, T: Send + 'static>(
    name: &str,
    body: impl FnOnce() -> T + Send + 'static,
) -> Thread<T, B> {
    let result = Arc::new(Mutex::new(None));
    let slot = result.clone();
    let body = move || {
        let value = body();
        *slot.lock().unwrap() = Some(value);
    };
    let handle = B::spawn(name.to_owned(), Box::new(body)).expect("a checker can always spawn");
    Thread { handle, result }
}

impl<T, B: Backend> Thread<T, B> {
    /// Waits for the thread's value. A thread left asleep shows here, as a deadlock.
    #[track_caller]
    pub fn join(self) -> T {
        B::join(self.handle);
        let value = self.result.lock().unwrap().take();
        value.expect("the thread panicked")
    }
}

//! The order in which things happened.

use std::sync::{Arc, Mutex};

/// A shared list of events. Clones share one log.
#[derive(Clone, Default)]
pub struct Log(Arc<Mutex<Vec<&'static str>>>);

impl Log {
    pub fn note(&self, event: &'static str) {
        self.0.lock().unwrap().push(event);
    }

    /// A task that notes `event`.
    pub fn noting(&self, event: &'static str) -> impl FnOnce() + Send + use<> {
        let log = self.clone();
        move || log.note(event)
    }

    pub fn events(&self) -> Vec<&'static str> {
        self.0.lock().unwrap().clone()
    }
}

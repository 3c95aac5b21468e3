//! The documented behaviour of the public API, on real threads. One binary, to build quickly.

#[path = "../support/mod.rs"]
mod support;

mod backends;
mod edges;
mod field;
mod traits;
#[cfg(target_os = "linux")]
mod wakeups;

mod queue {
    mod calls;
    mod corners;
    mod drop_in;
    mod futures;
    mod histories;
    mod select;
    mod sequential;
}

mod pool {
    mod building;
    mod control;
    mod defaults;
    mod factory;
    mod futures;
    mod handles;
    mod hooks;
    mod panics;
    mod repeating;
    mod scope;
    mod sets;
    mod shutdown;
    mod stack;
    mod stats;
    mod submitting;
    mod task_set;
    mod timers;
    #[cfg(feature = "tracing")]
    mod trace;
}

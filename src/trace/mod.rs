//! Spans and events for the `tracing` feature. Without it, all of this compiles to nothing.

#![forbid(unsafe_code)]

#[cfg(feature = "tracing")]
mod enabled;

#[cfg(not(feature = "tracing"))]
pub(crate) use disabled::{TaskTrace, TimerTrace};
#[cfg(feature = "tracing")]
pub(crate) use enabled::{TaskTrace, TimerTrace};

#[cfg(not(feature = "tracing"))]
mod disabled {
    pub(crate) struct TaskTrace;
    pub(crate) struct TimerTrace;
    pub(crate) struct Entered;

    impl TaskTrace {
        #[inline]
        pub(crate) fn current() -> Self {
            TaskTrace
        }

        #[inline]
        pub(crate) fn enter(self) -> Entered {
            Entered
        }

        pub(crate) fn enter_in_place(self) -> Entered {
            Entered
        }
    }

    impl TimerTrace {
        pub(crate) fn current() -> Self {
            TimerTrace
        }

        pub(crate) fn enter_run(&self) -> Entered {
            Entered
        }
    }
}

/// Emits an event with the target `wakeproof`. A panic in the subscriber is contained.
macro_rules! event {
    ($level:ident, $message:literal $(, $field:ident = $value:expr)*) => {
        #[cfg(feature = "tracing")]
        $crate::kernel::contain(|| tracing::$level!(target: "wakeproof", $($field = %$value,)* $message));
    };
}

pub(crate) use event;

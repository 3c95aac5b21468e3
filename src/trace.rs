//! Spans and events for the `tracing` feature. Without it, all of this compiles to nothing.

#![forbid(unsafe_code)]

/// The span that a task was submitted in. It calls the subscriber, which is the user's code, so it
/// is neither made nor dropped under a lock.
pub(crate) struct Span(#[cfg(feature = "tracing")] tracing::Span);

impl Span {
    #[inline]
    pub(crate) fn current() -> Self {
        Span(
            #[cfg(feature = "tracing")]
            tracing::Span::current(),
        )
    }

    #[inline]
    pub(crate) fn in_scope<T>(&self, body: impl FnOnce() -> T) -> T {
        #[cfg(feature = "tracing")]
        let _entered = self.0.enter();
        body()
    }
}

/// Emits an event with the target `wakeproof`. A panic in the subscriber is contained.
macro_rules! event {
    ($level:ident, $message:literal $(, $field:ident = $value:expr)*) => {
        #[cfg(feature = "tracing")]
        $crate::panic::contain(|| tracing::$level!(target: "wakeproof", $($field = %$value,)* $message));
    };
}

pub(crate) use event;

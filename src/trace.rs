//! Spans and events for the `tracing` feature. Without it, all of this compiles to nothing.

#![forbid(unsafe_code)]

/// The span that a task was submitted in. It calls the subscriber, which is the user's code, so it
/// is neither made nor dropped under a lock.
#[derive(Clone)]
pub(crate) struct Span(#[cfg(feature = "tracing")] tracing::Span);

impl Span {
    #[inline]
    pub(crate) fn current() -> Self {
        Span(
            #[cfg(feature = "tracing")]
            tracing::Span::current(),
        )
    }

    /// Enters the span until the guard is dropped. A panic in the subscriber is contained.
    #[inline]
    pub(crate) fn enter(self) -> Entered {
        Entered(
            #[cfg(feature = "tracing")]
            (crate::panic::catch(|| self.0.entered()).map_err(crate::panic::discard)).ok(),
        )
    }
}

/// A [`Span`] that this thread is in.
pub(crate) struct Entered(#[cfg(feature = "tracing")] Option<tracing::span::EnteredSpan>);

#[cfg(feature = "tracing")]
impl Drop for Entered {
    fn drop(&mut self) {
        crate::panic::discard(self.0.take());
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

//! When a blocking call gives up.

use std::time::Duration;

use super::Backend;

/// A longer timeout, about 136 years, is too large for some clocks and means forever.
const LONGEST: Duration = Duration::from_secs(u32::MAX as u64);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Deadline {
    Never,
    /// Already over: the call tries once.
    Now,
    /// Counted from the first wait, so that a call that need not wait never reads the clock.
    After(Duration),
    /// A reading of the backend's clock.
    At(Duration),
}

/// The deadline has passed.
pub(crate) struct Expired;

impl Deadline {
    #[inline]
    pub(crate) fn after(timeout: Duration) -> Self {
        match timeout {
            Duration::ZERO => Deadline::Now,
            _ if timeout > LONGEST => Deadline::Never,
            _ => Deadline::After(timeout),
        }
    }

    /// The timeout for the next wait, where `None` is forever.
    pub(crate) fn timeout<B: Backend>(&mut self) -> Result<Option<Duration>, Expired> {
        let left = match *self {
            Deadline::Never => return Ok(None),
            Deadline::Now => return Err(Expired),
            Deadline::After(timeout) => {
                *self = Deadline::At(B::now() + timeout);
                timeout
            }
            Deadline::At(end) => end.saturating_sub(B::now()),
        };
        (!left.is_zero()).then_some(Some(left)).ok_or(Expired)
    }
}

//! Receivers with no sender: `after`, `at`, `tick` and `never`.
//!
//! Each is a queue that stays empty. A timer sits beside its queue, and needs no thread: a receiver
//! asks it for an item, and if none is due, waits on the queue for no longer than the time left. A
//! due time only moves later, so the timer has nobody to wake. The queue is there to be closed.

use std::sync::Arc;
use std::task::Waker;
use std::time::Duration;

use super::channel::Channel;
use super::{Receiver, RecvTimeoutError};
use crate::kernel::{Backend, Deadline, Mutex};
use crate::sync::{Alarm, Clock};

/// Where a queue's items come from.
pub(super) enum Source<T, B: Backend> {
    Senders,
    Nowhere,
    Timer(Box<dyn Timer<T, B>>),
}

/// A [`Schedule`], for code that does not know that `T` is an instant.
pub(super) trait Timer<T, B: Backend>: Send + Sync {
    /// The item that is due, or else the time until there is one, if there ever will be.
    fn take(&self) -> Result<T, Option<Duration>>;
    fn is_due(&self) -> bool;
    fn set_alarm(&self, delay: Duration, waker: Waker) -> Alarm<B>;
}

struct Schedule<B: Clock> {
    due: Mutex<Option<B::Instant>, B>,
    period: Option<Duration>,
}

impl<B: Clock> Timer<B::Instant, B> for Schedule<B> {
    fn take(&self) -> Result<B::Instant, Option<Duration>> {
        let mut next = self.due.lock();
        let (due, now) = (next.ok_or(None)?, B::instant());
        if now < due {
            // So long that it means forever is `None` too.
            return Err(Some(due - now).filter(|&left| Deadline::after(left) != Deadline::Never));
        }
        *next = self.period.map(|period| now + period);
        Ok(due)
    }

    fn is_due(&self) -> bool {
        self.due.lock().is_some_and(|due| due <= B::instant())
    }

    fn set_alarm(&self, delay: Duration, waker: Waker) -> Alarm<B> {
        B::alarms().set(delay, waker)
    }
}

impl<T, B: Backend> Channel<T, B> {
    #[inline]
    pub(super) fn timer(&self) -> Option<&dyn Timer<T, B>> {
        match &self.source {
            Source::Timer(timer) => Some(&**timer),
            Source::Senders | Source::Nowhere => None,
        }
    }

    /// `try_recv`, for a queue that may have a timer.
    #[inline]
    pub(super) fn try_take(&self) -> Result<T, RecvTimeoutError> {
        self.try_recv().or_else(|error| match self.timer() {
            Some(timer) if error == RecvTimeoutError::Timeout => timer.take().or(Err(error)),
            _ => Err(error),
        })
    }

    pub(super) fn has_timer_due(&self) -> bool {
        (self.timer()).is_some_and(|timer| timer.is_due() && !self.is_closed())
    }

    pub(super) fn is_never(&self) -> bool {
        matches!(self.source, Source::Nowhere)
    }
}

fn without_senders<T, B: Backend>(capacity: usize, source: Source<T, B>) -> Receiver<T, B> {
    let mut channel = Channel::new(capacity);
    channel.source = source;
    let channel = Arc::new(channel);
    Receiver { channel }
}

fn timer<B: Clock>(first: B::Instant, period: Option<Duration>) -> Receiver<B::Instant, B> {
    let due = Mutex::new(Some(first));
    without_senders(1, Source::Timer(Box::new(Schedule::<B> { due, period })))
}

/// A timer that is first due after `delay`. Adding "forever" to an instant could overflow.
fn delayed<B: Clock>(delay: Duration, period: Option<Duration>) -> Receiver<B::Instant, B> {
    match Deadline::after(delay) {
        Deadline::Never => never(),
        _ => timer(B::instant() + delay, period),
    }
}

/// [`after`](crate::after) on any backend.
///
/// ```
/// let timer = wakeproof::generic::after::<wakeproof::Std>(std::time::Duration::ZERO);
/// assert!(timer.try_recv().is_ok() && timer.try_recv().is_err());
/// ```
#[must_use]
pub fn after<B: Clock>(delay: Duration) -> Receiver<B::Instant, B> {
    delayed(delay, None)
}

/// [`at`](crate::at) on any backend.
///
/// ```
/// let now = std::time::Instant::now();
/// assert_eq!(wakeproof::generic::at::<wakeproof::Std>(now).recv(), Ok(now));
/// ```
#[must_use]
pub fn at<B: Clock>(when: B::Instant) -> Receiver<B::Instant, B> {
    timer(when, None)
}

/// [`tick`](crate::tick) on any backend.
///
/// ```
/// let ticks = wakeproof::generic::tick::<wakeproof::Std>(std::time::Duration::from_millis(1));
/// assert!(ticks.recv().unwrap() < ticks.recv().unwrap());
/// ```
#[must_use]
pub fn tick<B: Clock>(period: Duration) -> Receiver<B::Instant, B> {
    delayed(period, Some(period))
}

/// [`never`](crate::never()) on any backend.
///
/// ```
/// assert!(wakeproof::generic::never::<u8, wakeproof::Std>().try_recv().is_err());
/// ```
#[must_use]
pub fn never<T, B: Backend>() -> Receiver<T, B> {
    without_senders(0, Source::Nowhere)
}

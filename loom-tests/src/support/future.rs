//! Running a future on a thread of a scenario.

use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};

use wakeproof::Backend;

use super::Latch;

/// Polls to the end, and again only once the waker of the last poll has been called. So a lost
/// wakeup, or one sent to an older waker, shows as a deadlock.
pub fn block_on<B: Backend, F: Future>(future: F) -> F::Output {
    let mut future = pin!(future);
    loop {
        let woken = Arc::new(Woken(Latch::<B>::new(1)));
        let waker = Waker::from(woken.clone());
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(output) => return output,
            Poll::Pending => woken.0.wait(),
        }
    }
}

/// Polls a future that cannot be ready yet, with a waker that nobody heeds.
#[track_caller]
pub fn pending<F: Future + Unpin>(mut future: F) -> F {
    let polled = Pin::new(&mut future).poll(&mut Context::from_waker(Waker::noop()));
    assert!(polled.is_pending());
    future
}

struct Woken<B: Backend>(Latch<B>);

impl<B: Backend> Wake for Woken<B> {
    fn wake(self: Arc<Self>) {
        self.0.arrive();
    }
}

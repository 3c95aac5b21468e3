//! How the threads and tasks of a scenario wait for each other.

use std::sync::Arc;

use wakeproof::Backend;
use wakeproof::sync::Mutex;

/// Opens for good after a number of arrivals. Clones share one latch.
pub struct Latch<B: Backend>(Arc<(Mutex<usize, B>, B::Condvar)>);

impl<B: Backend> Latch<B> {
    #[track_caller]
    pub fn new(arrivals: usize) -> Self {
        Latch(Arc::new((Mutex::new(arrivals), B::new_condvar())))
    }

    #[track_caller]
    pub fn arrive(&self) {
        let (missing, opened) = &*self.0;
        let mut missing = missing.lock();
        *missing = missing.saturating_sub(1);
        if *missing == 0 {
            B::notify_all(opened);
        }
    }

    #[track_caller]
    pub fn wait(&self) {
        let (missing, opened) = &*self.0;
        let mut missing = missing.lock();
        while *missing > 0 {
            missing = B::wait(opened, missing, None);
        }
    }

    /// A task that arrives.
    pub fn arriving(&self) -> impl FnOnce() + Send + use<B> {
        let latch = self.clone();
        move || latch.arrive()
    }

    /// A task that holds its worker until the latch opens.
    pub fn waiting(&self) -> impl FnOnce() + Send + use<B> {
        let latch = self.clone();
        move || latch.wait()
    }

    /// A task that arrives and then waits. Such tasks end only if they all run at once.
    pub fn meeting(&self) -> impl FnOnce() + Send + use<B> {
        self.announcing(self)
    }

    /// A task that arrives here, and then holds its worker until `release` opens.
    pub fn announcing(&self, release: &Self) -> impl FnOnce() + Send + use<B> {
        let (started, release) = (self.clone(), release.clone());
        move || {
            started.arrive();
            release.wait();
        }
    }
}

impl<B: Backend> Clone for Latch<B> {
    fn clone(&self) -> Self {
        Latch(self.0.clone())
    }
}

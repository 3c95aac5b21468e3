//! What a task with a handle runs.

/// It is run by reference and dropped afterwards, never while unwinding.
pub(super) trait Work: Send + 'static {
    type Output: Send + 'static;

    /// Whether it runs again and again, so that a cancel can end it in the middle of a run.
    const PERIODIC: bool = false;

    /// Runs once. `None` means that there is more to come.
    fn run(&mut self) -> Option<Self::Output>;

    /// Asks for another run, after one has ended or was evicted. Called under the cell's lock.
    fn rearm(&mut self) -> bool {
        false
    }
}

impl<F: FnOnce() -> T + Send + 'static, T: Send + 'static> Work for Option<F> {
    type Output = T;

    #[inline]
    fn run(&mut self) -> Option<T> {
        Some(self.take()?())
    }
}

/// Whether work should be [`Boxed`].
pub(super) const fn is_bulky<W: Work>() -> bool {
    crate::job::is_bulky::<(W, W::Output)>()
}

/// Work, or its output, on the heap.
pub(super) struct Boxed<T>(pub(super) Box<T>);

impl<W: Work> Work for Boxed<W> {
    type Output = Boxed<W::Output>;

    const PERIODIC: bool = W::PERIODIC;

    fn run(&mut self) -> Option<Self::Output> {
        Some(Boxed(Box::new(self.0.run()?)))
    }

    fn rearm(&mut self) -> bool {
        self.0.rearm()
    }
}

/// An output that holds the `T` that a handle yields.
pub(super) trait Holds<T> {
    fn into_value(self) -> T;
}

impl<T> Holds<T> for T {
    #[inline]
    fn into_value(self) -> T {
        self
    }
}

impl<T> Holds<T> for Boxed<T> {
    fn into_value(self) -> T {
        *self.0
    }
}

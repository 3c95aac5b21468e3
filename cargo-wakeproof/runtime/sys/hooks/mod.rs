//! The functions that the runtime stands in for.

use super::entry::{Call, Original};
use super::turn::Turn;

/// A call from the test to a function of libc.
struct Hook<'a> {
    turn: Turn,
    call: &'a Call,
    original: &'static Original,
    /// The call's arguments, which the hook may change before it passes them on.
    arguments: [usize; 6],
}

impl Hook<'_> {
    /// Calls the function that the test asked for.
    fn pass_on(&self) -> isize {
        // SAFETY: they are the caller's arguments, or ones that a hook knows to be as good.
        unsafe { (self.original).call(self.arguments, self.call.seventh_argument) }
    }

    /// What an argument points to, unless it is null.
    ///
    /// # Safety
    ///
    /// The function must take a pointer to a `T` there.
    unsafe fn pointee<T: Copy>(&self, index: usize) -> Option<T> {
        // SAFETY: by the caller.
        unsafe { (self.arguments[index] as *const T).as_ref().copied() }
    }
}

#[inline]
fn dispatch(call: &Call, original: &'static Original, body: fn(Hook) -> isize) -> isize {
    let arguments = call.arguments;
    match Turn::enter(Some(call)) {
        Some(turn) => body(Hook {
            turn,
            call,
            original,
            arguments,
        }),
        // SAFETY: they are the caller's arguments.
        None => unsafe { original.call(arguments, call.seventh_argument) },
    }
}

/// Exports each function, and defines `find_originals`. A body takes a [`Hook`].
macro_rules! hooks {
    ($($($name:ident)|+ => $body:expr;)*) => {
        #[allow(non_upper_case_globals)]
        mod originals {
            use $crate::sys::entry::Original;
            $($(pub static $name: Original = Original::new(concat!(stringify!($name), "\0"));)+)*
        }

        pub fn find_originals() {
            $($(originals::$name.address();)+)*
        }

        $($($crate::sys::entry::export!(stringify!($name), |call| {
            super::dispatch(call, &originals::$name, $body)
        });)+)*
    };
}

mod atomics;
mod files;
mod futex;
mod process;
mod streams;
mod threads;
mod time;

/// Does once, before the server forks, what each run would otherwise have to.
pub fn prepare() {
    files::find_originals();
    futex::find_originals();
    process::prepare();
    streams::find_originals();
    threads::prepare();
    time::find_originals();
}

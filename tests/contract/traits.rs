//! The traits that the public types have. Losing one would break callers, so it breaks this build.

use std::cell::Cell;
use std::error::Error;
use std::fmt::Debug;
use std::io;
use std::marker::PhantomPinned;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::rc::Rc;
use wakeproof::*;

/// `Send`, and nothing else that can be avoided.
#[allow(dead_code)]
struct OnlySend((Cell<u8>, &'static mut u8, PhantomPinned));

impl Request for OnlySend {
    fn execute(self) {}
}

macro_rules! have {
    ([$($bounds:tt)+]: $($type:ty),+) => {
        const _: fn() = || {
            fn check<T: $($bounds)+>() {}
            $(check::<$type>();)+
        };
    };
}

/// If the type had the trait, both impls would apply and the call would be ambiguous.
macro_rules! lack {
    ($trait:path: $($type:ty),+) => {
        const _: fn() = || {
            trait Which<Marker> {
                fn pick() {}
            }
            impl<T> Which<()> for T {}
            impl<T: $trait> Which<u8> for T {}
            $(<$type as Which<_>>::pick();)+
        };
    };
}

have!([Clone + Debug + UnwindSafe + RefUnwindSafe + Unpin + Send + Sync]:
    Sender<OnlySend>, Receiver<OnlySend>, Client, Client<OnlySend>);
have!([Debug + UnwindSafe + RefUnwindSafe + Unpin + Send + Sync]:
    Pool, Pool<OnlySend>, Handle<OnlySend>);
have!([Future<Output = Result<OnlySend, JoinError>>]: Handle<OnlySend>);
have!([Debug + Default + Send + Sync]: Builder, Builder<OnlySend>, OnFull, OnFull<OnlySend>);
have!([Debug + Send + Request]: Job);
have!([Debug + Send + Sync]: Panic, Task<'static>);
have!([Debug + Send + Sync + Iterator<Item = OnlySend>]:
    Iter<'static, OnlySend>, TryIter<'static, OnlySend>, IntoIter<OnlySend>);
have!([Copy + Eq + Debug + Send + Sync]: Growth, Reason, WaitError, Status, Stats);
have!([Error]: SendError<OnlySend>, TrySendError<OnlySend>, SendTimeoutError<OnlySend>,
    Rejected<Rc<u8>>);
have!([Error + Copy + Eq + Send + Sync]: SendError<u8>, TrySendError<u8>, SendTimeoutError<u8>,
    RecvError, TryRecvError, RecvTimeoutError);
have!([Error + Send + Sync]: BuildError, WaitError, JoinError, Rejected<OnlySend>);

lack!(Clone: Pool, Handle<u8>);
lack!(Send: Sender<Rc<u8>>, Receiver<Rc<u8>>, Rejected<Rc<u8>>);
lack!(Sync: Sender<Rc<u8>>, Receiver<Rc<u8>>, Rejected<Rc<u8>>);

#[test]
fn a_spawn_error_keeps_its_cause() {
    let error = BuildError::Spawn(io::Error::other("no stack"));
    assert_eq!(error.source().unwrap().to_string(), "no stack");
}

#[test]
fn a_queue_holds_borrowed_and_unsendable_items() {
    let local = Rc::new(1);
    let (tx, rx) = bounded(1);
    tx.send(&local).unwrap();
    assert!(Rc::ptr_eq(rx.recv().unwrap(), &local));
}

//! What LLVM's thread-sanitizer pass calls in place of each atomic operation.
//!
//! Each is done for real, since threads outside the run and uninstrumented code share the memory.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64, compiler_fence, fence};

use wakeproof_explore::Access;

use crate::scheduler::{Effect, Step};
use crate::sys::entry::{Call, export};
use crate::sys::turn::Turn;

/// `operation` returns the value that it found, and what it did.
#[inline]
fn with_steps(call: &Call, access: Access, operation: impl FnOnce() -> (u64, Effect)) -> isize {
    let Some(mut turn) = Turn::enter(Some(call)) else {
        return operation().0 as isize;
    };
    turn.step(Step::Before(access));
    let (value, effect) = operation();
    turn.step(Step::After {
        address: call.arguments[0],
        value,
        effect,
    });
    value as isize
}

macro_rules! atomics {
    ($($bits:literal $atomic:ident $integer:ident;)*) => {$(
        atomics!(@one $bits $atomic $integer "load" Read |it, _, _| Ok(it.load(SeqCst)));
        atomics!(@one $bits $atomic $integer "compare_exchange_val" Write |it, old, new| {
            it.compare_exchange(old, new, SeqCst, SeqCst)
        });
        atomics!(@updates $bits $atomic $integer "store" swap "exchange" swap
            "fetch_add" fetch_add "fetch_sub" fetch_sub "fetch_and" fetch_and
            "fetch_or" fetch_or "fetch_xor" fetch_xor "fetch_nand" fetch_nand);
    )*};
    (@updates $bits:literal $atomic:ident $integer:ident $($name:literal $method:ident)*) => {$(
        atomics!(@one $bits $atomic $integer $name Write |it, value, _| Ok(it.$method(value, SeqCst)));
    )*};
    (@one $bits:literal $atomic:ident $integer:ident $name:literal $access:ident $operation:expr) => {
        export!(concat!("__tsan_atomic", $bits, "_", $name), |call| {
            let operation: fn(&$atomic, $integer, $integer) -> Result<$integer, $integer> = $operation;
            let [address, first, second, ..] = call.arguments;
            // SAFETY: the compiler passes the address of an atomic of this size.
            let atomic = unsafe { &*(address as *const $atomic) };
            with_steps(call, Access::$access(address), || {
                match operation(atomic, first as $integer, second as $integer) {
                    Ok(old) if old == atomic.load(SeqCst) => (old.into(), Effect::Unchanged),
                    Ok(old) => (old.into(), Effect::Changed),
                    Err(found) => (found.into(), Effect::Refused),
                }
            })
        });
    };
}

atomics! {
    8 AtomicU8 u8;
    16 AtomicU16 u16;
    32 AtomicU32 u32;
    64 AtomicU64 u64;
}

export!("__tsan_atomic_thread_fence", |_| {
    fence(SeqCst);
    0
});

export!("__tsan_atomic_signal_fence", |_| {
    compiler_fence(SeqCst);
    0
});

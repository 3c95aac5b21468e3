//! Starting, naming, joining and ending threads.

use std::ffi::{CStr, c_char};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::{Hook, dispatch};
use crate::protocol::{Ending, ThreadId};
use crate::scheduler::{Blocker, Step};
use crate::sys::entry::{Original, export};
use crate::sys::os::{self, EAGAIN, at, number};
use crate::sys::turn::{Gate, Turn};
use crate::sys::{server, warm_up};

/// How many times glibc goes through the destructors of a thread's keys.
const DESTRUCTOR_ROUNDS: usize = 4;

static CREATE: Original = Original::new("pthread_create\0");
static ENDING_KEY: AtomicU32 = AtomicU32::new(0);

unsafe extern "C" {
    fn pthread_key_create(key: *mut u32, destructor: extern "C" fn(usize)) -> i32;
    fn pthread_attr_getstacksize(attributes: usize, size: &mut usize) -> i32;
    fn pthread_mutex_trylock(mutex: usize) -> i32;
    safe fn pthread_setspecific(key: u32, value: usize) -> i32;
    safe fn pthread_self() -> usize;
}

export!("pthread_create", |call| {
    server::on_spawn();
    dispatch(call, &CREATE, spawn)
});

hooks! {
    pthread_join => join;
    pthread_setname_np => name;
    pthread_mutex_lock => lock_c_mutex;
}

pub fn prepare() {
    find_originals();
    CREATE.address();
    // SAFETY: it writes one key.
    unsafe { pthread_key_create(ENDING_KEY.as_ptr(), end_thread) };
}

/// What a new thread needs to know.
struct Start {
    id: ThreadId,
    gate: Gate,
    stack_size: usize,
    body: usize,
    argument: usize,
}

fn spawn(mut hook: Hook) -> isize {
    let [_, attributes, body, argument, ..] = hook.arguments;
    hook.turn.scheduler().leave_trial();
    let mut stack_size = 8 << 20;
    if attributes != 0 {
        // SAFETY: they are the caller's attributes.
        unsafe { pthread_attr_getstacksize(attributes, &mut stack_size) };
    }
    let start: &Start = Box::leak(Box::new(Start {
        id: hook.turn.next_id(),
        gate: Gate::default(),
        stack_size,
        body,
        argument,
    }));
    hook.arguments[2] = run_thread as *const () as usize;
    hook.arguments[3] = std::ptr::from_ref(start) as usize;
    let error = hook.pass_on() as i32;
    // Held-back threads pile up. A stack that cannot be had is the test's own way to see a spawn fail.
    if error == EAGAIN && stack_size < 1 << 32 {
        hook.turn.scheduler().end(Ending::OutOfThreads);
    }
    if error == 0 {
        // SAFETY: that is where it has put the handle.
        let handle = unsafe { hook.pointee(0) };
        hook.turn.admit(handle.unwrap_or(0), &start.gate);
        hook.turn.step(Step::Spawned);
    }
    error as isize
}

extern "C" fn run_thread(start: &'static Start) -> usize {
    warm_up::share_signal_stack();
    // glibc keeps its record of a thread above the stack, with the thread-locals in between.
    let top = pthread_self();
    pthread_setspecific(ENDING_KEY.load(Relaxed), 1);
    Turn::arrive(
        start.id,
        &start.gate,
        top.saturating_sub(start.stack_size)..top,
    );
    // SAFETY: that is the type of the function that `pthread_create` was given.
    let body: extern "C" fn(usize) -> usize = unsafe { std::mem::transmute(start.body) };
    body(start.argument)
}

/// A thread keeps its place in the run until the last round, as its thread-locals may use locks
/// when they are dropped.
extern "C" fn end_thread(round: usize) {
    const PR_GET_TID_ADDRESS: usize = 40;
    if round < DESTRUCTOR_ROUNDS {
        pthread_setspecific(ENDING_KEY.load(Relaxed), round + 1);
    } else if let Some(turn) = Turn::enter(None) {
        let mut leaving: Option<&'static AtomicU32> = None;
        // SAFETY: it writes the address of the word that the kernel clears when this thread is gone.
        // That is freed only by a later spawn or join, and the next thread first waits on it.
        unsafe { os::call(number::PRCTL, [PR_GET_TID_ADDRESS, at(&mut leaving)]) };
        turn.end_thread(leaving);
    }
}

fn join(mut hook: Hook) -> isize {
    let handle = hook.arguments[0];
    // libc refuses a thread that joins itself.
    if let Some(&thread) = hook.turn.run().handles.get(&handle)
        && handle != pthread_self()
    {
        hook.turn.scheduler().leave_trial();
        if !hook.turn.scheduler().has_ended(thread) {
            hook.turn.block(Blocker::Join(thread), None);
        }
    }
    hook.pass_on()
}

fn name(mut hook: Hook) -> isize {
    const KERNEL_LIMIT: usize = 15;
    if hook.arguments[0] == pthread_self() {
        // SAFETY: that is the name.
        let cut = unsafe { CStr::from_ptr(hook.arguments[1] as *const c_char) }.to_bytes();
        let whole = (cut.len() == KERNEL_LIMIT).then(|| hook.turn.stack.whole_name(cut));
        (hook.turn.scheduler()).name_thread(whole.flatten().unwrap_or(cut.to_vec()));
    }
    hook.pass_on()
}

/// A C library may read the clock or write a file, and so lose the turn, while it holds its lock.
fn lock_c_mutex(mut hook: Hook) -> isize {
    const EBUSY: i32 = 16;
    loop {
        // SAFETY: it is the caller's mutex.
        match unsafe { pthread_mutex_trylock(hook.arguments[0]) } {
            EBUSY => hook.turn.sleep(1_000),
            result => return result as isize,
        }
    }
}

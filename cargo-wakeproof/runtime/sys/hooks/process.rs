//! The process: how it ends, what it starts, and what it is told of the machine.

use std::arch::naked_asm;

use super::Hook;
use crate::protocol::Ending;
use crate::scheduler::Step;
use crate::sys::entry::{Call, Original, trampoline};
use crate::sys::turn::Turn;
use crate::sys::{Stack, os, wipe_stacks};

/// A wait for a child asks again at this interval.
const CHILD_POLL: u64 = 200_000;

static RAISE: Original = Original::new("_Unwind_RaiseException\0");

unsafe extern "C" {
    safe fn on_exit(handler: extern "C" fn(i32), argument: usize) -> i32;
}

hooks! {
    abort => |mut hook| {
        let stack = hook.turn.stack;
        (hook.turn.scheduler()).note_exit(stack, true, |thread| Ending::Aborted { thread });
        hook.pass_on()
    };
    posix_spawn | posix_spawnp => |mut hook| {
        hook.turn.scheduler().use_shared();
        let error = hook.pass_on() as i32;
        if error == 0 {
            hook.turn.scheduler().note_child();
        }
        error as isize
    };
    fork => fork;
    waitpid | wait4 => wait_for_child;
    getrandom => random_bytes;
    sched_getaffinity => count_cores;
    // Each of these can end a wait at a time that the scheduler does not know.
    alarm | setitimer | timer_create | timerfd_create | inotify_init1 | signalfd => stranger;
    kill | raise | pthread_kill => stranger;
}

pub fn prepare() {
    find_originals();
    RAISE.address();
    on_exit(exited, 0);
}

/// The last handler that `exit` runs.
extern "C" fn exited(code: i32) {
    if let Some(mut turn) = Turn::enter(None) {
        (turn.scheduler()).note_exit(Stack::EMPTY, code != 0, |thread| Ending::Exited { thread });
        os::exit(code);
    }
}

/// Notes a panic, and then jumps to the unwinder, which must find no frame of ours.
#[cfg_attr(preload, unsafe(export_name = "_Unwind_RaiseException"))]
#[unsafe(naked)]
extern "C" fn raise_exception() {
    extern "C" fn note(call: &Call) -> usize {
        if let Some(mut turn) = Turn::enter(Some(call)) {
            let stack = turn.stack;
            turn.scheduler().note_panic(stack);
        }
        RAISE.address()
    }
    naked_asm!(
        ".cfi_startproc",
        "push rdi",
        ".cfi_def_cfa_offset 16",
        "lea r11, [rip + {note}]",
        "call {trampoline}",
        "pop rdi",
        ".cfi_def_cfa_offset 8",
        "jmp rax",
        ".cfi_endproc",
        note = sym note,
        trampoline = sym trampoline,
    )
}

fn stranger(mut hook: Hook) -> isize {
    hook.turn.scheduler().note_stranger();
    hook.pass_on()
}

fn fork(mut hook: Hook) -> isize {
    hook.turn.scheduler().use_shared();
    let child = hook.pass_on() as i32;
    if child == 0 {
        // The child is not checked: it never goes back to being a thread of the run.
        wipe_stacks(false);
        std::mem::forget(hook);
    } else if child > 0 {
        hook.turn.scheduler().note_child();
    }
    child as isize
}

fn wait_for_child(mut hook: Hook) -> isize {
    const WNOHANG: usize = 1;
    let waits = hook.arguments[2] & WNOHANG == 0;
    hook.arguments[2] |= WNOHANG;
    hook.turn.scheduler().use_private();
    hook.turn.step(Step::Io);
    loop {
        match hook.pass_on() as i32 {
            0 if waits => hook.turn.sleep(CHILD_POLL),
            child @ 1.. => {
                hook.turn.scheduler().note_child_reaped();
                return child as isize;
            }
            result => return result as isize,
        }
    }
}

/// `HashMap`'s order comes from these.
pub fn random_bytes(mut hook: Hook) -> isize {
    let [start, length, ..] = hook.arguments;
    if length > 0 {
        // SAFETY: that is the buffer.
        let bytes = unsafe { std::slice::from_raw_parts_mut(start as *mut u8, length) };
        hook.turn.scheduler().fill_randomly(bytes);
    }
    length as isize
}

/// The run is held to one core, and pools must be of the same size on every machine.
fn count_cores(mut hook: Hook) -> isize {
    let ([_, size, start, ..], cores) = (hook.arguments, hook.turn.scheduler().cores());
    // SAFETY: that is the set, with a bit for each core.
    let set = unsafe { std::slice::from_raw_parts_mut(start as *mut u8, size) };
    set.fill(0);
    (0..cores.min(8 * size)).for_each(|core| set[core / 8] |= 1 << (core % 8));
    0
}

//! Changes to files, which runs that are made side by side could trip over.

use std::ffi::{CStr, OsStr, c_char};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::Hook;
use crate::scheduler::Step;
use crate::sys::entry::errno;
use crate::sys::os::EAGAIN;
use crate::sys::server::SCRATCH;

hooks! {
    open | open64 => |hook| open(hook, 0);
    openat | openat64 => |hook| open(hook, 1);
    mkdir | rmdir | unlink | mkfifo => |hook| change(hook, 0);
    rename | symlink => |hook| change(hook, 1);
    linkat => |hook| change(hook, 3);
    // std calls this inside a directory that it is about to remove with `unlinkat` of its path.
    unlinkat => |hook| match hook.arguments[0] as i32 {
        0.. => hook.pass_on(),
        _ => change(hook, 1),
    };
    flock => lock;
}

/// Whether no other run can mind a change to this path.
pub fn is_private(path: &[u8]) -> bool {
    let path = Path::new(OsStr::from_bytes(path));
    path == "/dev/null".as_ref() as &Path || SCRATCH.get().is_some_and(|it| path.starts_with(it))
}

/// The path is argument `index`, and the flags follow it.
fn open(hook: Hook, index: usize) -> isize {
    const WRITES_OR_CREATES: usize = 0o103;
    match hook.arguments[index + 1] & WRITES_OR_CREATES {
        // No step: how many files std reads to count cores depends on the machine.
        0 => hook.pass_on(),
        _ => change(hook, index),
    }
}

fn change(mut hook: Hook, index: usize) -> isize {
    // SAFETY: that is the path.
    let path = unsafe { CStr::from_ptr(hook.arguments[index] as *const c_char) };
    match is_private(path.to_bytes()) {
        true => hook.turn.scheduler().use_private(),
        false => hook.turn.scheduler().use_shared(),
    }
    hook.turn.step(Step::Io);
    let result = hook.pass_on();
    hook.turn.step(Step::Io);
    result
}

fn lock(mut hook: Hook) -> isize {
    const LOCK_NB: usize = 4;
    let waits = hook.arguments[1] & LOCK_NB == 0;
    hook.arguments[1] |= LOCK_NB;
    hook.turn.scheduler().use_shared();
    hook.turn.step(Step::Io);
    loop {
        match hook.pass_on() as i32 {
            -1 if waits && errno() == EAGAIN => hook.turn.sleep(100_000),
            result => return result as isize,
        }
    }
}

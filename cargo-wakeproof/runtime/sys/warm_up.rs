//! Work that the server does once, so that each run need not. Most of a short run's time goes to the
//! kernel, for page faults and mappings.

use std::sync::OnceLock;
use std::thread;

use super::memory;
use super::os::{self, Sharing, at, call, number};

/// Copying the page tables of a larger segment would cost more than the faults do.
const LARGEST_SEGMENT: usize = 2 << 20;
const SIGNAL_STACK: usize = 1 << 20;
const PAGE: usize = 4096;

static SHARED_SIGNAL_STACK: OnceLock<usize> = OnceLock::new();

pub fn warm_up() {
    SHARED_SIGNAL_STACK.get_or_init(|| os::map(SIGNAL_STACK, Sharing::Copied) as usize);
    // libc sets itself up for threads, and keeps their stacks for the next ones.
    let threads = [(); 3].map(|()| thread::Builder::new().spawn(|| ()));
    threads.into_iter().flatten().for_each(|it| _ = it.join());
    memory::code_segments().into_iter().for_each(keep_mapped);
}

/// `fork` drops the page tables of code, unless some page of it has been written to.
fn keep_mapped(code: std::ops::Range<usize>) {
    const READ_EXECUTE: usize = 5;
    const READ_WRITE_EXECUTE: usize = 7;
    const MADV_POPULATE_READ: usize = 22;
    let start = code.start - code.start % PAGE;
    let length = code.end - start;
    // SAFETY: the code stays executable throughout, and the byte keeps its value.
    unsafe {
        if length <= LARGEST_SEGMENT
            && call(number::MPROTECT, [start, length, READ_WRITE_EXECUTE]) == 0
        {
            let byte = code.start as *mut u8;
            byte.write_volatile(byte.read_volatile());
            call(number::MPROTECT, [start, length, READ_EXECUTE]);
            call(number::MADVISE, [start, length, MADV_POPULATE_READ]);
        }
    }
}

/// std maps a stack for each thread to report a stack overflow on, unless it has one. Threads that
/// run one at a time can share.
pub fn share_signal_stack() {
    if let Some(&start) = SHARED_SIGNAL_STACK.get() {
        // SAFETY: it reads a `stack_t`, whose memory is never unmapped.
        unsafe { call(number::SIGALTSTACK, [at(&mut [start, 0, SIGNAL_STACK]), 0]) };
    }
}

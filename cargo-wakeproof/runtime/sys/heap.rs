//! The runtime's allocator. The test's heap must be laid out the same in a search and in a replay,
//! where the scheduler allocates differently, since some code hashes addresses.

use std::alloc::{GlobalAlloc, Layout};
use std::sync::Mutex;

use super::os::{self, Sharing};

const BYTES: usize = 1 << 30;

#[cfg_attr(preload, global_allocator)]
static HEAP: Heap = Heap(Mutex::new(Blocks {
    unused: 0..0,
    free: [0; 64],
}));

/// Only the thread with the turn allocates, so the lock is never waited for.
struct Heap(Mutex<Blocks>);

/// Each block's size is a power of two.
struct Blocks {
    unused: std::ops::Range<usize>,
    /// By size: a list that is linked through each block's first word, and ends in 0.
    free: [usize; 64],
}

fn class(layout: Layout) -> usize {
    let size = layout.size().max(layout.align()).max(16);
    size.next_power_of_two().ilog2() as usize
}

/// Maps the heap. Doing that before the test starts keeps it out of the way of the test's mappings.
pub fn prepare() {
    drop(std::hint::black_box(Box::new(0)));
}

// SAFETY: a block is either unused, on one free list or given out, and is aligned to its size or to a
// page. The runtime has no type with a greater alignment.
unsafe impl GlobalAlloc for Heap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let (Ok(mut blocks), class) = (self.0.lock(), class(layout)) else {
            return std::ptr::null_mut();
        };
        let reused = blocks.free[class];
        if reused != 0 {
            // SAFETY: `dealloc` wrote the link.
            blocks.free[class] = unsafe { *(reused as *const usize) };
            return reused as *mut u8;
        }
        if blocks.unused.end == 0 {
            let start = os::map(BYTES, Sharing::Copied) as usize;
            blocks.unused = start..start + BYTES;
        }
        let block = blocks.unused.start.next_multiple_of(1 << class.min(12));
        if block + (1 << class) > blocks.unused.end {
            return std::ptr::null_mut();
        }
        blocks.unused.start = block + (1 << class);
        block as *mut u8
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if let Ok(mut blocks) = self.0.lock() {
            let next = std::mem::replace(&mut blocks.free[class(layout)], block as usize);
            // SAFETY: the block is ours again, and has at least 16 bytes.
            unsafe { *block.cast() = next };
        }
    }
}

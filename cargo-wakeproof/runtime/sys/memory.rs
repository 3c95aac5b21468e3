//! Reads the test's stacks, heap and statics, while the threads that use them are stopped.

use std::ffi::CStr;
use std::ops::Range;
use std::sync::OnceLock;

use crate::protocol::{Frames, Site};
use crate::scheduler::mix;

const MOST_FRAMES: usize = 96;

/// Where the test's executable is in memory.
#[derive(Default)]
struct Image {
    base: usize,
    code: Range<usize>,
    statics: Vec<Range<usize>>,
    heap_start: usize,
}

static IMAGE: OnceLock<Image> = OnceLock::new();

/// `Elf64_Phdr`.
#[repr(C)]
struct Segment {
    kind: u32,
    flags: u32,
    offset: usize,
    address: usize,
    physical_address: usize,
    file_size: usize,
    size: usize,
    alignment: usize,
}

/// The start of `struct dl_phdr_info`.
#[repr(C)]
struct Object {
    base: usize,
    name: usize,
    segments: *const Segment,
    count: u16,
}

#[allow(improper_ctypes, reason = "libc only passes the pointer on")]
unsafe extern "C" {
    fn dl_iterate_phdr(
        visit: extern "C" fn(&Object, usize, &mut Objects) -> i32,
        data: &mut Objects,
    ) -> i32;
    fn sbrk(increment: isize) -> usize;
}

fn heap_end() -> usize {
    // SAFETY: an increment of 0 only reads the end.
    unsafe { sbrk(0) }
}

const EXECUTABLE: u32 = 1;
const WRITABLE: u32 = 2;

/// The address that each loaded object starts at, with the flags and the extent of its segments. The
/// executable comes first.
type Objects = Vec<(usize, Vec<(u32, Range<usize>)>)>;

fn objects() -> Objects {
    extern "C" fn visit(object: &Object, _size: usize, found: &mut Objects) -> i32 {
        const LOADED: u32 = 1;
        // SAFETY: the loader says that there are so many.
        let all = unsafe { std::slice::from_raw_parts(object.segments, object.count.into()) };
        let loaded = all.iter().filter(|it| it.kind == LOADED).map(|it| {
            let start = object.base + it.address;
            (it.flags, start..start + it.size)
        });
        found.push((object.base, loaded.collect()));
        0
    }
    let mut found = Vec::new();
    // SAFETY: it passes `found` on to `visit`.
    unsafe { dl_iterate_phdr(visit, &mut found) };
    found
}

/// Call this before `main`.
pub fn prepare() {
    let (base, segments) = objects().swap_remove(0);
    let with = |flag| {
        segments
            .iter()
            .filter(move |it| it.0 & flag != 0)
            .map(|it| it.1.clone())
    };
    _ = IMAGE.set(Image {
        base,
        code: with(EXECUTABLE).next().unwrap_or_default(),
        statics: with(WRITABLE).collect(),
        heap_start: heap_end(),
    });
}

/// Of the executable and every library.
pub fn code_segments() -> Vec<Range<usize>> {
    let segments = objects().into_iter().flat_map(|(_, segments)| segments);
    segments
        .filter(|it| it.0 & (EXECUTABLE | WRITABLE) == EXECUTABLE)
        .map(|it| it.1)
        .collect()
}

fn image() -> &'static Image {
    IMAGE.get_or_init(Image::default)
}

/// # Safety
///
/// `range` must stay readable while the iterator is used.
unsafe fn words(range: Range<usize>) -> impl ExactSizeIterator<Item = u64> {
    let words = range.start.div_ceil(8)..range.end / 8;
    // SAFETY: the word is aligned and in `range`. It may be padding, so the read is volatile.
    words.map(|word| unsafe { ((8 * word) as *const u64).read_volatile() })
}

/// The executable's writable memory, and libc's heap but for its largest blocks.
pub fn heap_and_statics() -> impl Iterator<Item = u64> {
    let ranges = image().statics.iter().cloned();
    let ranges = ranges.chain(std::iter::once(image().heap_start..heap_end()));
    // SAFETY: both stay mapped while no other thread runs.
    ranges.flat_map(|range| unsafe { words(range) })
}

/// The stack of a thread that is in a hook, with the registers that the hook saved on it.
#[derive(Clone, Copy)]
pub struct Stack {
    bottom: usize,
    frame: usize,
    top: usize,
}

impl Stack {
    pub const EMPTY: Stack = Stack {
        bottom: 0,
        frame: 0,
        top: 0,
    };

    /// # Safety
    ///
    /// `bottom..top` must stay readable for as long as this is used.
    pub unsafe fn new(bottom: usize, frame: usize, top: usize) -> Self {
        Stack { bottom, frame, top }
    }

    pub fn words(self) -> impl ExactSizeIterator<Item = u64> {
        // SAFETY: by `new`.
        unsafe { words(self.bottom..self.top) }
    }

    /// Follows the frame pointers, which std and the instrumented build both keep.
    fn return_addresses(self) -> impl Iterator<Item = u64> {
        let mut frame = self.frame;
        let all = std::iter::from_fn(move || {
            // SAFETY: by `new`, as `frame` is never below `bottom`.
            let mut pair = unsafe { words(frame..self.top) };
            let (caller, address) = (pair.next()? as usize, pair.next()? as usize);
            frame = if caller > frame { caller } else { self.top };
            Some(address)
        });
        let ours = all.filter(|address| image().code.contains(address));
        ours.map(|address| (address - image().base) as u64)
            .take(MOST_FRAMES)
    }

    pub fn frames(self) -> Frames {
        self.return_addresses().collect()
    }

    pub fn site(self) -> Site {
        self.return_addresses().fold(1, mix)
    }

    /// std cuts a thread's name to the kernel's 15 bytes. The whole name is a string on the heap, which
    /// the thread's handle points to, and that is on the stack.
    pub fn whole_name(self, cut: &[u8]) -> Option<Vec<u8>> {
        let heap = image().heap_start..heap_end();
        let block_at = |word: u64, length: usize| {
            let start = word as usize;
            (heap.contains(&start)).then(|| start..heap.end.min(start + length))
        };
        let handles = self.words().take(256).filter_map(|word| block_at(word, 64));
        // SAFETY: each block is inside the heap.
        let pointers = handles.flat_map(|handle| unsafe { words(handle) });
        pointers
            .filter_map(|word| block_at(word, 256))
            .find_map(|text| {
                // SAFETY: as above.
                let bytes =
                    unsafe { std::slice::from_raw_parts(text.start as *const u8, text.len()) };
                let name = CStr::from_bytes_until_nul(bytes).ok()?.to_bytes();
                name.starts_with(cut).then(|| name.to_vec())
            })
    }
}

//! The way from the test into a hook.
//!
//! Every hook is entered through one trampoline, which puts the caller's registers on its stack. So
//! all hooks have one signature, any of them can pass its call on to libc, and a thread's stack holds
//! all of its state.

use std::arch::naked_asm;
use std::ffi::{CStr, c_char};
use std::ptr;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use super::memory::Stack;

static WIPES_STACKS: AtomicBool = AtomicBool::new(false);

/// Whether a hook zeroes the stack that it has used. What it leaves there would otherwise show in the
/// unused slots of the test's next frames, and no two states of a loop would be equal.
pub fn wipe_stacks(wipes: bool) {
    WIPES_STACKS.store(wipes, Relaxed);
}

/// What the trampoline leaves on the stack.
#[repr(C)]
pub struct Call {
    pub arguments: [usize; 6],
    /// The registers that a function has to keep for its caller.
    saved: [usize; 6],
    frame: usize,
    return_address: usize,
    /// Only `syscall` has one. Otherwise this is a word of the caller's frame.
    pub seventh_argument: usize,
}

impl Call {
    /// The caller's stack, which is empty if the call is not from within `bounds`, as in a coroutine.
    pub fn stack(&self, bounds: &std::ops::Range<usize>) -> Stack {
        let (bottom, frame) = (
            &raw const self.saved as usize,
            &raw const self.frame as usize,
        );
        match bounds.contains(&frame) {
            // SAFETY: the scheduler drops a thread's stack when the thread ends.
            true => unsafe { Stack::new(bottom, frame, bounds.end) },
            false => Stack::EMPTY,
        }
    }
}

/// Calls the `extern "C" fn(&Call) -> isize` in `r11`.
#[unsafe(naked)]
pub extern "C" fn trampoline() {
    naked_asm!(
        ".cfi_startproc",
        "push rbp",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset rbp, -16",
        "mov rbp, rsp",
        ".cfi_def_cfa_register rbp",
        "push 0; push r15; push r14; push r13; push r12; push rbx",
        "push r9; push r8; push rcx; push rdx; push rsi; push rdi",
        "mov rdi, rsp",
        "call r11",
        "cmp byte ptr [rip + {wipes}], 0",
        "je 2f",
        "lea rsp, [rbp - 4096]",
        "mov rdx, rax; mov rdi, rsp; mov ecx, 512; xor eax, eax",
        "rep stosq",
        "mov rax, rdx",
        "2:",
        // The caller may push any of these just to align its stack.
        "xor ecx, ecx; xor edx, edx; xor esi, esi; xor edi, edi",
        "xor r8d, r8d; xor r9d, r9d; xor r10d, r10d; xor r11d, r11d",
        "leave",
        ".cfi_def_cfa rsp, 8",
        "ret",
        ".cfi_endproc",
        wipes = sym WIPES_STACKS,
    )
}

/// The function that a hook stands in for.
pub struct Original {
    name: &'static CStr,
    address: AtomicUsize,
}

unsafe extern "C" {
    fn dlsym(library: isize, name: *const c_char) -> usize;
    safe fn __errno_location() -> *mut i32;
}

impl Original {
    /// `name` ends in a zero byte.
    pub const fn new(name: &'static str) -> Self {
        let Ok(name) = CStr::from_bytes_with_nul(name.as_bytes()) else {
            panic!("the name does not end in a zero byte");
        };
        let address = AtomicUsize::new(0);
        Original { name, address }
    }

    pub fn address(&self) -> usize {
        const RTLD_NEXT: isize = -1;
        if self.address.load(Relaxed) == 0 {
            // SAFETY: the name is a C string.
            let found = unsafe { dlsym(RTLD_NEXT, self.name.as_ptr()) };
            self.address.store(found, Relaxed);
        }
        self.address.load(Relaxed)
    }

    /// # Safety
    ///
    /// The arguments must be what the function requires. It ignores those that it does not have.
    pub unsafe fn call(&self, [a, b, c, d, e, f]: [usize; 6], seventh: usize) -> isize {
        type Function = unsafe extern "C" fn(usize, ...) -> isize;
        let function = ptr::with_exposed_provenance::<()>(self.address());
        // SAFETY: every function that has a hook takes and returns integers and pointers only.
        unsafe { std::mem::transmute::<*const (), Function>(function)(a, b, c, d, e, f, seventh) }
    }
}

pub fn errno() -> i32 {
    // SAFETY: it is this thread's own.
    unsafe { *__errno_location() }
}

/// Sets `errno`, and returns what a failed call does.
pub fn fail(error: i32) -> isize {
    // SAFETY: it is this thread's own.
    unsafe { *__errno_location() = error };
    -1
}

/// Exports a function named `$name`, which gives its [`Call`] to the closure.
macro_rules! export {
    ($name:expr, $handler:expr) => {
        const _: () = {
            extern "C" fn handle(call: &$crate::sys::entry::Call) -> isize {
                let handler: fn(&$crate::sys::entry::Call) -> isize = $handler;
                handler(call)
            }

            #[cfg_attr(preload, unsafe(export_name = $name))]
            #[unsafe(naked)]
            extern "C" fn stub() {
                std::arch::naked_asm!(
                    "lea r11, [rip + {handle}]",
                    "jmp {trampoline}",
                    handle = sym handle,
                    trampoline = sym $crate::sys::entry::trampoline,
                )
            }
        };
    };
}
pub(crate) use export;

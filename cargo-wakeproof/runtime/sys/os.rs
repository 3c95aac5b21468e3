//! System calls, made directly: libc's wrappers lead back to our hooks, and change the test's `errno`.

use std::arch::asm;
use std::ptr;
use std::sync::atomic::AtomicU32;

use super::Log;

pub const EINTR: i32 = 4;
pub const EAGAIN: i32 = 11;
pub const SIGTRAP: usize = 5;
pub const SIGKILL: usize = 9;
pub const SIGTERM: usize = 15;
pub const SIGCHLD: usize = 17;
pub const POLLIN: i16 = 1;
pub const POLLOUT: i16 = 4;

/// The numbers of the calls, on x86-64.
pub mod number {
    pub const FSTAT: usize = 5;
    pub const MMAP: usize = 9;
    pub const MPROTECT: usize = 10;
    pub const SIGPROCMASK: usize = 14;
    pub const IOCTL: usize = 16;
    pub const MADVISE: usize = 28;
    pub const DUP2: usize = 33;
    pub const GETSOCKNAME: usize = 51;
    pub const GETSOCKOPT: usize = 55;
    pub const FORK: usize = 57;
    pub const WAIT4: usize = 61;
    pub const KILL: usize = 62;
    pub const FCNTL: usize = 72;
    pub const SETPGID: usize = 109;
    pub const SIGTIMEDWAIT: usize = 128;
    pub const SIGALTSTACK: usize = 131;
    pub const PRCTL: usize = 157;
    pub const SETRLIMIT: usize = 160;
    pub const GETTID: usize = 186;
    pub const TKILL: usize = 200;
    pub const FUTEX: usize = 202;
    pub const CLOCK_GETTIME: usize = 228;
    pub const EXIT_GROUP: usize = 231;
    pub const PPOLL: usize = 271;
    pub const GETRANDOM: usize = 318;
    pub const CLOSE_RANGE: usize = 436;
}

/// Returns the result, or the error's number negated.
///
/// # Safety
///
/// The arguments must be what that call requires.
pub unsafe fn call<const N: usize>(number: usize, arguments: [usize; N]) -> isize {
    let argument = |index| arguments.get(index).copied().unwrap_or(0);
    let result;
    // SAFETY: this is Linux's convention, and the caller answers for the call's effects.
    unsafe {
        asm!(
            "syscall",
            inlateout("rax") number => result,
            in("rdi") argument(0), in("rsi") argument(1), in("rdx") argument(2),
            in("r10") argument(3), in("r8") argument(4), in("r9") argument(5),
            lateout("rcx") _, lateout("r11") _,
            options(nostack),
        );
    }
    result
}

/// The address of something that a call reads or writes.
pub fn at<T>(place: &mut T) -> usize {
    ptr::from_mut(place) as usize
}

/// `struct timespec`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Timespec(i64, i64);

impl Timespec {
    const SECOND: u64 = 1_000_000_000;

    pub fn new(nanoseconds: u64) -> Self {
        Timespec(
            (nanoseconds / Self::SECOND) as i64,
            (nanoseconds % Self::SECOND) as i64,
        )
    }

    pub fn nanoseconds(self) -> u64 {
        let seconds = (self.0.max(0) as u64).saturating_mul(Self::SECOND);
        seconds.saturating_add(self.1 as u64)
    }
}

/// `struct pollfd`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct PollFd(i32, i16, i16);

impl PollFd {
    pub fn new(descriptor: i32, events: i16) -> Self {
        PollFd(descriptor, events, 0)
    }

    pub fn is_ready(self) -> bool {
        self.2 != 0
    }
}

pub fn poll(descriptors: &mut [PollFd], timeout: Option<u64>) {
    let mut timeout = timeout.map(Timespec::new);
    let (first, count) = (descriptors.as_mut_ptr() as usize, descriptors.len());
    // SAFETY: the slice and the timeout are ours to write.
    unsafe {
        call(
            number::PPOLL,
            [first, count, timeout.as_mut().map_or(0, at)],
        )
    };
}

fn clock(id: usize) -> u64 {
    let mut time = Timespec::default();
    // SAFETY: it writes one timespec.
    unsafe { call(number::CLOCK_GETTIME, [id, at(&mut time)]) };
    time.nanoseconds()
}

pub fn time_of_day() -> u64 {
    clock(0)
}

pub fn now() -> u64 {
    clock(1)
}

pub fn exit(code: i32) -> ! {
    loop {
        // SAFETY: it takes no pointer.
        unsafe { call(number::EXIT_GROUP, [code as usize]) };
    }
}

pub fn thread_id() -> u64 {
    // SAFETY: it takes no pointer.
    unsafe { call(number::GETTID, []) as u64 }
}

pub fn kill(process: isize, signal: usize) {
    // SAFETY: it takes no pointer.
    unsafe { call(number::KILL, [process as usize, signal]) };
}

/// Has `signal` sent to this process when its parent ends.
pub fn signal_when_orphaned(signal: usize) {
    const PR_SET_PDEATHSIG: usize = 1;
    // SAFETY: it takes no pointer.
    unsafe { call(number::PRCTL, [PR_SET_PDEATHSIG, signal]) };
}

/// Sleeps if `word` holds `value`. It may return early.
pub fn futex_wait(word: &AtomicU32, value: u32) {
    // SAFETY: FUTEX_WAIT reads the word.
    unsafe { call(number::FUTEX, [word.as_ptr() as usize, 0, value as usize]) };
}

pub fn futex_wake(word: &AtomicU32) {
    // SAFETY: FUTEX_WAKE touches no memory.
    unsafe { call(number::FUTEX, [word.as_ptr() as usize, 1, 1]) };
}

/// Maps zeroed memory for good. Pages cost nothing until they are used.
pub fn map(bytes: usize, sharing: Sharing) -> *mut u8 {
    const READ_WRITE: usize = 3;
    const ANONYMOUS_UNRESERVED: usize = 0x4020;
    let flags = ANONYMOUS_UNRESERVED | sharing as usize;
    // SAFETY: the kernel picks an address that is not in use.
    let address = unsafe { call(number::MMAP, [0, bytes, READ_WRITE, flags, usize::MAX]) };
    if address < 0 {
        std::process::abort();
    }
    address as *mut u8
}

/// Whether a forked process sees the same memory, or a copy.
pub enum Sharing {
    Shared = 1,
    Copied = 2,
}

/// A child's status, once it has ended.
pub fn reap(child: isize, waits: bool) -> Option<i32> {
    let mut status = 0;
    loop {
        // SAFETY: it writes one int. The flag is WNOHANG.
        match unsafe {
            call(
                number::WAIT4,
                [child as usize, at(&mut status), (!waits).into()],
            )
        } {
            0 => return None,
            result if result != -EINTR as isize => return Some(status),
            _ => {}
        }
    }
}

/// Forks a copy that holds only the calling thread, has no open files, and gets a second of processor
/// time. True in the copy. The original waits for it to end.
pub fn fork_for_trial(log: &Log) -> bool {
    // SAFETY: every other thread is stopped in a hook, and so holds none of libc's locks.
    let child = unsafe { call(number::FORK, []) };
    if child == 0 {
        const RLIMIT_CPU: usize = 0;
        signal_when_orphaned(SIGKILL);
        // SAFETY: it reads two limits. The test's files are closed under it, but this copy ends at
        // its first use of one.
        unsafe {
            call(number::SETRLIMIT, [RLIMIT_CPU, at(&mut [1_u64; 2])]);
            call(number::CLOSE_RANGE, [0, u32::MAX as usize]);
        }
    } else if child > 0 {
        log.excusing_sleep(|| reap(child, true));
    }
    child == 0
}

/// Whether a call on this descriptor could block: it is a pipe, a socket, an eventfd or the like.
pub fn is_stream(descriptor: i32) -> bool {
    let mut stat = [0_u32; 36];
    // SAFETY: `struct stat` has 144 bytes, with the mode at 24.
    let result = unsafe { call(number::FSTAT, [descriptor as usize, at(&mut stat)]) };
    const FIFO: u32 = 1;
    const SOCKET: u32 = 12;
    result == 0 && matches!(stat[6] >> 12, 0 | FIFO | SOCKET)
}

/// Sets whether calls on this descriptor block, and returns whether they did.
pub fn set_blocking(descriptor: i32, blocks: bool) -> bool {
    const F_GETFL: usize = 3;
    const F_SETFL: usize = 4;
    const O_NONBLOCK: usize = 0o4000;
    // SAFETY: neither command takes a pointer.
    unsafe {
        let flags = call(number::FCNTL, [descriptor as usize, F_GETFL]) as usize;
        let blocked = flags & O_NONBLOCK == 0;
        if blocked != blocks {
            call(
                number::FCNTL,
                [descriptor as usize, F_SETFL, flags ^ O_NONBLOCK],
            );
        }
        blocked
    }
}

/// A socket's timeout for reading or for writing.
pub fn socket_timeout(socket: i32, events: i16) -> Option<u64> {
    const SOL_SOCKET: usize = 1;
    const SO_RCVTIMEO: usize = 20;
    const SO_SNDTIMEO: usize = 21;
    let option = if events == POLLIN {
        SO_RCVTIMEO
    } else {
        SO_SNDTIMEO
    };
    let (mut time, mut size) = (Timespec::default(), 16_u32);
    let arguments = [
        socket as usize,
        SOL_SOCKET,
        option,
        at(&mut time),
        at(&mut size),
    ];
    // SAFETY: it writes a timeval, which is a timespec with microseconds.
    unsafe { call(number::GETSOCKOPT, arguments) };
    Some(Timespec(time.0, time.1 * 1_000).nanoseconds()).filter(|&it| it > 0)
}

pub fn has_unsent_data(socket: i32) -> bool {
    const SIOCOUTQNSD: usize = 0x894b;
    let mut bytes = 0_i32;
    // SAFETY: it writes one int.
    unsafe {
        call(
            number::IOCTL,
            [socket as usize, SIOCOUTQNSD, at(&mut bytes)],
        )
    };
    bytes > 0
}

/// The bytes of a socket's own `struct sockaddr`.
pub fn socket_address(socket: i32) -> Vec<u8> {
    let (mut address, mut size) = ([0_u8; 128], 128_u32);
    // SAFETY: it writes at most `size` bytes, and then the size.
    unsafe {
        call(
            number::GETSOCKNAME,
            [socket as usize, at(&mut address), at(&mut size)],
        )
    };
    address[..address.len().min(size as usize)].to_vec()
}

//! Stops the test's process short of the test, and forks a copy of it for each run.

use std::fs::{self, File};
use std::os::fd::{AsRawFd, FromRawFd};
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{env, ptr};

use super::os::{self, Timespec, at, call, number};
use super::turn::Turn;
use super::{Log, heap, hooks, memory, warm_up};
use crate::protocol::{AT_FIRST_THREAD, FORK_VARIABLE, PLAN_VARIABLE, SCRATCH_VARIABLE};
use crate::protocol::{Exit, Plan, Reply, Schedule};
use crate::scheduler::Scheduler;
use crate::wire;

/// How often a run is checked for signs of life, and after how many checks without any it is ended.
const CHECK_INTERVAL: u64 = 100_000_000;
const STALLED_CHECKS: u64 = 20;

/// SIGCHLD and SIGTERM, which the server blocks and waits for.
const SIGNALS: u64 = 1 << (os::SIGCHLD - 1) | 1 << (os::SIGTERM - 1);

static FORKS_AT_FIRST_THREAD: AtomicBool = AtomicBool::new(false);
static DEBUGGED_PLAN: OnceLock<Plan> = OnceLock::new();
pub static SCRATCH: OnceLock<PathBuf> = OnceLock::new();

unsafe extern "C" {
    fn fork() -> i32;
    safe fn mallopt(parameter: i32, value: i32) -> i32;
    safe static __libc_stack_end: usize;
}

#[cfg_attr(preload, unsafe(link_section = ".init_array"), used)]
static ON_LOAD: extern "C" fn() = on_load;

extern "C" fn on_load() {
    let Some(point) = env::var_os(FORK_VARIABLE) else {
        return;
    };
    heap::prepare();
    memory::prepare();
    hooks::prepare();
    // Threads run one at a time, so they need no heaps of their own, which are slow to set up.
    const M_ARENA_MAX: i32 = -8;
    mallopt(M_ARENA_MAX, 1);
    if let Some(path) = env::var_os(SCRATCH_VARIABLE) {
        _ = SCRATCH.set(path.into());
    }
    if let Some(path) = env::var_os(PLAN_VARIABLE) {
        let plan = File::open(path).and_then(wire::receive);
        _ = DEBUGGED_PLAN.set(plan.expect("the plan can be read"));
    }
    // The command put this library first. Programs that the test starts are not checked.
    let preloaded = env::var("LD_PRELOAD").unwrap_or_default();
    // SAFETY: before `main` there is one thread.
    unsafe {
        env::remove_var("LD_BIND_NOW");
        env::remove_var(FORK_VARIABLE);
        env::remove_var(PLAN_VARIABLE);
        env::remove_var(SCRATCH_VARIABLE);
        match preloaded.split_once(':') {
            Some((_, others)) => env::set_var("LD_PRELOAD", others),
            None => env::remove_var("LD_PRELOAD"),
        }
    }
    match point == AT_FIRST_THREAD {
        true => FORKS_AT_FIRST_THREAD.store(true, Relaxed),
        false => begin(false),
    }
}

/// A thread is about to be started.
pub fn on_spawn() {
    if FORKS_AT_FIRST_THREAD.swap(false, Relaxed) {
        begin(true);
    }
}

/// Returns only in the process of a run.
fn begin(has_harness: bool) {
    warm_up::warm_up();
    let log = Log::new();
    let plan = DEBUGGED_PLAN.get().cloned().unwrap_or_else(|| serve(log));
    if plan.schedule != Schedule::Plain {
        const USUAL_STACK: usize = 8 << 20;
        let stack = __libc_stack_end - USUAL_STACK..__libc_stack_end;
        Turn::first(Scheduler::new(plan, log, has_harness), log, stack);
    }
}

pub fn stop_in_debugger() {
    if DEBUGGED_PLAN.get().is_some() {
        // SAFETY: it takes no pointer.
        unsafe { call(number::TKILL, [os::thread_id() as usize, os::SIGTRAP]) };
    }
}

fn block_signals(mut mask: u64) {
    const SIG_SETMASK: usize = 2;
    // SAFETY: it reads one mask.
    unsafe { call(number::SIGPROCMASK, [SIG_SETMASK, at(&mut mask), 0, 8]) };
}

/// The command's socket comes as standard input, where the test is to find nothing.
fn take_socket() -> File {
    const F_DUPFD_CLOEXEC: usize = 1030;
    let nothing = File::open("/dev/null").expect("/dev/null opens");
    // SAFETY: neither call takes a pointer, and nothing else owns the new descriptor.
    unsafe {
        let socket = call(number::FCNTL, [0, F_DUPFD_CLOEXEC, 3]);
        call(number::DUP2, [nothing.as_raw_fd() as usize, 0]);
        File::from_raw_fd(socket as i32)
    }
}

fn serve(log: Log) -> Plan {
    const RLIMIT_CORE: usize = 4;
    let socket = take_socket();
    // However the command ends, this process has the time to end the run and all that it started.
    block_signals(SIGNALS);
    os::signal_when_orphaned(os::SIGTERM);
    // SAFETY: it reads two limits.
    unsafe { call(number::SETRLIMIT, [RLIMIT_CORE, at(&mut [0_u64; 2])]) };
    _ = wire::send(&socket, &true);
    while let Ok(plan) = wire::receive::<Plan>(&socket) {
        log.forget_pulse();
        // SAFETY: there is one thread.
        let child = unsafe { fork() } as isize;
        if child < 0 {
            break;
        }
        // Both sides make the group, so that it is there whichever runs first.
        // SAFETY: it takes no pointer.
        unsafe { call(number::SETPGID, [child as usize, child as usize]) };
        if child == 0 {
            os::signal_when_orphaned(os::SIGKILL);
            block_signals(0);
            return plan;
        }
        let exit = supervise(child, log, plan.seconds);
        os::kill(-child, os::SIGKILL);
        let Some(exit) = exit else { break };
        if matches!(exit, Exit::Stalled { .. } | Exit::OutOfTime) {
            os::kill(child, os::SIGKILL);
            os::reap(child, true);
        }
        let log = log.split_off(0);
        _ = wire::send(&socket, &Reply { exit, log });
    }
    _ = SCRATCH.get().map(fs::remove_dir_all);
    os::exit(0)
}

/// Waits until a run has ended or has to be. `None` if the command has gone.
fn supervise(child: isize, log: Log, seconds: u64) -> Option<Exit> {
    let (start, mut pulse, mut checks_asleep) = (os::now(), None, 0);
    loop {
        let (mut signals, mut timeout) = (SIGNALS, Timespec::new(CHECK_INTERVAL));
        let no_details = ptr::null::<u8>() as usize;
        let arguments = [at(&mut signals), no_details, at(&mut timeout), 8];
        // SAFETY: it reads a mask and a timespec.
        if unsafe { call(number::SIGTIMEDWAIT, arguments) } == os::SIGTERM as isize {
            return None;
        }
        match os::reap(child, false).map(|status| (status >> 8, status & 0x7f)) {
            Some((code, 0)) => return Some(Exit::Code { code }),
            Some((_, signal)) => return Some(Exit::Signal { signal }),
            None if (os::now() - start) / 1_000_000_000 >= seconds => return Some(Exit::OutOfTime),
            None => {}
        }
        let before = std::mem::replace(&mut pulse, log.pulse());
        let Some((_, thread)) = pulse.filter(|_| pulse == before) else {
            checks_asleep = 0;
            continue;
        };
        let read = |file| fs::read_to_string(format!("/proc/{child}/task/{thread}/{file}")).ok();
        let is_asleep = read("status").is_some_and(|it| it.contains("State:\tS"));
        checks_asleep = if is_asleep { checks_asleep + 1 } else { 0 };
        if checks_asleep == STALLED_CHECKS {
            let call = read("syscall").and_then(|it| it.split(' ').next()?.parse().ok());
            return Some(Exit::Stalled { call });
        }
    }
}

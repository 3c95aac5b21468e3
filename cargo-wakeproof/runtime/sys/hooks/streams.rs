//! Pipes and sockets. A call that would block is made without blocking, and made again when the
//! scheduler finds its descriptor ready.

use super::{Hook, files};
use crate::scheduler::{Blocker, Step, Woken, mix};
use crate::sys::entry::{errno, fail};
use crate::sys::os::{self, EAGAIN, POLLIN, POLLOUT, PollFd};

const AF_UNIX: u8 = 1;

hooks! {
    read | readv | accept | accept4 => |mut hook| transfer(&mut hook, POLLIN, None);
    recv | recvfrom => |mut hook| transfer(&mut hook, POLLIN, Some(3));
    recvmsg => |mut hook| transfer(&mut hook, POLLIN, Some(2));
    write => |hook| match hook.arguments[0] as i32 {
        1 | 2 if hook.arguments[2] > 0 => print(hook),
        _ => write_all(hook, None),
    };
    send => |hook| write_all(hook, Some(3));
    sendto => |mut hook| {
        note_peer(&mut hook, 4);
        write_all(hook, Some(3))
    };
    writev => |mut hook| transfer(&mut hook, POLLOUT, None);
    sendmsg => |mut hook| transfer(&mut hook, POLLOUT, Some(2));
    bind => bind;
    connect => |mut hook| {
        note_peer(&mut hook, 1);
        between_steps(hook)
    };
    shutdown | epoll_ctl => between_steps;
    poll => |hook| {
        let [first, count, ..] = hook.arguments;
        // SAFETY: those are its descriptors.
        let wanted = (0..count).map(|index| unsafe { *(first as *const PollFd).add(index) });
        wait_for_events(hook, wanted.collect(), 2)
    };
    epoll_wait | epoll_pwait => |hook| {
        let wanted = vec![PollFd::new(hook.arguments[0] as i32, POLLIN)];
        wait_for_events(hook, wanted, 3)
    };
}

fn print(mut hook: Hook) -> isize {
    let [_, start, length, ..] = hook.arguments;
    // SAFETY: that is the buffer.
    let text = unsafe { std::slice::from_raw_parts(start as *const u8, length) };
    match hook.turn.scheduler().may_print(text) {
        true => hook.pass_on(),
        false => length as isize,
    }
}

fn between_steps(mut hook: Hook) -> isize {
    hook.turn.scheduler().leave_trial();
    hook.turn.step(Step::Io);
    let result = hook.pass_on();
    hook.turn.step(Step::Io);
    result
}

/// One read, write or accept. `flags` is the index of that argument, if there is one.
fn transfer(hook: &mut Hook, events: i16, flags: Option<usize>) -> isize {
    const MSG_DONTWAIT: usize = 0x40;
    let descriptor = hook.arguments[0] as i32;
    hook.turn.scheduler().leave_trial();
    if !os::is_stream(descriptor) {
        // As with `open`, reading a file is no step.
        if events == POLLOUT {
            hook.turn.step(Step::Io);
        }
        return hook.pass_on();
    }
    hook.turn.step(Step::Io);
    let may_wait = flags.is_none_or(|index| hook.arguments[index] & MSG_DONTWAIT == 0);
    let mut deadline = None;
    loop {
        let blocks = os::set_blocking(descriptor, false);
        // Some of these return an int, and none moves more than fits in one.
        let result = hook.pass_on() as i32 as isize;
        if blocks {
            os::set_blocking(descriptor, true);
        }
        if result > 0 && events == POLLOUT {
            hook.turn.scheduler().note_written(descriptor);
        }
        if !(result < 0 && errno() == EAGAIN && blocks && may_wait) {
            hook.turn.step(Step::Io);
            return result;
        }
        let timeout = os::socket_timeout(descriptor, events);
        deadline = deadline.or(timeout.and_then(|it| hook.turn.scheduler().deadline_in(it)));
        let blocker = Blocker::Io(vec![PollFd::new(descriptor, events)]);
        if hook.turn.block(blocker, deadline) == Woken::TimedOut {
            return fail(EAGAIN);
        }
    }
}

/// A write that may block returns only when all of its buffer has gone.
fn write_all(mut hook: Hook, flags: Option<usize>) -> isize {
    let mut written = 0;
    loop {
        let result = transfer(&mut hook, POLLOUT, flags);
        if result <= 0 {
            return if written > 0 { written } else { result };
        }
        written += result;
        hook.arguments[1] += result as usize;
        hook.arguments[2] -= result as usize;
        if hook.arguments[2] == 0 {
            return written;
        }
    }
}

/// `timeout` is the index of the argument that holds it, in milliseconds.
fn wait_for_events(mut hook: Hook, wanted: Vec<PollFd>, timeout: usize) -> isize {
    let timeout = u64::try_from(std::mem::take(&mut hook.arguments[timeout]) as i32).ok();
    hook.turn.scheduler().leave_trial();
    let deadline = timeout.and_then(|it| hook.turn.scheduler().deadline_in(it * 1_000_000));
    hook.turn.step(Step::Io);
    let mut is_last_look = timeout == Some(0);
    loop {
        match hook.pass_on() as i32 {
            0 if !is_last_look => {}
            result => return result as isize,
        }
        is_last_look = hook.turn.block(Blocker::Io(wanted.clone()), deadline) == Woken::TimedOut;
    }
}

/// The `struct sockaddr` at argument `index`, whose size follows it.
fn address(hook: &Hook, index: usize) -> Option<Vec<u8>> {
    let (start, size) = (hook.arguments[index], hook.arguments[index + 1] as u32);
    // SAFETY: the two arguments are the address and its size.
    let bytes = || unsafe { std::slice::from_raw_parts(start as *const u8, size as usize) };
    (start != 0 && size >= 4).then(|| bytes().to_vec())
}

/// What tells one of the test's own sockets from a stranger's: its path, or its port.
fn identity(address: &[u8]) -> u64 {
    let name = match address {
        [AF_UNIX, _, path @ ..] => path,
        _ => address.get(2..4).unwrap_or_default(),
    };
    let bytes = name
        .iter()
        .filter(|&&byte| byte != 0 || address[0] != AF_UNIX);
    bytes.fold(1, |hash, &byte| mix(hash, byte.into()))
}

fn note_peer(hook: &mut Hook, index: usize) {
    if let Some(address) = address(hook, index) {
        hook.turn.scheduler().note_peer(identity(&address));
    }
}

fn bind(mut hook: Hook) -> isize {
    let is_private = match address(&hook, 1).as_deref() {
        Some([AF_UNIX, _, path @ ..]) => files::is_private(path),
        // Port 0 asks for any that is free.
        Some([_, _, 0, 0, ..]) | None => true,
        Some(_) => false,
    };
    match is_private {
        true => hook.turn.scheduler().use_private(),
        false => hook.turn.scheduler().use_shared(),
    }
    let result = hook.pass_on() as i32;
    if result == 0 {
        let address = os::socket_address(hook.arguments[0] as i32);
        hook.turn.scheduler().note_bound(identity(&address));
    }
    result as isize
}

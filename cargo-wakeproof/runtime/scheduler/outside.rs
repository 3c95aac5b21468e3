//! Files, sockets and other processes.
//!
//! Input and output are real. A thread that would block on a descriptor waits in the scheduler, which
//! asks the kernel whether it is ready. Among the test's own threads that leaves time virtual. Another
//! process cannot be hurried, so while the test may be waiting for one, time passes at its real pace.

use std::collections::BTreeSet;

use super::clock::MILLISECOND;
use super::{Blocker, Scheduler, Step, Woken};
use crate::protocol::{Ending, Mark};
use crate::sys::Stack;
use crate::sys::os::{self, PollFd};

/// Descriptors are checked after input or output, and at this interval.
const STEPS_BETWEEN_POLLS: u64 = 1_024;
/// The kernel may hold back data on a socket for this long, to wait for an acknowledgement.
const KERNEL_DELAY: u64 = 250 * MILLISECOND;
/// Past this, what a run prints is dropped.
const MOST_OUTPUT: usize = 16 << 20;

#[derive(Default)]
pub struct Outside {
    /// Hashes of the addresses that the test has bound.
    addresses: BTreeSet<u64>,
    /// The sockets that it has written to.
    written: BTreeSet<i32>,
    children: usize,
    /// Whether it uses a server, a signal or a timer that the scheduler knows nothing of.
    has_stranger: bool,
    printed: usize,
}

impl Scheduler {
    /// The test is about to change something outside its process, which only it can be using.
    pub fn use_private(&mut self) {
        self.leave_trial();
        self.mark(Mark::UsedSystem);
    }

    /// The same for something that another run could be using, such as a fixed path or port.
    pub fn use_shared(&mut self) {
        self.use_private();
        if !self.plan.alone {
            self.end(Ending::MustBeAlone);
        }
    }

    pub fn note_bound(&mut self, address: u64) {
        self.outside.addresses.insert(address);
    }

    /// The test is about to connect or send to `address`.
    pub fn note_peer(&mut self, address: u64) {
        if !self.outside.addresses.contains(&address) {
            self.use_shared();
            self.note_stranger();
        }
    }

    pub fn note_stranger(&mut self) {
        self.use_private();
        self.mark(Mark::RealTime);
        self.outside.has_stranger = true;
    }

    pub fn note_child(&mut self) {
        self.mark(Mark::RealTime);
        self.outside.children += 1;
    }

    pub fn note_child_reaped(&mut self) {
        self.outside.children = self.outside.children.saturating_sub(1);
    }

    pub fn note_written(&mut self, socket: i32) {
        self.outside.written.insert(socket);
    }

    /// Whether to let `text` be printed.
    pub fn may_print(&mut self, text: &[u8]) -> bool {
        // That is how libtest says that the test has passed. Its summary takes a tenth of a short run.
        if text == b"." && self.is_harness(self.current) && !self.marks.contains(&Mark::UsedSystem)
        {
            self.note_exit(Stack::EMPTY, false, |thread| Ending::Exited { thread });
            os::exit(0);
        }
        self.totals.work += super::SWITCH_WORK;
        self.outside.printed += text.len();
        self.outside.printed <= MOST_OUTPUT && !self.is_trial()
    }

    pub(super) fn keeps_real_time(&self) -> bool {
        // A child that has ended may have left children of its own, with its pipes.
        self.outside.children > 0
            || self.outside.has_stranger
            || !self.waiters.io.is_empty() && self.marks.contains(&Mark::RealTime)
    }

    #[inline]
    pub(super) fn check_io(&mut self, step: Step) {
        if !self.waiters.io.is_empty()
            && (step == Step::Io || self.totals.steps.is_multiple_of(STEPS_BETWEEN_POLLS))
        {
            self.poll(Some(0));
        }
    }

    /// No thread has anything to do. True if one has now, or if real time has passed instead.
    pub(super) fn wait_for_outside(&mut self) -> bool {
        let timeout = self.next_timer().map(|(at, _)| at - self.clock.now);
        let is_awaited = !self.waiters.io.is_empty();
        if self.keeps_real_time() && (is_awaited || timeout.is_some()) {
            let start = os::now();
            self.poll(timeout);
            self.advance_to(self.clock.now + (os::now() - start));
            return true;
        }
        is_awaited && {
            self.outside.written.retain(|&it| os::has_unsent_data(it));
            let may_come = timeout.is_none() || !self.outside.written.is_empty();
            self.poll(Some(if may_come { KERNEL_DELAY } else { 0 }))
        }
    }

    /// Wakes the threads whose descriptors are ready within `timeout`. True if there are any.
    fn poll(&mut self, timeout: Option<u64>) -> bool {
        let (mut owners, mut descriptors) = (Vec::new(), Vec::<PollFd>::new());
        for &thread in &self.waiters.io {
            if let Some(Blocker::Io(wanted)) = self.wait_of(thread).map(|wait| &wait.blocker) {
                descriptors.extend(wanted);
                owners.resize(descriptors.len(), thread);
            }
        }
        self.log
            .excusing_sleep(|| os::poll(&mut descriptors, timeout));
        let ready = (owners.into_iter().zip(descriptors)).filter(|(_, it)| it.is_ready());
        let ready = BTreeSet::from_iter(ready.map(|(thread, _)| thread));
        for &thread in &ready {
            self.wake(thread, Woken::Notified);
        }
        !ready.is_empty()
    }
}

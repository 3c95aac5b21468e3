//! The faults, each with the scenarios that must catch it.

pub struct Fault {
    pub name: &'static str,
    /// Under `src/`.
    pub file: &'static str,
    /// Text that is in the file exactly once, and what replaces it. In the replacement `OLD` is
    /// that text, and `FAULT` is true only while this fault is on.
    pub edits: &'static [(&'static str, &'static str)],
    /// Filters for `cargo verify`. Each must select a check that fails.
    pub caught_by: &'static [&'static str],
}

/// Leaves a statement out.
const SKIP: &str = "if !FAULT { OLD }";

#[rustfmt::skip]
pub const FAULTS: &[Fault] = &[
    // Each notify, removed.
    Fault {
        name: "fast put notifies nobody",
        file: "monitor/mod.rs",
        edits: &[("self.notify_each(Role::Receiver, wakes);", SKIP)],
        caught_by: &["a_put_wakes_a_receiver/capacity=1/put=Send", "a_task_wakes_an_idle_worker/capacity=1"],
    },
    Fault {
        name: "section notifies no receiver",
        file: "monitor/mod.rs",
        edits: &[("self.notify_each(Role::Receiver, wakes.receivers);", SKIP)],
        caught_by: &["closing_wakes_every_receiver/capacity=1"],
    },
    Fault {
        name: "section notifies no sender",
        file: "monitor/mod.rs",
        edits: &[("self.notify_each(Role::Sender, wakes.senders);", SKIP)],
        caught_by: &["a_take_wakes_a_sender/capacity=1/put=Send", "a_finished_task_wakes_a_submitter/capacity=0", "cancel_wakes_a_submitter"],
    },
    Fault {
        name: "section notifies no offerer",
        file: "monitor/mod.rs",
        edits: &[("if wakes.offerers", "OLD && !FAULT")],
        caught_by: &["a_take_wakes_a_sender/capacity=0/put=Send"],
    },
    Fault {
        name: "section notifies no wait_idle",
        file: "monitor/mod.rs",
        edits: &[("if wakes.idle", "OLD && !FAULT")],
        caught_by: &["the_last_task_wakes_every_wait_idle", "cancel_wakes_wait_idle"],
    },
    Fault {
        name: "section notifies no joiner",
        file: "monitor/mod.rs",
        edits: &[("if wakes.done", "OLD && !FAULT")],
        caught_by: &["the_last_worker_wakes_every_joiner/workers=1"],
    },
    Fault {
        name: "no notifies before returning",
        file: "monitor/mod.rs",
        edits: &[("self.notify(wakes);\n                    return", "if !FAULT { self.notify(wakes); } return")],
        caught_by: &["two_takes_wake_two_senders/capacity=1"],
    },
    Fault {
        name: "no notifies before a pause",
        file: "monitor/mod.rs",
        edits: &[("self.notify(wakes);\n                    (resumed", "if !FAULT { self.notify(wakes); }; (resumed")],
        caught_by: &["two_items_wake_two_receivers/capacity=0/put=Send/patient"],
    },
    Fault {
        name: "no notifies before a sleep",
        file: "monitor/mod.rs",
        edits: &[("self.notify(wakes);\n                    drop(B::wait", "if !FAULT { self.notify(wakes); } drop(B::wait")],
        caught_by: &["a_put_wakes_a_receiver/capacity=0/put=Send"],
    },
    Fault {
        name: "cancel notifies no waiting submitter",
        file: "monitor/mod.rs",
        edits: &[("B::notify_all(self.condvar(Role::Sender));", SKIP)],
        caught_by: &["a_winner_frees_invoke_any_from_its_wait_for_room"],
    },
    Fault {
        name: "gate notifies nobody",
        file: "pool/spawn.rs",
        edits: &[("B::notify_all(&self.changed);", SKIP)],
        caught_by: &["a_task_wakes_an_idle_worker/capacity=1"],
    },
    Fault {
        name: "earlier timer notifies nobody",
        file: "pool/agenda.rs",
        edits: &[("if earliest", "OLD && !FAULT")],
        caught_by: &["an_earlier_timer_wakes_the_timer_thread"],
    },
    Fault {
        name: "closed agenda notifies nobody",
        file: "pool/agenda.rs",
        edits: &[("B::notify_one(&self.changed);\n        timers", "if !FAULT { B::notify_one(&self.changed); } timers")],
        caught_by: &["shutdown_cancels_a_distant_timer"],
    },
    Fault {
        name: "handle notifies nobody",
        file: "task/watched.rs",
        edits: &[("if asleep", "OLD && !FAULT")],
        caught_by: &["resolving_wakes_every_waiter"],
    },
    Fault {
        name: "waker is not woken",
        file: "task/cell.rs",
        edits: &[("contain(|| waker.wake());", SKIP)],
        caught_by: &["waker_against_completion"],
    },
    Fault {
        name: "queued timer does not wake its joiner",
        file: "task/cell.rs",
        edits: &[("progress.ticket = Some(ticket);", "OLD if FAULT { return true; }")],
        caught_by: &["a_worker_runs_the_timer_that_it_joins"],
    },
    Fault {
        name: "winner does not wake invoke_any",
        file: "task/race.rs",
        edits: &[
            ("field.winner = Some(answer);", "OLD if FAULT { return; }"),
            ("let own_cell = field.members.remove(&self.id);", "OLD if FAULT && field.winner.is_some() { return drop(field); }"),
        ],
        caught_by: &["invoke_any_returns_a_success"],
    },
    Fault {
        name: "last loser does not wake invoke_any",
        file: "task/race.rs",
        edits: &[("let own_cell = field.members.remove(&self.id);", "OLD if FAULT { return drop(field); }")],
        caught_by: &["invoke_any_against_shutdown_now"],
    },

    // Too few threads woken.
    Fault {
        name: "one notify stands for several",
        file: "monitor/mod.rs",
        edits: &[("for _ in 0..count {", "OLD if FAULT && count > 1 { B::notify_one(self.condvar(role)); break; }")],
        caught_by: &["two_items_wake_two_receivers/capacity=2/put=Batch", "raising_the_capacity_wakes_every_sender/capacity=1", "shutdown_refuses_every_blocked_submitter"],
    },
    Fault {
        name: "only one offerer is woken",
        file: "monitor/mod.rs",
        edits: &[("B::notify_all(self.condvar(Role::Offerer));", "if FAULT { B::notify_one(self.condvar(Role::Offerer)); } else { OLD }")],
        caught_by: &["closing_returns_every_senders_item/capacity=0"],
    },
    Fault {
        name: "only one wait_idle is woken",
        file: "monitor/mod.rs",
        edits: &[("B::notify_all(self.condvar(Role::Idle));", "if FAULT { B::notify_one(self.condvar(Role::Idle)); } else { OLD }")],
        caught_by: &["the_last_task_wakes_every_wait_idle"],
    },
    Fault {
        name: "only one joiner is woken",
        file: "monitor/mod.rs",
        edits: &[("B::notify_all(self.condvar(Role::Done));", "if FAULT { B::notify_one(self.condvar(Role::Done)); } else { OLD }")],
        caught_by: &["the_last_worker_wakes_every_joiner/workers=1"],
    },
    Fault {
        name: "only one waiter on a handle is woken",
        file: "task/watched.rs",
        edits: &[("B::notify_all(self.changed);", "if FAULT { B::notify_one(self.changed); } else { OLD }")],
        caught_by: &["resolving_wakes_every_waiter"],
    },
    Fault {
        name: "resize wakes no worker",
        file: "protocol/wake.rs",
        edits: &[("mem::take(&mut self.resized)", "OLD && !FAULT")],
        caught_by: &["resizing_wakes_an_idle_worker"],
    },
    Fault {
        name: "spawn above the core wakes no worker",
        file: "protocol/threads.rs",
        edits: &[("self.resized = self.threads > self.limits.core", "OLD && !FAULT")],
        caught_by: &["a_spawn_gives_a_sleeping_worker_a_deadline"],
    },
    Fault {
        name: "change to a rendezvous wakes no sender",
        file: "protocol/wake.rs",
        edits: &[("limit.is_zero()", "OLD && !FAULT")],
        caught_by: &["a_sender_outlasts_the_change_to_a_rendezvous"],
    },

    // The guards of the fast paths.
    Fault {
        name: "fast take ignores a sleeping sender",
        file: "protocol/wake.rs",
        edits: &[("self.senders.any_unsignalled()", "OLD && !FAULT")],
        caught_by: &["a_fast_take_wakes_a_sender", "a_finished_task_wakes_a_submitter/capacity=2"],
    },
    Fault {
        name: "fast take ignores an urgent task",
        file: "protocol/wake.rs",
        edits: &[("!self.queued.urgent.is_zero()", "OLD && !FAULT")],
        caught_by: &["an_urgent_task_overtakes_the_workers_buffer"],
    },
    Fault {
        name: "fast take ignores a lowered maximum",
        file: "protocol/wake.rs",
        edits: &[("let overstaffed = self.threads > self.limits.max", "OLD && !FAULT")],
        caught_by: &["shrink_under_backlog"],
    },
    Fault {
        name: "section ignores fast takes",
        file: "protocol/wake.rs",
        edits: &[("self.queued.outlet = outlet.len;", SKIP)],
        caught_by: &["evict_against_take", "full_and_empty_are_exact_beside_the_fast_paths"],
    },
    Fault {
        name: "fast put ignores a close or shutdown",
        file: "protocol/wake.rs",
        edits: &[("self.room = if open", "OLD || FAULT")],
        caught_by: &["an_item_sent_during_close_is_received_or_returned", "shutdown_against_submit"],
    },
    Fault {
        name: "fast put uses no room",
        file: "protocol/items.rs",
        edits: &[("self.room -= count;", SKIP)],
        caught_by: &["racing_try_sends_fill_exactly_the_capacity", "items_arrive_once_and_in_order/capacity=1/senders=1"],
    },

    // The guards of rendezvous and timeouts.
    Fault {
        name: "try_send ignores other offers",
        file: "protocol/items.rs",
        edits: &[("self.queued.total() + self.offers < self.receivers.waiting", "OLD || FAULT && !self.receivers.waiting.is_zero()")],
        caught_by: &["try_sends_never_share_a_receiver"],
    },
    Fault {
        name: "receiver times out without looking",
        file: "queue/channel.rs",
        edits: &[("match take(section) {", "match if FAULT && deadline != Deadline::Now && deadline.timeout::<B>().is_err() { None } else { take(section) } {")],
        caught_by: &["try_send_ends_when_its_receiver_times_out"],
    },
    Fault {
        name: "withdrawn offer is still counted",
        file: "queue/channel.rs",
        edits: &[("section.counts.withdraw_offer();", SKIP)],
        caught_by: &["an_item_is_received_or_returned_at_a_timeout"],
    },
    Fault {
        name: "any wakeup counts as the timeout",
        file: "sync/deadline.rs",
        edits: &[("Deadline::At(end) =>", "Deadline::At(_) if FAULT => Duration::ZERO, OLD")],
        caught_by: &["a_timeout_never_swallows_a_receivers_wakeup/capacity=1", "max_wait_never_swallows_a_submitters_wakeup"],
    },

    // The guards of growth and expiry.
    Fault {
        name: "exiting worker is uncounted in a later section",
        file: "pool/worker.rs",
        edits: &[
            ("let own_thread = own_thread.take()", "section.counts.threads += u64::from(FAULT); OLD"),
            ("predecessors.into_iter()", "if FAULT { self.monitor.once(|section| section.counts.threads -= 1); } OLD"),
        ],
        caught_by: &["expiry_against_submit/keep_alive=0ns/capacity=1", "workers_expiring_together_leave_the_core"],
    },
    Fault {
        name: "backlog comes before a lowered maximum",
        file: "protocol/threads.rs",
        edits: &[("if self.threads <= self.limits.max", "OLD || FAULT && !self.queued.total().is_zero()")],
        caught_by: &["shrink_under_backlog"],
    },
    Fault {
        name: "task is queued with no worker",
        file: "protocol/items.rs",
        edits: &[("if self.threads.is_zero()", "OLD && !FAULT")],
        caught_by: &["failed_spawn_against_submit", "failed_spawn_against_expiry"],
    },
    Fault {
        name: "submitter counts on a thread that is starting",
        file: "protocol/threads.rs",
        edits: &[("let limits = &self.limits;", "OLD if FAULT && self.threads + self.starting >= limits.max { return self.limit(); }")],
        caught_by: &["failed_spawn_against_submit"],
    },
    Fault {
        name: "spawner does not look again",
        file: "pool/admission.rs",
        edits: &[("match self.decide(section, new) {", "match if FAULT { section.counts.starting += 1; return None } else { self.decide(section, new) } {")],
        caught_by: &["racing_submitters_never_pass_the_maximum"],
    },
    Fault {
        name: "shrink does not wait for a spawn",
        file: "pool/control.rs",
        edits: &[("check_threads(core, max)?;", "OLD if FAULT { self.shared.monitor.once(|section| section.counts.resize(core as u64, max as u64)); return Ok(()); }")],
        caught_by: &["shrink_against_spawn"],
    },
    Fault {
        name: "growing starts no thread",
        file: "protocol/threads.rs",
        edits: &[("self.load() > self.covered()", "OLD && !FAULT")],
        caught_by: &["growing_staffs_the_backlog"],
    },
    Fault {
        name: "worker waits for room in its own pool",
        file: "pool/admission.rs",
        edits: &[("Origin::Worker => run_here(),", "Origin::Worker if FAULT => (Deadline::Never, Overflow::Refuse), OLD")],
        caught_by: &["a_worker_never_waits_for_room_in_its_own_pool"],
    },

    // The guards of handles and timers.
    Fault {
        name: "cancel claims a task that has started",
        file: "task/cell.rs",
        edits: &[("let ended = if work.is_some()", "OLD || FAULT && progress.status == Status::Running")],
        caught_by: &["cancel_against_start", "timer_against_cancel", "shutdown_against_cancel"],
    },
    Fault {
        name: "task is marked running in a later section",
        file: "task/cell.rs",
        edits: &[("(progress.status, progress.ticket) = (Status::Running, None);", "if FAULT { drop(progress); progress = self.0.lock(); } OLD")],
        caught_by: &["a_late_cancel_reaches_the_running_task"],
    },
    Fault {
        name: "waker is stored in a later section",
        file: "task/cell.rs",
        edits: &[("std::mem::swap(&mut progress.waker,", "if FAULT { drop(progress); progress = self.0.lock(); } OLD")],
        caught_by: &["waker_against_completion"],
    },
    Fault {
        name: "first waker is kept",
        file: "task/cell.rs",
        edits: &[("std::mem::swap(&mut progress.waker,", "if FAULT && progress.waker.is_some() { return Poll::Pending; } OLD")],
        caught_by: &["waker_against_completion"],
    },
    Fault {
        name: "worker does not run the child that it joins",
        file: "task/cell.rs",
        edits: &[("let may_help = is_worker::<B>()", "OLD && !FAULT")],
        caught_by: &["inline_join_against_take"],
    },
    Fault {
        name: "submitter waits for room for a cancelled task",
        file: "pool/admission.rs",
        edits: &[("new.tracked.is_some_and(Tracked::is_cancelled)", "OLD && !FAULT")],
        caught_by: &["a_winner_frees_invoke_any_from_its_wait_for_room"],
    },
    Fault {
        name: "cancelled timer keeps its place",
        file: "task/cell.rs",
        edits: &[("if progress.status != Status::Pending", "OLD && !FAULT")],
        caught_by: &["a_cancelled_timer_gives_its_place_back"],
    },
    Fault {
        name: "evicted task is still counted",
        file: "protocol/items.rs",
        edits: &[("*self.front(victim) -= C::of(1);", "OLD if FAULT { *self.front(victim) += C::of(1); }")],
        caught_by: &["evict_against_take", "an_item_is_evicted_or_received"],
    },

    // The guards of shutdown.
    Fault {
        name: "join ignores a thread that is starting",
        file: "protocol/mod.rs",
        edits: &[("pub fn is_terminated(&self) -> bool {", "OLD if FAULT { return self.phase == Phase::Closed && (self.threads + self.helpers).is_zero(); }")],
        caught_by: &["shutdown_against_spawn", "shutdown_against_failed_spawn", "shutdown_against_resize/stop=Now/from=1"],
    },
    Fault {
        name: "join ignores the timer thread",
        file: "protocol/mod.rs",
        edits: &[("pub fn is_terminated(&self) -> bool {", "OLD if FAULT { return self.phase == Phase::Closed && (self.threads + self.starting).is_zero(); }")],
        caught_by: &["shutdown_against_timer"],
    },
    Fault {
        name: "exiting worker does not join the one before",
        file: "pool/worker.rs",
        edits: &[("predecessors.into_iter()", "OLD.filter(|_| !FAULT)")],
        caught_by: &["shutdown_against_workers_expiring_together"],
    },
    Fault {
        name: "join leaves threads unjoined",
        file: "pool/control.rs",
        edits: &[("exited.into_iter()", "OLD.skip(usize::from(FAULT))")],
        caught_by: &["shutdown_against_expiry", "shutdown_against_resize/stop=Graceful/from=2"],
    },
    Fault {
        name: "second joiner does not wait for the first",
        file: "pool/control.rs",
        edits: &[("self.shared.reaping.lock()", "(!FAULT).then(|| OLD)")],
        caught_by: &["the_last_worker_wakes_every_joiner/workers=1"],
    },
    Fault {
        name: "policy overrides a shutdown",
        file: "pool/admission.rs",
        edits: &[("Ok(_) => Self::enqueue(section, new, ticket, None),", "OLD Err(Refusal::Closed) if FAULT => self.decide_full(section, new, ticket),")],
        caught_by: &["shutdown_against_evict"],
    },
    Fault {
        name: "draining refuses subtasks",
        file: "protocol/items.rs",
        edits: &[("(Phase::Open, _) |", "(Phase::Draining, _) if FAULT => Err(Refusal::Closed), OLD")],
        caught_by: &["draining_runs_subtasks_in_parallel"],
    },
    Fault {
        name: "timer is added after a shutdown",
        file: "pool/agenda.rs",
        edits: &[("if state.closed", "OLD && !FAULT")],
        caught_by: &["shutdown_against_timer"],
    },
    Fault {
        name: "shutdown_now does not tell running tasks",
        file: "pool/control.rs",
        edits: &[("pool.stopping.raise();", SKIP)],
        caught_by: &["shutdown_now_reaches_a_task_that_is_starting"],
    },
    Fault {
        name: "shutdown_now tells running tasks too late",
        file: "pool/control.rs",
        edits: &[
            ("// In this section, so", "if !FAULT { OLD"),
            ("let mut removed = section", "} OLD"),
            ("let mut requests: Vec<R>", "if FAULT { (*pool.stopping).raise(); } OLD"),
        ],
        caught_by: &["a_task_that_shutdown_now_refuses_is_asked_to_stop"],
    },
    Fault {
        name: "invoke_any runs a member that has a worker",
        file: "task/race.rs",
        edits: &[("!self.shared.has_backlog()", "OLD && !FAULT")],
        caught_by: &["invoke_any_in_a_task_leaves_members_to_idle_workers"],
    },
    Fault {
        name: "invoke_any never looks again",
        file: "task/race.rs",
        edits: &[("Deadline::after(LOOK_AGAIN)", "if FAULT { Deadline::Never } else { OLD }")],
        caught_by: &["invoke_any_runs_a_member_whose_worker_was_taken"],
    },
    Fault {
        name: "shutdown misses a due timer",
        file: "pool/agenda.rs",
        edits: &[("mem::take(&mut state.timers).into_values()", "OLD.filter(|timer| !FAULT || timer.armed.is_some())")],
        caught_by: &["shutdown_cancels_a_due_timer_unless_it_is_queued/capacity=0"],
    },
    Fault {
        name: "shutdown cancels a queued timer",
        file: "task/cell.rs",
        edits: &[("cause == Cause::TimersEnd", "OLD && !FAULT")],
        caught_by: &["shutdown_cancels_a_due_timer_unless_it_is_queued/capacity=1"],
    },
];

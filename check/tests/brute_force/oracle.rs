//! Brute force: an interpreter that visits every state of a program within a bound.
//!
//! It is a second writing of the rules in `docs/model-checking.md`, with no reduction.

use std::collections::{BTreeSet, HashSet};

use wakeproof_check::Bound;

use crate::program::Instruction::{self, *};
use crate::program::{Outcome, Program};

const LATENESS: u32 = 20;

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
enum Phase {
    #[default]
    Unborn,
    /// It has only to go on to its next instruction: it is new, or back from a sleep.
    Resuming,
    /// The body, before it reads the clock.
    Timing,
    Running,
    /// In a wait or a sleep.
    Asleep,
    /// Back from a wait, and whether it timed out.
    Woken(bool),
    /// Queued for the `RwLock`.
    Queued,
    Ended,
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Thread {
    phase: Phase,
    next: usize,
    seen: Vec<u32>,
    gave_way: bool,
    deadline: Option<u32>,
    /// Its deadline, if a fault has made its timer race.
    racing: Option<u32>,
    may_overrun: Option<u32>,
    just_read: Option<u32>,
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct State {
    threads: Vec<Thread>,
    last: usize,
    held: [bool; 2],
    counters: [u32; 3],
    /// Longest first.
    waiters: [Vec<usize>; 2],
    atomics: [u32; 2],
    readers: u32,
    has_writer: bool,
    now: u32,
    preemptions: usize,
    faults: usize,
}

#[derive(Default)]
pub struct Reached {
    pub outcomes: BTreeSet<Outcome>,
    pub can_deadlock: bool,
    peeks: bool,
}

struct Machine<'a> {
    program: &'a Program,
    /// Whether a thread can be preempted before it unlocks a mutex or ends.
    unlock_points: bool,
}

/// `None` if that takes more than `most_states`.
pub fn outcomes(program: &Program, bound: Bound, most_states: usize) -> Option<Reached> {
    let search = |unlock_points| {
        Machine {
            program,
            unlock_points,
        }
        .search(bound, most_states)
    };
    let reached = search(false)?;
    if reached.peeks {
        search(true)
    } else {
        Some(reached)
    }
}

impl State {
    fn with_fault(&self, change: impl FnOnce(&mut State)) -> State {
        let mut state = self.clone();
        state.faults += 1;
        change(&mut state);
        state
    }

    fn see(&mut self, me: usize, value: u32) {
        self.threads[me].seen.push(value);
    }

    fn bump(&mut self, me: usize, counter: usize, extra: u32) {
        self.see(me, self.counters[counter] + extra);
        self.counters[counter] += 1;
    }
}

impl Machine<'_> {
    fn instruction(&self, state: &State, thread: usize) -> Option<Instruction> {
        self.program.threads[thread]
            .get(state.threads[thread].next)
            .copied()
    }

    fn search(&self, bound: Bound, most_states: usize) -> Option<Reached> {
        let mut start = State {
            threads: vec![Thread::default(); self.program.threads.len()],
            ..State::default()
        };
        start.threads[0].phase = Phase::Timing;
        let (mut reached, mut seen, mut stack) = (Reached::default(), HashSet::new(), vec![start]);
        while let Some(state) = stack.pop() {
            let is_within = state.faults <= bound.faults
                && bound
                    .preemptions
                    .is_none_or(|most| state.preemptions <= most);
            if !is_within || !seen.insert(state.clone()) {
                continue;
            } else if seen.len() > most_states {
                return None;
            }
            let runnable =
                Vec::from_iter((0..state.threads.len()).filter(|&it| self.can_run(&state, it)));
            let goes_on = runnable.contains(&state.last) && !state.threads[state.last].gave_way;
            for &thread in &runnable {
                let mut next = state.clone();
                let preempts = goes_on && thread != state.last && bound.preemptions.is_some();
                next.preemptions += usize::from(preempts);
                (next.last, next.threads[thread].gave_way) = (thread, false);
                reached.peeks |= state.threads[thread].phase == Phase::Running
                    && matches!(
                        self.instruction(&state, thread),
                        Some(TryLock(_) | IsFinished(_))
                    );
                stack.extend(
                    self.step(next, thread)
                        .into_iter()
                        .map(|it| self.run_on(it, thread)),
                );
            }
            if !runnable.is_empty() {
                continue;
            }
            match state.threads.iter().filter_map(|it| it.deadline).min() {
                Some(time) => stack.extend(self.let_time_pass(state, time)),
                None if state.threads.iter().all(|it| it.phase == Phase::Ended) => {
                    reached
                        .outcomes
                        .insert(state.threads.into_iter().map(|it| it.seen).collect());
                }
                None => reached.can_deadlock = true,
            }
        }
        Some(reached)
    }

    fn can_run(&self, state: &State, thread: usize) -> bool {
        match (state.threads[thread].phase, self.instruction(state, thread)) {
            _ if state.threads[thread].racing.is_some() => true,
            (Phase::Running, Some(Lock(it))) | (Phase::Woken(_), Some(Wait(it, _))) => {
                !state.held[it]
            }
            (Phase::Running, Some(Join(other))) => state.threads[other].phase == Phase::Ended,
            (phase, _) => matches!(phase, Phase::Running | Phase::Resuming | Phase::Timing),
        }
    }

    fn wake(&self, state: &mut State, thread: usize, timed_out: bool) {
        (state.waiters.iter_mut()).for_each(|waiters| waiters.retain(|&it| it != thread));
        state.threads[thread].deadline = None;
        state.threads[thread].phase = match self.instruction(state, thread) {
            Some(Wait(..)) => Phase::Woken(timed_out),
            _ => Phase::Resuming,
        };
    }

    /// `state`, and each fault that can befall the wait or sleep of `thread`.
    fn with_faults(&self, state: State, thread: usize) -> Vec<State> {
        let mut states = Vec::new();
        if let Some(Wait(..)) = self.instruction(&state, thread) {
            states.push(state.with_fault(|state| self.wake(state, thread, false)));
        }
        if let deadline @ Some(_) = state.threads[thread].deadline {
            states.push(state.with_fault(|state| state.threads[thread].racing = deadline));
        }
        states.push(state);
        states
    }

    fn let_time_pass(&self, mut state: State, time: u32) -> Vec<State> {
        state.now = state.now.max(time);
        for thread in 0..state.threads.len() {
            state.threads[thread].gave_way = true;
            if state.threads[thread]
                .deadline
                .is_some_and(|due| due <= state.now)
            {
                self.wake(&mut state, thread, true);
            }
        }
        let asleep =
            (0..state.threads.len()).filter(|&it| state.threads[it].phase == Phase::Asleep);
        asleep.fold(vec![state.clone()], |states, thread| {
            states
                .into_iter()
                .flat_map(|state| self.with_faults(state, thread))
                .collect()
        })
    }

    /// Takes `me` through what needs no point of its own.
    fn run_on(&self, mut state: State, me: usize) -> State {
        while state.threads[me].phase == Phase::Running {
            let is_odd = state.threads[me].seen.last().is_some_and(|it| it % 2 == 1);
            match self.instruction(&state, me) {
                Some(SkipIfOdd(count)) => state.threads[me].next += if is_odd { count } else { 0 },
                Some(Unlock(it)) if !self.unlock_points => state.held[it] = false,
                None if !self.unlock_points => state.threads[me].phase = Phase::Ended,
                _ => break,
            }
            state.threads[me].next += 1;
        }
        state
    }

    fn fall_asleep(&self, mut state: State, me: usize, deadline: Option<u32>) -> Vec<State> {
        let thread = &mut state.threads[me];
        (thread.phase, thread.gave_way, thread.deadline) = (Phase::Asleep, true, deadline);
        thread.may_overrun = deadline.or(thread.may_overrun);
        if deadline.is_some_and(|due| due <= state.now) {
            self.wake(&mut state, me, true);
            return vec![state];
        }
        self.with_faults(state, me)
    }

    fn step(&self, mut state: State, me: usize) -> Vec<State> {
        let instruction = self.instruction(&state, me);
        if let Some(deadline) = state.threads[me].racing.take() {
            state.now = state.now.max(deadline);
            self.wake(&mut state, me, true);
            return vec![state];
        }
        let phase = std::mem::replace(&mut state.threads[me].phase, Phase::Running);
        match (phase, instruction) {
            (Phase::Running, Some(instruction)) => return self.execute(state, me, instruction),
            (Phase::Running, None) => state.threads[me].phase = Phase::Ended,
            (Phase::Woken(timed_out), Some(Wait(it, _))) => {
                (state.held[it], state.threads[me].next) = (true, state.threads[me].next + 1);
                state.bump(me, it, 100 * u32::from(timed_out));
            }
            // Only a thread that has slept has had a deadline.
            (Phase::Resuming, _) if state.threads[me].may_overrun.is_some() => {
                state.threads[me].next += 1;
            }
            _ => {}
        }
        vec![state]
    }

    fn execute(&self, mut state: State, me: usize, instruction: Instruction) -> Vec<State> {
        let just_read = state.threads[me].just_read;
        if !matches!(instruction, Unlock(_) | UnlockRw) {
            state.threads[me].just_read = None;
        }
        let queued = |state: &State| {
            Vec::from_iter(
                (0..state.threads.len()).filter(|&it| state.threads[it].phase == Phase::Queued),
            )
        };
        let writer_waits = queued(&state)
            .iter()
            .any(|&it| self.instruction(&state, it) == Some(Write));
        let mut faulty = Vec::new();
        match instruction {
            Wait(it, timeout) => {
                state.held[it] = false;
                state.waiters[it].push(me);
                let deadline = timeout.map(|timeout| just_read.unwrap_or(state.now) + timeout);
                return self.fall_asleep(state, me, deadline);
            }
            Sleep(time) => return self.fall_asleep(state.clone(), me, Some(state.now + time)),
            Read | Write
                if state.has_writer
                    || state.readers > 0 && instruction == Write
                    || writer_waits && instruction == Read =>
            {
                state.threads[me].phase = Phase::Queued;
                return vec![state];
            }
            TryLock(it) if state.held[it] => {
                state.see(me, 99);
                state.threads[me].next += 1;
            }
            Lock(it) | TryLock(it) => {
                state.held[it] = true;
                state.bump(me, it, 0);
            }
            Unlock(it) => state.held[it] = false,
            NotifyOne(it) => {
                for &other in state.waiters[it].iter().skip(1) {
                    faulty.push(state.with_fault(|state| self.wake(state, other, false)));
                }
                if let Some(&longest) = state.waiters[it].first() {
                    self.wake(&mut state, longest, false);
                }
            }
            NotifyAll(it) => {
                for waiter in state.waiters[it].clone() {
                    self.wake(&mut state, waiter, false);
                }
            }
            Load(it) => state.see(me, state.atomics[it]),
            Store(it, value) => state.atomics[it] = value,
            Add(it) => {
                state.see(me, state.atomics[it]);
                state.atomics[it] += 1;
            }
            WeakExchange(it) if state.atomics[it] == 0 => {
                faulty.push(state.with_fault(|state| state.see(me, 0)));
                state.atomics[it] = 5;
                state.see(me, 1);
            }
            WeakExchange(_) => state.see(me, 0),
            Read => {
                state.readers += 1;
                state.see(me, state.counters[2]);
            }
            Write => {
                state.has_writer = true;
                state.bump(me, 2, 0);
            }
            UnlockRw => {
                (state.readers, state.has_writer) = (state.readers.saturating_sub(1), false);
                for thread in queued(&state).into_iter().filter(|_| state.readers == 0) {
                    state.threads[thread].phase = Phase::Running;
                }
            }
            Now => {
                let read = |state: &mut State| {
                    state.threads[me].just_read = Some(state.now);
                    state.see(me, state.now);
                };
                if let Some(due) = state.threads[me]
                    .may_overrun
                    .take()
                    .filter(|&it| state.now <= it)
                {
                    faulty.push(state.with_fault(|state| state.now = due + LATENESS));
                }
                faulty.iter_mut().chain([&mut state]).for_each(read);
            }
            Spawn(child) => state.threads[child].phase = Phase::Resuming,
            IsFinished(child) => state.see(me, (state.threads[child].phase == Phase::Ended).into()),
            Join(_) | SkipIfOdd(_) => {}
        }
        faulty.push(state);
        faulty
            .iter_mut()
            .for_each(|state| state.threads[me].next += 1);
        faulty
    }
}

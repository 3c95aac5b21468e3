//! The threads that `join` must wait for.
//!
//! Each thread is on the roster, or is being joined by one that is. A worker never joins another
//! itself, since its own tear-down would then wait for the other's.

use std::collections::BTreeMap;
use std::mem;
use std::sync::Arc;

use super::Shared;
use crate::job::Request;
use crate::kernel::{Backend, Mutex, Phase};

/// A thread that has exited keeps its stack until it is joined. So many are left for `join`.
const TOLERATED_EXITS: usize = 16;

pub(super) struct Roster<B: Backend> {
    /// By their index.
    live: BTreeMap<u64, B::JoinHandle>,
    exited: Vec<B::JoinHandle>,
}

impl<B: Backend> Roster<B> {
    pub(super) fn new() -> Self {
        Roster {
            live: BTreeMap::new(),
            exited: Vec::new(),
        }
    }

    pub(super) fn add(&mut self, index: u64, thread: B::JoinHandle) {
        self.live.insert(index, thread);
    }
}

impl<R: Request, B: Backend> Shared<R, B> {
    /// The last thing that a worker does.
    pub(super) fn leave(&self, index: u64) {
        let mut to_reap = Vec::new();
        loop {
            let more = self.monitor.with_intake(|counts, state| {
                let roster = &mut state.roster;
                let is_due = counts.phase == Phase::Open && roster.exited.len() >= TOLERATED_EXITS;
                if is_due && to_reap.is_empty() {
                    return Some(mem::take(&mut roster.exited));
                }
                roster.exited.append(&mut to_reap);
                roster.exited.extend(roster.live.remove(&index));
                state.slots.remove(&index);
                None
            });
            match more {
                Some(exited) => to_reap = self.start_reaper(exited),
                None => return,
            }
        }
    }

    /// Starts a thread that only joins `exited`. Gives the threads that are then left to be joined.
    fn start_reaper(&self, exited: Vec<B::JoinHandle>) -> Vec<B::JoinHandle> {
        // Shared, so that they come back if the spawn fails.
        let exited = Arc::new(Mutex::<_, B>::new(exited));
        let for_reaper = exited.clone();
        let reap = move || {
            let exited = mem::take(&mut *for_reaper.lock());
            exited.into_iter().for_each(B::join);
        };
        match B::spawn(format!("{}-reaper", self.settings.name), Box::new(reap)) {
            Ok(reaper) => vec![reaper],
            Err(_) => mem::take(&mut *exited.lock()),
        }
    }

    /// Joins every thread of a pool that has terminated.
    pub(super) fn reap(&self) {
        // A timer thread that is being started is on the roster once this is free.
        drop(self.growth.lock());
        let _reaping = self.reaping.lock();
        loop {
            let threads: Vec<_> = self.monitor.with_intake(|_, state| {
                let roster = mem::replace(&mut state.roster, Roster::new());
                roster.live.into_values().chain(roster.exited).collect()
            });
            if threads.is_empty() {
                return;
            }
            // One of these may yet start a reaper.
            threads.into_iter().for_each(B::join);
        }
    }
}

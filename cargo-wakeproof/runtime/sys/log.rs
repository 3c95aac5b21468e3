//! Memory that a run shares with its server, so that a crash loses none of its records.

use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};

use super::os::{self, Sharing};
use crate::wire::Wire;

const WORDS: usize = 4 << 20;

#[repr(C)]
struct Shared {
    /// Signs of life: the number of steps, the kernel's id of the thread with the turn, and whether
    /// the scheduler itself has put that thread to sleep.
    steps: AtomicU64,
    running: AtomicU64,
    is_excused: AtomicBool,
    length: AtomicUsize,
    words: [AtomicU64; WORDS],
}

/// One process writes at a time.
#[derive(Clone, Copy)]
pub struct Log(&'static Shared);

impl Log {
    pub fn new() -> Self {
        let memory = os::map(size_of::<Shared>(), Sharing::Shared);
        // SAFETY: the mapping is aligned and never unmapped, and zero is a value of each field.
        Log(unsafe { &*memory.cast() })
    }

    pub fn len(&self) -> usize {
        self.0.length.load(Relaxed)
    }

    /// The second half is kept for how the run ends.
    pub fn is_half_full(&self) -> bool {
        self.len() > WORDS / 2
    }

    pub fn is_nearly_full(&self) -> bool {
        self.len() > WORDS - WORDS / 16
    }

    pub fn append(&self, record: &impl Wire) {
        let (words, start) = (record.words(), self.len());
        if let Some(places) = self.0.words.get(start..start + words.len()) {
            (places.iter().zip(&words)).for_each(|(place, &word)| place.store(word, Relaxed));
            self.0.length.store(start + words.len(), Relaxed);
        }
    }

    /// Takes out the words from `start` on.
    pub fn split_off(&self, start: usize) -> Vec<u64> {
        let end = self.0.length.swap(start, Relaxed);
        Vec::from_iter(self.0.words[start..end].iter().map(|it| it.load(Relaxed)))
    }

    #[inline]
    pub fn beat(&self, steps: u64) {
        self.0.steps.store(steps, Relaxed);
    }

    pub fn note_running(&self, thread: u64) {
        self.0.running.store(thread, Relaxed);
    }

    pub fn excusing_sleep<T>(&self, sleep: impl FnOnce() -> T) -> T {
        self.0.is_excused.store(true, Relaxed);
        let result = sleep();
        self.0.is_excused.store(false, Relaxed);
        result
    }

    /// The number of steps and the thread with the turn, unless that may sleep.
    pub fn pulse(&self) -> Option<(u64, u64)> {
        let pulse = (self.0.steps.load(Relaxed), self.0.running.load(Relaxed));
        (!self.0.is_excused.load(Relaxed) && pulse.1 != 0).then_some(pulse)
    }

    pub fn forget_pulse(&self) {
        self.0.is_excused.store(false, Relaxed);
        self.note_running(0);
    }
}

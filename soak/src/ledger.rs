//! What happened to each task or item, beside what the crate said would happen to it.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::thread;

/// What the crate's answers say about a task. A later variant overrides an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Promise {
    /// Accepted: it runs, unless a policy discards it and counts that.
    Accepted,
    /// It may be dropped unrun: a loser of a race, say, or a task with a handle in a stopped pool.
    Optional,
    /// Its handle says that it ran.
    Ran,
    /// A `cancel` returned true.
    Cancelled,
    /// It came back in an error, or from `force_send`.
    HandedBack,
}

pub struct Entry {
    runs: AtomicU32,
    promise: Mutex<Promise>,
    /// Never dropped while the token lives.
    alive: std::sync::Weak<()>,
}

/// Travels inside a task or an item.
pub struct Token {
    entry: Arc<Entry>,
    /// Whether it panics if dropped unrun.
    armed: bool,
    _alive: Arc<()>,
}

#[derive(Default)]
pub struct Ledger(Mutex<Vec<Arc<Entry>>>);

/// How many tasks met each fate. The last three must be zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Fates {
    pub ran: u64,
    pub handed_back: u64,
    /// Dropped unrun by a cancel, a policy or a shutdown.
    pub dropped: u64,
    /// Dropped unrun for no such reason.
    pub lost: u64,
    /// Run twice, or run although cancelled or handed back.
    pub doubled: u64,
    /// Neither run nor dropped.
    pub hung: u64,
}

/// Panics without the message that `panic!` would print.
pub fn panic_quietly() -> ! {
    resume_unwind(Box::new("seeded"))
}

/// Drops something that may hold an armed token.
pub fn defuse<T>(value: T) {
    drop(catch_unwind(AssertUnwindSafe(|| drop(value))));
}

impl Entry {
    pub fn promise(&self, promise: Promise) {
        let mut current = self.promise.lock().unwrap();
        *current = promise.max(*current);
    }

    pub fn has_ended(&self) -> bool {
        self.alive.strong_count() == 0
    }

    pub fn has_run(&self) -> bool {
        self.runs.load(Relaxed) > 0
    }
}

impl Token {
    pub fn entry(&self) -> Arc<Entry> {
        self.entry.clone()
    }

    pub fn run(mut self) {
        self.entry.runs.fetch_add(1, Relaxed);
        self.armed = false;
    }
}

impl Drop for Token {
    fn drop(&mut self) {
        if self.armed && !thread::panicking() {
            panic_quietly();
        }
    }
}

impl Ledger {
    pub fn issue(&self, armed: bool) -> Token {
        let alive = Arc::new(());
        let entry = Arc::new(Entry {
            runs: AtomicU32::new(0),
            promise: Mutex::new(Promise::Accepted),
            alive: Arc::downgrade(&alive),
        });
        self.0.lock().unwrap().push(entry.clone());
        Token {
            entry,
            armed,
            _alive: alive,
        }
    }

    /// The fates so far. Up to `discards` accepted tasks may have been dropped unrun.
    pub fn audit(&self, mut discards: u64) -> Fates {
        let mut fates = Fates::default();
        for entry in self.0.lock().unwrap().iter() {
            let ended = entry.has_ended();
            let fate = match (entry.runs.load(Relaxed), *entry.promise.lock().unwrap()) {
                _ if !ended => &mut fates.hung,
                (1, Promise::Accepted | Promise::Optional | Promise::Ran) => &mut fates.ran,
                (1.., _) => &mut fates.doubled,
                (0, Promise::HandedBack) => &mut fates.handed_back,
                (0, Promise::Cancelled | Promise::Optional) => &mut fates.dropped,
                (0, Promise::Accepted) if discards > 0 => {
                    discards -= 1;
                    &mut fates.dropped
                }
                (0, Promise::Accepted | Promise::Ran) => &mut fates.lost,
            };
            *fate += 1;
        }
        fates
    }
}

impl Fates {
    pub fn is_sound(&self) -> bool {
        self.lost + self.doubled + self.hung == 0
    }

    pub fn add(&mut self, more: Fates) {
        self.ran += more.ran;
        self.handed_back += more.handed_back;
        self.dropped += more.dropped;
        self.lost += more.lost;
        self.doubled += more.doubled;
        self.hung += more.hung;
    }
}

#[test]
fn the_audit_finds_each_kind_of_fault() {
    let audit = |promise, end: fn(Token), discards| {
        let ledger = Ledger::default();
        let token = ledger.issue(true);
        token.entry().promise(promise);
        end(token);
        ledger.audit(discards)
    };
    assert_eq!(audit(Promise::Accepted, Token::run, 0).ran, 1);
    assert_eq!(audit(Promise::Accepted, defuse, 1).dropped, 1);
    assert_eq!(audit(Promise::Accepted, defuse, 0).lost, 1);
    assert_eq!(audit(Promise::Ran, defuse, 1).lost, 1);
    assert_eq!(audit(Promise::Cancelled, Token::run, 0).doubled, 1);
    assert_eq!(audit(Promise::HandedBack, Token::run, 0).doubled, 1);
    assert_eq!(audit(Promise::Optional, std::mem::forget, 1).hung, 1);
}

// Bug: opening the gate wakes at most four sleepers, so it takes a fifth (six threads) to hang.
// Modelled on: no single report; a cap meant to avoid a thundering herd.
// Expect: Deadlock
use super::prims::*;

const WAKE_BATCH: u32 = 4;

#[derive(Default)]
struct State {
    open: bool,
    sleepers: u32,
}

pub fn run(buggy: bool) {
    let gate = Arc::new((Mutex::new(State::default()), Condvar::new()));
    let visitors: Vec<_> = (0..5)
        .map(|_| {
            let gate = gate.clone();
            thread::spawn(move || {
                let mut s = gate.0.lock().unwrap();
                s.sleepers += 1;
                s = gate.1.wait_while(s, |s| !s.open).unwrap();
                s.sleepers -= 1;
            })
        })
        .collect();
    let mut s = gate.0.lock().unwrap();
    s.open = true;
    let wakes = if buggy {
        s.sleepers.min(WAKE_BATCH)
    } else {
        s.sleepers
    };
    for _ in 0..wakes {
        gate.1.notify_one();
    }
    drop(s);
    for visitor in visitors {
        visitor.join().unwrap();
    }
}

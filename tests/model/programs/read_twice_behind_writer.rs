// Bug: a reader takes the lock again, and a writer that came in between keeps it out.
// Modelled on: no single report; std's RwLock documentation warns of it.
// Expect: Deadlock
use super::prims::*;

pub fn run(buggy: bool) {
    let limits = Arc::new(RwLock::new((1, 2)));
    let writer = {
        let limits = limits.clone();
        thread::spawn(move || *limits.write().unwrap() = (3, 4))
    };
    let outer = limits.read().unwrap();
    let high = if buggy {
        limits.read().unwrap().1
    } else {
        outer.1
    };
    assert!(outer.0 < high);
    drop(outer);
    writer.join().unwrap();
}

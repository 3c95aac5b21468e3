// Bug: a consumer reads the epoch after it looks for work, and so waits for a bump that is past.
// Modelled on: no single report; an event count.
// Expect: Deadlock
use super::prims::*;

pub fn run(buggy: bool) {
    let shared = Arc::new((AtomicBool::new(false), Mutex::new(0), Condvar::new()));
    let producer = {
        let shared = shared.clone();
        thread::spawn(move || {
            let (work, epoch, bumped) = &*shared;
            work.store(true, Ordering::SeqCst);
            *epoch.lock().unwrap() += 1;
            bumped.notify_all();
        })
    };
    let (work, epoch, bumped) = &*shared;
    loop {
        let before = *epoch.lock().unwrap();
        if work.load(Ordering::SeqCst) {
            break;
        }
        let guard = epoch.lock().unwrap();
        let seen = if buggy { *guard } else { before };
        drop(bumped.wait_while(guard, |epoch| *epoch == seen).unwrap());
    }
    producer.join().unwrap();
}

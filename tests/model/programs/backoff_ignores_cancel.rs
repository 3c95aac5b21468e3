// Bug: a cancel does not notify, so a retry loop sleeps through the rest of its back-off.
// Modelled on: no single report; a client that reconnects.
// Expect: LostWakeup
use super::prims::*;

const FIRST_PAUSE: Duration = Duration::from_millis(100);

pub fn run(buggy: bool) {
    let shared = Arc::new((Mutex::new(false), Condvar::new(), AtomicUsize::new(0)));
    let client = {
        let shared = shared.clone();
        thread::spawn(move || {
            let (cancelled, changed, attempts) = &*shared;
            let mut cancelled = cancelled.lock().unwrap();
            for attempt in 0..4 {
                if *cancelled {
                    return;
                }
                attempts.fetch_add(1, Ordering::SeqCst);
                let pause = FIRST_PAUSE * (1 << attempt);
                cancelled = changed.wait_timeout(cancelled, pause).unwrap().0;
            }
        })
    };
    thread::sleep(FIRST_PAUSE * 2);
    *shared.0.lock().unwrap() = true;
    if !buggy {
        shared.1.notify_one();
    }
    client.join().unwrap();
}

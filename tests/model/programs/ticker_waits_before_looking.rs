// Bug: a ticker waits before it looks at its stop flag, so a stop during a tick takes a period.
// Modelled on: no single report; a metrics reporter that is slow to shut down.
// Expect: LostWakeup
use super::prims::*;

const PERIOD: Duration = Duration::from_secs(10);

pub fn run(buggy: bool) {
    let shared = Arc::new((Mutex::new(false), Condvar::new(), AtomicUsize::new(0)));
    let ticker = {
        let shared = shared.clone();
        thread::spawn(move || {
            let (stop, stopping, reports) = &*shared;
            loop {
                let guard = stop.lock().unwrap();
                if !buggy && *guard {
                    return;
                }
                let (guard, _) = stopping.wait_timeout(guard, PERIOD).unwrap();
                if *guard {
                    return;
                }
                drop(guard);
                reports.fetch_add(1, Ordering::SeqCst);
            }
        })
    };
    *shared.0.lock().unwrap() = true;
    shared.1.notify_one();
    ticker.join().unwrap();
}

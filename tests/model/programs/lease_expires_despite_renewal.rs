// Bug: a reaper takes its timeout for the end of a lease that was renewed while it slept.
// Modelled on: no single report; a heartbeat monitor.
// Expect: Panic
use super::prims::*;

const TERM: Duration = Duration::from_secs(3);

pub fn run(buggy: bool) {
    let start = Instant::now();
    let lease = Arc::new((Mutex::new(start + TERM), Condvar::new()));
    let reaper = {
        let lease = lease.clone();
        thread::spawn(move || {
            let mut expiry = lease.0.lock().unwrap();
            while Instant::now() < *expiry {
                let left = *expiry - Instant::now();
                let wait;
                (expiry, wait) = lease.1.wait_timeout(expiry, left).unwrap();
                if buggy && wait.timed_out() {
                    break;
                }
            }
            assert!(Instant::now() >= *expiry, "a live lease was reaped");
        })
    };
    for _ in 0..2 {
        thread::sleep(TERM / 3);
        // A later expiry needs no notify.
        *lease.0.lock().unwrap() = Instant::now() + TERM;
    }
    reaper.join().unwrap();
}

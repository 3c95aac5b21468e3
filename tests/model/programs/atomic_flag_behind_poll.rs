// Bug: an atomic flag is set and notified without the lock; a timeout hides the missed notify.
// Modelled on: no single report; the usual first fix for `stop_flag_outside_lock`.
// Expect: LostWakeup
use super::prims::*;

const POLL: Duration = Duration::from_millis(100);

pub fn run(buggy: bool) {
    let shared = Arc::new((Mutex::new(()), Condvar::new(), AtomicBool::new(false)));
    let worker = {
        let shared = shared.clone();
        thread::spawn(move || {
            let (lock, stopping, stop) = &*shared;
            let mut guard = lock.lock().unwrap();
            while !stop.load(Ordering::SeqCst) {
                guard = stopping.wait_timeout(guard, POLL).unwrap().0;
            }
        })
    };
    let (lock, stopping, stop) = &*shared;
    stop.store(true, Ordering::SeqCst);
    if !buggy {
        drop(lock.lock().unwrap());
    }
    stopping.notify_all();
    worker.join().unwrap();
}

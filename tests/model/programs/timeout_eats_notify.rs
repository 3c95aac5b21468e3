// Bug: a waiter that is notified as it times out leaves without the permit or passing it on.
// Modelled on: no single report; the textbook timed semaphore.
// Expect: Deadlock
use super::prims::*;

const PATIENCE: Duration = Duration::from_millis(5);

type Semaphore = (Mutex<u32>, Condvar);

fn release(semaphore: &Semaphore) {
    *semaphore.0.lock().unwrap() += 1;
    semaphore.1.notify_one();
}

fn try_acquire(semaphore: &Semaphore, buggy: bool) -> bool {
    let mut permits = semaphore.0.lock().unwrap();
    while *permits == 0 {
        let wait;
        (permits, wait) = semaphore.1.wait_timeout(permits, PATIENCE).unwrap();
        if wait.timed_out() && (buggy || *permits == 0) {
            return false;
        }
    }
    *permits -= 1;
    true
}

pub fn run(buggy: bool) {
    let semaphore = Arc::new((Mutex::new(0), Condvar::new()));
    let (for_hasty, for_patient) = (semaphore.clone(), semaphore.clone());
    let hasty = thread::spawn(move || {
        if try_acquire(&for_hasty, buggy) {
            release(&for_hasty);
        }
    });
    let patient = thread::spawn(move || {
        let guard = for_patient.0.lock().unwrap();
        *for_patient.1.wait_while(guard, |n| *n == 0).unwrap() -= 1;
    });
    release(&semaphore);
    hasty.join().unwrap();
    patient.join().unwrap();
}

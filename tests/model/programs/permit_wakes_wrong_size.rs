// Bug: a release wakes one waiter, which may want more permits than there are.
// Modelled on: no single report; a weighted semaphore.
// Expect: Deadlock
use super::prims::*;

type Semaphore = (Mutex<u32>, Condvar);

fn release(semaphore: &Semaphore, permits: u32, buggy: bool) {
    *semaphore.0.lock().unwrap() += permits;
    match buggy {
        true => semaphore.1.notify_one(),
        false => semaphore.1.notify_all(),
    }
}

pub fn run(buggy: bool) {
    let semaphore = Arc::new((Mutex::new(0), Condvar::new()));
    let [small, large] = [1, 2].map(|wanted| {
        let semaphore = semaphore.clone();
        thread::spawn(move || {
            let guard = semaphore.0.lock().unwrap();
            *semaphore
                .1
                .wait_while(guard, |free| *free < wanted)
                .unwrap() -= wanted;
            release(&semaphore, wanted, buggy);
        })
    });
    release(&semaphore, 1, buggy);
    small.join().unwrap();
    release(&semaphore, 1, buggy);
    large.join().unwrap();
}

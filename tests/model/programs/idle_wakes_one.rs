// Bug: the last task wakes one of the threads waiting for the pool to go idle instead of all.
// Modelled on: https://github.com/bshoshany/thread-pool/issues/110
// Expect: Deadlock
use super::prims::*;

pub fn run(buggy: bool) {
    let pool = Arc::new((Mutex::new(1u32), Condvar::new()));
    let waiters: Vec<_> = (0..2)
        .map(|_| {
            let pool = pool.clone();
            thread::spawn(move || {
                let (unfinished, idle) = &*pool;
                let guard = unfinished.lock().unwrap();
                drop(idle.wait_while(guard, |n| *n > 0).unwrap());
            })
        })
        .collect();
    let (unfinished, idle) = &*pool;
    *unfinished.lock().unwrap() -= 1;
    if buggy {
        idle.notify_one();
    } else {
        idle.notify_all();
    }
    for waiter in waiters {
        waiter.join().unwrap();
    }
}

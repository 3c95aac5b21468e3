// Bug: the stop flag is set without the queue lock, between a worker's check and its wait.
// Modelled on: https://github.com/bshoshany/thread-pool/issues/93
// Expect: Deadlock
use super::prims::*;

struct Shared {
    queue: Mutex<Vec<u32>>,
    stop: Mutex<bool>,
    work: Condvar,
}

pub fn run(buggy: bool) {
    let shared = Arc::new(Shared {
        queue: Mutex::new(Vec::new()),
        stop: Mutex::new(false),
        work: Condvar::new(),
    });
    let worker = {
        let shared = shared.clone();
        thread::spawn(move || {
            let mut queue = shared.queue.lock().unwrap();
            while queue.is_empty() && !*shared.stop.lock().unwrap() {
                queue = shared.work.wait(queue).unwrap();
            }
        })
    };
    if buggy {
        *shared.stop.lock().unwrap() = true;
    } else {
        let _queue = shared.queue.lock().unwrap();
        *shared.stop.lock().unwrap() = true;
    }
    shared.work.notify_all();
    worker.join().unwrap();
}

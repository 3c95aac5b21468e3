// Bug: submit checks for shutdown and enqueues in two steps; the task is neither run nor refused.
// Modelled on: https://github.com/elastic/elasticsearch/issues/104580
// Expect: Panic
use super::prims::*;

#[derive(Default)]
struct State {
    queued: u32,
    done: u32,
    shutdown: bool,
}

fn submit(pool: &(Mutex<State>, Condvar), buggy: bool) -> bool {
    let mut s = pool.0.lock().unwrap();
    if s.shutdown {
        return false;
    }
    if buggy {
        drop(s);
        s = pool.0.lock().unwrap();
    }
    s.queued += 1;
    pool.1.notify_one();
    true
}

fn worker(pool: &(Mutex<State>, Condvar)) {
    let mut s = pool.0.lock().unwrap();
    loop {
        s = pool
            .1
            .wait_while(s, |s| s.queued == 0 && !s.shutdown)
            .unwrap();
        if s.queued == 0 {
            return;
        }
        s.queued -= 1;
        s.done += 1;
    }
}

pub fn run(buggy: bool) {
    let pool = Arc::new((Mutex::new(State::default()), Condvar::new()));
    let (for_worker, for_client) = (pool.clone(), pool.clone());
    let worker = thread::spawn(move || worker(&for_worker));
    let client = thread::spawn(move || submit(&for_client, buggy));
    pool.0.lock().unwrap().shutdown = true;
    pool.1.notify_all();
    worker.join().unwrap();
    let accepted = client.join().unwrap();
    assert_eq!(pool.0.lock().unwrap().done, u32::from(accepted));
}

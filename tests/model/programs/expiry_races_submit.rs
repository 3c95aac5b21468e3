// Bug: the last worker decides to expire, then deregisters later; a submit in between starts none.
// Modelled on: https://github.com/amibar/SmartThreadPool/issues/26
// Expect: Panic
use super::prims::*;

const KEEP_ALIVE: Duration = Duration::from_millis(1);

#[derive(Default)]
struct State {
    queued: u32,
    done: u32,
    live: u32,
}

fn worker(pool: &(Mutex<State>, Condvar), buggy: bool) {
    let (state, work) = pool;
    let mut s = state.lock().unwrap();
    loop {
        s = work
            .wait_timeout_while(s, KEEP_ALIVE, |s| s.queued == 0)
            .unwrap()
            .0;
        if s.queued == 0 {
            break;
        }
        s.queued -= 1;
        s.done += 1;
    }
    if buggy {
        drop(s);
        s = state.lock().unwrap();
    }
    s.live -= 1;
}

pub fn run(buggy: bool) {
    let pool = Arc::new((Mutex::new(State::default()), Condvar::new()));
    let mut workers = Vec::new();
    for _ in 0..2 {
        let mut s = pool.0.lock().unwrap();
        s.queued += 1;
        if s.live == 0 {
            s.live += 1;
            let pool = pool.clone();
            workers.push(thread::spawn(move || worker(&pool, buggy)));
        }
        pool.1.notify_one();
    }
    for worker in workers {
        worker.join().unwrap();
    }
    assert_eq!(pool.0.lock().unwrap().done, 2, "a task was stranded");
}

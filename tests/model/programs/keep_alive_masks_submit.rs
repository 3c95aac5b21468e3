// Bug: submit notifies only when it starts a worker, so an idle one finds the task as it expires.
// Modelled on: no single report; a cached pool whose tasks are sometimes a minute late.
// Expect: LostWakeup
use super::prims::*;

const KEEP_ALIVE: Duration = Duration::from_secs(60);

#[derive(Default)]
struct State {
    queued: u32,
    live: bool,
}

fn worker((state, work): &(Mutex<State>, Condvar)) {
    let mut s = state.lock().unwrap();
    loop {
        (s, _) = work
            .wait_timeout_while(s, KEEP_ALIVE, |s| s.queued == 0)
            .unwrap();
        if s.queued == 0 {
            s.live = false;
            return;
        }
        s.queued -= 1;
    }
}

pub fn run(buggy: bool) {
    let pool = Arc::new((Mutex::new(State::default()), Condvar::new()));
    let mut workers = Vec::new();
    for _ in 0..2 {
        let mut s = pool.0.lock().unwrap();
        s.queued += 1;
        if !std::mem::replace(&mut s.live, true) {
            let pool = pool.clone();
            workers.push(thread::spawn(move || worker(&pool)));
        } else if !buggy {
            pool.1.notify_one();
        }
    }
    for worker in workers {
        worker.join().unwrap();
    }
    assert_eq!(pool.0.lock().unwrap().queued, 0);
}

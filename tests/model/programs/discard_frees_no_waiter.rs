// Bug: a broken connection is discarded without a notify, though a waiter could now open one.
// Modelled on: no single report; a connection pool with a checkout timeout.
// Expect: LostWakeup
use super::prims::*;

const MOST_OPEN: u32 = 1;
const CHECKOUT: Duration = Duration::from_secs(30);

#[derive(Default)]
struct State {
    open: u32,
    idle: u32,
}

fn checkout((state, available): &(Mutex<State>, Condvar)) {
    let deadline = Instant::now() + CHECKOUT;
    let mut s = state.lock().unwrap();
    loop {
        if s.idle > 0 {
            return s.idle -= 1;
        }
        if s.open < MOST_OPEN {
            return s.open += 1;
        }
        let left = deadline.saturating_duration_since(Instant::now());
        let wait;
        (s, wait) = available.wait_timeout(s, left).unwrap();
        assert!(!wait.timed_out(), "no connection in time");
    }
}

pub fn run(buggy: bool) {
    let pool = Arc::new((Mutex::new(State::default()), Condvar::new()));
    let clients = [false, true].map(|breaks| {
        let pool = pool.clone();
        thread::spawn(move || {
            checkout(&pool);
            let mut s = pool.0.lock().unwrap();
            match breaks {
                true => s.open -= 1,
                false => s.idle += 1,
            }
            if !(breaks && buggy) {
                pool.1.notify_one();
            }
        })
    });
    for client in clients {
        client.join().unwrap();
    }
}

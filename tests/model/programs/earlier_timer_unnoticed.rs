// Bug: a timer that is due before all the others is added without waking the timer thread.
// Modelled on: no single report; the textbook delay queue.
// Expect: LostWakeup
use super::prims::*;

const DELAYS: [u64; 3] = [30, 10, 50];

fn fire_all((timers, changed): &(Mutex<Vec<Instant>>, Condvar)) {
    let mut timers = timers.lock().unwrap();
    let mut fired = 0;
    while fired < DELAYS.len() {
        let now = Instant::now();
        match timers.first().copied() {
            None => timers = changed.wait(timers).unwrap(),
            Some(due) if due > now => timers = changed.wait_timeout(timers, due - now).unwrap().0,
            Some(_) => {
                timers.remove(0);
                fired += 1;
            }
        }
    }
}

pub fn run(buggy: bool) {
    let queue = Arc::new((Mutex::new(Vec::new()), Condvar::new()));
    let timer = {
        let queue = queue.clone();
        thread::spawn(move || fire_all(&queue))
    };
    for delay in DELAYS {
        let due = Instant::now() + Duration::from_millis(delay);
        let mut timers = queue.0.lock().unwrap();
        timers.push(due);
        timers.sort();
        if timers.len() == 1 || !buggy && timers[0] == due {
            queue.1.notify_one();
        }
    }
    timer.join().unwrap();
}

// Bug: a resume notifies those who wait for work, not the paused worker, whose heartbeat hides it.
// Modelled on: no single report; a consumer that can be paused.
// Expect: LostWakeup
use super::prims::*;

const HEARTBEAT: Duration = Duration::from_millis(500);

#[derive(Default)]
struct State {
    paused: bool,
    queued: u32,
    beats: u32,
}

fn take((state, work, resumed): &(Mutex<State>, Condvar, Condvar)) {
    let mut s = state.lock().unwrap();
    loop {
        s.beats += 1;
        if s.paused {
            s = resumed.wait_timeout(s, HEARTBEAT).unwrap().0;
        } else if s.queued == 0 {
            s = work.wait_timeout(s, HEARTBEAT).unwrap().0;
        } else {
            return s.queued -= 1;
        }
    }
}

pub fn run(buggy: bool) {
    let shared = Arc::new((Mutex::new(State::default()), Condvar::new(), Condvar::new()));
    let worker = {
        let shared = shared.clone();
        thread::spawn(move || take(&shared))
    };
    let (state, work, resumed) = &*shared;
    // A worker that waits for work can stay asleep through a pause.
    state.lock().unwrap().paused = true;
    thread::sleep(HEARTBEAT / 5);
    state.lock().unwrap().queued += 1;
    state.lock().unwrap().paused = false;
    work.notify_all();
    if !buggy {
        resumed.notify_all();
    }
    worker.join().unwrap();
}

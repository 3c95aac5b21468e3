// Bug: waiters watch the arrival count, which a fast thread raises again in the next round.
// Modelled on: no single report; the textbook reusable barrier without a generation number.
// Expect: Deadlock
use super::prims::*;

const PARTIES: u32 = 2;

#[derive(Default)]
struct State {
    arrived: u32,
    generation: u32,
}

fn arrive(barrier: &(Mutex<State>, Condvar), buggy: bool) {
    let mut s = barrier.0.lock().unwrap();
    s.arrived += 1;
    if s.arrived == PARTIES {
        s.arrived = 0;
        s.generation += 1;
        barrier.1.notify_all();
        return;
    }
    let mine = s.generation;
    let blocked = |s: &mut State| {
        if buggy {
            s.arrived != 0
        } else {
            s.generation == mine
        }
    };
    drop(barrier.1.wait_while(s, blocked).unwrap());
}

pub fn run(buggy: bool) {
    let barrier = Arc::new((Mutex::new(State::default()), Condvar::new()));
    let other = {
        let barrier = barrier.clone();
        thread::spawn(move || {
            arrive(&barrier, buggy);
            arrive(&barrier, buggy);
        })
    };
    arrive(&barrier, buggy);
    arrive(&barrier, buggy);
    other.join().unwrap();
}

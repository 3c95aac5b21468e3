// Bug: close() sets the flag but wakes nobody, so a taker blocked on the empty queue stays there.
// Modelled on: https://github.com/python/cpython/issues/117531
// Expect: Deadlock
use super::prims::*;

#[derive(Default)]
struct State {
    items: Vec<u32>,
    closed: bool,
}

pub fn run(buggy: bool) {
    let queue = Arc::new((Mutex::new(State::default()), Condvar::new()));
    let taker = {
        let queue = queue.clone();
        thread::spawn(move || {
            let (state, changed) = &*queue;
            let mut sum = 0;
            loop {
                let guard = state.lock().unwrap();
                let mut s = changed
                    .wait_while(guard, |s| s.items.is_empty() && !s.closed)
                    .unwrap();
                match s.items.pop() {
                    Some(item) => sum += item,
                    None => return sum,
                }
            }
        })
    };
    let (state, changed) = &*queue;
    state.lock().unwrap().items.push(7);
    changed.notify_one();
    state.lock().unwrap().closed = true;
    if !buggy {
        changed.notify_all();
    }
    assert_eq!(taker.join().unwrap(), 7);
}

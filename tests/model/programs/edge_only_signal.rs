// Bug: take signals only when the queue was full, so two takes in a row free just one putter.
// Modelled on: https://github.com/nim-lang/Nim/pull/26230
// Expect: Deadlock
use super::prims::*;

const CAPACITY: usize = 2;

pub fn run(buggy: bool) {
    let queue = Arc::new((Mutex::new(vec![0; CAPACITY]), Condvar::new()));
    let putters: Vec<_> = (1..=2)
        .map(|item| {
            let queue = queue.clone();
            thread::spawn(move || {
                let (items, not_full) = &*queue;
                let guard = items.lock().unwrap();
                let mut items = not_full.wait_while(guard, |q| q.len() == CAPACITY).unwrap();
                items.push(item);
            })
        })
        .collect();
    let (items, not_full) = &*queue;
    for _ in 0..2 {
        let mut items = items.lock().unwrap();
        let was_full = items.len() == CAPACITY;
        items.remove(0);
        if was_full || !buggy {
            not_full.notify_one();
        }
    }
    for putter in putters {
        putter.join().unwrap();
    }
}

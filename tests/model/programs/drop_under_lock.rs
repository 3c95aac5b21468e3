// Bug: shutdown drops queued tasks under the pool lock, and a task's Drop takes that lock.
// Modelled on: https://github.com/tokio-rs/tokio/issues/2046
// Expect: Deadlock
use super::prims::*;

#[derive(Default)]
struct State {
    queue: Vec<Task>,
    released: u32,
}

struct Task(Arc<(Mutex<State>, Condvar)>);

impl Drop for Task {
    fn drop(&mut self) {
        let (state, changed) = &*self.0;
        state.lock().unwrap().released += 1;
        changed.notify_all();
    }
}

pub fn run(buggy: bool) {
    let pool = Arc::new((Mutex::new(State::default()), Condvar::new()));
    pool.0.lock().unwrap().queue.push(Task(pool.clone()));
    let worker = {
        let pool = pool.clone();
        thread::spawn(move || {
            let task = pool.0.lock().unwrap().queue.pop();
            drop(task);
        })
    };
    let mut s = pool.0.lock().unwrap();
    let cancelled = std::mem::take(&mut s.queue);
    if buggy {
        drop(cancelled);
        drop(s);
    } else {
        drop(s);
        drop(cancelled);
    }
    let guard = pool.0.lock().unwrap();
    drop(pool.1.wait_while(guard, |s| s.released == 0).unwrap());
    worker.join().unwrap();
}

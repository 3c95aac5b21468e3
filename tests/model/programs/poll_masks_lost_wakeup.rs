// Bug: a failed task frees its slot without a notify; only the submitter's poll timer rescues it.
// Modelled on: https://github.com/panjf2000/ants/issues/146
// Expect: LostWakeup
use super::prims::*;

const POLL: Duration = Duration::from_millis(2);

pub fn run(buggy: bool) {
    let pool = Arc::new((Mutex::new(0u32), Condvar::new()));
    let failing_task = {
        let pool = pool.clone();
        thread::spawn(move || {
            let (free_slots, freed) = &*pool;
            *free_slots.lock().unwrap() += 1;
            if !buggy {
                freed.notify_one();
            }
        })
    };
    let (free_slots, freed) = &*pool;
    let mut free = free_slots.lock().unwrap();
    while *free == 0 {
        free = freed.wait_timeout(free, POLL).unwrap().0;
    }
    *free -= 1;
    drop(free);
    failing_task.join().unwrap();
}

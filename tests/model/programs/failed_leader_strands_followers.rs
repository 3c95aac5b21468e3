// Bug: the thread that loads a value for everyone fails, and tells nobody to take over.
// Modelled on: no single report; a single-flight cache.
// Expect: Deadlock
use super::prims::*;

#[derive(Clone, Copy, PartialEq)]
enum Entry {
    Missing,
    Loading,
    Loaded,
}

fn get((entry, settled): &(Mutex<Entry>, Condvar), fails: bool, buggy: bool) {
    let guard = entry.lock().unwrap();
    let mut guard = settled
        .wait_while(guard, |it| *it == Entry::Loading)
        .unwrap();
    if *guard == Entry::Loaded {
        return;
    }
    *guard = Entry::Loading;
    drop(guard);
    *entry.lock().unwrap() = if fails { Entry::Missing } else { Entry::Loaded };
    if !(fails && buggy) {
        settled.notify_all();
    }
}

pub fn run(buggy: bool) {
    let cache = Arc::new((Mutex::new(Entry::Missing), Condvar::new()));
    let others = [false, true].map(|fails| {
        let cache = cache.clone();
        thread::spawn(move || get(&cache, fails, buggy))
    });
    get(&cache, false, buggy);
    for other in others {
        other.join().unwrap();
    }
}

// Bug: a cache miss under the read lock is trusted under the write lock, so it is filled twice.
// Modelled on: no single report; double-checked locking without the second check.
// Expect: Panic
use super::prims::*;

fn fill(cache: &RwLock<Vec<u32>>, buggy: bool) {
    if cache.read().unwrap().is_empty() {
        let mut cache = cache.write().unwrap();
        if buggy || cache.is_empty() {
            cache.push(7);
        }
    }
}

pub fn run(buggy: bool) {
    let cache = Arc::new(RwLock::new(Vec::new()));
    let other = {
        let cache = cache.clone();
        thread::spawn(move || fill(&cache, buggy))
    };
    fill(&cache, buggy);
    other.join().unwrap();
    assert_eq!(*cache.read().unwrap(), [7]);
}

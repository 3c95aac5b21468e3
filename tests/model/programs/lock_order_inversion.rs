// Bug: two opposite transfers each lock their source account first and wait for the other's.
// Modelled on: no single report; the textbook lock-order inversion.
// Expect: Deadlock
use super::prims::*;

fn transfer(accounts: &[Mutex<i32>; 2], from: usize, to: usize, buggy: bool) {
    let (mut source, mut target);
    if buggy || from < to {
        source = accounts[from].lock().unwrap();
        target = accounts[to].lock().unwrap();
    } else {
        target = accounts[to].lock().unwrap();
        source = accounts[from].lock().unwrap();
    }
    *source -= 10;
    *target += 10;
}

pub fn run(buggy: bool) {
    let accounts = Arc::new([Mutex::new(50), Mutex::new(50)]);
    let other = {
        let accounts = accounts.clone();
        thread::spawn(move || transfer(&accounts, 1, 0, buggy))
    };
    transfer(&accounts, 0, 1, buggy);
    other.join().unwrap();
    assert_eq!(*accounts[0].lock().unwrap(), 50);
}

// Bug: the client sleeps once and assumes the server is up; the correct twin polls until it is.
// Modelled on: no single report; the usual cause of a flaky test.
// Expect: Panic
use super::prims::*;

const PAUSE: Duration = Duration::from_millis(2);

pub fn run(buggy: bool) {
    let listening = Arc::new(Mutex::new(false));
    let server = {
        let listening = listening.clone();
        thread::spawn(move || *listening.lock().unwrap() = true)
    };
    if buggy {
        thread::sleep(PAUSE);
    } else {
        while !*listening.lock().unwrap() {
            thread::sleep(PAUSE);
        }
    }
    let connected = *listening.lock().unwrap();
    server.join().unwrap();
    assert!(connected, "the server was not up yet");
}

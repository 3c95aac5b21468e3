// Included twice by `drop_in.rs`, each time with another crate as `channel`.

use channel::{
    Receiver, RecvError, RecvTimeoutError, SendError, SendTimeoutError, Sender, TryRecvError,
    TrySendError, bounded, unbounded,
};
use std::thread;
use std::time::Duration;

/// Everything that the program observes.
pub fn transcript() -> Vec<String> {
    let mut seen = Vec::new();
    for capacity in [Some(0), Some(1), Some(3), None] {
        let make = || capacity.map_or_else(unbounded, bounded);
        fill_and_drain(make(), &mut seen);
        lose_the_receiver(make(), &mut seen);
        seen.push(format!("{:?}", pipeline(make(), make())));
    }
    seen
}

type Ends = (Sender<u32>, Receiver<u32>);

const MOMENT: Duration = Duration::from_millis(1);

fn text<T: std::fmt::Debug>(result: Result<T, impl std::error::Error>) -> String {
    result.map_or_else(|error| error.to_string(), |value| format!("{value:?}"))
}

fn fill_and_drain((tx, rx): Ends, seen: &mut Vec<String>) {
    seen.push(format!("{tx:?} {rx:?} {:?} {:?}", tx.capacity(), rx.capacity()));
    seen.push(format!("{} {}", tx.same_channel(&tx.clone()), rx.same_channel(&bounded(1).1)));
    seen.push(format!("{:?} {}", rx.try_recv(), text(rx.try_recv())));
    seen.push(format!("{:?} {}", rx.recv_timeout(MOMENT), text(rx.recv_timeout(Duration::ZERO))));
    for n in 0..4 {
        seen.push(match tx.try_send(n) {
            Err(full @ TrySendError::Full(_)) => format!("{} {}", full.is_full(), full.into_inner()),
            other => text(other),
        });
        seen.push(format!("{} {} {}", tx.len(), rx.is_empty(), tx.is_full()));
    }
    seen.push(text(tx.try_send(4)));
    seen.push(text(tx.send_timeout(5, MOMENT)));
    seen.push(format!("{:?}", rx.try_iter().take(2).collect::<Vec<_>>()));
    drop(tx);
    seen.push(format!("{:?}", (&rx).into_iter().collect::<Vec<_>>()));
    seen.extend([text(rx.recv()), text(rx.try_recv()), text(rx.recv_timeout(Duration::MAX))]);
    assert_eq!(rx.try_recv(), Err(TryRecvError::from(RecvError)));
    assert_eq!(rx.recv_timeout(MOMENT), Err(RecvTimeoutError::Disconnected));
}

fn lose_the_receiver((tx, rx): Ends, seen: &mut Vec<String>) {
    drop(rx);
    seen.extend([text(tx.send(1)), text(tx.try_send(2)), text(tx.send_timeout(3, MOMENT))]);
    assert_eq!(tx.send(4), Err(SendError(4)));
    assert!(tx.try_send(5).is_err_and(|error| error.is_disconnected()));
    assert_eq!(tx.send_timeout(6, MOMENT), Err(SendTimeoutError::Disconnected(6)));
}

/// Three threads square the numbers between two queues, and everything ends by disconnection.
fn pipeline((input, jobs): Ends, (results, output): Ends) -> Vec<u32> {
    thread::spawn(move || (0..200).try_for_each(|n| input.send(n)));
    for (jobs, results) in vec![(jobs, results); 3] {
        thread::spawn(move || jobs.iter().try_for_each(|n| results.send(n * n)));
    }
    let mut squares: Vec<_> = output.into_iter().collect();
    squares.sort_unstable();
    squares
}

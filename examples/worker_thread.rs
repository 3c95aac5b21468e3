//! The Worker Thread pattern: three clients send two kinds of request through a queue of 100 to
//! five workers. A client that gets too far ahead waits for room.
//!
//! Run it with `cargo run --example worker_thread`.

use std::collections::BTreeMap;
use std::error::Error;
use std::thread;
use std::time::Duration;

use wakeproof::{Builder, Client, Rejected, Request, Sender};

const CLIENTS: [&str; 3] = ["Alice", "Bobby", "Chris"];
const REQUESTS_EACH: u64 = 100;

struct Order {
    client: &'static str,
    work: Work,
    receipts: Sender<Receipt>,
}

enum Work {
    /// Keeps the processor busy.
    CountPrimes { below: u64 },
    /// Only waits, as for a device.
    Print { pages: u32 },
}

struct Receipt {
    client: &'static str,
    worker: String,
    outcome: String,
}

impl Request for Order {
    fn execute(self) {
        let outcome = match self.work {
            Work::CountPrimes { below } => {
                let is_prime = |n: &u64| (2..=n.isqrt()).all(|divisor| !n.is_multiple_of(divisor));
                format!(
                    "{} primes below {below}",
                    (2..below).filter(is_prime).count()
                )
            }
            Work::Print { pages } => {
                thread::sleep(pages * Duration::from_millis(1));
                format!("{pages} pages printed")
            }
        };
        let receipt = Receipt {
            client: self.client,
            worker: thread::current().name().unwrap_or_default().to_owned(),
            outcome,
        };
        self.receipts
            .send(receipt)
            .expect("the receiver outlives the pool");
    }
}

fn place_orders(
    client: &'static str,
    pool: &Client<Order>,
    receipts: &Sender<Receipt>,
) -> Result<(), Rejected<Order>> {
    (1..=REQUESTS_EACH).try_for_each(|number| {
        let work = match number % 2 {
            0 => Work::CountPrimes { below: 50 * number },
            _ => Work::Print { pages: 2 },
        };
        let receipts = receipts.clone();
        pool.send(Order {
            client,
            work,
            receipts,
        })
    })
}

fn run() -> Result<Vec<Receipt>, Box<dyn Error>> {
    let (receipts, collected) = wakeproof::unbounded();
    let pool = Builder::new()
        .name("worker")
        .threads(5, 5)
        .capacity(100)
        .build()?;
    thread::scope(|scope| {
        let (pool, receipts) = (&pool, &receipts);
        let clients = CLIENTS.map(|name| scope.spawn(move || place_orders(name, pool, receipts)));
        (clients.into_iter()).try_for_each(|client| client.join().expect("a client panicked"))
    })?;
    pool.join()?;
    Ok(collected.try_iter().collect())
}

fn summary(receipts: &[Receipt], verb: &str, who: fn(&Receipt) -> &str) -> String {
    let mut counts = BTreeMap::<_, u32>::new();
    for receipt in receipts {
        *counts.entry(who(receipt)).or_default() += 1;
    }
    let line = |(name, count)| format!("{name} {verb} {count} requests\n");
    counts.into_iter().map(line).collect()
}

fn main() -> Result<(), Box<dyn Error>> {
    let receipts = run()?;
    for receipt in &receipts {
        println!(
            "{} for {}: {}",
            receipt.worker, receipt.client, receipt.outcome
        );
    }
    println!("\n{}", summary(&receipts, "sent", |receipt| receipt.client));
    print!(
        "{}",
        summary(&receipts, "executed", |receipt| &receipt.worker)
    );
    Ok(())
}

#[test]
fn every_request_is_executed_by_a_worker() {
    let receipts = run().unwrap();
    assert_eq!(
        summary(&receipts, "sent", |receipt| receipt.client),
        "Alice sent 100 requests\nBobby sent 100 requests\nChris sent 100 requests\n"
    );
    assert!(
        receipts
            .iter()
            .all(|receipt| receipt.worker.starts_with("worker-"))
    );
    let known = receipts
        .iter()
        .filter(|receipt| receipt.outcome == "168 primes below 1000");
    assert_eq!(known.count(), 3);
}

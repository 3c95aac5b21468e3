//! A web server whose requests are executed by a pool. It awaits each handle, answers 503 when the
//! pool is full, and on Ctrl-C finishes every request that it has accepted.
//!
//! ```text
//! cargo run --example web_server
//! curl http://127.0.0.1:3000/primes/1000000
//! ```

use std::error::Error;
use std::io;
use std::net::{Ipv4Addr, TcpListener};

use axum::Router;
use axum::extract::Path;
use axum::http::StatusCode;
use axum::routing::get;
use clap::Parser;
use tokio::signal::unix::{SignalKind, signal};
use wakeproof::{Client, Pool};

/// Counts primes over HTTP, on loopback.
#[derive(Parser)]
struct Options {
    /// The port to listen on.
    #[arg(long, default_value_t = 3000)]
    port: u16,
    /// How many requests are executed at once.
    #[arg(long, default_value_t = 2)]
    workers: usize,
    /// How many more may wait.
    #[arg(long, default_value_t = 16)]
    capacity: usize,
}

fn count_primes(below: u32) -> usize {
    let is_prime = |n: &u32| (2..=n.isqrt()).all(|divisor| !n.is_multiple_of(divisor));
    (2..below).filter(is_prime).count()
}

async fn respond(
    pool: Client,
    work: impl FnOnce() -> usize + Send + 'static,
) -> (StatusCode, String) {
    // `try_submit`, because waiting for room would stall every connection on this thread.
    match pool.try_submit(work) {
        Err(refused) => (StatusCode::SERVICE_UNAVAILABLE, format!("{refused}\n")),
        Ok(handle) => match handle.await {
            Ok(answer) => (StatusCode::OK, format!("{answer}\n")),
            Err(failure) => (StatusCode::INTERNAL_SERVER_ERROR, format!("{failure}\n")),
        },
    }
}

/// Serves until Ctrl-C, and then until every open request has its answer.
fn serve(listener: TcpListener, pool: Client, work: fn(u32) -> usize) -> io::Result<()> {
    let client = pool.clone();
    let handler = move |Path(below)| respond(client, move || work(below));
    let routes = Router::new().route("/primes/{below}", get(handler));
    listener.set_nonblocking(true)?;
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    runtime.block_on(async {
        let mut interrupts = signal(SignalKind::interrupt())?;
        let stop = async move {
            interrupts.recv().await;
            eprintln!("finishing the accepted requests");
            pool.shutdown();
        };
        let listener = tokio::net::TcpListener::from_std(listener)?;
        axum::serve(listener, routes)
            .with_graceful_shutdown(stop)
            .await
    })
}

fn main() -> Result<(), Box<dyn Error>> {
    let options = Options::parse();
    let pool = Pool::builder()
        .threads(1, options.workers)
        .capacity(options.capacity)
        .build()?;
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, options.port))?;
    println!("try http://{}/primes/1000000", listener.local_addr()?);
    serve(listener, pool.client(), count_primes)?;
    pool.join()?;
    let stats = pool.stats();
    println!("{} answered, {} refused", stats.completed, stats.rejected);
    Ok(())
}

#[cfg(test)]
#[path = "../tests/support/mod.rs"]
mod support;

#[cfg(test)]
mod tests {
    use super::support::{Gate, eventually, watchdog};
    use super::*;
    use nix::sys::signal::{Signal, raise};
    use std::io::Write;
    use std::net::TcpStream;
    use std::sync::LazyLock;

    static SLOW: LazyLock<Gate> = LazyLock::new(Gate::new);

    /// The real work, except that the test decides when large requests end.
    fn held_work(below: u32) -> usize {
        assert!(below != 13, "unlucky");
        if below >= 1000 {
            SLOW.pass();
        }
        count_primes(below)
    }

    /// The status and the body.
    fn answer(connection: TcpStream) -> String {
        let response = io::read_to_string(connection).unwrap();
        let (head, body) = response.split_once("\r\n\r\n").unwrap();
        format!("{} {}", head.split(' ').nth(1).unwrap(), body.trim())
    }

    #[test]
    fn it_answers_refuses_when_full_and_drains_on_ctrl_c() {
        watchdog(|| {
            let pool = Pool::builder().threads(1, 2).capacity(3).build().unwrap();
            let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
            let (address, client) = (listener.local_addr().unwrap(), pool.client());
            let server = std::thread::spawn(|| serve(listener, client, held_work));
            let ask = |below: &str| {
                let mut connection = TcpStream::connect(address).unwrap();
                let head = format!("GET /primes/{below} HTTP/1.0\r\n\r\n");
                connection.write_all(head.as_bytes()).unwrap();
                connection
            };
            assert_eq!(answer(ask("100")), "200 25");
            assert_eq!(answer(ask("13")), "500 the task panicked: unlucky");
            assert!(answer(ask("many")).starts_with("400 "));
            pool.wait_idle().unwrap();

            let accepted = ["1000"; 5].map(ask);
            SLOW.await_arrivals(2);
            eventually("the queue fills", || pool.stats().queued == 3);
            assert_eq!(answer(ask("100")), "503 task rejected: the pool is full");

            raise(Signal::SIGINT).unwrap();
            eventually("it sees Ctrl-C", || pool.is_shutdown());
            assert!(!server.is_finished());
            SLOW.open();
            assert_eq!(accepted.map(answer), ["200 168"; 5]);
            server.join().unwrap().unwrap();
        });
    }
}

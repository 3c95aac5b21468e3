//! A web server whose requests are executed by a pool. A request awaits room and then its handle,
//! and its task is cancelled if the client goes away. On Ctrl-C the server finishes every request
//! that the pool has accepted, and answers 503 to those that still wait for room.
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
use wakeproof::{Client, Pool, cancel_requested};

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
    // Once the client has gone, nobody reads the answer.
    let wanted = (2..below).take_while(|_| !cancel_requested());
    wanted.filter(is_prime).count()
}

async fn respond(
    pool: Client,
    work: impl FnOnce() -> usize + Send + 'static,
) -> (StatusCode, String) {
    // If the connection closes, the server drops this future, at either `await`.
    match pool.submit_async(work).await {
        Err(refused) => (StatusCode::SERVICE_UNAVAILABLE, format!("{refused}\n")),
        Ok(handle) => match handle.cancel_on_drop().await {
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
        let stop = async move {
            tokio::signal::ctrl_c().await.expect("Ctrl-C can be caught");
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
    println!("{} run, {} cancelled", stats.completed, stats.cancelled);
    Ok(())
}

#[cfg(all(test, unix))]
#[path = "../tests/support/mod.rs"]
mod support;

// Only on Unix can a test press Ctrl-C for its own process alone.
#[cfg(all(test, unix))]
mod tests {
    use super::support::{Gate, await_cancel_request, eventually, watchdog};
    use super::*;
    use nix::sys::signal::{Signal, raise};
    use std::io::Write;
    use std::net::TcpStream;
    use std::sync::LazyLock;

    static SLOW: LazyLock<Gate> = LazyLock::new(Gate::new);

    /// The real work, except that the test decides when large requests end.
    fn held_work(below: u32) -> usize {
        assert!(below != 13, "unlucky");
        if below == 999 {
            await_cancel_request();
        }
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
    fn it_waits_for_room_cancels_for_a_lost_client_and_drains_on_ctrl_c() {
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

            let endless = ask("999");
            eventually("it starts", || pool.stats().active == 1);
            drop(endless);
            pool.wait_idle().unwrap();
            assert_eq!(pool.stats().panicked, 1, "it was never asked to stop");

            let mut accepted = Vec::from(["1000"; 4].map(ask));
            SLOW.await_arrivals(2);
            eventually("two are queued", || pool.stats().queued == 2);
            let impatient = ask("1000");
            eventually("the queue fills", || pool.stats().queued == 3);
            accepted.push(ask("1000"));
            eventually("one waits for room", || pool.stats().blocked == 1);
            drop(impatient);
            eventually("it gets that place", || pool.stats().blocked == 0);
            assert_eq!((pool.stats().cancelled, pool.stats().queued), (1, 3));
            let late = ask("100");
            eventually("another waits", || pool.stats().blocked == 1);

            raise(Signal::SIGINT).unwrap();
            eventually("it sees Ctrl-C", || pool.is_shutdown());
            assert_eq!(answer(late), "503 task rejected: the pool is shut down");
            assert!(!server.is_finished());
            SLOW.open();
            assert_eq!(
                Vec::from_iter(accepted.into_iter().map(answer)),
                ["200 168"; 5]
            );
            server.join().unwrap().unwrap();
        });
    }
}

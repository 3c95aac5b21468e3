//! The `tracing` feature.

use crate::support::*;
use std::fmt::Debug;
use std::sync::LazyLock;
use std::time::Duration;
use tracing::field::Field;
use tracing::{Event, Level, Span, Subscriber, info_span};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use wakeproof::{Pool, unbounded};

/// Logs the crate's events, each as its level and its fields.
struct Recorder(Log<(Level, String)>);

impl<S: Subscriber> Layer<S> for Recorder {
    fn on_event(&self, event: &Event, _: Context<S>) {
        let mut fields = Vec::new();
        event.record(&mut |name: &Field, value: &dyn Debug| {
            fields.push(format!("{name}={value:?}"))
        });
        let fields = fields.join(", ");
        // The subscriber is global, so it sees every other test's pools too.
        if event.metadata().target() == "wakeproof" && fields.contains("pool=traced") {
            self.0.push((*event.metadata().level(), fields));
        }
    }
}

static EVENTS: LazyLock<Log<(Level, String)>> = LazyLock::new(|| {
    let events = Log::new();
    let subscriber = tracing_subscriber::registry().with(Recorder(events.clone()));
    tracing::subscriber::set_global_default(subscriber).unwrap();
    events
});

fn span_name() -> Option<&'static str> {
    Span::current().metadata().map(|span| span.name())
}

#[test]
fn a_task_runs_in_its_submitters_span() {
    watchdog(|| {
        LazyLock::force(&EVENTS);
        let (pool, (tx, seen)) = (Pool::fixed(1).unwrap(), unbounded());
        let report = || {
            let tx = tx.clone();
            move || tx.send(span_name()).unwrap()
        };
        info_span!("execute").in_scope(|| pool.execute(report()).unwrap());
        assert_eq!(seen.recv(), Ok(Some("execute")));
        info_span!("submit").in_scope(|| pool.task().priority(1).submit(report()).unwrap());
        assert_eq!(seen.recv(), Ok(Some("submit")));
        info_span!("once").in_scope(|| pool.schedule(Duration::ZERO, report()).unwrap());
        assert_eq!(seen.recv(), Ok(Some("once")));
        pool.execute(report()).unwrap();
        assert_eq!(seen.recv(), Ok(None));
        info_span!("every").in_scope(|| pool.schedule_every(Duration::ZERO, report()).unwrap());
        assert_eq!([seen.recv(), seen.recv()], [Ok(Some("every")); 2]);
        pool.join().unwrap();
    });
}

#[test]
fn start_panic_stop_and_rejection_are_events() {
    watchdog(|| {
        LazyLock::force(&EVENTS);
        let pool = Pool::builder()
            .threads(1, 1)
            .name("traced")
            .build()
            .unwrap();
        pool.execute(|| panic!("no disk")).unwrap();
        pool.join().unwrap();
        pool.execute(|| ()).unwrap_err();
        let expected = [
            (Level::DEBUG, "message=thread started, pool=traced"),
            (
                Level::ERROR,
                "message=task panicked, pool=traced, panic=no disk",
            ),
            (Level::DEBUG, "message=thread stopped, pool=traced"),
            (
                Level::DEBUG,
                "message=task rejected, pool=traced, reason=the pool is shut down",
            ),
        ];
        assert_eq!(
            EVENTS.entries(),
            expected.map(|(level, text)| (level, text.to_owned()))
        );
    });
}

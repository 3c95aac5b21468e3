//! The `tracing` feature.

use crate::support::*;
use std::fmt::Debug;
use std::sync::atomic::{AtomicIsize, Ordering::SeqCst};
use std::sync::{Arc, LazyLock};
use std::time::Duration;
use tracing::field::Field;
use tracing::span::{Attributes, Id};
use tracing::subscriber::{set_global_default, with_default};
use tracing::{Event, Level, Span, Subscriber, info_span};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use wakeproof::{Client, OnFull, Pool, Sender, unbounded};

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
    set_global_default(subscriber).unwrap();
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
        assert_eq!(seen.recv(), Ok(Some("timer")));
        pool.execute(report()).unwrap();
        assert_eq!(seen.recv(), Ok(None));
        info_span!("every").in_scope(|| pool.schedule_every(Duration::ZERO, report()).unwrap());
        assert_eq!([seen.recv(), seen.recv()], [Ok(Some("timer")); 2]);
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

/// Counts the spans that are open, and those that follow from another.
#[derive(Clone, Default)]
struct Spans(Arc<(AtomicIsize, AtomicIsize)>);

impl<S: Subscriber> Layer<S> for Spans {
    fn on_new_span(&self, _: &Attributes, _: &Id, _: Context<S>) {
        self.0.0.fetch_add(1, SeqCst);
    }

    fn on_close(&self, _: Id, _: Context<S>) {
        self.0.0.fetch_sub(1, SeqCst);
    }

    fn on_follows_from(&self, _: &Id, _: &Id, _: Context<S>) {
        self.0.1.fetch_add(1, SeqCst);
    }
}

impl Spans {
    fn subscriber(&self) -> impl Subscriber + use<> {
        tracing_subscriber::registry().with(self.clone())
    }

    fn global() -> Self {
        let spans = Spans::default();
        set_global_default(spans.subscriber()).unwrap();
        spans
    }

    fn open(&self) -> isize {
        self.0.0.load(SeqCst)
    }

    fn following(&self) -> isize {
        self.0.1.load(SeqCst)
    }
}

/// A task that opens a span and schedules its own next run leaves no chain of open spans.
#[test]
fn rescheduling_does_not_chain_spans() {
    fn poll(pool: Client, left: u32, spans: Spans, done: Sender<isize>) {
        let _span = info_span!("poll").entered();
        if left == 0 {
            return done.send(spans.open()).unwrap();
        }
        let next = pool.clone();
        let again = move || poll(next, left - 1, spans, done);
        pool.schedule(Duration::ZERO, again).unwrap();
    }
    alone(|| {
        let (pool, (done, open)) = (Pool::fixed(1).unwrap(), unbounded());
        poll(pool.client(), 20_000, Spans::global(), done);
        assert!(open.recv().unwrap() < 10);
    });
}

#[test]
fn each_run_of_a_timer_follows_from_its_creator() {
    alone(|| {
        let (spans, pool, mut runs) = (Spans::global(), Pool::fixed(1).unwrap(), 0);
        let _creator = info_span!("creator").entered();
        let thrice = pool.schedule_every(Duration::ZERO, move || {
            runs += 1;
            assert!(runs < 3, "enough");
        });
        assert_eq!(panic_message(thrice.unwrap()), "enough");
        assert_eq!((spans.following(), spans.open()), (3, 1));
    });
}

/// A task that is submitted under a scoped subscriber runs in its span, and closes no other.
#[test]
fn a_scoped_subscriber_is_respected() {
    alone(|| {
        let (global, pool, scoped) = (Spans::global(), Pool::fixed(1).unwrap(), Spans::default());
        let _unrelated = info_span!("unrelated");
        let seen = with_default(scoped.subscriber(), || {
            let gate = occupy(&pool, 1);
            let submit = || info_span!("inner").in_scope(|| pool.submit(span_name).unwrap());
            let handle = info_span!("outer").in_scope(submit);
            gate.open();
            pool.wait_idle().unwrap();
            handle.join().unwrap()
        });
        assert_eq!((seen, scoped.open(), global.open()), (Some("inner"), 0, 1));
    });
}

#[test]
fn a_task_that_is_run_in_place_has_its_own_span_or_none() {
    alone(|| {
        let (spans, pool) = (Spans::global(), single(4, OnFull::Block));
        let seen = on_worker(&pool, |pool| {
            let bare = pool.submit(span_name).unwrap();
            let spanned = info_span!("own").in_scope(|| pool.submit(span_name).unwrap());
            let (_outer, _inner) = (
                info_span!("outer").entered(),
                info_span!("joiner").entered(),
            );
            [bare.join().unwrap(), spanned.join().unwrap(), span_name()]
        });
        assert_eq!(seen, [None, Some("own"), Some("joiner")]);
        pool.wait_idle().unwrap();
        assert_eq!(spans.open(), 0);
    });
}

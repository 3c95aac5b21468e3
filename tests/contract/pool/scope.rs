//! Tasks that borrow.

use crate::support::*;
use std::mem::forget;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread;
use wakeproof::{Client, OnFull, Pool, Reason, Scope};

/// Counts its drop, slowly, in what it borrows.
struct Counted<'a>(&'a AtomicUsize);

impl Drop for Counted<'_> {
    fn drop(&mut self) {
        thread::sleep(BRIEF / 10);
        self.0.fetch_add(1, SeqCst);
    }
}

fn tree<'scope>(scope: &'scope Scope<'scope, '_>, leaves: &'scope AtomicUsize, depth: u32) {
    if depth == 0 {
        leaves.fetch_add(1, SeqCst);
        return;
    }
    (0..2).for_each(|_| {
        scope
            .execute(move || tree(scope, leaves, depth - 1))
            .unwrap()
    });
}

#[test]
fn every_task_runs_under_any_policy_inside_a_task_or_out() {
    fn use_each(pool: Client) {
        let (leaves, mut numbers) = (AtomicUsize::new(0), [1, 2, 3]);
        let [first, rest @ ..] = &mut numbers;
        let sum = pool.scope(|scope| {
            tree(scope, &leaves, 12);
            *scope.submit(move || first).unwrap().join().unwrap() = 7;
            scope.map(rest, 2, |n| *n).map(Result::unwrap).sum::<i32>()
        });
        assert_eq!(
            (sum.unwrap(), numbers[0], leaves.into_inner()),
            (5, 7, 4096)
        );
    }
    watchdog(|| {
        for threads in [1, 2] {
            for policy in policies() {
                let builder = Pool::builder().threads(threads, threads).capacity(0);
                let pool = builder.on_full(policy).build().unwrap();
                on_worker(&pool, use_each);
                use_each(pool.client());
                assert_eq!(pool.stats().rejected, 0);
            }
        }
    });
}

#[test]
fn scopes_nest_on_one_worker() {
    fn fibonacci(pool: &Client, n: u32) -> u32 {
        let mut terms = [n, 0];
        if n > 1 {
            let halves = terms.iter_mut().zip([n - 1, n - 2]);
            let forked = pool.scope(|scope| {
                for (term, n) in halves {
                    scope.execute(move || *term = fibonacci(pool, n)).unwrap();
                }
            });
            forked.unwrap();
        }
        terms[0] + terms[1]
    }
    watchdog(|| assert_eq!(fibonacci(&single(0, OnFull::Block), 15), 610));
}

#[test]
fn a_panic_in_the_body_waits_for_the_tasks() {
    watchdog(|| {
        let (pool, drops) = (Pool::fixed(1).unwrap(), AtomicUsize::new(0));
        let unwound = catch_unwind(AssertUnwindSafe(|| {
            pool.scope(|scope| {
                (0..5).for_each(|_| scope.execute(|| drop(Counted(&drops))).unwrap());
                panic!("in the body");
            })
        }));
        assert_eq!(unwound.unwrap_err().downcast_ref(), Some(&"in the body"));
        assert_eq!(drops.into_inner(), 5);
    });
}

#[test]
fn only_a_failure_that_nobody_joined_is_an_error() {
    watchdog(|| {
        let pool = Pool::fixed(2).unwrap();
        let message =
            |body: fn(&Scope)| pool.scope(|scope| body(scope)).err().map(|e| e.to_string());
        let lost = Some("the task panicked: lost".to_owned());
        assert_eq!(message(|s| s.execute(|| panic!("lost")).unwrap()), lost);
        assert_eq!(message(|s| drop(s.submit(|| panic!("lost")))), lost);
        assert_eq!(message(|s| forget(s.submit(|| panic!("lost")))), lost);
        assert_eq!(
            message(|s| drop(s.submit(|| panic!("seen")).unwrap().join())),
            None
        );
        assert_eq!(
            message(|s| _ = s.map([0], 1, |_| panic!("seen")).count()),
            None
        );
        assert_eq!(message(|s| _ = s.map(0.., 9, |n| n).next()), None);
        let among_many = |s: &Scope| {
            drop(s.submit(|| panic!("lost")));
            (0..3000).for_each(|_| drop(s.submit(|| ())));
        };
        assert_eq!(message(among_many), lost);
    });
}

#[test]
fn a_result_with_no_handle_is_dropped_inside_the_scope() {
    watchdog(|| {
        let (pool, drops) = (Pool::fixed(1).unwrap(), AtomicUsize::new(0));
        let scoped = pool.scope(|scope| {
            drop(scope.submit(|| Counted(&drops)));
            forget(scope.submit(|| drop(Counted(&drops))));
            let mut leaked = scope.map(0..3, 3, |_| drop(Counted(&drops)));
            leaked.next();
            forget(leaked);
        });
        assert!(scoped.is_ok() && drops.into_inner() == 5);
    });
}

#[test]
fn a_handle_may_outlive_its_scope() {
    watchdog(|| {
        let (pool, text, mut failed) = (Pool::fixed(1).unwrap(), String::from("kept"), None);
        let handle = pool.scope(|scope| scope.submit(|| &text[..2]).unwrap());
        assert_eq!(handle.unwrap().join().unwrap(), "ke");
        let scoped = pool.scope(|scope| failed = scope.submit(|| -> u8 { panic!("lost") }).ok());
        assert_eq!(
            scoped.unwrap_err().into_panic().downcast_ref(),
            Some(&"lost")
        );
        assert_eq!(
            panic_message(failed.unwrap()),
            "its scope has reported the panic"
        );
    });
}

#[test]
fn shutdown_now_drops_the_tasks_and_returns_none_of_them() {
    watchdog(|| {
        let ((pool, gate), drops) = (busy(4, OnFull::Block), AtomicUsize::new(0));
        let task = || {
            let counted = Counted(&drops);
            move || unreachable!("{:p}", &counted)
        };
        assert_cancelled(pool.scope(|scope| {
            scope.execute(task()).unwrap();
            drop(scope.submit(task()).unwrap());
            assert!(pool.shutdown_now().is_empty());
        }));
        assert_eq!((drops.load(SeqCst), pool.stats().cancelled), (2, 2));
        let refusal = pool.scope(|scope| scope.execute(|| ()).unwrap_err().reason());
        assert_eq!(refusal.unwrap(), Reason::ShutDown);
        gate.open();
    });
}

#[test]
fn an_evicted_task_fails_its_scope() {
    watchdog(|| {
        let (pool, gate) = busy(1, OnFull::DiscardOldest);
        assert_cancelled(pool.scope(|scope| {
            scope.execute(|| unreachable!()).unwrap();
            pool.execute(|| ()).unwrap();
        }));
        gate.open();
    });
}

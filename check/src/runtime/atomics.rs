//! One operation on an atomic, without its type.

use std::fmt::Debug;
use std::sync::atomic::Ordering;

use super::with;
use super::{Event, Mode, Op, Question, Site, Tag, begin, gap, is_active, is_cleaning_up_outside};

/// What an operation found in an atomic, and what it left there.
pub(crate) struct Change<V>(pub(crate) V, pub(crate) V);

/// Runs `operation` as one step. Unless this execution was the first to use the atomic, it is given
/// the execution's own copy of the value, which starts as `initial`.
pub(crate) fn atomically<V: PartialEq + Debug, R>(
    tag: &Tag,
    (name, orderings, site): (&'static str, &[Ordering], Site),
    initial: impl FnOnce() -> u64,
    operation: impl FnOnce(Option<&mut u64>) -> (R, Change<V>),
) -> R {
    if is_cleaning_up_outside() {
        return operation(None).0;
    }
    let (atomic, is_copied) = with(|execution| {
        if orderings.iter().any(|&it| it != Ordering::SeqCst) {
            execution.notes.weak_ordering.get_or_insert(site);
        }
        (execution.identify(tag), !execution.owns(tag))
    });
    let expected = if name == "load" {
        Mode::Read
    } else {
        Mode::Write
    };
    begin(Op::on(atomic, expected, Event::Atomic(name), site));
    let kept = || with(|execution| execution.objects[atomic].value);
    let mut copy = is_copied.then(|| kept().unwrap_or_else(initial));
    // Outside `with`, since std panics on an ordering that the operation cannot have.
    let (result, Change(before, after)) = operation(copy.as_mut());
    gap(with(|execution| {
        execution.objects[atomic].value = copy;
        let changed = before != after;
        // A weak exchange that fails for no reason might as well have changed the value.
        let writes = changed || name == "compare_exchange_weak";
        execution.touch(atomic, if writes { Mode::Write } else { Mode::Read });
        execution.log(Event::Atomic(name), atomic, site);
        if let Some(step) = (execution.recording.as_mut()).and_then(|it| it.trace.last_mut()) {
            step.values = Some(match changed {
                true => format!("{before:?} -> {after:?}"),
                false => format!("{before:?}"),
            });
        }
        if changed {
            execution.wrote(site);
        }
        changed && execution.schedule.setup.gaps
    }));
    result
}

/// Whether this `compare_exchange_weak`, which would succeed, fails all the same.
pub(crate) fn fails_spuriously() -> bool {
    is_active() && with(|execution| execution.ask(execution.current, Question::Weak, 2) != 0)
}

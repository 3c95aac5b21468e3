//! The steps that a report shows.

use wakeproof_explore::counted;

use crate::callers::Call;
use crate::checker::TRACE_VARIABLE;
use crate::report::{Detail, Scene};
use crate::runtime::{Access, Event, Kind, ObjectId, Recording, Step, ThreadIndex, Wake};

/// How many of the last rows are shown.
const ROWS_SHOWN: usize = 40;
/// How many of the last events those can stand for.
const EVENTS_SHOWN: usize = 600;

impl Detail {
    /// The first event that may be shown, of an execution with this many.
    pub(crate) fn first_stack(self, events: usize) -> usize {
        match self {
            Detail::LastSteps => events.saturating_sub(EVENTS_SHOWN),
            Detail::Whole => 0,
        }
    }
}

struct Row {
    /// `None` if time passes.
    thread: Option<ThreadIndex>,
    text: String,
    line: String,
    object: Option<ObjectId>,
}

pub(crate) struct Trace {
    rows: Vec<Row>,
    is_whole: bool,
}

/// The call of a library that a thread is in.
#[derive(Clone)]
struct Open {
    first: Call,
    /// Its latest row, and whether it has waited since that began.
    row: usize,
    has_waited: bool,
}

impl Trace {
    pub(crate) fn of(scene: &Scene<'_>, detail: Detail) -> Trace {
        let none = Recording::default();
        let recording = scene.0.recording.as_ref().unwrap_or(&none);
        let mut trace = Trace {
            rows: Vec::new(),
            is_whole: recording.stacks_from == 0,
        };
        let mut open = vec![None; scene.0.threads.len()];
        // Which objects the library has used, since an unlock does not say where it is.
        let mut is_inside = vec![false; scene.0.objects.len()];
        for (index, step) in recording
            .trace
            .iter()
            .enumerate()
            .skip(recording.stacks_from)
        {
            let call = recording.stacks.get(&index).and_then(Call::of);
            let is_of_a_lock =
                matches!(step.event, Event::Lock(_) | Event::Contended | Event::Wait);
            let is_detail = is_of_a_lock
                || matches!(
                    step.event,
                    Event::Woke(_) | Event::NotifyOne(_) | Event::NotifyAll(_)
                );
            match call {
                Some(call) if is_detail => {
                    is_inside[step.object] = true;
                    trace.add_to_call(step, call, &mut open[step.thread]);
                }
                _ if step.event == Event::Unlock && is_inside[step.object] => {}
                call => {
                    if call.is_none() && step.event != Event::TimePasses {
                        open[step.thread] = None;
                    }
                    trace.rows.push(row(scene, step, call));
                }
            }
        }
        if detail == Detail::LastSteps && trace.rows.len() > ROWS_SHOWN {
            trace.rows.drain(..trace.rows.len() - ROWS_SHOWN);
            trace.is_whole = false;
        }
        trace
    }

    /// A call has one row, and one more each time that it goes on after other rows.
    fn add_to_call(&mut self, step: &Step, call: Call, open: &mut Option<Open>) {
        let is_at_the_start = |open: &Open| {
            let is_lock = matches!(step.event, Event::Lock(_) | Event::Contended);
            is_lock && open.first.route == call.route && !open.has_waited && call.line.is_some()
        };
        let same = open.take().filter(|open| {
            (&open.first.name, &open.first.line) == (&call.name, &call.line)
                && !is_at_the_start(open)
        });
        let mut current = match same {
            Some(same) if same.row + 1 == self.rows.len() && !same.has_waited => same,
            same => {
                let more = if same.is_some() { " goes on" } else { "" };
                self.rows.push(Row {
                    thread: Some(step.thread),
                    text: format!("{}{more}", call.name),
                    line: call.line.clone().unwrap_or_default(),
                    object: None,
                });
                Open {
                    first: same.map_or(call, |same| same.first),
                    row: self.rows.len() - 1,
                    has_waited: false,
                }
            }
        };
        let text = &mut self.rows[current.row].text;
        match step.event {
            Event::Wait | Event::Contended => {
                *text += ", waits";
                current.has_waited = true;
            }
            Event::Woke(Wake::Spurious) => *text += " spuriously",
            Event::Woke(Wake::TimedOut) => *text += " at its timeout",
            _ => {}
        }
        *open = Some(current);
    }

    pub(crate) fn shows(&self, object: ObjectId) -> bool {
        self.rows.iter().any(|row| row.object == Some(object))
    }

    pub(crate) fn title(&self) -> String {
        match self.is_whole {
            true => "Steps".into(),
            false => format!(
                "The last {} steps (for all, set {TRACE_VARIABLE}=1)",
                self.rows.len()
            ),
        }
    }

    /// A column for each thread that appears, then the line.
    pub(crate) fn table(&self, scene: &Scene<'_>) -> Vec<Vec<String>> {
        let mut columns = Vec::from_iter(self.rows.iter().flat_map(|row| row.thread));
        columns.sort_unstable();
        columns.dedup();
        let header = Vec::from_iter(columns.iter().map(|&thread| scene.thread(thread)));
        let rows = self.rows.iter().map(|row| {
            let cells = columns.iter().map(|&thread| match row.thread {
                Some(own) if own == thread => row.text.clone(),
                Some(_) => ".".into(),
                None => "-".into(),
            });
            cells.chain([row.line.clone()]).collect()
        });
        [header].into_iter().chain(rows).collect()
    }
}

fn row(scene: &Scene<'_>, step: &Step, call: Option<Call>) -> Row {
    let own = step.site.map(|it| format!("{}:{}", it.file(), it.line()));
    let line = call.map_or(own, |call| call.line);
    let passes = step.event == Event::TimePasses;
    Row {
        thread: Some(step.thread).filter(|_| !passes),
        text: text(scene, step),
        line: if passes {
            text(scene, step)
        } else {
            line.unwrap_or_default()
        },
        object: Some(step.object),
    }
}

fn text(scene: &Scene<'_>, step: &Step) -> String {
    let (object, kind) = (scene.object(step.object), scene.0.objects[step.object].kind);
    let time = step.time;
    match step.event {
        Event::Lock(Access::Shared) => format!("read {object}"),
        Event::Lock(_) if kind == Kind::RwLock => format!("write {object}"),
        Event::Lock(_) => format!("lock {object}"),
        Event::TryLock => format!("fail to lock {object}"),
        Event::Contended => format!("block on {object}"),
        Event::Unlock => format!("unlock {object}"),
        Event::Downgrade => format!("downgrade {object}"),
        Event::Wait => format!("wait on {object}"),
        Event::Woke(Wake::Notified) => "wake, notified".into(),
        Event::Woke(Wake::Spurious) => "wake spuriously".into(),
        Event::Woke(Wake::TimedOut) if kind == Kind::Clock => "wake from sleep".into(),
        Event::Woke(Wake::TimedOut) => "time out".into(),
        Event::Woke(Wake::Probed) => "wake by the checker".into(),
        Event::NotifyOne(None) => format!("notify_one {object}: nobody"),
        Event::NotifyOne(Some(it)) => format!("notify_one {object}: {}", scene.thread(it)),
        Event::NotifyAll(woken) => format!("notify_all {object}: {}", counted(woken, "waiter")),
        Event::Atomic(operation) => {
            format!(
                "{operation} {object}: {}",
                step.values.as_deref().unwrap_or("?")
            )
        }
        Event::Spawn(thread) => format!("spawn {}", scene.thread(thread)),
        Event::Join(thread) => format!("join {}", scene.thread(thread)),
        Event::TimePasses => format!("no thread can run: clock jumps to {time:?}"),
        Event::TimerFires => format!("timer fires: clock jumps to {time:?}"),
        Event::RunsLate => format!("run late: clock jumps to {time:?}"),
        Event::BackOff => "let others run".into(),
        Event::Finish => "end".into(),
        other => format!("{other:?}").to_lowercase(),
    }
}

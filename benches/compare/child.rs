//! The child processes. Each run has its own, so that no contender inherits another's heap, stray
//! threads or cached CPU count.

use std::io::{self, Read};
use std::process::{self, Child, Command, Stdio};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{env, panic, thread};

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::workloads::{self, Contender, PoolWork, Sample, Shape, Workload, task};

/// The variable that makes this program a child, and holds its [`Role`].
const ROLE: &str = "WAKEPROOF_COMPARE_CHILD";
/// Long enough that the waking of threads is a small part of a run.
const PROBE: Duration = Duration::from_millis(5);
/// A run stops sending once it has taken this many times as long as it should.
pub const OVERTIME_FACTOR: u32 = 3;

#[derive(Serialize, Deserialize)]
enum Role {
    Run { run: Run, steps_per_second: u64 },
    Busy,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Items {
    /// More and more, until there are enough to estimate the rate.
    Probe,
    /// This many, after a quarter as many that are not timed.
    Warm(u64),
    /// This many, after a few that page the code in and leave the heap small.
    Cold(u64),
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Run {
    pub workload: Workload,
    pub shape: Shape,
    pub contender: Contender,
    pub items: Items,
    pub pinned: bool,
    /// How long a throughput run should take.
    pub time: Duration,
}

impl Run {
    pub fn in_child(self) -> Result<Sample> {
        let role = Role::Run {
            run: self,
            steps_per_second: task::steps_per_second(),
        };
        let output = command(&role)?.stderr(Stdio::inherit()).output()?;
        if !output.status.success() {
            return Err(format!("{} failed: {}", self.contender, output.status).into());
        }
        Ok(serde_json::from_slice(&output.stdout)?)
    }

    fn here(self) -> Sample {
        if self.pinned {
            let cores = core_affinity::get_core_ids().expect("the list of CPUs");
            assert!(
                core_affinity::set_for_current(cores[0]),
                "cannot pin to one CPU"
            );
        }
        workloads::prepare_peers();
        let runner = self
            .workload
            .runner(self.contender, &self.shape)
            .expect("a listed contender");
        let run = |items| self.watched(&|| runner(self.workload, &self.shape, items));
        match self.items {
            Items::Cold(items) => {
                run(100);
                run(items)
            }
            Items::Warm(items) => {
                run(items.div_ceil(4));
                run(items)
            }
            Items::Probe => {
                let mut sample = run(1);
                // A tiny run can fill the time by one slow start, so it takes two in a row.
                let mut filled = false;
                loop {
                    let long = sample.wall >= PROBE;
                    if long && filled {
                        return sample;
                    }
                    filled = long;
                    sample = run(sample.items * if long { 1 } else { 3 });
                }
            }
        }
    }

    /// Tells a run that is taking far too long to stop sending, and fails one that hangs.
    fn watched(self, run: &dyn Fn() -> Sample) -> Sample {
        let (running, ended) = mpsc::channel::<()>();
        let outlasts = move |limit| ended.recv_timeout(limit) == Err(RecvTimeoutError::Timeout);
        let watchdog = thread::spawn(move || {
            // This thread must not wake while the idle threads' CPU time is being measured.
            if self.workload != Workload::Pool(PoolWork::Idle) {
                task::OVERTIME.store(outlasts(self.time * OVERTIME_FACTOR), Relaxed);
            }
            let work = self.time + self.shape.task * self.shape.senders as u32;
            assert!(
                !outlasts(Duration::from_secs(30) + work * 20),
                "the run hung"
            );
            task::OVERTIME.store(false, Relaxed);
        });
        let sample = run();
        drop(running);
        watchdog.join().expect("a panic ends the process");
        sample
    }
}

/// A process that keeps one CPU busy until this is dropped.
pub struct BusyProcess(Child);

impl BusyProcess {
    pub fn start() -> Result<Self> {
        Ok(BusyProcess(
            command(&Role::Busy)?.stdin(Stdio::piped()).spawn()?,
        ))
    }
}

impl Drop for BusyProcess {
    fn drop(&mut self) {
        // This closes its input, as our death would, and it ends on that.
        self.0.wait().expect("the busy process ends");
    }
}

fn command(role: &Role) -> Result<Command> {
    let mut command = Command::new(env::current_exe()?);
    command.env(ROLE, serde_json::to_string(role)?);
    Ok(command)
}

/// In a child, does its job and exits. In the parent, returns.
pub fn serve() -> Result<()> {
    let Ok(role) = env::var(ROLE) else {
        return Ok(());
    };
    // A failed check on any thread must fail the run, not leave the others waiting.
    panic::set_hook(Box::new(|panic| {
        eprintln!("{panic}");
        process::exit(1);
    }));
    match serde_json::from_str(&role)? {
        Role::Run {
            run,
            steps_per_second,
        } => {
            task::STEPS_PER_SECOND.get_or_init(|| steps_per_second);
            println!("{}", serde_json::to_string(&run.here())?);
        }
        Role::Busy => {
            thread::spawn(|| task::compute(u64::MAX));
            io::stdin().read_to_end(&mut Vec::new())?;
        }
    }
    process::exit(0)
}

//! What the command and the runtime say to each other.
//!
//! The command starts a test's executable, which stops short of the test and becomes a *server*.
//! For each [`Plan`] that it is sent, the server forks, lets the copy make one run, and sends a
//! [`Reply`]. Times are in nanoseconds.

use crate::wire::wire;

/// Set in a server's environment, to [`AT_START`] or [`AT_FIRST_THREAD`]: where it forks.
pub const FORK_VARIABLE: &str = "WAKEPROOF_FORK";
/// Before `main`.
pub const AT_START: &str = "start";
/// Where libtest starts the test's thread. The main thread is then no part of the test.
pub const AT_FIRST_THREAD: &str = "thread";
/// Names the server's `TMPDIR`, which no other process uses, and which the server removes at its end.
pub const SCRATCH_VARIABLE: &str = "WAKEPROOF_SCRATCH";
/// Names a file with one [`Plan`], to be run under a debugger and without a server.
pub const PLAN_VARIABLE: &str = "WAKEPROOF_PLAN";

/// Threads are numbered from 0, in the order in which they were spawned.
pub type ThreadId = usize;
/// Return addresses, innermost first, as offsets in the test's executable.
pub type Frames = Vec<u64>;
/// A hash of [`Frames`], which names a place in the code and the way there.
pub type Site = u64;

wire! {
    /// One run.
    pub struct Plan {
        pub schedule: Schedule,
        pub examine: Examine,
        /// Seeds the random bytes that the test asks the system for.
        pub entropy: u64,
        /// The time of day as the run starts.
        pub epoch: u64,
        /// How many cores the test is told that there are.
        pub cores: usize,
        pub race_sleeps: bool,
        pub spurious_wakeups: bool,
        /// Whether the clock speeds up while threads spin, poll or stay busy.
        pub hurry: bool,
        /// Whether the run may use files, ports and programs that other runs could be using.
        pub alone: bool,
        /// Whether to record where each choice was made.
        pub explain: bool,
        /// The most [`Totals::work`].
        pub work_limit: u64,
        /// The most real time.
        pub seconds: u64,
    }

    /// Who makes a run's choices.
    pub enum Schedule {
        /// A sampler.
        Sampled { seed: u64, run: u64, expected_picks: usize },
        /// These are made, and every other is left to the default.
        Scripted { choices: Vec<Choice> },
        /// The kernel, as under `cargo test`.
        Plain,
    }

    /// One step of one thread. Its steps have rising numbers, with gaps.
    #[derive(Copy, PartialOrd, Ord)]
    pub struct Moment {
        pub thread: ThreadId,
        pub step: u64,
    }

    /// A departure from the default, which keeps a thread running and injects no fault.
    #[derive(Copy)]
    pub struct Choice {
        pub at: Moment,
        pub action: Action,
        pub target: ThreadId,
    }

    /// What a choice does to its target.
    #[derive(Copy, PartialOrd, Ord)]
    pub enum Action {
        /// It runs next.
        Run,
        /// A notification goes to it, though another thread has waited longer.
        Notify,
        /// It wakes for no reason.
        WakeSpuriously,
        /// The clock jumps to its deadline.
        Expire,
    }

    /// Which timed wait to examine for a lost wakeup. The run ends with the answer.
    #[derive(Copy)]
    pub enum Examine {
        Nothing,
        /// `loops` says that another run has shown this wait to be in a loop.
        Wait { at: Moment, loops: bool },
        /// Only whether a thread's first wait at this site is in a loop.
        FirstAt { site: Site },
    }

    /// A timed wait that ran out while no thread had anything to do.
    #[derive(Copy)]
    pub struct Suspect {
        pub at: Moment,
        pub site: Site,
    }

    /// What happened in a run.
    pub struct Reply {
        pub exit: Exit,
        /// [`Record`]s. They are in shared memory, and so outlive a crash.
        pub log: Vec<u64>,
    }

    /// How a run's process ended.
    #[derive(Copy)]
    pub enum Exit {
        Code { code: i32 },
        Signal { signal: i32 },
        /// It was killed, as the thread with the turn stayed asleep in this system call.
        Stalled { call: Option<u64> },
        /// It was killed after [`Plan::seconds`].
        OutOfTime,
    }

    /// One entry of a run's log.
    pub enum Record {
        Choice { choice: Choice },
        /// Where the last choice found its two threads, and how far it moved the clock.
        Explanation { here: Position, target: Position, jump: u64 },
        Suspect { suspect: Suspect },
        Panic { thread: ThreadId, frames: Frames },
        Mark { mark: Mark },
        Thread { thread: ThreadReport },
        End { ending: Ending, totals: Totals },
    }

    /// Something that bears on how a run is judged. Each is logged once.
    #[derive(Copy, PartialOrd, Ord)]
    pub enum Mark {
        /// Threads that could run have been held up for longer than a test need allow for.
        Delayed,
        /// There was a panic after that.
        PanickedAfterDelay,
        /// The clock has sped up.
        Hurried,
        /// The run has written a file, or used a socket or another program.
        UsedSystem,
        /// It depends on something that keeps real time, such as another process.
        RealTime,
        /// There were too many choices to log.
        ChoicesCut,
    }

    /// Where a thread is, and what it is doing.
    pub struct Position {
        pub status: Status,
        pub frames: Frames,
    }

    /// What a thread is doing.
    #[derive(Copy)]
    pub enum Status {
        Running,
        /// It is running, and has just done what its frames say.
        Returning,
        Waiting { timeout: Option<u64> },
        Sleeping,
        Joining { thread: ThreadId },
        Ended,
    }

    /// A thread as the run ends.
    pub struct ThreadReport {
        pub id: ThreadId,
        pub name: Vec<u8>,
        pub spawned: Frames,
        pub position: Position,
        /// How many steps the run has taken since this thread's last.
        pub idle_steps: u64,
    }

    /// Why a run ended.
    #[derive(Copy)]
    pub enum Ending {
        /// This thread called `exit`, or returned from `main`.
        Exited { thread: ThreadId },
        Aborted { thread: ThreadId },
        Deadlock,
        /// The threads that still run keep coming back to the same state.
        Livelock,
        LostWakeup { thread: ThreadId },
        /// The examined wait lost no wakeup. For `Examine::FirstAt`: it is not in a loop.
        Cleared,
        /// The examined wait lost a wakeup if it is in a loop, which this run cannot tell.
        LostIfInLoop,
        /// The answer to `Examine::FirstAt`.
        InLoop,
        /// It reached [`Plan::work_limit`].
        TooLong,
        /// It has to be run again with [`Plan::alone`].
        MustBeAlone,
        /// It used a futex operation that the scheduler lacks.
        UnknownFutexOperation { operation: i32 },
        /// The system would not start another thread.
        OutOfThreads,
    }

    /// The size of a run.
    #[derive(Copy, Default)]
    pub struct Totals {
        /// The test's threads, the one that it starts on included.
        pub threads: usize,
        pub steps: u64,
        /// How often there was more than one thread to choose from.
        pub picks: usize,
        /// Steps, with the costlier ones weighted by about the time that they take.
        pub work: u64,
        /// A hash of which thread took what kind of step, in order.
        pub digest: u64,
    }
}

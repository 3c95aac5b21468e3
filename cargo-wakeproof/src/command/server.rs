//! A test's executable, started with the runtime in it and waiting for plans.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{Read, Seek};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use nix::sys::memfd::{MFdFlags, memfd_create};
use nix::sys::personality::{self, Persona};
use tempfile::TempDir;
use wakeproof_runtime::protocol::{AT_FIRST_THREAD, AT_START, FORK_VARIABLE, SCRATCH_VARIABLE};
use wakeproof_runtime::protocol::{Mark, Plan, Reply, Schedule};
use wakeproof_runtime::wire;

use super::cargo::{Executable, RUNTIME_NAME};
use super::run::Run;
use super::tests::Harness;

const START_LIMIT: Duration = Duration::from_secs(60);

pub struct Server {
    process: Child,
    socket: UnixStream,
    /// Both of the test's output streams.
    output: File,
    scratch: TempDir,
}

/// Has the programs that are started from now on laid out at the same addresses each time.
pub fn fix_addresses() {
    // Docker forbids this. Then only a test that hashes addresses may replay differently.
    _ = personality::get().and_then(|it| personality::set(it | Persona::ADDR_NO_RANDOMIZE));
}

/// What has to be set, besides cargo's environment, to load the runtime.
pub fn variables(executable: &Executable, harness: Harness) -> [(&'static str, OsString); 6] {
    let prefixed = |name: &'static str, first: &Path| {
        let mut value = OsString::from(first);
        if let Some((_, rest)) = executable.launch.environment.iter().find(|it| it.0 == name) {
            value.extend([":".as_ref(), rest.as_os_str()]);
        }
        (name, value)
    };
    let fork_point = match harness {
        Harness::Libtest => AT_FIRST_THREAD,
        _ => AT_START,
    };
    [
        // By name, as this list is split at spaces.
        prefixed("LD_PRELOAD", RUNTIME_NAME.as_ref()),
        prefixed("LD_LIBRARY_PATH", &executable.runtime_directory),
        (FORK_VARIABLE, fork_point.into()),
        // Or each run would look up libc's own symbols again.
        ("LD_BIND_NOW", "1".into()),
        // Printing one takes as long as hundreds of runs, and a report has the frames that matter.
        ("RUST_BACKTRACE", "0".into()),
        // libtest loads the terminal's description, which would move every later allocation.
        ("TERM", "dumb".into()),
    ]
}

/// A command with the directory and the environment that cargo gives this executable.
pub fn command(program: &Path, executable: &Executable) -> Command {
    let mut command = Command::new(program);
    command.current_dir(&executable.launch.directory);
    command
        .env_clear()
        .envs(executable.launch.environment.clone());
    command
}

impl Server {
    /// The server ends with the thread that calls this.
    pub fn start(executable: &Executable, harness: Harness, arguments: &[&str]) -> Result<Server> {
        let (socket, theirs) = UnixStream::pair()?;
        let output = File::from(memfd_create("output", MFdFlags::MFD_CLOEXEC)?);
        let scratch = TempDir::with_prefix("wakeproof-")?;
        let process = command(&executable.launch.program, executable)
            .args(arguments)
            .envs(variables(executable, harness))
            .envs([
                ("TMPDIR", scratch.path()),
                (SCRATCH_VARIABLE, scratch.path()),
            ])
            .stdin(OwnedFd::from(theirs))
            .stdout(output.try_clone()?)
            .stderr(output.try_clone()?)
            // Ctrl-C must not end it before it has ended its run.
            .process_group(0)
            .spawn()?;
        let mut server = Server {
            process,
            socket,
            output,
            scratch,
        };
        server.socket.set_read_timeout(Some(START_LIMIT))?;
        if wire::receive::<bool>(&server.socket).is_err() {
            server.process.kill()?;
            bail!(
                "it did not come under the scheduler, which needs it to be linked dynamically. \
                 It printed: {}",
                server.output()?.trim()
            );
        }
        server.socket.set_read_timeout(None)?;
        Ok(server)
    }

    pub fn run(&mut self, plan: &Plan) -> Result<Run> {
        if self.output.stream_position()? > 0 {
            self.output.set_len(0)?;
            self.output.rewind()?;
        }
        let reply =
            wire::send(&self.socket, plan).and_then(|()| wire::receive::<Reply>(&self.socket));
        let run = Run::from(
            reply
                .ok()
                .context("the process that starts its runs has ended")?,
        );
        if run.has(Mark::UsedSystem) || plan.schedule == Schedule::Plain {
            // The next run draws the same names for its temporary files.
            _ = fs::remove_dir_all(&self.scratch);
            fs::create_dir_all(&self.scratch)?;
        }
        Ok(run)
    }

    /// What the last run printed.
    pub fn output(&mut self) -> Result<String> {
        let mut bytes = Vec::new();
        self.output.rewind()?;
        self.output.read_to_end(&mut bytes)?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.socket.shutdown(Shutdown::Both);
        _ = self.process.wait();
    }
}
